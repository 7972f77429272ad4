"""The `lamps` effect: brightness preservation and glow for lamps, flames and windows."""

from dataclasses import dataclass

from ...imaging.filters import gaussian_blur
from ..canvas import LAND, Canvas, Effect
from ..parameters import declare_amount, declare_colour, parse_hex_colour


@dataclass(frozen=True)
class Lamps(Effect):
    """Lamp parameters: `lit` preserves brightness, `glow` adds a halo, and `colour` tints both."""

    lit: float = declare_amount()
    glow: float = declare_amount()
    colour: str = declare_colour("#ffffff")

    def apply_to_canvas(self, canvas: Canvas) -> None:
        """Restore the brightness of `canvas` inside its lamp mask, and screen-blend a halo."""
        lamps, tone = canvas.layers.lamp_mask, parse_hex_colour(self.colour)
        kept = self.lit * (1.5 * gaussian_blur(lamps, 0.003)).clamp(max=1)
        # Above 1, so that they outlast the grade's own darkening too.
        canvas.gain[LAND].lerp_(1.15 * tone, kept)
        canvas.offset[LAND].mul_(1 - kept)
        light = lamps * canvas.layers.colours
        halo = 1.2 * gaussian_blur(light, 0.012) + 2.2 * gaussian_blur(light, 0.05)
        canvas.screen_light(self.glow * tone * halo / (1 + 1.5 * halo))
