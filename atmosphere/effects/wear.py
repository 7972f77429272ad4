"""The `wear` effect: stains on surfaces, mould on food and algae on water.

People and animals are excluded.
"""

from dataclasses import dataclass
from functools import cache

import torch
from torch import Tensor

from ...imaging.colour import compute_luminance
from ...imaging.filters import gaussian_blur, smoothstep
from ..canvas import LAND, NON_SKY_PLANES, Canvas, Effect, Overlay
from ..parameters import declare_amount, declare_number, parse_hex_colour
from ..textures import create_dot_kernel, create_noise_field, sample_fractal_noise, scatter_kernels


@dataclass(frozen=True)
class Wear(Effect):
    """Texture amounts: `stains` on walls and surfaces, `mould` on food, and `scum` on water."""

    stains: float = declare_amount()
    mould: float = declare_amount()
    scum: float = declare_amount()
    seed: float = declare_number(0.0)

    def apply_to_canvas(self, canvas: Canvas) -> None:
        """Apply each of `stains`, `mould` and `scum` that is nonzero to `canvas`."""
        if self.stains:
            self._stain(canvas)
        if self.mould:
            self._mould(canvas)
        if self.scum:
            self._scum(canvas)

    def _stain(self, canvas: Canvas) -> None:
        layers, bright = canvas.layers, compute_luminance(canvas.colours[LAND])
        natural = (
            layers.compute_mask("foliage")
            + layers.compute_mask("water")
            + layers.compute_mask("food")
        )
        made = (
            smoothstep(
                0.2,
                0.6,
                layers.compute_mask("wall") + layers.compute_mask("ground") * (1 - natural),
            )
            if layers.is_outdoors
            else (1 - natural).clamp(min=0)
        )
        made = (
            self.stains
            * made
            * (1 - layers.lamp_mask)
            * smoothstep(0.98, 0.85, gaussian_blur(bright, 0.004))
        )
        # Dirt gathers in corners and under edges, and runs down from them.
        corners = (gaussian_blur(bright, 0.025) - gaussian_blur(bright, 0.006)).clamp(0, 0.08) * 12
        damp = (
            create_noise_field(canvas, self.seed + 7, 1.0, 0.9, 0.85)
            + corners
            + 1.6 * (canvas.y - 0.55).abs()
        )
        runs = create_noise_field(canvas, self.seed + 8, 5.0, 0.35, 1.0)
        stain = 0.55 * smoothstep(-0.3, 2.2, damp) + 0.4 * smoothstep(
            0.5, 2.6, 0.8 * runs + 0.6 * damp
        )
        tide_mark = 0.14 * torch.exp(-(((damp - 0.9) / 0.12) ** 2).clamp(max=20))
        is_alive = "animate" in layers.scene.traits or layers.compute_coverage("people") > 0
        canvas.apply_gain(
            1 + made * (stain + tide_mark) * (parse_hex_colour("#706038") - 1),
            LAND if is_alive else NON_SKY_PLANES,
        )
        bare = (1 - is_alive * layers.subject.opacity) * (1 - layers.sky.opacity)
        spots = 0.6 * made * bare * smoothstep(0.8, 2.3, damp)
        canvas.overlays.append(Overlay(_spores(), spots, parse_hex_colour("#1c1c10")))

    def _mould(self, canvas: Canvas) -> None:
        food = self.mould * smoothstep(0.5, 0.9, canvas.layers.compute_mask("food"))
        food = food * (1 - canvas.layers.compute_mask("people"))
        bright = compute_luminance(canvas.layers.colours)
        growth = create_noise_field(canvas, self.seed + 9, 0.3, 0.3, 0.3)
        growth = gaussian_blur(growth + 3 * (bright - gaussian_blur(bright, 0.02)), 0.002)
        canvas.apply_gain(
            1 + food * smoothstep(-0.8, 0.6, growth) * (parse_hex_colour("#a09470") - 1),
            NON_SKY_PLANES,
        )
        # Each colony is green within a white, furry edge, and is shaded as the food under it is.
        lit = food * (0.3 + 2.2 * gaussian_blur(bright, 0.003)).clamp(max=1)
        canvas.overlays.append(
            Overlay(_fur(), lit * smoothstep(-0.1, 0.7, growth), parse_hex_colour("#e8eadc"))
        )
        canvas.overlays.append(
            Overlay(_fur(), 0.85 * food * smoothstep(0.5, 1.1, growth), parse_hex_colour("#386050"))
        )
        canvas.desaturate(0.7 * food * smoothstep(0.3, 1, growth), NON_SKY_PLANES)

    def _scum(self, canvas: Canvas) -> None:
        """Tint the water of `canvas` brown, and add algae patches scaled by perspective."""
        water = smoothstep(0.3, 0.8, canvas.layers.compute_mask("water"))
        shore = smoothstep(0.05, 0.3, water.mean(2, keepdim=True)).cummax(1).values
        away = 0.2 / (0.12 + (canvas.y - 1 + shore.mean()).clamp(min=0))
        growth = sample_fractal_noise(
            0.8 * away, away * canvas.compute_offsets(0, 0.5)[1], self.seed + 4, 0.75
        )
        is_sheltered = smoothstep(0.85, 0.7, water.mean())  # none lies on open water
        colour = parse_hex_colour("#7c6c58").lerp(
            parse_hex_colour("#889c4c"), smoothstep(-0.1, 0.7, growth) * is_sheltered
        )
        canvas.apply_gain(1 + self.scum * water * (2 * colour - 1), LAND)


@cache
def _fur() -> Tensor:
    return scatter_kernels(
        [(0.5 * create_dot_kernel(1), 200_000), (0.3 * create_dot_kernel(3), 36_000)]
    )


@cache
def _spores() -> Tensor:
    return scatter_kernels(
        [
            (create_dot_kernel(1.3), 16000),
            (create_dot_kernel(2.6), 3000),
            (create_dot_kernel(5), 260),
        ]
    )
