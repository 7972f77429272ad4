"""Maker notes and large EXIF blocks in each output format, as ExifTool reads them."""

from contextlib import chdir

import pytest
from support.metadata_files import (
    NOTE_OFFSET,
    SERIAL_NUMBER,
    SUFFIXES,
    build_exif,
    build_ifd,
    build_note,
    build_sanyo_note,
    convert_photo,
    read_tags,
    write_jpeg,
)

LARGE_COMMENT = "0123456789" * 9000 + "."
UNLIMITED_OUTPUTS = [f"large{suffix}" for suffix in (".png", ".webp", ".tif", ".heic")]
# The outputs whose format limits EXIF to 64 KB, each with its source.
LIMITED_OUTPUTS = {f"{name}.jpg": name for name in ("in.jpg", *UNLIMITED_OUTPUTS)}
LIMITED_OUTPUTS["limited.avif"] = "in.jpg"


def build_old_olympus_note():
    """Return a note whose Equipment sub-IFD is a blob with offsets from the TIFF header."""
    equipment = build_ifd([(0x101, 2, SERIAL_NUMBER)], NOTE_OFFSET + 8 + 18)
    return build_note(b"OLYMP\0\2\0", [(0x2010, 7, equipment)])


def test_maker_notes_are_valid_after_two_conversions(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    apple_note = build_note(b"Apple iOS\0\0\1MM", [(0xB, 2, SERIAL_NUMBER)], ">", offset=0)
    cases = [
        (b"SANYO Electric Co.,Ltd.", build_sanyo_note(), "<"),
        (b"RICOH", build_note(b"Ricoh\0\0\0", [(2, 2, SERIAL_NUMBER)], ">"), ">"),
        (b"OLYMPUS CORPORATION", build_old_olympus_note(), "<"),
        (b"Apple", apple_note, ">"),
        (b"Canon", build_note(b"", [(7, 2, SERIAL_NUMBER)]), "<"),
        (b"SONY", build_note(b"PREMI\0\1\0", [(0x207, 2, SERIAL_NUMBER)]), "<"),
    ]
    outputs = []
    for index, (make, note, order) in enumerate(cases):
        exif = build_exif(make, note, has_position=make != b"SONY", order=order)
        source = write_jpeg(f"{index}.jpg", exif)
        for suffix in SUFFIXES if index < 2 else (".jpg", ".tif"):
            first, second = f"{index}-out{suffix}", f"{index}{suffix}.jpg"
            assert convert_photo(source, first) == convert_photo(first, second) == []
            outputs += [first, second]
    for tags in read_tags(*outputs):
        values = [value for name, value in tags.items() if name.startswith("MakerNotes:")]
        assert values == ["SERIAL-123"], tags["SourceFile"]
        assert "ExifTool:Warning" not in tags and "EXIF:GPSLatitude" not in tags


@pytest.fixture(scope="module")
def large_exif_outputs(tmp_path_factory):
    """The (losses, tags) of each conversion of a photo with a 90 KB comment, by output name."""
    entries = [(0x9286, 7, b"ASCII\0\0\0" + LARGE_COMMENT.encode()), (0xA434, 2, b"50mm lens\0")]
    with chdir(tmp_path_factory.mktemp("exif")):
        write_jpeg("in.jpg", build_exif(b"SANYO", build_sanyo_note(), entries))
        sources = dict.fromkeys(UNLIMITED_OUTPUTS, "in.jpg") | LIMITED_OUTPUTS
        losses = [convert_photo(source, output) for output, source in sources.items()]
        return dict(zip(sources, zip(losses, read_tags(*sources), strict=True), strict=True))


@pytest.mark.parametrize("name", UNLIMITED_OUTPUTS)
def test_large_field_is_preserved_in_format_without_size_limit(large_exif_outputs, name):
    losses, tags = large_exif_outputs[name]
    assert losses == [] and tags["EXIF:UserComment"] == LARGE_COMMENT


@pytest.mark.parametrize("name", LIMITED_OUTPUTS)
def test_large_field_is_dropped_and_reported_in_format_with_size_limit(large_exif_outputs, name):
    losses, tags = large_exif_outputs[name]
    assert losses == ["the EXIF fields that exceed this format's 64 KB (UserComment)"]
    assert "EXIF:UserComment" not in tags


def test_small_fields_of_large_block_are_preserved_in_every_format(large_exif_outputs):
    for _, tags in large_exif_outputs.values():
        assert (tags["EXIF:Copyright"], tags["EXIF:Make"]) == ("Jane Doe", "SANYO")
        assert tags["EXIF:LensModel"] == "50mm lens"
        assert tags["MakerNotes:SoftwareVersion"] == "SERIAL-123"
