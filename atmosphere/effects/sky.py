"""The `sky` effect: sky replacement that keeps existing clouds and relights land and water."""

from dataclasses import dataclass
from functools import cache

import torch
from torch import Tensor

from ...imaging.colour import compute_luminance
from ...imaging.filters import (
    apply_normalised_convolution,
    compute_weighted_mean,
    gaussian_blur,
    smoothstep,
)
from ..canvas import LAND, NON_SKY_PLANES, SKY, Canvas, Effect, Overlay
from ..parameters import declare_amount, declare_colour, declare_number, parse_hex_colour
from ..textures import create_dot_kernel, sample_fractal_noise, scatter_kernels


@dataclass(frozen=True)
class Sky(Effect):
    """A replacement sky of opacity `amount`: a `top`-to-`horizon` gradient, clouds and stars."""

    amount: float = declare_amount()
    top: str = declare_colour("#3d7fd0")
    horizon: str = declare_colour("#c4e0f4")
    cloud: str = declare_colour("#ffffff")
    cloud_shadow: str = declare_colour("#b4c2d6")
    cover: float = declare_number(0.0)  # of added cloud
    sun: float = declare_number(1.0)  # how much of the photo's own is kept
    daylight: str = declare_colour("#808080")  # on the land; this grey changes nothing
    stars: float = declare_number(0.0)
    seed: float = declare_number(0.0)

    def apply_to_canvas(self, canvas: Canvas) -> None:
        """Replace the sky plane of `canvas` and relight the other planes, if it is outdoors."""
        layers = canvas.layers
        if not layers.is_outdoors:
            return
        old, sky = canvas.colours[SKY], layers.sky.opacity
        height = (1 - canvas.y / layers.horizon).clamp(min=0)
        new, cloudy = self._painted(canvas, height)
        # Wires and birds that the matte missed stay as dark as they were against the sky.
        bright = compute_luminance(old)
        new = new * (1.15 * (bright + 0.05) / (gaussian_blur(bright, 0.006) + 0.05)).clamp(0.2, 1)
        # Night is not turned to day: the land could not follow.
        before = compute_weighted_mean(old, sky + 1e-6)
        new = new * (
            (compute_luminance(before) + 0.1)
            / compute_luminance(compute_weighted_mean(new, sky + 1e-6) + 0.01)
        ).clamp(max=1)
        canvas.blend_colour(new, torch.tensor(self.amount), SKY)
        # The land's gain carries the sky's finest detail, which is noise and stars.
        hidden = self.amount * min(1, 1.3 * self.cover) * layers.sky_openness**20
        canvas.apply_gain(1 - hidden * smoothstep(0.985, 1, gaussian_blur(sky, 0.004)), LAND)

        daylight = (2 * parse_hex_colour(self.daylight)) ** self.amount
        # Cloud takes the sun's colours off the land, as does the night.
        dullness = (1 - compute_luminance(daylight)).clamp(0, 0.6) + 0.25 * self.amount * (
            1 - self.sun
        )
        canvas.desaturate(dullness, NON_SKY_PLANES)
        canvas.apply_gain(daylight, NON_SKY_PLANES)

        seen = self.amount * layers.sky_openness
        _mirror(canvas, seen, compute_weighted_mean(new, sky * (1.4 - height)), before, daylight)
        distance = seen * torch.exp(-canvas.depth[LAND] / 0.12)
        canvas.blend_colour(
            apply_normalised_convolution(new, sky + 1e-4, 0.05), 0.15 * distance, LAND
        )
        if self.stars:
            where = seen * self.stars * sky**4 * (1 - cloudy) * smoothstep(0.05, 0.5, height)
            canvas.overlays.append(Overlay(_stars(), where, parse_hex_colour("#f4f6ff")))

    def _painted(self, canvas: Canvas, height: Tensor) -> tuple[Tensor, Tensor]:
        """Return the new sky's colours and its cloud opacity.

        `height` is 0 at the horizon and 1 at the top of the image.
        """
        layers, old = canvas.layers, canvas.colours[SKY]
        sky, source, bright = layers.sky.opacity + 1e-6, layers.light_source, compute_luminance(old)
        near_sun = source.visibility * torch.exp(
            -torch.hypot(*canvas.compute_offsets(*source[:2])) / 0.2
        )
        new = parse_hex_colour(self.horizon).lerp(
            parse_hex_colour(self.top), (height * (1 - 0.6 * near_sun)) ** 0.75
        )

        # The photo's own clouds are lighter and less blue than the sky beside them.
        pale = bright + 0.4 * (old[:1] - old[2:])
        relief = (pale - apply_normalised_convolution(pale, sky, 0.16)) * smoothstep(
            0.45, 0.95, gaussian_blur(sky, 0.012)
        )
        contrast = compute_weighted_mean(relief**2, sky).sqrt()
        relief, own = relief / contrast.clamp(min=0.04), smoothstep(0.02, 0.06, contrast)
        closed = smoothstep(0.5, 0.9, torch.tensor(self.cover))

        density, lit = self._drawn(canvas, height)
        drawn = smoothstep(-0.3, 1.5, density + 3.2 * self.cover - 1.3) * min(1, 5 * self.cover)
        drawn = drawn * (1 - 0.75 * own * (1 - closed))
        kept = smoothstep(-1, 2.6, relief) * own * (1 - 0.35 * closed)
        warmed = 0.35 * near_sun + 0.3 * (0.5 - height)
        for amount, light in ((drawn, lit), (kept, 0.62 + 0.16 * relief)):
            cloud = parse_hex_colour(self.cloud_shadow).lerp(
                parse_hex_colour(self.cloud), smoothstep(-0.2, 1.2, light + warmed)
            )
            new = new.lerp(cloud, amount * (0.4 + 0.55 * smoothstep(0, 0.35, height)))
        # Their own light and shade keep them from looking cut out.
        new = new * ((bright + 0.1) / (gaussian_blur(bright, 0.03) + 0.1)) ** (0.9 * kept)
        sun = self.sun * smoothstep(0.1, 0.8, near_sun) * smoothstep(0.4, 1, bright)
        sun = sun * smoothstep(
            0.95, 0.8, compute_weighted_mean(bright, sky)
        )  # a burnt-out sky shows none
        return new.lerp(old.maximum(new), sun), drawn.maximum(kept)

    def _drawn(self, canvas: Canvas, height: Tensor) -> tuple[Tensor, Tensor]:
        """Return the density and illumination of a procedural cloud layer in perspective."""
        tall = canvas.layers.horizon * canvas.height / max(canvas.height, canvas.width)
        away = 0.17 / (0.22 + height * tall)
        aside = away * canvas.compute_offsets(0, 0.5)[1]
        away = away + 0.008 * sample_fractal_noise(2 * away, 2 * aside, self.seed + 3, 0.2)
        density, lower = (
            sample_fractal_noise(away + step, aside, self.seed, 0.32) for step in (0, 0.014)
        )
        return density, 0.55 + 0.3 * (density - gaussian_blur(lower, 0.004)) - 0.2 * density


