"""The `rays` effect: light shafts and glow from a detected or an off-frame light source."""

from dataclasses import dataclass
from functools import cache

import torch
from torch import Tensor

from ...imaging.colour import compute_luminance
from ...imaging.filters import gaussian_blur, smoothstep
from ...imaging.resampling import downscale, make_coordinate_grid, resize, sample_bilinear
from ..canvas import LAND, SKY_ONE_HOT, Canvas, Effect, Overlay
from ..parameters import declare_amount, declare_colour, declare_number, parse_hex_colour
from ..textures import create_dot_kernel, create_noise_field, sample_fractal_noise, scatter_kernels


@dataclass(frozen=True)
class Rays(Effect):
    """Light shafts (`amount`), `glow` and `dust` particles, all tinted by `colour`."""

    amount: float = declare_amount()
    glow: float = declare_amount()
    dust: float = declare_amount()  # in the beams
    colour: str = declare_colour("#ffd9a0")
    seed: float = declare_number(0.0)

    def apply_to_canvas(self, canvas: Canvas) -> None:
        """Add the glow, the light shafts and the dust overlay to `canvas`."""
        source, tone = canvas.layers.light_source, parse_hex_colour(self.colour)
        below, right = canvas.compute_offsets(source.y, source.x)
        reach = torch.hypot(below, right)
        # There is more lit air before what is far.
        air = (1 - 0.4 * gaussian_blur(canvas.depth[LAND], 0.03)) * (
            1 - 0.6 * canvas.subject_weight - 0.2 * SKY_ONE_HOT
        )
        span = 0.8 - 0.4 * source.visibility
        if self.glow:
            glow = self.glow * torch.exp(-reach / (0.75 * span))
            canvas.apply_gain(1 + 0.45 * glow * (tone - 0.4))
            # On a bright sun, more glow would only make it larger.
            canvas.screen_light(
                (0.8 - 0.3 * source.visibility) * glow * air * tone ** (1.3 + reach)
            )
        if self.amount or self.dust:
            beams = self._shafts(canvas, torch.atan2(right, below), reach) * self._unshadowed(
                canvas
            )
            beams = beams * torch.exp(-((reach / (1.3 * span)) ** 2))
            beams = beams.lerp(
                torch.ones(()), smoothstep(0.2, 0, reach)
            )  # they merge at the source
            canvas.apply_gain(1 + 0.3 * self.amount * beams * tone)
            canvas.screen_light(0.85 * self.amount * beams * air * tone**1.6)
            if self.dust:
                where = 2 * self.dust * beams * (1 - canvas.layers.subject.opacity)
                canvas.overlays.append(Overlay(_motes(), where.clamp(max=1), tone**0.4))

    def _shafts(self, canvas: Canvas, angle: Tensor, reach: Tensor) -> Tensor:
        """Return the shaft intensity at `angle` and distance `reach` from the light source."""
        broad = torch.sin(17 * angle + 40 * self.seed) + 0.8 * torch.sin(
            29 * angle + 90 * self.seed
        )
        fine = sample_fractal_noise(0.01 * reach, angle / torch.pi, self.seed, 0.6)
        air = 1 + 0.2 * create_noise_field(canvas, self.seed, 1.2, 1.2, 0.3)
        return (0.12 + smoothstep(-1.3, 2.4, broad + 0.7 * fine)) * air

    def _unshadowed(self, canvas: Canvas) -> Tensor:
        """Return a transmittance [1, H, W] that is low where dark pixels occlude the light."""
        source = canvas.layers.light_source
        clear = smoothstep(0.25, 0.8, downscale(compute_luminance(canvas.layers.colours), 192))
        down, across = make_coordinate_grid(*clear.shape[1:])
        for step in (0.5, 0.25, 0.12, 0.06, 0.03, 0.015):
            toward = down + step * (source.y - down), across + step * (source.x - across)
            clear = (clear + sample_bilinear(clear, *toward)) / 2
        return resize(
            1 - source.visibility * (1 - 1.6 * clear).clamp(0, 0.8), canvas.height, canvas.width
        )


@cache
def _motes() -> Tensor:
    """Return the tileable dust texture [1, S, S]."""
    return scatter_kernels(
        [
            (create_dot_kernel(1.3), 500),
            (0.7 * create_dot_kernel(2.4), 90),
            (0.3 * create_dot_kernel(5), 14),
        ]
    )
