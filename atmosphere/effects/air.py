"""The `air` effect: fog, mist, smog, smoke and dust, whose density increases with distance."""

from dataclasses import dataclass

import torch

from ...imaging.colour import compute_luminance
from ...imaging.filters import compute_weighted_mean, gaussian_blur, smoothstep
from ..canvas import LAND, SKY, SUBJECT, Canvas, Effect
from ..parameters import declare_amount, declare_colour, declare_number, parse_hex_colour
from ..textures import create_noise_field


@dataclass(frozen=True)
class Air(Effect):
    """Fog of `colour`. `amount` scales its density, and `wisps` scales the density noise."""

    amount: float = declare_amount()
    colour: str = declare_colour("#d0d6dc")
    wisps: float = declare_number(0.3)  # from an even veil to drifting smoke
    seed: float = declare_number(0.0)

    def apply_to_canvas(self, canvas: Canvas) -> None:
        """Blend the fog colour into `canvas` by depth, then restore the black level."""
        layers = canvas.layers
        drift = create_noise_field(canvas, self.seed + 1, 1.0, 2.0, 0.15)
        drift = drift + create_noise_field(canvas, self.seed + 2, 1.4, 1.6, 0.3)
        depth = canvas.depth.clone()
        depth[SUBJECT] = depth[LAND]  # or its matte would be drawn in the fog
        thickness = (1.05 / (depth + 0.3) - 0.6) * torch.exp(0.38 * self.wisps * drift)
        thickness *= 1 - 0.75 * canvas.subject_weight
        thickness[SKY] *= 0.8 - 0.7 * smoothstep(layers.horizon, 0.1 * layers.horizon, canvas.y)
        density = 1 - torch.exp(-self.amount * thickness)

        # Air is only as bright as the light on it, and brightest around that light.
        light = gaussian_blur(
            compute_luminance(canvas.composite_planes(canvas.compute_colours())), 0.12
        )
        glow = 0.85 + 0.5 * (light - light.mean()) + 0.035 * self.wisps * drift
        air = parse_hex_colour(self.colour) * glow * min(1.0, 0.3 + 2.0 * layers.brightness)
        canvas.blend_colour(air, density)
        # Without its blacks, a veiled picture is muddy.
        nearest = torch.exp(-12 * canvas.composite_planes(density))
        black = (
            0.7
            * compute_weighted_mean(canvas.composite_planes(density), nearest)
            * compute_luminance(air).mean()
        )
        canvas.offset -= black
        canvas.apply_gain(1 / (1 - black))
