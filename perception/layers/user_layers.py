"""Checking and calibrating a user's sky mask and depth map against the estimated layers."""

import math

import torch
from torch import Tensor

from ...core.errors import EmoKGEditError
from ...imaging.filters import box_blur
from ...imaging.resampling import downscale, resize
from .segmentation_head import MASK_CLASSES

_MAX_GREY_FRACTION = 0.4  # of a sky mask's pixels, unless it is smooth
_MAX_TEXTURE = 0.008  # mean difference of a smooth mask from its blur
_GREY_LIMITS = 0.1, 0.9  # a mask value between these is neither black nor white
_MAX_SAMPLED_SIZE = 256  # pixels on the longer side, for the grey fraction
_TEXTURE_SIZE, _TEXTURE_RADIUS = 128, 2  # pixels: the longer side and the blur, for the texture
_CONFIDENT_LOGIT = 2.0  # only pixels beyond this are compared with a mask
_MIN_SKY_FRACTION = 0.05  # of the photo, for the estimate to reject a mask
_MIN_INVERTED_AGREEMENT = 0.85  # of a mask with the complement of the estimated sky
_MAX_INVERTED_CORRELATION = -0.5  # of a depth map with the estimate
_MIN_CORRELATION = 0.4  # minimum for calibrating a depth map against the estimate
_MIN_DISPARITY_CORRELATION = 0.2  # of raw values that are read as disparities, not distances
_MAX_NORMALISED_DEPTH = 1.01  # resampling can overshoot 1
_MIN_DEPTH_RANGE = 1e-6  # a map with a smaller range is uniform
_MEDIAN_MARGIN = 0.01  # keeps the logit of the estimate's median finite
_MIN_VALID_FRACTION = 0.9  # of the source pixels of a resized pixel, which must be non-zero
_MAX_RANK_SAMPLES = 4096  # bounds the cost of sorting


def check_sky_mask(mask: Tensor, logits: Tensor) -> None:
    """Raise `EmoKGEditError` if `mask` [H, W] is a photo or the inverse of the sky in `logits`."""
    # `mask` is subsampled, because averaging would make its thin structures grey.
    stride = 1 + max(mask.shape) // _MAX_SAMPLED_SIZE
    samples, thumbnail = mask[::stride, ::stride], downscale(mask, _TEXTURE_SIZE)
    grey_fraction = ((samples > _GREY_LIMITS[0]) & (samples < _GREY_LIMITS[1])).float().mean()
    texture = (thumbnail - box_blur(thumbnail, _TEXTURE_RADIUS)).abs().mean()
    if grey_fraction > _MAX_GREY_FRACTION and texture > _MAX_TEXTURE:
        raise EmoKGEditError(
            "The sky mask looks like a photo. Give a mask that is white on the sky and black "
            "elsewhere, such as the `sky_mask` output of Render Depth Anything 3."
        )
    sky_logits = logits[MASK_CLASSES.index("sky")]
    is_sky, is_land = sky_logits > _CONFIDENT_LOGIT, sky_logits < -_CONFIDENT_LOGIT
    mismatch = ((resize(mask, *is_sky.shape) > 0.5) != is_sky).float()
    if is_sky.float().mean() > _MIN_SKY_FRACTION and all(
        mismatch[area].mean() > _MIN_INVERTED_AGREEMENT for area in (is_sky, is_land)
    ):
        raise EmoKGEditError(
            "The sky mask is black on the sky and white elsewhere, as MoGe's `mask` output is. "
            "Invert it, for example with the Invert Mask node."
        )


def has_depth_range(depth: Tensor) -> bool:
    """Return whether `depth` has more than one value."""
    return bool(depth.max() - depth.min() > _MIN_DEPTH_RANGE)


def convert_to_nearness(depth: Tensor, logits: Tensor) -> Tensor:
    """Convert `depth` so that higher values are nearer. Zero remains the farthest value.

    Values above 1 are distances, unless the estimate in `logits` shows that they are disparities.
    """
    if depth.max() <= _MAX_NORMALISED_DEPTH:
        return depth
    if _correlate_with_estimate(depth, logits) > _MIN_DISPARITY_CORRELATION:
        return depth
    return torch.where(depth > 0, depth[depth > 0].min() / depth, 0)


def describe_depth_problem(depth: Tensor, logits: Tensor) -> str:
    """Return a warning if `depth` is uniform or inverted relative to `logits`, or else ""."""
    if not has_depth_range(depth):
        return "The depth map is uniform, so the estimated depth is used."
    nearness = convert_to_nearness(depth, logits)
    if _correlate_with_estimate(nearness, logits) < _MAX_INVERTED_CORRELATION:
        return "The depth map seems to be inverted: white must be near."
    return ""


def calibrate_depth(depth: Tensor, estimate: Tensor, is_land: Tensor) -> Tensor:
    """Convert `depth` to disparity in 0..1, with the median of `estimate` over `is_land`.

    Normalised disparity and one minus normalised distance differ only by a factor on their odds,
    the ratio of the farthest to the nearest distance. No depth map stores that factor, so it is
    taken from the estimate, and both encodings of a scene give the same fog. A map that orders the
    scene differently from the estimate, such as a painted gradient, is only normalised.
    """
    low, high = depth.double().aminmax()
    depth = (depth - low) / (high - low)
    if is_land.any() and _correlate_ranks(depth[is_land], estimate[is_land]) > _MIN_CORRELATION:
        median = depth[is_land].median()
        if 0 < median < 1:
            target_logit = estimate[is_land].median().logit(_MEDIAN_MARGIN)
            depth = (depth.logit() - median.logit() + target_logit).sigmoid()
    return depth.float()


def _correlate_with_estimate(depth: Tensor, logits: Tensor) -> float:
    """Return the rank correlation of `depth` with the estimated depth in `logits`."""
    size = logits.shape[1:]
    # Zeros are ignored, since they agree with the estimate in every encoding.
    is_valid = resize((depth > 0).float(), *size) > _MIN_VALID_FRACTION
    return _correlate_ranks(resize(depth, *size)[is_valid], logits[-1][is_valid])


def _correlate_ranks(first: Tensor, second: Tensor) -> float:
    """Return the Spearman correlation of `first` and `second`, or NaN if either is constant."""
    if first.numel() < 2:
        return math.nan
    samples = (
        values.flatten()[:: 1 + values.numel() // _MAX_RANK_SAMPLES] for values in (first, second)
    )
    ranks = [torch.searchsorted(values.sort().values, values.contiguous()) for values in samples]
    return float(torch.corrcoef(torch.stack(ranks).float())[0, 1])
