"""Convert images [..., 3, H, W] between sRGB, linear RGB, luminance and Oklab (Ottosson, 2020)."""

import torch
from torch import Tensor

_RED_WEIGHT, _GREEN_WEIGHT, _BLUE_WEIGHT = 0.2126, 0.7152, 0.0722  # of luminance (ITU-R BT.709)
_LINEAR_TO_LMS = torch.tensor(
    [
        [0.4122214708, 0.5363325363, 0.0514459929],
        [0.2119034982, 0.6806995451, 0.1073969566],
        [0.0883024619, 0.2817188376, 0.6299787005],
    ]
)
_LMS_TO_OKLAB = torch.tensor(
    [
        [0.2104542553, 0.7936177850, -0.0040720468],
        [1.9779984951, -2.4285922050, 0.4505937099],
        [0.0259040371, 0.7827717662, -0.8086757660],
    ]
)


def compute_luminance(image: Tensor) -> Tensor:
    """Return the luminance [..., 1, H, W] of `image` [..., 3, H, W], with BT.709 weights."""
    red, green, blue = image.split(1, -3)
    return (_RED_WEIGHT * red).add_(green, alpha=_GREEN_WEIGHT).add_(blue, alpha=_BLUE_WEIGHT)


def srgb_to_linear(srgb: Tensor) -> Tensor:
    """Convert `srgb`, of any shape, to linear RGB (IEC 61966-2-1)."""
    return torch.where(srgb > 0.04045, ((srgb + 0.055) / 1.055) ** 2.4, srgb / 12.92)


def linear_to_srgb(linear: Tensor) -> Tensor:
    """Convert `linear` RGB, of any shape, to sRGB. The result is not clamped."""
    power_segment = 1.055 * linear.clamp(min=0) ** (1 / 2.4) - 0.055
    return torch.where(linear > 0.0031308, power_segment, linear * 12.92)


def linear_to_oklab(linear: Tensor) -> Tensor:
    """Convert `linear` RGB [..., 3, H, W] to Oklab: L in 0..1, and a and b in about -0.3..0.3."""
    return mix_channels(_LMS_TO_OKLAB, mix_channels(_LINEAR_TO_LMS, linear).clamp(min=0) ** (1 / 3))


def oklab_to_linear(lab: Tensor) -> Tensor:
    """Convert Oklab `lab` to linear RGB. Out-of-gamut colours have channels outside 0..1."""
    return mix_channels(_LINEAR_TO_LMS.inverse(), mix_channels(_LMS_TO_OKLAB.inverse(), lab) ** 3)


def mix_channels(matrix: Tensor, image: Tensor) -> Tensor:
    """Multiply each pixel of `image` [..., C, H, W] by `matrix` [D, C], giving [..., D, H, W]."""
    return (matrix @ image.flatten(-2)).unflatten(-1, image.shape[-2:])
