"""A maker note is copied with valid offsets, or its loss is reported."""

from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image
from support.metadata_files import (
    NOTE_OFFSET,
    SERIAL_NUMBER,
    build_exif,
    build_note,
    build_sanyo_note,
    convert_photo,
    write_jpeg,
)


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(("make", "header"), [(b"SANYO", b"SANYO\0\1\0"), (b"Canon", b"")])
def test_note_with_out_of_range_offsets_is_dropped_and_reported(make, header):
    note = build_note(header, [(7, 2, SERIAL_NUMBER)], offset=300)
    [loss] = convert_photo(write_jpeg("in.jpg", build_exif(make, note)), "out.jpg")
    exif = Image.open("out.jpg").getexif()
    assert "maker note" in loss and ExifTags.Base.MakerNote not in exif.get_ifd(ExifTags.IFD.Exif)
    assert exif[ExifTags.Base.Copyright] == "Jane Doe"


def write_large_note_jpeg():
    note = build_note(b"", [(7, 2, SERIAL_NUMBER), (0x7777, 7, b"\xaa" * 70_000)])
    return write_jpeg("in.jpg", build_exif(b"Canon", note))


def test_note_over_64_kb_is_preserved_in_png():
    assert convert_photo(write_large_note_jpeg(), "out.png") == []
    assert b"\xaa" * 70_000 in Path("out.png").read_bytes()


def test_note_over_64_kb_is_dropped_from_jpeg_and_reported():
    assert "(MakerNote)" in convert_photo(write_large_note_jpeg(), "out.jpg")[0]
    assert Image.open("out.jpg").getexif()[ExifTags.Base.Copyright] == "Jane Doe"


def test_note_at_fixed_offset_does_not_overwrite_tiff_strips():
    samples = np.random.default_rng(0).integers(0, 256, (300, 40, 3), np.uint8)
    note = build_sanyo_note()
    Image.fromarray(samples).save("in.png", exif=build_exif(b"SANYO", note))
    assert convert_photo("in.png", "out.tif") == []
    assert Path("out.tif").read_bytes().index(note) == NOTE_OFFSET
    assert np.array_equal(Image.open("out.tif"), samples)
