"""`Handover`: a plan and its crop, exported for an external editor."""

from dataclasses import dataclass, field

from PIL import Image

from ..imaging.conversion import to_pillow
from ..stitching.crop import Placement
from .plan import Plan


@dataclass(frozen=True, eq=False)
class Handover:
    """The input for an external editor. Use `plan.instruction` or `plan.local_prompt` as prompt."""

    plan: Plan
    placement: Placement = field(repr=False)

    @property
    def image(self) -> Image.Image:
        """The crop to edit, as a Pillow image."""
        return to_pillow(self.placement.crop)

    @property
    def mask(self) -> Image.Image:
        """The crop's mask as a Pillow image, white where edited pixels are used."""
        return to_pillow(self.placement.mask)
