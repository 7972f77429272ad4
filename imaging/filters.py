"""Blurs and weighted means over the last two axes of a tensor, and the smoothstep curve."""

import math
from functools import lru_cache

import torch
from torch import Tensor
from torch.nn import functional

from .resampling import downscale, resize

_SAMPLES_PER_SIGMA = 2  # a blurred signal is smooth enough to interpolate linearly at this rate
_MIN_SUBSAMPLED_SIGMA = 3  # pixels; a narrower blur is evaluated at every pixel
_KERNEL_RADIUS = 4  # in standard deviations
_MIN_CONVOLUTION_SIZE = 8  # pixels on the longer side
# (sigma multiplier, weight). A wider Gaussian dominates only where narrower ones have zero weight.
_CONVOLUTION_SCALES = (1, 1), (3, 0.03), (9, 1e-3), (27, 3e-5)
_GLOBAL_MEAN_WEIGHT = 1e-6  # the fallback beyond the widest Gaussian


def smoothstep(low: float, high: float, value: Tensor) -> Tensor:
    """Return GLSL's smoothstep of `value`: 0 at `low`, 1 at `high`. `low` may exceed `high`."""
    position = ((value - low) / (high - low)).clamp_(0, 1)
    return position * position * (3 - 2 * position)


def box_blur(image: Tensor, radius: int) -> Tensor:
    """Average `image` [..., H, W] over squares of side 2 * `radius` + 1, clipped to its edges.

    The cost does not depend on `radius`.
    """
    for axis, padding in ((-2, (0, 0, radius + 1, radius)), (-1, (radius + 1, radius))):
        size = image.shape[axis]
        index = torch.arange(size, device=image.device)
        count = (index + radius + 1).clamp(max=size) - (index - radius).clamp(min=0)
        sums = functional.pad(image, padding).cumsum(axis)
        total = sums.narrow(axis, 2 * radius + 1, size) - sums.narrow(axis, 0, size)
        image = total / (count[:, None] if axis == -2 else count)
    return image


def triple_box_blur(image: Tensor, radius: int) -> Tensor:
    """Apply `box_blur` to `image` three times, approximating a Gaussian of sigma `radius` + 0.5.

    Saved looks are rendered with this kernel. Other code should use `gaussian_blur`.
    """
    return box_blur(box_blur(box_blur(image, radius), radius), radius)


def gaussian_blur(image: Tensor, sigma: float) -> Tensor:
    """Blur `image` [..., H, W] on the CPU. `sigma` is a fraction of the longer side.

    The kernels are dense matrices, so use this function only at low resolution.
    """
    size = image.shape[-2:]
    (blur_y, upsample_y), (blur_x, upsample_x) = (
        _build_gaussian_matrices(length, sigma * max(size)) for length in size
    )
    blurred = blur_y @ image @ blur_x.T
    return blurred if blurred.shape == image.shape else upsample_y @ (blurred @ upsample_x.T)


def apply_normalised_convolution(image: Tensor, weight: Tensor, sigma: float) -> Tensor:
    """Return the local mean of `image` [..., C, H, W], weighted by `weight` [..., 1, H, W].

    `sigma` is as in `gaussian_blur`. Where the local weight is 0, wider kernels are used.
    """
    max_size = max(_MIN_CONVOLUTION_SIZE, round(_SAMPLES_PER_SIGMA / sigma))
    weighted = downscale(torch.cat([image * weight, weight], -3), max_size)
    total = _GLOBAL_MEAN_WEIGHT * weighted.mean((-2, -1), keepdim=True)
    for factor, scale_weight in _CONVOLUTION_SCALES:
        total = total + scale_weight * gaussian_blur(weighted, factor * sigma)
    mean = total[..., :-1, :, :] / total[..., -1:, :, :].clamp(min=1e-12)
    return resize(mean, *image.shape[-2:])


def compute_weighted_mean(image: Tensor, weight: Tensor) -> Tensor:
    """Return the mean [..., 1, 1] of `image` [..., H, W] weighted by `weight` (0 if all are 0)."""
    total = (image * weight).sum((-2, -1), keepdim=True)
    return total / weight.sum((-2, -1), keepdim=True).clamp(min=1e-6)


@lru_cache(128)
def _build_gaussian_matrices(length: int, sigma: float) -> tuple[Tensor, Tensor]:
    """Return a subsampling blur matrix [N, length] and a linear upsampling matrix [length, N]."""
    with torch.inference_mode(False):  # the cache outlives a node's execution
        sample_count = length
        if sigma >= _MIN_SUBSAMPLED_SIGMA:
            sample_count = min(length, math.ceil(_SAMPLES_PER_SIGMA * length / sigma) + 1)
        centres, indices = torch.linspace(0, length - 1, sample_count), torch.arange(length)
        distance = (centres[:, None] - indices).abs() / sigma
        kernel = torch.exp(-0.5 * distance.clamp(max=_KERNEL_RADIUS) ** 2)
        kernel = kernel * (distance < _KERNEL_RADIUS)
        offset = (indices[:, None] - centres).abs() * (sample_count - 1) / max(1, length - 1)
        return kernel / kernel.sum(1, keepdim=True), (1 - offset).clamp(min=0)
