"""Encode an edited image with the bit depth, alpha, profile and metadata of its source."""

import io
import math
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pillow_heif
import pyvips
import torch

from ..core.errors import EmoKGEditError, is_out_of_memory
from ..imaging.buffers import ImageBuffer, IntegerImage, dequantise_samples, write_samples
from ..imaging.conversion import to_pillow
from ..imaging.tiles import iterate_strips
from .exif_block import EXIF_HEADER
from .exiv2_access import exiv2
from .formats import HEIC_SUFFIXES, JPEG_SUFFIXES, TIFF_SUFFIXES, check_writable_format
from .metadata import MM_PER_INCH, RECORD_KEY, Metadata
from .metadata_writer import embed_metadata, encode_blocks
from .photo import Photo, composite_on_white
from .profiles import from_srgb, to_vips_image

_QUALITY = 95  # of the lossy formats
# HEVC has a different quality scale. For a source with _HEVC_BASE_BITS_PER_PIXEL, the minimum
# quality gives a file of similar size, and about the fidelity of JPEG at _QUALITY.
_MIN_HEVC_QUALITY, _HEVC_BASE_BITS_PER_PIXEL = 58, 1.7
_HEVC_QUALITY_PER_DOUBLING = 18  # added each time that the source's bits per pixel double
_PNG_OPTIONS = {"compression": 3, "filter": "up"}  # favours encoding speed over file size
_STRIP_PIXEL_COUNT = 1_000_000  # large, because libvips reloads the profile for each strip
_EXIF_INCHES, _EXIF_CENTIMETRES = 2, 3  # values of the ResolutionUnit tag
_DEFAULT_DPI = 72  # of the EXIF standard


class EncodedPhoto(NamedTuple):
    """The bytes of an output file, and descriptions of the source's data that it omits."""

    content: bytes
    losses: list[str]

    @property
    def note(self) -> str:
        """A warning that lists `losses`, or "" if there are none."""
        return f"Not carried over: {'; '.join(self.losses)}." if self.losses else ""


def encode_photo(
    path: Path, image: ImageBuffer, source: Photo, record: str, keep_location: bool = False
) -> EncodedPhoto:
    """Encode `image` [3, H, W] in 0..1, an edit of `source`, in the format of the suffix of `path`.

    `record` is stored in the XMP. The position is removed unless `keep_location` is set.
    """
    check_writable_format(path)
    suffix, metadata = path.suffix.lower(), source.metadata or Metadata()
    supports_alpha = suffix not in JPEG_SUFFIXES
    samples, losses = _to_output_samples(image, source, supports_alpha), list(metadata.losses)
    if not supports_alpha and source.opacity is not None and source.opacity.min() < 1:
        losses.append("the transparency, which is now white")
    try:
        tags, note = metadata.select_for_output(keep_location, losses)
        tags.xmpData()[RECORD_KEY] = exiv2.XmpTextValue(record)
        x_resolution, y_resolution = metadata.dots_per_mm or _read_exif_resolution(metadata)
        if metadata.dots_per_mm and "Exif.Image.XResolution" not in tags.exifData():
            for name, resolution in (("XResolution", x_resolution), ("YResolution", y_resolution)):
                tags.exifData()[f"Exif.Image.{name}"] = round(MM_PER_INCH * resolution), 1
            tags.exifData()["Exif.Image.ResolutionUnit"] = _EXIF_INCHES
        if suffix in HEIC_SUFFIXES:
            blocks = encode_blocks("image/heic", tags, note, losses)
            return EncodedPhoto(_encode_heic(samples, source, blocks), losses)
        vips_image: Any = to_vips_image(samples, source.profile)
        vips_image = vips_image.copy(xres=x_resolution, yres=y_resolution)
        if suffix == ".avif":
            blocks = encode_blocks("image/avif", tags, note, losses)
            return EncodedPhoto(_encode_avif(vips_image, blocks), losses)
        options = {} if suffix in TIFF_SUFFIXES else {"Q": _QUALITY}
        content = vips_image.write_to_buffer(
            suffix, **(_PNG_OPTIONS if suffix == ".png" else options)
        )
        return EncodedPhoto(embed_metadata(content, tags, note, losses), losses)
    except (pyvips.Error, exiv2.Exiv2Error, OSError, ValueError, RuntimeError) as error:
        if is_out_of_memory(error):
            raise
        raise EmoKGEditError(f"Cannot write {path}: {' '.join(str(error).split())}") from error


