"""Rejection of oversized, animated, raw and unsupported files."""

import struct
import zlib

import numpy as np
import pytest
import tifffile
from support.photo_files import create_sample_image

from emokgedit.core.errors import EmoKGEditError
from emokgedit.photos.reading import read_photo

DNG_VERSION_TAG = (50706, "B", 4, (1, 4, 0, 0), True)


def test_oversized_file_is_rejected_from_its_header(tmp_path):
    create_sample_image().save(path := tmp_path / "oversized.png")
    content = path.read_bytes()
    header = b"IHDR" + struct.pack(">II", 20000, 20000) + content[24:29]
    path.write_bytes(content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:])
    with pytest.raises(EmoKGEditError, match="400 megapixels; the limit is 210"):
        read_photo(path)


@pytest.mark.parametrize("name", ["a.webp", "a.avif", "a.png", "a.gif", "a.tif"])
def test_multi_frame_file_is_rejected(tmp_path, name):
    image = create_sample_image().reduce(4)
    image.save(tmp_path / name, save_all=True, append_images=[image.rotate(180)])
    with pytest.raises(EmoKGEditError, match="animated or has several pages"):
        read_photo(tmp_path / name)


def test_tiff_with_preview_page_is_accepted(tmp_path):
    image = create_sample_image()
    image.save(tmp_path / "in.tif", save_all=True, append_images=[image.reduce(2)])
    assert read_photo(tmp_path / "in.tif").buffer.shape == (3, image.height, image.width)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"subfiletype": 1, "extratags": [DNG_VERSION_TAG]}, "raw .* Export it"),
        ({"photometric": "cielab"}, "Lab"),
        ({"bitspersample": 12}, "12-bit"),
    ],
)
def test_unsupported_tiff_is_rejected_with_reason(tmp_path, options, message):
    samples = np.array(create_sample_image(), np.uint16)
    tifffile.imwrite(tmp_path / "in.tif", samples, **{"photometric": "rgb"} | options)
    with pytest.raises(EmoKGEditError, match=message):
        read_photo(tmp_path / "in.tif")
