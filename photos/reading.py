"""Decode photo files. The format is detected from the content, not from the suffix."""

import hashlib
import logging
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pillow_heif
import pyvips

from ..core.errors import EmoKGEditError, is_out_of_memory
from ..imaging.buffers import IntegerImage, dequantise_samples
from .cicp import HDR_TRANSFERS, apply_code_points, apply_png_gamma
from .metadata import Metadata, is_heif
from .photo import Photo
from .profiles import filter_rgb_profile, get_colour_space, is_srgb, load_profile, to_srgb
from .validation import check_format, check_size

_DEFAULT_DOTS_PER_MM = 1.0  # libvips reports it for a file without a resolution
_DECODER_ERRORS = (pyvips.Error, OSError, ValueError, EOFError, RuntimeError)
_PNG_GAMMA_SCALE = 1e5  # of the integer in a gAMA chunk
_LIMITED_BLACK_LEVEL, _LIMITED_LEVEL_RANGE = 16, 219  # of limited-range luma, in 8 bits
_EXIF_ADOBE_RGB, _EXIF_UNCALIBRATED = "2", "65535"  # values of the ColorSpace tag
_DCF_ADOBE_RGB = "R03"  # value of the InteroperabilityIndex tag

logging.getLogger("pyvips").setLevel(logging.ERROR)  # failures are raised as exceptions
pyvips.cache_set_max(0)  # the operation cache would retain every photo of a batch


def read_photo(path: Path) -> Photo:
    """Decode the file `path`. Raise `EmoKGEditError` if it is missing, corrupt or unsupported."""
    if not path.is_file():
        raise EmoKGEditError(f"{path}: no such file.")
    try:
        content = path.read_bytes()
        metadata = Metadata.from_bytes(content)
        check_format(content, metadata)
        samples, profile = _decode_samples(content, metadata)
        return replace(
            create_photo(samples, profile, metadata, path),
            digest=hashlib.sha256(content).hexdigest(),
            bits_per_pixel=8 * len(content) / samples[..., 0].size,
        )
    except EmoKGEditError as error:
        raise EmoKGEditError(f"{path} cannot be edited: {error}.") from error
    except _DECODER_ERRORS as error:
        if is_out_of_memory(error):
            raise
        reason = (getattr(error, "detail", "") or str(error)).strip().splitlines()[0]
        if re.search("not (configured|supported|been built)", str(error)):
            message = f"{path} has an unsupported encoding and cannot be read ({reason})."
        else:
            message = f"{path} is damaged or is not a photo ({reason})."
        raise EmoKGEditError(message) from error


def create_photo(
    samples: np.ndarray, profile: bytes | None, metadata: Metadata, path: Path | None
) -> Photo:
    """Return the `Photo` of upright integer `samples` [H, W, 3 or 4] with the ICC `profile`."""
    rgb = samples[..., :3]
    opacity = dequantise_samples(samples[..., 3]) if samples.shape[2] > 3 else None
    if not profile and _has_adobe_rgb_tags(metadata):
        profile = load_profile("adobe-rgb")
    wide_gamut = profile is not None and not is_srgb(profile)
    buffer = to_srgb(rgb, profile) if profile and wide_gamut else IntegerImage(rgb)
    return Photo(buffer, opacity, rgb, profile, wide_gamut, metadata, path)


def _has_adobe_rgb_tags(metadata: Metadata) -> bool:
    """Return whether the EXIF declares Adobe RGB, which cameras do without embedding a profile."""
    colour_space = metadata.get_value("Exif.Photo.ColorSpace")
    return colour_space == _EXIF_ADOBE_RGB or (
        colour_space == _EXIF_UNCALIBRATED
        and metadata.get_value("Exif.Iop.InteroperabilityIndex") == _DCF_ADOBE_RGB
    )


