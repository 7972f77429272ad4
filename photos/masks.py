"""Load and validate a user-supplied mask or depth map."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..core.errors import EmoKGEditError
from ..imaging.buffers import ImageBuffer, IntegerImage
from ..imaging.colour import compute_luminance
from ..imaging.layout import to_channels_first
from ..imaging.resampling import downscale
from ..imaging.tiles import iterate_strips
from .loading import PhotoSource, open_photo, to_array
from .photo import Photo

_CHANNEL_SHAPES = (1,), (3,), (4,)
_THUMBNAIL_SIZE = 256  # longer side, in pixels, at which colours are classified
_OPACITY_THRESHOLD = 0.5  # between the transparent and the painted pixels of a layer
_LEVEL_TOLERANCE = 0.1  # maximum deviation from black, white or the paint level
_MIN_CHROMA = 0.1  # channel range above which a pixel is not grey
_MAX_COLOUR_FRACTION = 0.002  # of a grey image's pixels
_MAX_PAINT_DEVIATION = 0.15  # of a pixel's chromaticity from that of the paint
_MIN_PAINT_FRACTION = 0.97  # of the pixels that are not black
_MIN_BINARY_FRACTION = 0.8  # of a painted mask's pixels that are black or fully painted


class Mask(NamedTuple):
    """The `values` [H, W] of a mask or depth map, and the `path` of its file if it has one."""

    values: Tensor
    path: Path | None = None


def open_mask(source: PhotoSource | Mask, role: str = "mask") -> Mask:
    """Read `source` as a mask [H, W] in 0..1. `role` is the name of the option that supplied it.

    The selected pixels are white, one colour on black, or opaque on a transparent layer.
    If `role` is "depth", white is near, and the values of a float array may exceed 1.
    """
    if isinstance(source, Mask):
        return source
    if role == "depth":
        return _open_depth(source)
    if isinstance(source, np.ndarray) and source.dtype.kind in "iu" and source.max(initial=0) == 1:
        source = source > 0
    photo = open_photo(source)
    image, opacity = _get_samples(photo), photo.opacity
    values = _compute_luminance_by_strip(image)
    if opacity is not None and opacity.min() < _OPACITY_THRESHOLD:
        painted = values[opacity > _OPACITY_THRESHOLD]
        has_white = len(painted) and painted.max() > 1 - _LEVEL_TOLERANCE
        is_black_and_white = has_white and painted.min() < _LEVEL_TOLERANCE
        return Mask(values * opacity if is_black_and_white else opacity, photo.path)
    if photo.samples is not None and (peak := int(photo.samples.max())) in (1, 255):
        values.mul_(np.iinfo(photo.samples.dtype).max / peak)  # labels 0 and 1, or 8 bits in 16
    if _has_colour(thumbnail := downscale(image, _THUMBNAIL_SIZE)):
        values.div_(compute_luminance(_find_paint_colour(thumbnail, role))[0]).clamp_(max=1)
    return Mask(values, photo.path)


def _open_depth(source: PhotoSource) -> Mask:
    """Read `source` as a non-negative depth map [H, W], without normalising it."""
    array = to_array(source) if isinstance(source, np.ndarray | Tensor) else None
    if (
        array is not None
        and array.dtype.kind == "f"
        and np.atleast_3d(array).shape[2:] in _CHANNEL_SHAPES
    ):
        # An invalid value, such as that of the sky, becomes 0, which is farthest in every encoding.
        values = torch.tensor(np.atleast_3d(array)[..., :3]).float().nan_to_num(0, 0, 0)
        source = Photo(to_channels_first(values.clamp_(min=0)).expand(3, -1, -1))
    photo = open_photo(source)
    if _has_colour(downscale(image := _get_samples(photo), _THUMBNAIL_SIZE)):
        raise EmoKGEditError(
            "The `depth` map is in colour, and must be greyscale with white as near. From Render "
            "MoGe Geometry or Render Depth Anything 3, use the output `depth`, not `depth_colored`."
        )
    return Mask(_compute_luminance_by_strip(image), photo.path)


def _get_samples(photo: Photo) -> ImageBuffer:
    """Return the stored values [3, H, W] of `photo`, without applying its colour profile."""
    return photo.buffer if photo.samples is None else IntegerImage(photo.samples)


def _compute_luminance_by_strip(image: ImageBuffer) -> Tensor:
    """Return the luminance [H, W] of `image`, converting one strip to floats at a time."""
    luminance = torch.empty(image.shape[-2:])
    for rows in iterate_strips(*luminance.shape):
        luminance[rows] = compute_luminance(image[:, rows])[0]
    return luminance


def _has_colour(image: Tensor) -> bool:
    """Return whether more than `_MAX_COLOUR_FRACTION` of `image` [3, H, W] is not grey."""
    chroma = image.amax(0) - image.amin(0)
    return bool((chroma > _MIN_CHROMA).float().mean() > _MAX_COLOUR_FRACTION)


def _find_paint_colour(image: Tensor, role: str) -> Tensor:
    """Return the single non-black colour [3, 1, 1] of `image` [3, H, W].

    Raise `EmoKGEditError` naming `role` if `image` is not one colour on black.
    """
    pixels = image.flatten(1).T
    brightness = pixels.amax(1)
    painted = pixels[brightness > brightness.max() / 2]
    colour = painted.median(0).values
    deviation = (painted / painted.amax(1, keepdim=True) - colour / colour.max()).abs().amax(1)
    is_fully_painted = (brightness - colour.max()).abs() < _LEVEL_TOLERANCE
    is_binary = (brightness < _LEVEL_TOLERANCE) | is_fully_painted
    paint_fraction = (deviation < _MAX_PAINT_DEVIATION).float().mean()
    if paint_fraction < _MIN_PAINT_FRACTION or is_binary.float().mean() < _MIN_BINARY_FRACTION:
        raise EmoKGEditError(
            f"The image passed as `{role}` has several colours, so it is not a mask. "
            "Use an image that is white on the selected pixels and black elsewhere."
        )
    return colour.view(3, 1, 1)
