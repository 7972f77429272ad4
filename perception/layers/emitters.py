"""Masks of the pixels that emit light.

Images are [3, h, w] and masks [1, h, w], in 0..1. Each range gives the two edges of a smoothstep.
"""

from torch import Tensor

from ...imaging.colour import compute_luminance
from ...imaging.filters import gaussian_blur, smoothstep
from ...imaging.resampling import make_coordinate_grid

_DAY_PEAK_RANGE, _NIGHT_PEAK_RANGE = (0.9, 1.0), (0.65, 0.92)  # of a lamp's brightest channel
_SURROUND_SIGMA = 0.06  # fraction of the longer side
_CONTRAST_RANGE = 0.12, 0.35  # of that channel over the surrounding luminance
_WHITENESS_RANGE = 0.5, 0.75  # of the darkest channel; at night a lamp may have any colour
_LAMP_CLASS_GAIN = 3  # on the segmentation head's probability
_INDOOR_PRIOR = 0.8  # indoors, any bright area is probably a window or a lamp
_FOREGROUND_RANGE = 0.1, 0.5  # a highlight on the subject or on food is not a lamp
_MAX_LAMP_COVERAGE = 0.025  # fraction of the image, above which only the brightest pixels count
_MAX_LUMINANCE_EXPONENT = 6  # limits that suppression
_CANOPY_Y_RANGE = 0.6, 0.3  # selects the upper part of the image
_CANOPY_LUMINANCE_RANGE = 0.9, 1


def compute_lamp_mask(
    image: Tensor,
    lamp_probability: Tensor,
    foreground_mask: Tensor,
    *,
    is_outdoors: bool,
    is_night: bool,
) -> Tensor:
    """Return a mask of the lamps, flames and windows in `image`, outside `foreground_mask`."""
    luminance, peak = compute_luminance(image), image.amax(0, keepdim=True)
    is_bright = smoothstep(*(_NIGHT_PEAK_RANGE if is_night else _DAY_PEAK_RANGE), peak)
    has_contrast = smoothstep(*_CONTRAST_RANGE, peak - gaussian_blur(luminance, _SURROUND_SIGMA))
    mask = is_bright * has_contrast
    if not is_night:
        prior = lamp_probability * _LAMP_CLASS_GAIN + (0.0 if is_outdoors else _INDOOR_PRIOR)
        is_white = smoothstep(*_WHITENESS_RANGE, image.amin(0, keepdim=True))
        mask = mask * prior.clamp(max=1) * is_white
    mask = mask * (1 - smoothstep(*_FOREGROUND_RANGE, foreground_mask))
    exponent = (mask.mean() / _MAX_LAMP_COVERAGE - 1).clamp(0, _MAX_LUMINANCE_EXPONENT)
    return mask * luminance**exponent


def compute_emitter_mask(
    image: Tensor, sky: Tensor, lamps: Tensor, foliage: Tensor, is_outdoors: bool
) -> Tensor:
    """Return the union of `sky`, `lamps`, and the sunlit gaps in the `foliage` of `image`."""
    # The segmentation head detects no sky where the sun shines through a tree's canopy.
    y, _ = make_coordinate_grid(*image.shape[1:])
    is_overhead = smoothstep(*_CANOPY_Y_RANGE, y) * is_outdoors
    gaps = is_overhead * smoothstep(*_CANOPY_LUMINANCE_RANGE, compute_luminance(image)) * foliage
    return (sky + lamps + gaps).clamp(max=1)