def _decode_samples(content: bytes, metadata: Metadata) -> tuple[np.ndarray, bytes | None]:
    """Return the upright samples [H, W, 3 or 4] of the file `content`, and their ICC profile."""
    if is_heif(content):
        samples, profile, code_points = _decode_heif(content, metadata)
    else:
        (samples, profile), code_points = _decode_with_vips(content, metadata), None
    if content.startswith(b"\x89PNG"):
        header = content[: content.find(b"IDAT")]
        code_points = tuple(header.partition(b"cICP")[2][:2])
        gamma = int.from_bytes(header.partition(b"gAMA")[2][:4]) / _PNG_GAMMA_SCALE
        if gamma and not (code_points or profile or b"sRGB" in header):
            samples = apply_png_gamma(samples, gamma)
    if code_points and (not profile or code_points[1] in HDR_TRANSFERS):
        if code_points[1] in HDR_TRANSFERS:
            metadata.losses.append("the HDR range")
        return apply_code_points(samples, *code_points)
    return samples, profile


def _decode_heif(
    content: bytes, metadata: Metadata
) -> tuple[np.ndarray, bytes | None, tuple[int, int] | None]:
    """Return the upright samples, the profile, and the (primaries, transfer) code points.

    pillow-heif decodes HEVC and libvips decodes AV1, because neither wheel has the other codec.
    """
    image = pillow_heif.open_heif(content, convert_hdr_to_8bit=False)
    check_size(*image.size)
    if len(image) > 1:
        metadata.losses.append("the file's other pictures")
    is_avif = "avif" in image.mimetype
    samples = _decode_with_vips(content, metadata)[0] if is_avif else np.atleast_3d(np.array(image))
    if samples.shape[2] < 3:
        samples = samples[..., [0, 0, 0, *range(1, samples.shape[2])]]
    nclx = image.info.get("nclx_profile")
    # libheif expands the limited range only of colour images.
    if nclx and not nclx["full_range_flag"] and not image.mode.startswith("RGB"):
        max_level = np.iinfo(samples.dtype).max
        levels = samples[..., :3] * np.float32(255 / max_level)
        expanded = (levels - _LIMITED_BLACK_LEVEL) / _LIMITED_LEVEL_RANGE * max_level
        samples[..., :3] = np.rint(expanded).clip(0, max_level)
    profile = filter_rgb_profile(image.info.get("icc_profile"))
    return samples, profile, nclx and (nclx["color_primaries"], nclx["transfer_characteristics"])


def _decode_with_vips(content: bytes, metadata: Metadata) -> tuple[np.ndarray, bytes | None]:
    """Return the upright samples and the profile. Add the resolution and PNG text to `metadata`."""
    image: Any = pyvips.Image.new_from_buffer(content, "", fail_on="error")
    check_size(image.width, image.height)
    if not image.get_typeof("orientation") or image.get("orientation") == 1:
        # Without a rotation, sequential access decodes directly into the output array.
        image = pyvips.Image.new_from_buffer(content, "", fail_on="error", access="sequential")
    if image.format not in ("uchar", "ushort"):
        raise EmoKGEditError(f"its sample type is {image.format}. Export it with 8 or 16 bits")
    if image.xres != _DEFAULT_DOTS_PER_MM:
        metadata.dots_per_mm = image.xres, image.yres
    for name in image.get_fields():
        if match := re.fullmatch(r"png-comment-\d+-(.*)", name):
            metadata.add_png_text(match[1], image.get(name))
    profile = image.get("icc-profile-data") if "icc-profile-data" in image.get_fields() else None
    bit_depth, interpretation = (16, "rgb16") if image.format == "ushort" else (8, "srgb")
    if profile and get_colour_space(profile) in (b"GRAY", b"CMYK"):
        image, profile = image.icc_transform("srgb", embedded=True, depth=bit_depth), None
    elif image.interpretation == "cmyk":  # without a profile, use the conversion of browsers
        max_level = 2**bit_depth - 1
        rgb = (max_level - image[:3]) * (max_level - image[3]) / max_level
        rgb = rgb.rint().cast(image.format)
        image = rgb.bandjoin(image[4]) if image.bands > 4 else rgb
        image = image.copy(interpretation=interpretation)
    image = image.autorot().colourspace(interpretation)
    # An extra sample of type 0 is not alpha. It may be a saved selection, for example.
    if metadata.get_value("Exif.Image.ExtraSamples").startswith("0"):
        metadata.losses.append("the extra channels")
        image = image[:3]
    return image[:4].numpy(), profile
