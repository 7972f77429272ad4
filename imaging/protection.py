"""Edge-aware outward feathering of a protect mask."""

import torch
from torch import Tensor

from .buffers import ImageBuffer
from .filters import apply_normalised_convolution, gaussian_blur, smoothstep
from .masks import feather_mask
from .resampling import TiledUpsampler, downscale, resize
from .tiles import iterate_tiles

_PROTECT_THRESHOLD = 0.5  # mask value from which a pixel is fully protected
_MIN_SIDE_COVERAGE = 0.7  # excludes mixed pixels at the mask's edge from each side's mean colour
_FIELD_SIZE = 512  # longer side of the colour fields, in pixels
_COLOUR_RADIUS = 0.004  # of the local mean colours, as a fraction of the longer side
_DISTINCT_COLOURS = 0.03, 0.09  # RGB distances at which distinctness is 0 and 1
_MIN_OBJECT_FRACTION = 0.4  # a pixel with a lower object colour fraction is background
_MAX_OBJECT_FRACTION = 0.85  # a pixel with a higher fraction belongs to the object


def compute_protection(protect: Tensor, image: ImageBuffer, feather_width: float) -> Tensor:
    """Return the blend weight [H, W] of the unedited `image` for the mask `protect`.

    The weight is 1 in `protect` and decays to 0 within `feather_width`, a fraction of the longer
    side. Where the mask's edge separates two colours, only the inner colour is feathered, because
    a feathered background would show as a halo of the unedited light.
    """
    height, width = image.shape[-2:]
    protect = resize(protect, height, width)
    # White in a JPEG mask is slightly below 1, and must still protect fully.
    protect = protect.masked_fill(protect >= _PROTECT_THRESHOLD, 1).clamp_(0, 1)
    if feather_width == 0:
        return protect
    weight = feather_mask(protect, feather_width)
    coefficients = TiledUpsampler(_fit_object_classifier(protect, image), height, width)
    for area in iterate_tiles(height, width):
        if not weight[area].equal(protect[area]):
            slope, offset = coefficients[area].split(3)
            is_object = (slope * image[:, *area]).sum(0).add_(offset[0]).clamp_(0, 1)
            weight[area] = weight[area].mul(is_object).maximum(protect[area])
    return weight


def _fit_object_classifier(protect: Tensor, image: ImageBuffer) -> Tensor:
    """Return linear coefficients [4, h, w] (RGB slopes, offset) that map the object colour to 1."""
    colours = downscale(image, _FIELD_SIZE)
    coverage = gaussian_blur(resize(protect, *colours.shape[1:])[None], _COLOUR_RADIUS / 2)
    inside, outside = (
        apply_normalised_convolution(
            colours, smoothstep(_MIN_SIDE_COVERAGE, 1, side) + 1e-6, _COLOUR_RADIUS
        )
        for side in (coverage, 1 - coverage)
    )
    step = inside - outside
    squared_distance = step.square().sum(0, keepdim=True)
    distinctness = smoothstep(*_DISTINCT_COLOURS, squared_distance.sqrt())
    ramp_width = _MAX_OBJECT_FRACTION - _MIN_OBJECT_FRACTION
    slope = distinctness * step / (squared_distance + 1e-6) / ramp_width
    offset = 1 - distinctness * (1 + _MIN_OBJECT_FRACTION / ramp_width)
    return torch.cat([slope, offset - (slope * outside).sum(0, keepdim=True)])
