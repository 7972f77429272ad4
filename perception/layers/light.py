"""Estimating an image's dominant light source.

Every output is a smooth function of the input, so that a clip does not flicker. Sigmas are
fractions of the longer side, and each range gives the two edges of a smoothstep.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from ...imaging.colour import compute_luminance
from ...imaging.filters import compute_weighted_mean, gaussian_blur, smoothstep
from ...imaging.resampling import downscale, make_coordinate_grid

_ANALYSIS_SIZE = 96  # pixels on the longer side

# The source is the soft maximum of a score with a narrow core and a wide halo.
_WARMTH_LIMITS = -0.3, 0.15  # of red minus blue
_CORE_WARMTH_WEIGHT = 0.5
_CORE_SIGMA, _HALO_SIGMA = 0.015, 0.06

# A source is visible if it is bright, compact, in the upper part of the image, and not blue.
_SPREAD_RANGE = 0.25, 0.12  # standard deviation of its position
_VISIBLE_Y_RANGE = 0.75, 0.6
_HALO_WARMTH_RANGE = -0.08, -0.02

# The lateral direction is the tanh of a weighted sum.
_BACKGROUND_WEIGHT = 0.1  # of a pixel outside the subject, in the luminance gradient
_EMITTER_COVERAGE_RANGE = 0.001, 0.01  # fraction of the image from which the source's x is used
_GRADIENT_GAIN, _OFFSET_GAIN = 200, 5
_LEFT_BIAS = 0.3  # without evidence, the light is from the left

# The position of a source that is not visible.
_OFF_FRAME_Y = -0.3
_OFF_FRAME_MAX_DX, _OFF_FRAME_DIRECTION_GAIN = 0.6, 3


class _PeakParameters(NamedTuple):
    """The parameters that differ between the sun and an indoor source."""

    sharpness: float  # inverse temperature of the soft maximum
    intensity_sigma: float
    intensity_range: tuple[float, float]  # of the blurred source, for it to be visible


_OUTDOOR_PEAK = _PeakParameters(30, 0.01, (0.7, 0.9))
_INDOOR_PEAK = _PeakParameters(60, 0.025, (0.25, 0.45))


class LightSource(NamedTuple):
    """The dominant light. `y` and `x` are fractions of the image's size, and may lie outside it."""

    y: float
    x: float
    visibility: float  # 0..1: the confidence that the sun, a window or a lamp is at that position
    lateral_direction: float  # -1 if the subject is lit from the left, and 1 if from the right


def estimate_light_source(
    image: Tensor, emitters: Tensor, subject: Tensor, is_outdoors: bool
) -> LightSource:
    """Estimate the light in `image` [3, h, w] from the masks `emitters` and `subject` [1, h, w]."""
    image, emitters, subject = (
        downscale(layer, _ANALYSIS_SIZE) for layer in (image, emitters, subject)
    )
    y, x, visibility = _locate_peak(image, emitters, is_outdoors)
    peak_weight = visibility + float(smoothstep(*_EMITTER_COVERAGE_RANGE, emitters.mean()))
    direction = _estimate_lateral_direction(compute_luminance(image), subject, x, peak_weight)
    off_frame_x = 0.5 + _OFF_FRAME_MAX_DX * math.tanh(_OFF_FRAME_DIRECTION_GAIN * direction)
    return LightSource(
        visibility * y + (1 - visibility) * _OFF_FRAME_Y,
        visibility * x + (1 - visibility) * off_frame_x,
        visibility,
        direction,
    )


def _locate_peak(image: Tensor, emitters: Tensor, is_outdoors: bool) -> tuple[float, float, float]:
    """Return the y, x and visibility of the brightest light in `image` within `emitters`."""
    parameters = _OUTDOOR_PEAK if is_outdoors else _INDOOR_PEAK
    luminance, (grid_y, grid_x) = compute_luminance(image), make_coordinate_grid(*image.shape[1:])
    # Unlike a white cloud, the sun is not blue and has a halo.
    warmth = (image[:1] - image[2:]).clamp(*_WARMTH_LIMITS) * is_outdoors
    core = gaussian_blur((luminance + _CORE_WARMTH_WEIGHT * warmth) * emitters, _CORE_SIGMA)
    score = core + gaussian_blur((luminance + warmth) * emitters, _HALO_SIGMA)
    weight = ((score - score.max()) * parameters.sharpness).exp()
    y, x = (float(compute_weighted_mean(grid, weight)) for grid in (grid_y, grid_x))
    spread = compute_weighted_mean((grid_y - y) ** 2 + (grid_x - x) ** 2, weight).sqrt()
    # An indoor source must be white, or any bright orange surface would be classified as a lamp.
    intensity = image.amax(0, keepdim=True) if is_outdoors else image.amin(0, keepdim=True)
    intensity = gaussian_blur(intensity * emitters, parameters.intensity_sigma)
    halo_warmth = compute_weighted_mean(gaussian_blur(warmth, _HALO_SIGMA), weight)
    visibility = (
        smoothstep(*parameters.intensity_range, compute_weighted_mean(intensity, weight))
        * smoothstep(*_SPREAD_RANGE, spread)
        * smoothstep(*_VISIBLE_Y_RANGE, torch.tensor(y))
        * smoothstep(*_HALO_WARMTH_RANGE, halo_warmth)
    )
    return y, x, float(visibility)


def _estimate_lateral_direction(
    luminance: Tensor, subject: Tensor, peak_x: float, peak_weight: float
) -> float:
    """Estimate the light direction, -1 (left) to 1, from `luminance`, `subject` and `peak_x`."""
    _, grid_x = make_coordinate_grid(*luminance.shape[1:])
    weight = subject + _BACKGROUND_WEIGHT
    centre_x = compute_weighted_mean(grid_x, weight)
    deviation = luminance - compute_weighted_mean(luminance, weight)
    gradient = compute_weighted_mean((grid_x - centre_x) * deviation, weight)
    evidence = _GRADIENT_GAIN * gradient + _OFFSET_GAIN * peak_weight * (peak_x - centre_x)
    return float(torch.tanh(evidence - _LEFT_BIAS))
