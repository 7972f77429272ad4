"""Colour transfer: measuring a photo's tone statistics, and fitting a look to another photo's."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..imaging.colour import compute_luminance, linear_to_oklab, srgb_to_linear
from ..imaging.filters import compute_weighted_mean, smoothstep
from ..imaging.resampling import downscale, make_coordinate_grid
from ..perception.layers.layers import Layers
from .colour import apply_grade
from .effects.sky import Sky
from .look import Look
from .parameters import DECIMAL_PLACES, format_hex_colour

# Measuring the land. Lightness and chroma are Oklab's.
_SAMPLE_SIDE = 48  # pixels; small, because the solver grades the sample at every evaluation
_SKY_DISCOUNT = 0.9  # fraction of a sky pixel's weight that is removed
_SKIN_DISCOUNT, _FOLIAGE_DISCOUNT = 0.8, 0.9  # weight fractions removed from the cast estimate
_NEUTRAL_SATURATION = 0.1  # chroma per lightness at which a pixel's cast weight has decayed to 1/e
_SATURATION_OFFSET = 0.05  # added to the lightness to bound chroma / lightness near black
_SPLIT_SHARPNESS = 12  # slope of the sigmoid that separates shadows from lit areas
_SOFTMAX_SHARPNESS = 20  # of the weights that select the brightest or darkest pixels
_COLOURFULNESS_LIGHTNESS_OFFSET = 0.1  # bounds the colourfulness of a dark photo
_MIN_COLOURFULNESS = 0.004  # keeps the log colourfulness finite for a grey photo

# Measuring the sky.
_MIN_SKY_OPENNESS = 0.5  # below this a photo's sky is neither measured nor replaced
_SKY_WEIGHT_EXPONENT = 4  # concentrates the weights on pure sky, and on its top or its horizon
_SKY_CHROMA_OFFSET = 0.05  # gives grey sky pixels a nonzero weight
_SKY_GRADIENT_GAIN = 1.6  # the top and horizon means underestimate the slope between them
_CLOUD_CONTRAST = 0.02, 0.08  # RMS luminance residual of a clear sky and of a cloudy one

# Fitting the grade.
_PARAMETER_BOUNDS = {
    "exposure": (-0.7, 1.2),
    "midtones": (-1, 0.6),
    "contrast": (-0.2, 0.6),
    "warmth": (-1, 1),
    "tint": (-0.7, 0.7),
    "shadow_warmth": (-0.6, 0.6),
    "shadow_tint": (-0.4, 0.4),
    "saturation": (-0.35, 0.4),
}
_MONOCHROME_LOG_COLOURFULNESS = math.log(0.015)  # a target below this is black and white
_MONOCHROME_SATURATION_BOUNDS = -1, 0.1  # `saturation` bounds for a monochrome target
_PIVOT_BOUNDS = 0.2, 0.8  # the range of `Look.pivot`
# The difference in each statistic that gives a residual of 1. Contrast and colourfulness have wide
# tolerances, because they partly depend on the content.
_TOLERANCES = torch.tensor([0.025, 0.04, 0.02, *[0.01] * 4, 0.35])
_REGULARISATION = 2.0  # L2 weight that keeps unneeded parameters near 0
_INITIAL_VALUE = 0.01  # the solver's initial value for every parameter
_DIFFERENCE_STEP = np.float64(1e-2)  # the solver's default step is too small for float32
_MAX_EVALUATIONS = 12  # bounds the time of a fit

# Building the sky effect.
_SKY_AMOUNT = 0.9  # opacity of the transferred sky
_MAX_CLOUD_COVER = 0.4  # `Sky.cover` for a fully cloudy target
_SUNLIT_LUMINANCE = 0.35, 0.6  # target cloud luminance over which `Sky.sun` rises from 0 to 1
_INVERSION_ITERATIONS, _INVERSION_STEP = 12, 0.7  # damped, since the grade may be steep


class ToneStatistics(NamedTuple):
    """The colour statistics of a photo's land and sky."""

    # [8]: mean lightness, its deviation, highlight lightness, (a, b) of the shadows, (a, b) of the
    # lit areas, and log colourfulness.
    land: Tensor
    sky: Tensor | None = None  # [4, 3, 1, 1]: sRGB of its top, horizon, light parts and dark parts
    cloudiness: float = 0.0  # 0..1

    @classmethod
    def from_layers(cls, layers: Layers) -> ToneStatistics:
        """Return the tone statistics of `layers`. `sky` is None if the photo has no open sky."""
        land = _measure_land(*_sample_land(layers))
        if layers.sky_openness < _MIN_SKY_OPENNESS:
            return cls(land)
        return cls(land, *_measure_sky(layers))

    @classmethod
    def compute_median(cls, statistics: Sequence[ToneStatistics]) -> ToneStatistics:
        """Return the element-wise median of `land` over `statistics`, with `sky` set to None."""
        return cls(
            torch.stack([photo_statistics.land for photo_statistics in statistics]).quantile(
                0.5, dim=0
            )
        )


def fit_look_to_tones(layers: Layers, target: ToneStatistics) -> Look:
    """Return the look that minimises the difference from the tones of `layers` to `target`."""
    look = _fit_grade(layers, target.land)
    if target.sky is None or layers.sky_openness < _MIN_SKY_OPENNESS:
        return look
    top, horizon, light, dark = map(format_hex_colour, _invert_grade(target.sky, look).flatten(1))
    cover = round(_MAX_CLOUD_COVER * target.cloudiness, DECIMAL_PLACES)
    sun = float(smoothstep(*_SUNLIT_LUMINANCE, compute_luminance(target.sky[2])))
    sky = Sky(_SKY_AMOUNT, top, horizon, light, dark, cover, round(sun, DECIMAL_PLACES))
    return replace(look, effects=(sky,))


