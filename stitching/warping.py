"""Resampling an edited crop or a photo with an affine transform."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..imaging.buffers import Area, ImageBuffer, allocate_like
from ..imaging.filters import apply_normalised_convolution
from ..imaging.resampling import resize
from ..imaging.tiles import map_tiles

# A 3 x 3 matrix from the (x, y) coordinates of a photo to those of its edit, both in -1..1.
AffineMatrix = np.ndarray

_BICUBIC_MARGIN = 3  # source pixels around a tile, which cover the bicubic kernel
_EXTRAPOLATION_SIGMA = 0.012  # of the Gaussian window in which a local gain is fitted
_GAIN_REGULARISATION = 0.004**2  # a variance; in a flatter window the gain tends to 1
_MAX_EXTRAPOLATION_GAIN = 1.5  # limits the contrast of the extrapolated border


def warp_edit_to_crop(edited: Tensor, crop: Tensor, transform: AffineMatrix | None) -> Tensor:
    """Resize `edited` to the size of `crop` [3, H, W], and undo `transform`. Both are in 0..1."""
    height, width = crop.shape[-2:]
    edited = resize(edited, height, width, mode="bicubic").clamp(0, 1)
    if transform is None:
        return edited
    grid = _create_sampling_grid(transform, height, width)
    is_inside = (grid.abs() <= 1).all(-1)[None]
    warped = _sample_bicubic(edited, grid).clamp(0, 1)
    return warped.where(is_inside, _extrapolate_edit(warped, crop, is_inside))


def warp_photo_to_edit(image: ImageBuffer, transform: AffineMatrix) -> ImageBuffer:
    """Apply `transform` to `image` [3, H, W] tile by tile, which aligns it with its edit."""
    height, width = image.shape[-2:]
    inverse, size = np.linalg.inv(transform), torch.tensor([width, height])

    def warp_tile(_: Tensor, area: Area) -> Tensor:
        coordinates = (_create_sampling_grid(inverse, height, width, area) + 1) / 2 * size
        start = (coordinates.amin((0, 1)) - _BICUBIC_MARGIN).long().clamp(min=0).minimum(size - 1)
        stop = (coordinates.amax((0, 1)) + (_BICUBIC_MARGIN + 1)).long().clamp(min=1).minimum(size)
        window = image[:, int(start[1]) : int(stop[1]), int(start[0]) : int(stop[0])]
        return _sample_bicubic(window, 2 * (coordinates - start) / (stop - start) - 1).clamp_(0, 1)

    return map_tiles(warp_tile, image, allocate_like(image))


def apply_inverse_warp(image: Tensor, transform: AffineMatrix) -> Tensor:
    """Sample `image` [C, H, W] at the coordinates that `transform` maps each pixel to."""
    height, width = image.shape[-2:]
    return _sample_bicubic(image, _create_sampling_grid(transform, height, width))


def _create_sampling_grid(
    transform: AffineMatrix, height: int, width: int, area: Area | None = None
) -> Tensor:
    """Return the transformed pixel centres [h, w, 2] of `area`, by default of the whole image."""
    y, x = (
        (2 * torch.arange(span.start, span.stop) + 1) / length - 1
        for span, length in zip(
            area or (slice(0, height), slice(0, width)), (height, width), strict=True
        )
    )
    x_basis, y_basis, translation = torch.tensor(transform[:2].T).float()
    return x[:, None] * x_basis + (y[:, None, None] * y_basis + translation)


def _sample_bicubic(image: Tensor, grid: Tensor) -> Tensor:
    return functional.grid_sample(image[None], grid[None], "bicubic", "border", False)[0]


def _extrapolate_edit(edited: Tensor, crop: Tensor, is_valid: Tensor) -> Tensor:
    """Return `crop` mapped by a local gain and offset fitted to `edited` within `is_valid`.

    The result fills the border that the editor's zoom removed.
    """
    before, after, weight = (tensor.float() for tensor in (crop, edited, is_valid))
    terms = torch.cat([before, after, before * before, before * after])
    moments = apply_normalised_convolution(terms, weight, _EXTRAPOLATION_SIGMA)
    before_mean, after_mean, mean_square, mean_product = moments.split(3)
    covariance, variance = mean_product - before_mean * after_mean, mean_square - before_mean**2
    gain = (covariance + _GAIN_REGULARISATION) / (variance + _GAIN_REGULARISATION)
    return (after_mean + gain.clamp(0, _MAX_EXTRAPOLATION_GAIN) * (before - before_mean)).clamp(
        0, 1
    )
