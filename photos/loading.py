"""Create a `Photo` from a path, a PIL image or an array.

The codecs are imported on first use, because the nodes pass a `Photo` and do not need them.
"""

import os
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps
from torch import Tensor

from ..core.errors import EmoKGEditError
from .photo import Photo

PhotoSource = str | os.PathLike[str] | Image.Image | np.ndarray | Tensor | Photo


def open_photo(source: PhotoSource) -> Photo:
    """Return `source` as a `Photo`. An array is [H, W], or [H, W, C] with 1, 3 or 4 channels."""
    if isinstance(source, Photo):
        return source
    from .metadata import MM_PER_INCH, Metadata, extract_pillow_metadata
    from .profiles import filter_rgb_profile
    from .reading import create_photo, read_photo
    from .validation import check_size

    if isinstance(source, str | os.PathLike):
        return read_photo(Path(source))
    if not isinstance(source, Image.Image):
        samples = _to_samples(source)
        check_size(*samples.shape[:2])
        return create_photo(samples, None, Metadata(), None)
    check_size(*source.size)
    path = Path(filename) if (filename := getattr(source, "filename", "")) else None
    try:
        image = ImageOps.exif_transpose(source)
    except OSError as error:
        raise EmoKGEditError(f"{path or 'The image'} is damaged ({error}).") from error
    # Pillow retains only part of a file's metadata, so prefer the file.
    content = path.read_bytes() if path and path.is_file() else extract_pillow_metadata(image)
    metadata = Metadata.from_bytes(content)
    if dpi := source.info.get("dpi"):
        metadata.dots_per_mm = float(dpi[0]) / MM_PER_INCH, float(dpi[1]) / MM_PER_INCH
    profile = filter_rgb_profile(image.info.get("icc_profile"))
    if not image.mode.startswith(("I", "F")):  # Pillow would clip these modes to 8 bits
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    return create_photo(_to_samples(np.array(image)), profile, metadata, path)


def to_array(values: np.ndarray | Tensor) -> np.ndarray:
    """Convert `values` to NumPy. A float tensor becomes float32, since NumPy has no bfloat16."""
    if not isinstance(values, Tensor):
        return values
    return (values.float() if values.is_floating_point() else values).numpy(force=True)


def _to_samples(values: np.ndarray | Tensor) -> np.ndarray:
    """Return a copy of `values` as uint8 or uint16 [H, W, 3 or 4]; the caller may mutate it."""
    array = np.atleast_3d(to_array(values))
    if np.ndim(values) not in (2, 3) or array.shape[2] not in (1, 3, 4) or not array.size:
        raise EmoKGEditError(
            f"Cannot read a {type(values).__name__} of shape {np.shape(values)} as an image. "
            "Give a path, a PIL image, or an array of height x width with 1, 3 or 4 channels last."
        )
    array = array.astype(array.dtype.newbyteorder("="), copy=False)
    if array.dtype not in (np.uint8, np.uint16):
        if array.dtype.kind not in "biuf":
            raise EmoKGEditError(f"An image array must hold real numbers, got {array.dtype}.")
        if not np.isfinite(array).all():
            raise EmoKGEditError("The image array contains NaN or infinity, and must lie in 0..1.")
        if not 0 <= array.min() <= array.max() <= 1:
            raise EmoKGEditError(
                f"An image array of {array.dtype} must lie in 0..1, got "
                f"{array.min():g}..{array.max():g}. Rescale it, or convert it to uint8 or uint16."
            )
        array = np.rint(array.astype(np.float32) * np.iinfo(np.uint16).max).astype(np.uint16)
    return array.repeat(3, 2) if array.shape[2] == 1 else array.copy()
