"""The `weather` effect: rain and snow overlays, foreground sprites, and wet or frosted ground."""

import random
from dataclasses import dataclass
from functools import cache

import torch
from torch import Tensor

from ...imaging.colour import compute_luminance
from ...imaging.filters import compute_weighted_mean, gaussian_blur, smoothstep
from ...imaging.resampling import make_coordinate_grid, sample_bilinear
from ..canvas import LAND, Canvas, Effect, Overlay, Sprite
from ..parameters import declare_amount, declare_number, parse_hex_colour
from ..textures import create_dot_kernel, create_kernel_offsets, create_noise_field, scatter_kernels

_SLANT = 0.13
_NEAR_DROPS = 70


@dataclass(frozen=True)
class Weather(Effect):
    """Precipitation amounts `rain` and `snow`. `seed` positions the foreground sprites."""

    rain: float = declare_amount()
    snow: float = declare_amount()
    seed: float = declare_number(0.0)

    def apply_to_canvas(self, canvas: Canvas) -> None:
        """Add rain and snow to `canvas` and modify its ground, if the photo is outdoors."""
        layers = canvas.layers
        if not layers.is_outdoors:
            return
        ground = smoothstep(0.2, 0.8, layers.compute_mask("ground"))
        if self.rain:
            self._wet(canvas, self.rain * ground * (1 - 0.7 * layers.compute_mask("foliage")))
        if self.snow:
            self._frost(canvas, self.snow * ground.maximum(0.7 * layers.compute_mask("foliage")))
        # A drop shows the light around it, and more of them lie before what is far.
        light = gaussian_blur(
            compute_luminance(canvas.composite_planes(canvas.compute_colours())), 0.08
        )
        far = (
            (1 - 0.6 * layers.depth)
            * (1 - 0.55 * layers.subject.opacity)
            * (1 - 0.8 * layers.skin_mask)
        )
        far = (
            far
            * (0.7 + light).clamp(max=1)
            * (1 + 0.18 * create_noise_field(canvas, self.seed, 3, 1))
        )
        fall = (self.rain * _rain() + self.snow * _snow()).clamp_(max=1)
        canvas.overlays.append(Overlay(fall, far.clamp(0, 1), parse_hex_colour("#e6ecf2")))

        dice, off_faces = (
            random.Random(self.seed),
            1 - gaussian_blur(layers.skin_mask, 0.02).mul(3).clamp(max=1),
        )
        for amount_, shape, size in ((self.rain, _streak(), 0.1), (self.snow, _flake(), 0.016)):
            for _ in range(_NEAR_DROPS * bool(amount_)):
                scale, opacity = dice.uniform(0.5, 1.3), amount_ * dice.uniform(0.3, 1) * shape
                place = dice.random(), dice.random()
                canvas.sprites.append(
                    Sprite(*place, size * scale, parse_hex_colour("#e6ecf2"), opacity, off_faces)
                )

    def _wet(self, canvas: Canvas, wet: Tensor) -> None:
        """Darken the land plane of `canvas` under the mask `wet`, and add vertical reflections."""
        above = canvas.composite_planes(canvas.compute_colours())
        for step in (0.05, 0.025, 0.012, 0.006):
            above = (above + sample_bilinear(above, canvas.y - step, canvas.x)) / 2
        puddles = smoothstep(-0.5, 1.2, create_noise_field(canvas, self.seed + 2, 0.12, 0.9, 0.7))
        canvas.apply_gain(1 - 0.3 * wet, LAND)
        canvas.screen_light(0.45 * wet * puddles * gaussian_blur(above, 0.003) ** 2, LAND)

    def _frost(self, canvas: Canvas, frost: Tensor) -> None:
        """Desaturate and brighten the land plane of `canvas` under the mask `frost`."""
        usual = compute_weighted_mean(
            compute_luminance(canvas.compute_colours(LAND)), frost + 1e-6
        ).clamp(min=0.08)
        white = min(0.8, 0.2 + 1.4 * canvas.layers.brightness)
        canvas.desaturate(0.9 * frost, LAND)
        canvas.apply_gain(
            1 + frost * ((white / usual).clamp(1, 2) * parse_hex_colour("#e4eeff") - 1), LAND
        )
        canvas.screen_light(0.2 * white * frost, LAND)


@cache
def _rain() -> Tensor:
    below, right = create_kernel_offsets()

    def drop(length: float, width: float) -> Tensor:
        """Return a slanted Gaussian raindrop kernel with radii `length` and `width` in pixels."""
        away = (below / length) ** 2 + ((right + _SLANT * below) / width) ** 2
        return torch.exp(-away.clamp(max=30))

    return scatter_kernels(
        [(0.26 * drop(12, 0.9), 3600), (0.55 * drop(26, 1.2), 620), (0.65 * drop(46, 1.8), 90)]
    )


@cache
def _snow() -> Tensor:
    return scatter_kernels(
        [
            (create_dot_kernel(1.4), 2200),
            (1.3 * create_dot_kernel(2.6), 480),
            (1.3 * create_dot_kernel(4.5), 70),
        ]
    )


def _streak() -> Tensor:
    down, across = (place - 0.5 for place in make_coordinate_grid(96, 24))
    return (
        0.22
        * torch.exp(-(((across + 4 * _SLANT * down) / 0.05) ** 2).clamp(max=20))
        * (1 - 4 * down**2)
    )


def _flake() -> Tensor:
    return 0.7 * smoothstep(
        0.5, 0.05, torch.hypot(*(place - 0.5 for place in make_coordinate_grid(32, 32)))
    )
