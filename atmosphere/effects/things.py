"""The `things` effect: masked recolouring of foliage, water, food, flowers and the background."""

from dataclasses import dataclass

from torch import Tensor

from ...imaging.filters import gaussian_blur, smoothstep
from ..canvas import LAND, SKY, SUBJECT, Canvas, Effect
from ..parameters import declare_amount, parse_hex_colour
from ..textures import create_noise_field


@dataclass(frozen=True)
class Things(Effect):
    """Recolouring amounts for segmented classes.

    `withered` and `lush` apply to foliage, `murky` and `clear` to water, and `faded` and `fresh` to
    food and flowers. `accent` desaturates the background and saturates the subject.
    """

    withered: float = declare_amount()
    lush: float = declare_amount()
    murky: float = declare_amount()
    clear: float = declare_amount()
    faded: float = declare_amount()  # food and flowers
    fresh: float = declare_amount()
    accent: float = declare_amount()

    def apply_to_canvas(self, canvas: Canvas) -> None:
        """Recolour each segmented class of `canvas` whose amount is nonzero."""
        layers = canvas.layers
        if self.withered or self.lush:
            red, green, blue = (gaussian_blur(layers.colours, 0.003) + 0.03).log().split(1)
            leafy = smoothstep(-0.15, 0.02, green - red) * smoothstep(-0.03, 0.12, green - blue)
            growing = layers.compute_mask("foliage").maximum(
                layers.compute_mask("ground") * layers.is_outdoors
            )
            leaves = leafy * smoothstep(0.05, 0.4, growing)
            patchy = (0.9 + 0.12 * create_noise_field(canvas, 5, 0.4, 0.7)).clamp(max=1)
            _recolour(canvas, self.withered * leaves * patchy, 0.9, "#8e7855", LAND)
            _recolour(canvas, self.lush * leaves, -0.3, "#788a72", LAND)
        if self.murky or self.clear:
            water = smoothstep(0.05, 0.5, layers.compute_mask("water"))
            scum = 1 + 0.09 * create_noise_field(canvas, 6, 0.15, 0.8, 0.7)
            _recolour(canvas, self.murky * water, 0.95, "#706c3c", LAND)
            _recolour(
                canvas, 0.7 * self.murky * water * (1 - layers.skin_mask), 0.95, "#706c3c", SUBJECT
            )
            canvas.apply_gain(scum ** (self.murky * water), LAND)
            _recolour(canvas, self.clear * water, -0.2, "#608c94", LAND)
        if self.faded or self.fresh:
            perishable = smoothstep(
                0.2, 0.7, layers.compute_mask("food").maximum(layers.compute_mask("flowers"))
            )
            for plane in (LAND, SUBJECT):
                _recolour(canvas, self.faded * perishable, 0.6, "#787254", plane)
                _recolour(canvas, self.fresh * perishable, -0.25, "#828180", plane)
        if self.accent:
            drained = self.accent * smoothstep(0.002, 0.02, layers.subject.opacity.mean())
            canvas.desaturate(drained, LAND)
            canvas.desaturate(drained, SKY)
            canvas.desaturate(-0.2 * drained * (1 - layers.skin_mask), SUBJECT)


def _recolour(canvas: Canvas, where: Tensor, drained: float, colour: str, plane: int) -> None:
    """Desaturate `plane` by `drained` and tint it with `colour`, weighted by the mask `where`."""
    if where.any():
        canvas.desaturate(drained * where, plane)
        canvas.apply_gain(1 + where * (2 * parse_hex_colour(colour) - 1), plane)
