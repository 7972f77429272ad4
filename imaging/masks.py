"""Validate, dilate and merge masks [H, W] in 0..1."""

from collections.abc import Sequence
from functools import reduce

import torch
from torch import Tensor
from torch.nn import functional

from ..core.errors import EmoKGEditError
from .buffers import ImageBuffer
from .resampling import downscale, resize

_JPEG_NOISE = 0.04  # maximum deviation of a JPEG mask's black and white from 0 and 1
_ASPECT_TOLERANCE = 0.05  # relative; editors round a size to a multiple of 8 or more
_FEATHER_SIZE = 384  # longer side, in pixels; a feather is smooth enough to upsample from it
_MIN_FEATHER_RADIUS = 2  # pixels; the smallest radius at which the edge has a falloff
_ROLE_LABELS = {"protect": "protect mask", "sky": "sky mask", "depth": "depth map"}


def validate_mask(mask: Tensor | None, image: ImageBuffer, role: str = "mask") -> Tensor | None:
    """Return `mask` [H, W] without JPEG noise, after validating it against `image`.

    Raise `EmoKGEditError` if `mask` is not finite or its aspect ratio differs from `image`.
    An empty mask becomes None, unless `role` is "sky", where it declares that there is no sky.
    If `role` is "depth", only the aspect ratio is checked.
    """
    if mask is None:
        return None
    if role != "depth":
        if not mask.sum().isfinite():
            raise EmoKGEditError(
                f"The {_ROLE_LABELS.get(role, role)} contains NaN or infinite values."
            )
        if mask.max() < _JPEG_NOISE and role != "sky":
            return None
        mask = mask.masked_fill(mask < _JPEG_NOISE, 0).masked_fill_(mask > 1 - _JPEG_NOISE, 1)
    if mask.min() < mask.max():
        _check_aspect_ratio(mask, image, role)
    return mask


def _check_aspect_ratio(mask: Tensor, image: ImageBuffer, role: str) -> None:
    """Raise `EmoKGEditError` if the aspect ratio of `mask` differs from that of `image`."""
    (rows, columns), (height, width) = mask.shape, image.shape[-2:]

    def has_photo_ratio(mask_height: int, mask_width: int) -> bool:
        tolerance = height + width + _ASPECT_TOLERANCE * mask_height * width
        return abs(mask_height * width - mask_width * height) <= tolerance

    is_transposed = rows == width != columns == height
    # Segmentation models output a square mask for any photo. It is too imprecise to protect pixels.
    if (has_photo_ratio(rows, columns) and not is_transposed) or (
        rows == columns and role != "protect"
    ):
        return
    remedy = "Create it from this photo, without cropping either image."
    if has_photo_ratio(columns, rows):
        remedy = (
            "It is rotated by 90 degrees: ComfyUI's mask editor ignores a phone photo's EXIF "
            "rotation. Save an upright copy of the photo (Load Image into Save Image), load that "
            "copy and paint on it; or rotate the mask to match the photo."
        )
    raise EmoKGEditError(
        f"The {_ROLE_LABELS.get(role, role)} is {columns} x {rows}, which is not the shape of the "
        f"photo ({width} x {height}). {remedy}"
    )


def dilate_with_falloff(mask: Tensor, radius: int) -> Tensor:
    """Dilate `mask` [..., H, W] with a falloff to 0 at `radius` pixels. No value decreases."""
    if radius == 0:
        return mask
    dilated = mask.reshape(-1, 1, *mask.shape[-2:])
    dilation_radius, blur_radius = radius - radius // 2, radius // 2
    for size in ((2 * dilation_radius + 1, 1), (1, 2 * dilation_radius + 1)):
        dilated = functional.max_pool2d(dilated, size, 1, (size[0] // 2, size[1] // 2))
    for size in ((2 * blur_radius + 1, 1), (1, 2 * blur_radius + 1)):
        padding = (size[0] // 2, size[1] // 2)
        dilated = functional.avg_pool2d(dilated, size, 1, padding, count_include_pad=False)
    return torch.maximum(mask, dilated.view_as(mask))


def feather_mask(mask: Tensor, radius: float) -> Tensor:
    """Dilate `mask` at low resolution with a falloff of `radius`, a fraction of the longer side."""
    if radius == 0:
        return mask
    downscaled = downscale(mask, _FEATHER_SIZE)
    dilated = dilate_with_falloff(
        downscaled, max(_MIN_FEATHER_RADIUS, round(radius * max(downscaled.shape)))
    )
    return resize(dilated, *mask.shape).clamp_(min=mask).clamp_(0, 1)


def merge_masks(masks: Sequence[Tensor | None], height: int, width: int) -> Tensor | None:
    """Return the union of `masks` resized to `height` x `width`, or None if all are None."""
    resized = [resize(mask, height, width) for mask in masks if mask is not None]
    return reduce(torch.maximum, resized) if resized else None
