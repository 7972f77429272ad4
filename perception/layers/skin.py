"""Skin detection from log ratios of the colour channels, which do not depend on skin darkness."""

from torch import Tensor

from ...imaging.filters import gaussian_blur, smoothstep

_DENOISE_SIGMA = 0.003  # fraction of the longer side
_BLACK_OFFSET = 0.02  # keeps the logarithm finite and damps noise in shadows
# Smoothstep edges. Skin has red above green above blue, but by less than dyed fabric has.
_MIN_RED_GREEN_RANGE, _MAX_RED_GREEN_RANGE = (-0.02, 0.03), (0.7, 1.0)
_MIN_GREEN_BLUE_RANGE, _MAX_GREEN_BLUE_RANGE = (-0.1, -0.02), (0.55, 0.9)
_PEOPLE_RANGE = 0.15, 0.5  # of the people mask


def compute_skin_mask(image: Tensor, people_mask: Tensor) -> Tensor:
    """Return the skin-coloured pixels [1, h, w] of `image` [3, h, w] within `people_mask`."""
    red, green, blue = (gaussian_blur(image, _DENOISE_SIGMA) + _BLACK_OFFSET).log().split(1)
    red_green, green_blue = red - green, green - blue
    is_warm = smoothstep(*_MIN_RED_GREEN_RANGE, red_green)
    is_warm = is_warm * smoothstep(*_MIN_GREEN_BLUE_RANGE, green_blue)
    is_saturated = smoothstep(*_MAX_RED_GREEN_RANGE, red_green)
    is_saturated = is_saturated.maximum(smoothstep(*_MAX_GREEN_BLUE_RANGE, green_blue))
    return is_warm * (1 - is_saturated) * smoothstep(*_PEOPLE_RANGE, people_mask)
