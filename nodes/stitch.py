"""The Emotion Stitch node."""

from typing import Any

from comfy_api.latest import io
from torch import Tensor

from ..diffusion.settings import SamplerSettings
from ..imaging.buffers import to_tensor
from ..photos.photo import Photo
from ..stitching.crop import Placement, format_weak_repaint_note
from ..stitching.stitch import stitch_sampler_edit
from .conversions import split_image_batch, to_image_batch
from .link_types import PLACEMENT, RADIUS
from .link_validation import LinkValidator
from .lists import map_over_lists
from .models import get_shared_models
from .option_inputs import create_option_input
from .schema import create_schema


class EmotionStitch(io.ComfyNode):
    """Composites an edited crop into the photo that it was cropped from."""

    @classmethod
    def define_schema(cls) -> io.Schema:
        return create_schema(
            "EmotionStitch",
            "Emotion Stitch",
            "Puts the edited crop back into the photo, with the photo's own tone, detail and grain.",
            inputs=[
                PLACEMENT.Input("placement", tooltip="From Emotion Crop."),
                io.Image.Input(
                    "image",
                    tooltip="The edited crop from VAE Decode, or a batch of candidates for it.",
                ),
                create_option_input(
                    "strength",
                    tooltip="Give it the sampler's strength. Near 0 the VAE's own changes fade out too, and 0 returns the photo exactly.",
                ),
                RADIUS.Input(
                    "harmonise_radius",
                    optional=True,
                    tooltip="From DSEE Sampler: how far its edit reaches past the mask. Leave it unconnected for another sampler, whose result is then aligned to the crop.",
                ),
            ],
            outputs=[
                io.Image.Output(
                    display_name="image", is_output_list=True, tooltip="For Emotion Atmosphere."
                )
            ],
            is_input_list=True,
            hidden=LinkValidator.HIDDEN_INPUTS,
        )

    @classmethod
    def execute(
        cls, harmonise_radius: list[int] | None = None, **inputs: list[Any]
    ) -> io.NodeOutput:
        # A list of sampler runs may have been merged into one batch, so radii are not paired.
        radius = max(harmonise_radius) if harmonise_radius else None
        return map_over_lists(cls.execute_item, inputs | {"harmonise_radius": [radius]})

    @classmethod
    def execute_item(
        cls,
        placement: tuple[Placement, Photo],
        image: Tensor,
        strength: float = 1.0,
        harmonise_radius: int | None = None,
    ) -> io.NodeOutput:
        """Stitch each crop of the batch `image`, aligning it if `harmonise_radius` is None."""
        validator = LinkValidator(cls)
        validator.check_same_frame(
            "image", "placement", "Connect the edited crop, from VAE Decode."
        )
        crop_placement, photo = placement
        device = get_shared_models().device
        needs_alignment = harmonise_radius is None  # only DSEE Sampler preserves alignment
        radius = SamplerSettings.harmonise_radius if harmonise_radius is None else harmonise_radius
        stitched_images = [
            stitch_sampler_edit(crop_placement, crop, strength, radius, device, needs_alignment)
            for crop in split_image_batch(image)
        ]
        if validator.node_id and (
            note := format_weak_repaint_note(
                crop_placement.measure_change(stitched_images[0]), strength
            )
        ):
            from server import PromptServer  # a node id implies a running server

            PromptServer.instance.send_progress_text(note, validator.node_id)
        return io.NodeOutput(
            [
                to_image_batch(to_tensor(photo.restore_border(stitched)), photo.opacity)
                for stitched in stitched_images
            ]
        )
