"""Similarity metrics for two equal-sized images with values in 0..1."""

import math
from typing import Any

import numpy as np
from torch import Tensor

from .colour import compute_luminance

_SSIM_WINDOW_SIZE = 7  # scikit-image's default
_MAX_PSNR = 100.0  # dB; equal images would give infinity


def compute_ssim(first: Tensor, second: Tensor) -> float:
    """Return the luminance SSIM (Wang et al., 2004) of `first` and `second` [3, H, W].

    An image that is smaller than the window is extended by reflection.
    """
    from skimage.metrics import structural_similarity  # imports SciPy, which most edits do not need

    padding = [(0, max(0, _SSIM_WINDOW_SIZE - size)) for size in first.shape[-2:]]
    luminances = (
        np.pad(compute_luminance(image)[0].double().numpy(force=True), padding, "symmetric")
        for image in (first, second)
    )
    similarity: Any = structural_similarity(*luminances, win_size=_SSIM_WINDOW_SIZE, data_range=1)
    return float(similarity)


def compute_psnr(first: Tensor, second: Tensor) -> float:
    """Return the PSNR in dB of the equal-shaped tensors `first` and `second`."""
    squared_error = float((first - second).square().mean())
    return min(_MAX_PSNR, -10 * math.log10(squared_error)) if squared_error else _MAX_PSNR
