"""Removal of the GPS position from every output format, verified with Pillow and a byte search."""

import io
import struct
from pathlib import Path

import pillow_heif
import pytest
from PIL import ExifTags, Image, IptcImagePlugin
from support.metadata_files import (
    GEOTAG,
    STREET,
    SUFFIXES,
    build_exif,
    build_note,
    convert_photo,
    find_position_leaks,
    write_jpeg,
)

pillow_heif.register_heif_opener()

# The rationals of the GPSLatitude that `build_exif` writes, in both byte orders.
BINARY_LATITUDES = [struct.pack(f"{order}6I", 48, 1, 51, 1, 3024, 100) for order in "<>"]
XMP_PACKET = f"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/"
  xmlns:exif="http://ns.adobe.com/exif/1.0/" exif:GPSLatitude="48,51.504N"
  xmlns:drone-dji="http://www.dji.com/drone-dji/1.0/" drone-dji:GpsLongitude="2.2945"
  xmlns:Iptc4xmpCore="http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/" Iptc4xmpCore:Location="{STREET}"
  xmlns:photoshop="http://ns.adobe.com/photoshop/1.0/" photoshop:City="Paris">
<dc:subject><rdf:Bag><rdf:li>{GEOTAG}</rdf:li><rdf:li>tabby</rdf:li></rdf:Bag></dc:subject>
</rdf:Description></rdf:RDF></x:xmpmeta>"""
IPTC_KEYWORDS, IPTC_SUBLOCATION = 25, 92  # dataset numbers in the application record

OPAQUE_NOTES_WITH_POSITION = [
    (b"Acme", b"ACME" + struct.pack("<d", 48.8584), True),
    (b"DJI", b"DJI flight data", False),
    (b"SANYO", b"SANYO\0\1\0 at 48.8584 ", True),
    (b"Acme", "ACME geo:lat=48.8584".encode("utf-16-be"), False),
]
PANASONIC_LOCATION_ENTRIES = [
    (tag, 7, b"Trocadero\0") for tag in (0x67, 0x69, 0x6B, 0x6D, 0x6F, 0x80)
]
PANASONIC_LENS_ENTRY = (0x51, 2, b"LUMIX 20mm\0")


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def build_iptc_segment(datasets):
    """Return a JPEG APP13 segment with the IPTC `datasets`, each a (number, text) pair."""
    block = b"".join(
        struct.pack(">BBBH", 0x1C, 2, number, len(text)) + text.encode()
        for number, text in datasets
    )
    payload = b"Photoshop 3.0\x008BIM\4\4\0\0" + struct.pack(">I", len(block)) + block
    payload += bytes(len(block) % 2)
    return b"\xff\xed" + struct.pack(">H", len(payload) + 2) + payload


def write_geotagged_jpeg():
    """Write a JPEG with a position in its GPS IFD, UserComment, XMP, IPTC and comment."""
    user_comment = b"UNICODE\0" + "Dusk at 48.8584".encode("utf-16-le")
    exif = build_exif(b"Acme", photo_entries=[(0x9286, 7, user_comment)], has_position=True)
    datasets = (IPTC_KEYWORDS, GEOTAG), (IPTC_KEYWORDS, "tabby"), (IPTC_SUBLOCATION, STREET)
    Image.new("RGB", (16, 16), "teal").save(
        "in.jpg",
        exif=b"Exif\0\0" + exif,
        xmp=XMP_PACKET.encode(),
        extra=build_iptc_segment(datasets),
        comment=f"Dusk {GEOTAG}",
    )
    return "in.jpg"


@pytest.fixture(scope="module", params=SUFFIXES)
def output_paths(request, tmp_path_factory):
    """The geotagged JPEG converted to one format, by the value of `keep_location`."""
    directory = tmp_path_factory.mktemp("location")
    paths = {value: directory / f"{value}{request.param}" for value in (False, True)}
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(directory)
        for keep_location, path in paths.items():
            convert_photo(write_geotagged_jpeg(), path, keep_location)
    return paths


def test_position_is_absent_from_output(output_paths):
    content = output_paths[False].read_bytes()
    assert ExifTags.IFD.GPSInfo not in Image.open(io.BytesIO(content)).getexif()
    assert not find_position_leaks(output_paths[False])
    assert not [value for value in (*BINARY_LATITUDES, b"51.504") if value in content]


def test_copyright_city_and_other_keywords_are_retained(output_paths):
    with Image.open(output_paths[False]) as image:
        assert image.getexif()[ExifTags.Base.Copyright] == "Jane Doe"
        assert b"Paris" in image.info["xmp"] and b"tabby" in image.info["xmp"]


def test_keep_location_retains_position(output_paths):
    content = output_paths[True].read_bytes()
    gps_tags = Image.open(io.BytesIO(content)).getexif().get_ifd(ExifTags.IFD.GPSInfo)
    assert list(map(float, gps_tags[ExifTags.GPS.GPSLatitude])) == [48, 51, 30.24]
    assert any(value in content for value in BINARY_LATITUDES) and b"51.504" in content
    assert set(find_position_leaks(output_paths[True])) >= {
        ("48.8584", "utf-8"),
        ("48.8584", "utf-16-le"),
        ("2.2945", "utf-8"),
        ("Anatole", "utf-8"),
    }


def test_iptc_retains_only_datasets_without_position():
    convert_photo(write_geotagged_jpeg(), "out.jpg")
    assert IptcImagePlugin.getiptcinfo(Image.open("out.jpg")) == {(2, IPTC_KEYWORDS): b"tabby"}


@pytest.mark.parametrize(("make", "note", "has_position"), OPAQUE_NOTES_WITH_POSITION)
def test_opaque_maker_note_is_dropped_if_it_may_contain_position(make, note, has_position):
    source = write_jpeg("in.jpg", build_exif(make, note, has_position=has_position))
    assert convert_photo(source, "out.jpg") == ["the maker note, which may hold the position"]
    assert note not in Path("out.jpg").read_bytes()


@pytest.mark.parametrize(("make", "note", "has_position"), OPAQUE_NOTES_WITH_POSITION)
def test_keep_location_retains_opaque_maker_note(make, note, has_position):
    source = write_jpeg("in.jpg", build_exif(make, note, has_position=has_position))
    assert convert_photo(source, "out.jpg", keep_location=True) == []
    assert note in Path("out.jpg").read_bytes()


@pytest.mark.parametrize("keep_location", [False, True])
def test_opaque_maker_note_of_photo_without_position_is_retained(keep_location):
    source = write_jpeg("in.jpg", build_exif(b"Acme", note := b"ACME binary data"))
    assert convert_photo(source, "out.jpg", keep_location) == []
    assert note in Path("out.jpg").read_bytes()


@pytest.mark.parametrize("keep_location", [False, True])
@pytest.mark.parametrize("other_entries", [[], [PANASONIC_LENS_ENTRY]])
def test_decoded_maker_note_has_location_tags_only_with_keep_location(other_entries, keep_location):
    note = build_note(b"Panasonic\0\0\0", PANASONIC_LOCATION_ENTRIES + other_entries)
    source = write_jpeg("in.jpg", build_exif(b"Panasonic", note))
    assert convert_photo(source, "out.jpg", keep_location) == []
    content = Path("out.jpg").read_bytes()
    assert content.count(b"Trocadero") == keep_location * len(PANASONIC_LOCATION_ENTRIES)
    assert (b"LUMIX 20mm" in content) == bool(other_entries)
