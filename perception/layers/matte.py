"""Alpha matting: refining a coarse mask by colour, to recover thin structures such as hair.

Sigmas are fractions of the longer side, and each range gives the two edges of a smoothstep.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from ...imaging.buffers import ImageBuffer
from ...imaging.colour import compute_luminance
from ...imaging.filters import (
    apply_normalised_convolution,
    compute_weighted_mean,
    gaussian_blur,
    smoothstep,
)
from ...imaging.resampling import TiledUpsampler
from ...imaging.tiles import iterate_tiles
from .colour_model import compute_colour_statistics, compute_log_likelihood_ratio

# The coarse mask misses thin structures, so its logits are limited more tightly near its edge.
_EDGE_PRIOR_LIMIT, _INTERIOR_PRIOR_BONUS = 3.3, 9
_INTERIOR_SIGMA, _INTERIOR_EXPONENT = 0.018, 4

# The foreground probability alternates with the colour models, as in expectation-maximisation.
_ITERATION_COUNT = 3
_MAX_COLOUR_LOGIT = 5.0  # so that colour alone cannot override a confident mask
_DENOISE_SIGMA = 0.0012

# The foreground and background colours are extrapolated from unmixed pixels.
_MIN_PURITY_SIGMA = 0.002  # added to half the matte's radius
_PURITY_RANGE = 0.8, 0.99  # of the blurred probability
_THIN_SAMPLE_WEIGHT, _THIN_SAMPLE_EXPONENT = 0.02, 4  # for structures with no unmixed pixel
_EXTRAPOLATION_SIGMA = 0.005

# A pixel is unmixed by colour if it is near the edge, its prior is weak, and the colours differ.
_TRANSITION_RANGE = 0.01, 0.12  # of the minority class within the matte's radius
_WEAK_PRIOR_RANGE = 8, 5  # in logits
_MIN_COLOUR_DISTANCE = 0.09  # relative to luminance; roughly where two colours become separable
_SEPARABILITY_RANGE = 0.4 * _MIN_COLOUR_DISTANCE, 2 * _MIN_COLOUR_DISTANCE
_DISTANCE_LUMINANCE_OFFSET = 0.45  # limits the relative distance of dark colours
_COLOUR_MARGIN = 0.12  # fraction of the distance within which a colour is fully one class
_DISTANCE_REGULARISER = 1e-4
_MASK_CONTRAST = 1.5  # gain on the probability, so that the opacity saturates
_MIXED_CONTRAST_REDUCTION = 1.1  # subtracted from that gain at mixed pixels

# An edge between similar colours, as in haze, is blurred to hide errors in its position.
_EDGE_SIGMA, _EDGE_WEIGHT_FLOOR = 0.004, 1e-5
_AMBIGUITY_RANGE = 0.35, 0.1  # of the local mean separability
_AMBIGUITY_RADIUS_FACTOR, _SOFTENING_RADIUS_FACTOR = 1.5, 3  # on the matte's radius

# A real edge has two separable colours, and a luminance step in a difference of Gaussians.
_STEP_FINE_SIGMA, _STEP_COARSE_SIGMA = 0.001, 0.005
_STEP_LUMINANCE_OFFSET = 0.25  # limits the relative step in shadows
_STEP_RANGE = 0.004, 0.02
_STEP_FRACTION_RANGE, _SEPARABLE_FRACTION_RANGE = (0.1, 0.25), (0.62, 0.78)  # of the edge


class Matte(NamedTuple):
    """An alpha matte, stored as a locally affine function of colour for use at any resolution."""

    coefficients: Tensor  # [4, h, w]: a factor for each channel, and a constant
    opacity: Tensor  # [1, h, w] in 0..1
    foreground: Tensor  # [3, h, w]: the masked side's colour, extrapolated beyond its edge
    background: Tensor  # the same for the other side
    edge_confidence: float  # 0..1: whether the matte's edge is a real edge of the image


def compute_matte(image: Tensor, logits: Tensor, radius: float) -> Matte:
    """Refine the mask `logits` [1, h, w] into a matte of `image` [3, h, w].

    Within `radius` (a fraction of the longer side) of the mask's edge, opacity depends on colour.
    """
    if logits.max() < -_MAX_COLOUR_LOGIT / 2:
        zeros = torch.zeros(4, *image.shape[1:])
        return Matte(zeros, zeros[:1], image, image, 0.0)
    prior, probability = _estimate_probability(image, logits)
    foreground, background = _extrapolate_colours(image, probability, radius)
    difference, colour_sum = foreground - background, foreground + background
    squared_distance = difference.square().sum(0, keepdim=True)
    distance_scale = _DISTANCE_LUMINANCE_OFFSET + compute_luminance(colour_sum) / 2
    separability = smoothstep(*_SEPARABILITY_RANGE, squared_distance.sqrt() / distance_scale)

    local_mean = gaussian_blur(probability, radius)
    is_mixed = smoothstep(*_TRANSITION_RANGE, torch.minimum(local_mean, 1 - local_mean))
    is_mixed = is_mixed * smoothstep(*_WEAK_PRIOR_RANGE, prior.abs()) * separability
    edge_weight = gaussian_blur(probability * (1 - probability), _EDGE_SIGMA) + _EDGE_WEIGHT_FLOOR
    probability = _soften_ambiguous_edges(probability, separability, edge_weight, radius)

    slope = is_mixed * difference / (squared_distance + _DISTANCE_REGULARISER)
    slope = slope / (1 - 2 * _COLOUR_MARGIN)
    intercept = 0.5 - (slope * colour_sum).sum(0, keepdim=True) / 2
    intercept += (probability - 0.5) * (_MASK_CONTRAST - _MIXED_CONTRAST_REDUCTION * is_mixed)
    coefficients = torch.cat([slope, intercept])
    opacity = evaluate_opacity(coefficients.clone(), image)[None]
    edge_confidence = _compute_edge_confidence(image, separability, edge_weight)
    return Matte(coefficients, opacity, foreground, background, edge_confidence)


def evaluate_opacity(coefficients: Tensor, image: Tensor) -> Tensor:
    """Return the opacity [H, W] of `image` [3, H, W], computed in place in `coefficients[3]`."""
    for factor, channel in zip(coefficients[:3], image, strict=True):
        coefficients[3].addcmul_(factor, channel)
    return coefficients[3].clamp_(0, 1)


def upsample_matte(matte: Matte, image: ImageBuffer) -> Tensor:
    """Return the opacity [H, W] of `matte` at the size of `image`, computed tile by tile."""
    height, width = image.shape[-2:]
    coefficients = TiledUpsampler(matte.coefficients, height, width)
    opacity = torch.empty(height, width)
    for area in iterate_tiles(height, width):
        opacity[area] = evaluate_opacity(coefficients[area], image[:, *area])
    return opacity


def _estimate_probability(image: Tensor, logits: Tensor) -> tuple[Tensor, Tensor]:
    """Return the clamped `logits`, and the foreground probability given the colours of `image`."""
    statistics, probability = compute_colour_statistics(image), logits.sigmoid()
    is_interior = (2 * gaussian_blur(probability, _INTERIOR_SIGMA) - 1) ** _INTERIOR_EXPONENT
    limit = _EDGE_PRIOR_LIMIT + _INTERIOR_PRIOR_BONUS * is_interior
    prior = logits.clamp(-limit, limit)
    for _ in range(_ITERATION_COUNT):
        evidence = compute_log_likelihood_ratio(statistics, probability)
        probability = (prior + evidence.clamp_(-_MAX_COLOUR_LOGIT, _MAX_COLOUR_LOGIT)).sigmoid_()
    return prior, gaussian_blur(probability, _DENOISE_SIGMA)


def _extrapolate_colours(
    image: Tensor, probability: Tensor, radius: float
) -> tuple[Tensor, Tensor]:
    """Return the local foreground and background colours of `image`, each [3, h, w]."""

    def extrapolate_class(purity: Tensor, class_probability: Tensor) -> Tensor:
        thin_weight = _THIN_SAMPLE_WEIGHT * class_probability**_THIN_SAMPLE_EXPONENT
        weight = smoothstep(*_PURITY_RANGE, purity) + thin_weight
        return apply_normalised_convolution(image, weight, _EXTRAPOLATION_SIGMA)

    blurred = gaussian_blur(probability, _MIN_PURITY_SIGMA + radius / 2)
    return extrapolate_class(blurred, probability), extrapolate_class(1 - blurred, 1 - probability)


def _soften_ambiguous_edges(
    probability: Tensor, separability: Tensor, edge_weight: Tensor, radius: float
) -> Tensor:
    """Blur `probability` along the edges whose two colours have a low `separability`."""
    sigma = _AMBIGUITY_RADIUS_FACTOR * radius
    edge_separability = apply_normalised_convolution(separability, edge_weight, sigma)
    blurred = gaussian_blur(probability, _SOFTENING_RADIUS_FACTOR * radius)
    softened = 0.5 + (blurred - 0.5) / _MASK_CONTRAST
    return probability.lerp(softened, smoothstep(*_AMBIGUITY_RANGE, edge_separability))


def _compute_edge_confidence(image: Tensor, separability: Tensor, edge_weight: Tensor) -> float:
    """Return the confidence, in 0..1, that `image` has a real edge where `edge_weight` is high."""
    luminance = compute_luminance(image)
    fine, coarse = (
        gaussian_blur(luminance, sigma) for sigma in (_STEP_FINE_SIGMA, _STEP_COARSE_SIGMA)
    )
    step = gaussian_blur((fine - coarse).abs(), _EDGE_SIGMA) / (_STEP_LUMINANCE_OFFSET + luminance)
    step_fraction, separable_fraction = compute_weighted_mean(
        torch.cat([smoothstep(*_STEP_RANGE, step), separability]), edge_weight
    )
    has_step = smoothstep(*_STEP_FRACTION_RANGE, step_fraction)
    return float(has_step * smoothstep(*_SEPARABLE_FRACTION_RANGE, separable_fraction))