def _fit_grade(layers: Layers, target_land: Tensor) -> Look:
    """Solve for the grade whose land statistics match `target_land`, by bounded least squares."""
    from scipy.optimize import approx_fprime, least_squares  # a slow import that few edits need

    pixels, weights = _sample_land(layers)
    pivot = float(_measure_land(pixels, weights)[0].clamp(*_PIVOT_BOUNDS))

    def create_look(values: np.ndarray) -> Look:
        return Look(pivot=pivot, **dict(zip(_PARAMETER_BOUNDS, values.tolist(), strict=True)))

    def compute_residuals(values: np.ndarray) -> np.ndarray:
        land = _measure_land(apply_grade(pixels, create_look(values)), weights)
        return np.append((land - target_land) / _TOLERANCES, _REGULARISATION * values)

    bounds = np.array(list(_PARAMETER_BOUNDS.values()))
    if target_land[-1] < _MONOCHROME_LOG_COLOURFULNESS:
        bounds[-1] = _MONOCHROME_SATURATION_BOUNDS
    initial_values = np.full(len(_PARAMETER_BOUNDS), _INITIAL_VALUE)
    compute_jacobian: Any = partial(approx_fprime, f=compute_residuals, epsilon=_DIFFERENCE_STEP)
    solution = least_squares(
        compute_residuals, initial_values, compute_jacobian, bounds.T, max_nfev=_MAX_EVALUATIONS
    )
    return Look.create_clamped(create_look(solution.x).to_dict())


def _sample_land(layers: Layers) -> tuple[Tensor, Tensor]:
    """Return a thumbnail [3, H, W] and pixel weights [4, H * W] whose rows each sum to 1.

    The rows select the land, the highlights, and the near-neutral shadows and lit areas.
    """
    fields = layers.colours, layers.sky.opacity, layers.skin_mask, layers.compute_mask("foliage")
    colours, sky, skin, foliage = (downscale(field, _SAMPLE_SIDE) for field in fields)
    lightness, chroma = linear_to_oklab(srgb_to_linear(colours)).split([1, 2])
    land = 1 - _SKY_DISCOUNT * sky
    saturation = chroma.norm(dim=0, keepdim=True) / (lightness + _SATURATION_OFFSET)
    neutral = land * (1 - _SKIN_DISCOUNT * skin) * (1 - _FOLIAGE_DISCOUNT * foliage)
    neutral = neutral * torch.exp(-saturation / _NEUTRAL_SATURATION)
    lit = torch.sigmoid(_SPLIT_SHARPNESS * (lightness - (lightness * land).sum() / land.sum()))
    highlights = (_SOFTMAX_SHARPNESS * lightness).exp()
    weights = torch.cat([land, highlights, neutral * (1 - lit), neutral * lit]).flatten(1)
    return colours, weights / weights.sum(1, keepdim=True)


def _measure_land(pixels: Tensor, weights: Tensor) -> Tensor:
    """Return `ToneStatistics.land` for the `pixels` and `weights` of `_sample_land`."""
    lab = linear_to_oklab(srgb_to_linear(pixels)).flatten(1).T
    mean, highlight, shadow, lit = weights @ lab
    deviation = (weights[0] @ (lab - mean) ** 2).sqrt()
    colourfulness = deviation[1:].norm() / (mean[0] + _COLOURFULNESS_LIGHTNESS_OFFSET)
    log_colourfulness = (colourfulness + _MIN_COLOURFULNESS).log()
    return torch.cat(
        [mean[:1], deviation[:1], highlight[:1], shadow[1:], lit[1:], log_colourfulness[None]]
    )


def _measure_sky(layers: Layers) -> tuple[Tensor, float]:
    """Return `ToneStatistics.sky` and `ToneStatistics.cloudiness` for the photo of `layers`."""
    colours, luminance = layers.colours, compute_luminance(layers.colours)
    weight = layers.sky.opacity**_SKY_WEIGHT_EXPONENT + 1e-6
    # Weight pixels by chroma, because the unweighted mean of a sunset is desaturated.
    weight = weight * (colours.amax(0) - colours.amin(0) + _SKY_CHROMA_OFFSET) ** 2
    y = (make_coordinate_grid(*weight.shape[1:])[0] / layers.horizon).clamp(max=1)
    top, horizon = (
        compute_weighted_mean(colours, weight * ramp**_SKY_WEIGHT_EXPONENT) for ramp in (1 - y, y)
    )
    # Estimate clouds as the luminance residual after removing the mean and vertical gradient.
    slope = (compute_luminance(horizon) - compute_luminance(top)) * _SKY_GRADIENT_GAIN
    residual = luminance - compute_weighted_mean(luminance, weight)
    residual = residual - slope * (y - compute_weighted_mean(y, weight))
    light, dark = (
        compute_weighted_mean(colours, weight * (sign * _SOFTMAX_SHARPNESS * residual).exp())
        for sign in (1, -1)
    )
    cloudiness = smoothstep(*_CLOUD_CONTRAST, compute_weighted_mean(residual**2, weight).sqrt())
    return torch.stack([top, horizon, light, dark]), float(cloudiness)


def _invert_grade(target: Tensor, look: Look) -> Tensor:
    """Return the colours that the grade of `look` maps to `target` [N, 3, 1, 1]."""
    colours = target
    for _ in range(_INVERSION_ITERATIONS):
        colours = (colours + _INVERSION_STEP * (target - apply_grade(colours, look))).clamp(0, 1)
    return colours
