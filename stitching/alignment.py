"""Estimating the zoom and shift that an editor applied to a crop."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..imaging.colour import compute_luminance
from ..imaging.filters import box_blur
from ..imaging.resampling import downscale, resize
from .warping import AffineMatrix, apply_inverse_warp

_PYRAMID_SIDES = (192, 320, 640)  # the longer side of each pass in pixels, from coarse to fine
_HIGH_PASS_RADIUS = 6  # pixels; removes the tone changes of an edit before the correlation
_MASK_EROSION_RADIUS = 3  # pixels by which the outside mask is eroded, and then feathered
_EROSION_THRESHOLD = 0.99  # a blurred mask exceeds this only where its whole window is set

_TILES_PER_SIDE = 8
_MIN_TILE_SIDE, _MAX_TILE_SIDE = 16, 96  # pixels; the range in which tiles are correlated
_MIN_IMAGE_TO_TILE_RATIO = 3  # keeps the tile centres far enough apart to constrain a zoom
_MIN_TILE_DEVIATION = 0.004 / 3  # after windowing; a flatter tile has no features to correlate
_UPSAMPLE_FACTOR = 20  # shifts are measured to 1/20 pixel

_AFFINE_SAMPLE_COUNT = 3  # point pairs that determine an affine transform
_INLIER_DISTANCE = 0.7  # pixels
# A fit is accepted only if its inliers reach all three of these limits.
_MIN_INLIER_COUNT = 8
_MIN_INLIER_FRACTION = 0.25
_MIN_INLIER_TO_STATIC_RATIO = 1.5

# A deviation from the identity matrix is a zoom by that fraction, or a shift by half of it.
_MAX_DEVIATION = 0.3  # a larger estimate is discarded
_NEAR_IDENTITY_DEVIATION = 0.02
_NEGLIGIBLE_SHIFT = 0.3  # pixels; correcting less does not justify the blur of resampling


def estimate_transform(edited: Tensor, crop: Tensor, outside_mask: Tensor) -> AffineMatrix | None:
    """Return the transform from `crop` [3, H, W] to `edited`, or None if it is negligible.

    It is estimated from the unchanged content, preferably within `outside_mask` [H, W].
    """
    transform = np.eye(3)
    for side in _PYRAMID_SIDES:
        before = compute_luminance(downscale(crop, side))[0]
        after = apply_inverse_warp(resize(compute_luminance(edited), *before.shape), transform)[0]
        is_refinement = not np.allclose(transform, np.eye(3))
        level_mask = resize(outside_mask.float(), *before.shape)
        transform = transform @ _fit_affine_transform(before, after, level_mask, is_refinement)
    max_shifts = np.abs(transform - np.eye(3))[:2].sum(1) * (crop.shape[-1], crop.shape[-2]) / 2
    return transform if max_shifts.max() > _NEGLIGIBLE_SHIFT else None


def is_near_identity(transform: AffineMatrix) -> bool:
    """Return whether `transform` zooms by less than 2% and shifts by less than 1%."""
    return bool(np.abs(transform - np.eye(3)).max() < _NEAR_IDENTITY_DEVIATION)


def _fit_affine_transform(
    before: Tensor, after: Tensor, outside_mask: Tensor, is_refinement: bool
) -> AffineMatrix:
    """Fit a transform to the tile shifts with RANSAC, or return the identity if none is reliable.

    Unless `is_refinement`, the fit must have clearly more inliers than the identity has.
    """
    from skimage.measure import ransac
    from skimage.transform import AffineTransform

    before, after = (image - box_blur(image, _HIGH_PASS_RADIUS) for image in (before, after))
    # Exclude the edited region if enough tiles remain, so that a moved subject cannot bias the fit.
    eroded_mask = box_blur(outside_mask, _MASK_EROSION_RADIUS) > _EROSION_THRESHOLD
    weight = box_blur(eroded_mask.float(), _MASK_EROSION_RADIUS)
    centres, shifts = _measure_tile_shifts(before * weight, after * weight)
    if len(centres) < 2 * _MIN_INLIER_COUNT:
        centres, shifts = _measure_tile_shifts(before, after)
    if len(centres) < _MIN_INLIER_COUNT:
        return np.eye(3)
    # Before the first correction each tile is itself zoomed, so its shift is less precise.
    tolerance = _INLIER_DISTANCE if is_refinement else 2 * _INLIER_DISTANCE
    point_pairs = centres, centres + shifts
    fit: Any = ransac(point_pairs, AffineTransform, _AFFINE_SAMPLE_COUNT, tolerance, rng=0)
    model, inliers = fit
    static_count = 0 if is_refinement else (np.hypot(*shifts.T) < _NEGLIGIBLE_SHIFT).sum()
    required_count = max(
        _MIN_INLIER_COUNT,
        _MIN_INLIER_FRACTION * len(centres),
        _MIN_INLIER_TO_STATIC_RATIO * static_count,
    )
    if inliers is None or inliers.sum() < required_count:
        return np.eye(3)
    to_pixels = np.diag([before.shape[1] / 2, before.shape[0] / 2, 1])
    transform = np.linalg.inv(to_pixels) @ model.params @ to_pixels
    return transform if np.abs(transform - np.eye(3)).max() <= _MAX_DEVIATION else np.eye(3)


def _measure_tile_shifts(before: Tensor, after: Tensor) -> list[np.ndarray]:
    """Return each tile's offset from the image centre and its shift, both [N, 2] as (x, y)."""
    from skimage.registration import phase_cross_correlation

    height, width = before.shape
    side = min(_MAX_TILE_SIDE, min(height, width) // _MIN_IMAGE_TO_TILE_RATIO)
    row_count = _TILES_PER_SIDE if side >= _MIN_TILE_SIDE else 0
    window, measurements = torch.hann_window(side, False), []
    for top in np.linspace(0, height - side, row_count, dtype=int):
        for left in np.linspace(0, width - side, _TILES_PER_SIDE, dtype=int):
            area = slice(top, top + side), slice(left, left + side)
            before_tile, after_tile = (
                image[area] * window * window[:, None] for image in (before, after)
            )
            if min(before_tile.std(), after_tile.std()) > _MIN_TILE_DEVIATION:
                dy, dx = phase_cross_correlation(
                    after_tile.numpy(), before_tile.numpy(), upsample_factor=_UPSAMPLE_FACTOR
                )[0]
                measurements.append((left + (side - width) / 2, top + (side - height) / 2, dx, dy))
    return np.hsplit(np.array(measurements).reshape(-1, 4), 2)
