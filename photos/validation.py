"""Reject photo files that would be decoded incorrectly or that exceed the size limit."""

import io
import warnings
from contextlib import suppress

import pillow_heif
from PIL import Image

from ..core.errors import EmoKGEditError
from .metadata import Metadata

MAX_MEGAPIXELS = 210  # bounds memory use, and allows 200-megapixel phone photos

_PREVIEW_SUBFILE_TYPE = "1"  # a raw file's first IFD is a reduced-resolution image
_LAB_INTERPRETATIONS = "8", "9", "10"  # CIELAB, ICCLAB and ITULAB
_UNSUPPORTED_BIT_DEPTHS = "10", "12", "14", "24"
_MAX_PREVIEW_AREA = 0.5  # of a second page that is ignored, as a fraction of the first


def check_format(content: bytes, metadata: Metadata) -> None:
    """Raise `EmoKGEditError` if the file `content` is raw, animated or an unsupported TIFF."""
    layout = {
        name: metadata.get_value(f"Exif.Image.{name}")
        for name in ("DNGVersion", "NewSubfileType", "PhotometricInterpretation", "BitsPerSample")
    }
    is_tiff = metadata.mime_type == "image/tiff"
    if metadata.mime_type.startswith("image/x-") or (
        is_tiff and (layout["DNGVersion"] or layout["NewSubfileType"] == _PREVIEW_SUBFILE_TYPE)
    ):
        raise EmoKGEditError("it is a raw or project file. Export it as a JPEG or a TIFF first")
    if is_tiff and layout["PhotometricInterpretation"] in _LAB_INTERPRETATIONS:
        raise EmoKGEditError("its colour space is Lab. Export it as RGB")
    bit_depth = layout["BitsPerSample"].partition(" ")[0]
    if is_tiff and bit_depth in _UNSUPPORTED_BIT_DEPTHS:
        raise EmoKGEditError(f"it has {bit_depth}-bit samples. Export it with 8 or 16 bits")
    if "sequence" in pillow_heif.get_file_mimetype(content) or _has_multiple_frames(content):
        raise EmoKGEditError("it is animated or has several pages. Export each frame as a photo")


def check_size(width: int, height: int) -> None:
    """Raise `EmoKGEditError` if `width` x `height` exceeds `MAX_MEGAPIXELS`."""
    if (megapixels := width * height / 1e6) > MAX_MEGAPIXELS:
        raise EmoKGEditError(
            f"the photo has {megapixels:.0f} megapixels; the limit is {MAX_MEGAPIXELS}"
        )


def _has_multiple_frames(content: bytes) -> bool:
    """Return whether the file `content` has a second frame that is too large to be a preview."""
    # Errors are suppressed here because the decoder reports them.
    with suppress(Exception), warnings.catch_warnings(action="ignore"):
        image = Image.open(io.BytesIO(content), formats=["WEBP", "PNG", "GIF", "TIFF"])
        first_frame_area = image.width * image.height
        if getattr(image, "is_animated", False):
            image.seek(1)
            return image.width * image.height > _MAX_PREVIEW_AREA * first_frame_area
    return False
