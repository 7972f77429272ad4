"""The `rainbow` effect: an arc opposite the light source, occluded by the foreground."""

from dataclasses import dataclass

import torch

from ...imaging.filters import smoothstep
from ..canvas import LAND_ONE_HOT, SKY_ONE_HOT, Canvas, Effect
from ..parameters import declare_amount
from ..textures import create_noise_field

_RADIUS, _WIDTH = 0.55, 0.015  # of the longer side
_BANDS = torch.tensor([1.1, 0, -1.2]).view(3, 1, 1)  # red lies outermost


@dataclass(frozen=True)
class Rainbow(Effect):
    """A rainbow whose intensity is `amount`."""

    amount: float = declare_amount()

    def apply_to_canvas(self, canvas: Canvas) -> None:
        """Draw the rainbow on the sky and distant land of `canvas`, if the photo is outdoors."""
        layers = canvas.layers
        if not layers.is_outdoors:
            return
        below, right = canvas.compute_offsets(
            0.07, 0.5 - 0.15 * layers.light_source.lateral_direction
        )
        outward = (torch.hypot(below - _RADIUS, right) - _RADIUS) / _WIDTH
        bow = torch.exp(-(0.6 * (outward - _BANDS) ** 2).clamp(max=20))
        within = 0.1 * smoothstep(0, -2, outward) * smoothstep(-14, -2, outward)
        spray = (0.8 + 0.15 * create_noise_field(canvas, 3, 2, 2, 0.1)) * smoothstep(
            0.42, 0.15, below
        )
        seen = (
            self.amount
            * spray
            * (SKY_ONE_HOT + 0.5 * LAND_ONE_HOT * smoothstep(0.12, 0.02, canvas.depth))
        )
        # Against a bright sky there is no room to add light, so its other colours give way.
        canvas.apply_gain(1 - 0.3 * seen * (bow.amax(0) - bow))
        canvas.screen_light(seen * (0.5 * bow + within))