def _mirror(canvas: Canvas, amount: float, sky: Tensor, before: Tensor, daylight: Tensor) -> None:
    """Tint the water of `canvas` toward the new mean sky colour `sky`, scaled by `amount`.

    The tint is strongest if `daylight` is dark or `sky` is saturated. `before` is the mean colour
    of the source sky.
    """
    hue = sky / compute_luminance(sky).clamp(min=0.05)
    share = (
        0.3 + 2 * (1 - compute_luminance(daylight)).clamp(min=0) + (hue.max() - 1.3).clamp(min=0)
    ).clamp(max=1)
    water = amount * share * smoothstep(0.05, 0.5, canvas.layers.compute_mask("water"))
    darker = ((compute_luminance(sky) + 0.1) / (compute_luminance(before) + 0.1)).clamp(
        0.4, 1.1
    ) ** 0.6
    canvas.desaturate(0.75 * water, LAND)
    canvas.apply_gain(((hue * darker).clamp(min=0.1) ** 0.75 / daylight) ** water, LAND)


@cache
def _stars() -> Tensor:
    """Return the tileable star texture [1, S, S]."""
    return scatter_kernels(
        [
            (0.6 * create_dot_kernel(0.8), 2200),
            (create_dot_kernel(1.2), 200),
            (1.5 * create_dot_kernel(1.7), 16),
        ]
    )