def encode_png(image: ImageBuffer) -> bytes:
    """Encode `image` [3, H, W] or [H, W] in 0..1 as an 8-bit PNG without metadata."""
    to_pillow(image).save(file := io.BytesIO(), "PNG", compress_level=1)
    return file.getvalue()


def _read_exif_resolution(metadata: Metadata) -> tuple[float, float]:
    """Return the x and y resolution in dots per millimetre, with `_DEFAULT_DPI` as the fallback."""
    is_metric = metadata.get_value("Exif.Image.ResolutionUnit") == str(_EXIF_CENTIMETRES)
    mm_per_unit = 10 if is_metric else MM_PER_INCH
    matches = (
        re.fullmatch(r"([1-9]\d*)/([1-9]\d*)", metadata.get_value(f"Exif.Image.{axis}Resolution"))
        for axis in "XY"
    )
    x_resolution, y_resolution = (
        int(match[1]) / int(match[2]) / mm_per_unit if match else _DEFAULT_DPI / MM_PER_INCH
        for match in matches
    )
    return x_resolution, y_resolution


def _to_output_samples(image: ImageBuffer, source: Photo, supports_alpha: bool) -> np.ndarray:
    """Return `image` as samples [H, W, 3 or 4] with the dtype and colour space of `source`."""
    dtype = np.dtype(np.uint8) if source.samples is None else source.samples.dtype
    profile, opacity = source.profile if source.wide_gamut else None, source.opacity
    is_opaque_srgb = not profile and opacity is None
    if is_opaque_srgb and isinstance(image, IntegerImage) and image.samples.dtype == dtype:
        return image.samples
    height, width = image.shape[-2:]
    samples = np.empty((height, width, 3 + (opacity is not None and supports_alpha)), dtype)
    for rows in iterate_strips(height, width, _STRIP_PIXEL_COUNT):
        pixels = image[:, rows]
        if profile:
            pixels = from_srgb(pixels, profile)
        if profile and source.samples is not None and source.samples.shape == (height, width, 3):
            # Adding only the difference preserves unedited pixels and colours outside sRGB.
            pixels -= from_srgb(source.buffer[:, rows], profile)
            pixels += dequantise_samples(source.samples[rows])
        if opacity is not None and supports_alpha:
            pixels = torch.cat([pixels, opacity[None, rows]])
        elif opacity is not None:
            pixels = composite_on_white(pixels, opacity[rows])
        write_samples(pixels, samples[rows])
    return samples


def _encode_heic(samples: np.ndarray, source: Photo, blocks: dict[str, bytes]) -> bytes:
    """Encode `samples` [H, W, C] and metadata `blocks` at about the bit rate of `source`."""
    height, width, channel_count = samples.shape
    mode = "RGBA"[:channel_count] + (";16" if samples.dtype == np.uint16 else "")
    blocks |= {"icc_profile": source.profile} if source.profile else {}
    doublings = max(0, math.log2(source.bits_per_pixel / _HEVC_BASE_BITS_PER_PIXEL))
    quality = min(_QUALITY, round(_MIN_HEVC_QUALITY + _HEVC_QUALITY_PER_DOUBLING * doublings))
    file, options = io.BytesIO(), {"quality": quality, "enc_params": {"preset": "ultrafast"}}
    pillow_heif.encode(mode, (width, height), samples.tobytes(), file, **options, **blocks)
    return file.getvalue()


def _encode_avif(vips_image: Any, blocks: dict[str, bytes]) -> bytes:
    """Encode `vips_image` with the metadata `blocks`.

    libvips re-encodes EXIF and corrupts maker notes, so a placeholder is written, then replaced.
    """
    exif = blocks.get("exif", b"")
    placeholder = "#" * len(exif)
    vips_image.set_type(pyvips.GValue.blob_type, "xmp-data", blocks["xmp"])
    if not exif:
        return vips_image.write_to_buffer(".avif", Q=_QUALITY, keep="xmp:icc")
    vips_image.set_type(pyvips.GValue.gstr_type, "exif-ifd0-ImageDescription", placeholder)
    content = vips_image.write_to_buffer(".avif", Q=_QUALITY)
    start = content.index(EXIF_HEADER + b"II*") + len(EXIF_HEADER)
    content.index(placeholder.encode(), start)  # raises ValueError if it was truncated
    return content[:start] + exif + content[start + len(exif) :]
