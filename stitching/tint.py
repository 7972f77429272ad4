"""Removing the global colour shift that a VAE or an editor adds to a crop."""

import torch
from torch import Tensor

from ..imaging.filters import box_blur

MIN_OUTSIDE_FRACTION = 0.02  # of the crop; with less outside the mask, a VAE cannot be measured

_BLUR_RADIUS = 2  # pixels; keeps a loss of detail from being fitted as a loss of contrast
_SAMPLE_STRIDE = 4  # pixels between the samples of the fit
_ITERATION_COUNT = 3  # rounds of outlier rejection
_INLIER_MEDIAN_FACTOR = 2  # an inlier's error is at most this multiple of the median error,
_INLIER_MARGIN = 0.04  # plus the error that a gain may add to a fit of the offset alone
_GAIN_REGULARISATION = 1e-3  # a variance; for flatter samples the gain tends to 1
_GAIN_RANGE = (0.8, 1.25)  # a larger change of contrast is not treated as a tint


def remove_tint(edited: Tensor, crop: Tensor, outside_mask: Tensor) -> Tensor:
    """Apply the per-channel gain and offset that map `edited` to `crop` within `outside_mask`.

    The images are [3, H, W] in 0..1, and `outside_mask` is a boolean [H, W].
    """
    if outside_mask.float().mean() < MIN_OUTSIDE_FRACTION:
        return edited
    after, before = (_sample_pixels(image, outside_mask) for image in (edited, crop))
    if not len(after):
        return edited
    gain, offset = torch.ones_like(after[0]), (before - after).median(0).values
    for _ in range(_ITERATION_COUNT):  # a local edit outside the mask is an outlier, not a tint
        error = (after * gain + offset - before).norm(dim=1)
        is_inlier = error <= _INLIER_MEDIAN_FACTOR * error.median() + _INLIER_MARGIN
        gain, offset = _fit_gain_and_offset(after[is_inlier], before[is_inlier])
    return edited * gain.view(3, 1, 1) + offset.view(3, 1, 1)


def _sample_pixels(image: Tensor, mask: Tensor) -> Tensor:
    """Return the blurred colours [N, 3] of `image` on a sparse grid within `mask`."""
    grid = slice(None, None, _SAMPLE_STRIDE)
    return box_blur(image, _BLUR_RADIUS)[:, grid, grid][:, mask[grid, grid]].T


def _fit_gain_and_offset(inputs: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """Return the least-squares gain [3] and offset [3] from `inputs` [N, 3] to `targets`."""
    covariance = ((inputs - inputs.mean(0)) * (targets - targets.mean(0))).mean(0)
    variance = inputs.var(0, correction=0)
    gain = (covariance + _GAIN_REGULARISATION) / (variance + _GAIN_REGULARISATION)
    gain = gain.clamp(*_GAIN_RANGE)
    return gain, targets.mean(0) - gain * inputs.mean(0)
