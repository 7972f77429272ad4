"""Decoding of colour modes, profiles and extra channels, and rejection of unreadable files."""

import io
import struct

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms, ImageOps, PngImagePlugin
from support.photo_files import (
    SRGB_TO_REC2020,
    compute_mean_error,
    create_sample_image,
    decode_srgb,
    encode_pq,
)

from emokgedit.core.errors import EmoKGEditError
from emokgedit.photos.reading import read_photo


@pytest.mark.parametrize(
    ("mode", "name"),
    [
        ("L", "a.png"),
        ("LA", "a.png"),
        ("P", "a.png"),
        ("1", "a.png"),
        ("CMYK", "a.tif"),
        ("CMYK", "a.jpg"),
        ("P", "a.tif"),
    ],
)
def test_non_rgb_mode_matches_pillow_conversion(tmp_path, mode, name):
    create_sample_image().convert(mode).save(tmp_path / name)
    with Image.open(tmp_path / name) as expected:
        assert compute_mean_error(read_photo(tmp_path / name).pixels, expected) < 0.6


def test_format_is_detected_from_content(tmp_path):
    (image := create_sample_image()).save(path := tmp_path / "Été [1].JPG", "PNG")
    assert compute_mean_error(read_photo(path).pixels, image) < 1e-4


def test_srgb_profile_leaves_pixels_unchanged(tmp_path):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    (image := create_sample_image()).save(tmp_path / "in.png", icc_profile=profile)
    assert compute_mean_error(read_photo(tmp_path / "in.png").pixels, image) < 1e-4


@pytest.mark.parametrize(
    ("chunk", "encode_transfer"),
    [
        ((b"cICP", bytes([9, 16, 0, 1])), lambda linear: encode_pq(linear @ SRGB_TO_REC2020.T)),
        ((b"gAMA", struct.pack(">I", 100_000)), lambda linear: linear),
    ],
    ids=["cICP", "gAMA"],
)
def test_png_colour_chunk_is_converted_to_srgb(tmp_path, chunk, encode_transfer):
    image = create_sample_image()
    signal = encode_transfer(decode_srgb(np.array(image) / 255))
    png = imagecodecs.png_encode(np.rint(signal * 65535).astype(np.uint16))
    PngImagePlugin.putchunk(chunk_file := io.BytesIO(), *chunk)
    (tmp_path / "in.png").write_bytes(png[:33] + chunk_file.getvalue() + png[33:])
    assert compute_mean_error(read_photo(tmp_path / "in.png").pixels, image) < 0.5


def test_unspecified_extra_channel_is_not_read_as_alpha(tmp_path):
    image = create_sample_image()
    samples = np.dstack([image, np.zeros(image.size[::-1], np.uint8)])
    tifffile.imwrite(tmp_path / "in.tif", samples, photometric="rgb", extrasamples=["unspecified"])
    assert read_photo(tmp_path / "in.tif").opacity is None


def test_limited_range_greyscale_is_expanded_to_full_range(tmp_path):
    grey = ImageOps.autocontrast(create_sample_image().convert("L"))
    grey.save(tmp_path / "in.avif", range="limited", subsampling="4:0:0", quality=100)
    assert compute_mean_error(read_photo(tmp_path / "in.avif").pixels, grey) < 1


def test_unsupported_tiff_compression_is_named_in_error(tmp_path):
    samples = np.array(create_sample_image(), np.uint16)
    tifffile.imwrite(tmp_path / "in.tif", samples, photometric="rgb", compression="zstd")
    with pytest.raises(EmoKGEditError, match=r"cannot be read .*ZSTD"):
        read_photo(tmp_path / "in.tif")
