"""The metadata of a saved edit. ExifTool writes the sources and reads the outputs.

ExifTool's start-up is slower than an edit, so each fixture reads all of its outputs in one call.
"""

import json
import struct
from contextlib import chdir
from pathlib import Path

import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import ExifTags, Image
from support.metadata_files import SUFFIXES, read_tags, write_tags
from support.photo_files import create_sample_image

from emokgedit import Editor, Look

pillow_heif.register_heif_opener()

POSITION_ASSIGNMENTS = [
    "-GPSLatitude=48.85",
    "-GPSLatitudeRef=N",
    "-XMP:GPSLongitude=2.35",
    "-XMP-drone-dji:GpsLatitude=48.85",
]
RESOLUTION_SUFFIXES = ".jpg", ".png", ".tif"
XMP_SIZES = 61_000, 140_000  # bytes: just under one JPEG segment, and over two


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_source(name, *assignments, **options):
    """Save a sample image with Pillow's `options`, and apply ExifTool's `assignments` to it."""
    create_sample_image().crop((0, 0, 96, 64)).save(name, **options)
    return write_tags(name, *assignments) if assignments else name


def save_edit(photo, name, **options):
    """Desaturate `photo`, save it as `name` with `options`, and return `name`."""
    Editor().edit(photo, look=Look(saturation=-0.5)).save(name, **options)
    return name


def read_edit_tags(*names):
    """Return ExifTool's tags by file name, after checking the edit record of each file."""
    file_tags = dict(zip(names, read_tags(*names, options=["-a"]), strict=True))
    for tags in file_tags.values():
        assert json.loads(tags["XMP:Settings"])["look"]["saturation"] == -0.5
    return file_tags


def find_gps_tags(tags):
    return [name for name in tags if "gps" in name.lower()]


@pytest.fixture(scope="module")
def geotagged_output_tags(tmp_path_factory):
    """The tags of the edits of a JPEG with a copyright and a position, by file name."""
    rights = ["-EXIF:Copyright=© José", "-XMP:Creator=Zoë", "-IPTC:CopyrightNotice=Jane"]
    with chdir(tmp_path_factory.mktemp("geotagged")):
        write_source("in.jpg", *rights, "-IPTC:Keywords=k", *POSITION_ASSIGNMENTS, dpi=(300, 300))
        names = []
        for suffix in SUFFIXES:
            names += [
                save_edit("in.jpg", f"out{suffix}"),
                save_edit("in.jpg", f"located{suffix}", keep_location=True),
                save_edit(f"located{suffix}", f"second{suffix}.jpg"),
                save_edit(Image.open("in.jpg"), f"pillow{suffix}"),
            ]
        return read_edit_tags(*names)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_exif_and_xmp_tags_are_preserved(geotagged_output_tags, suffix):
    tags = geotagged_output_tags[f"out{suffix}"]
    assert (tags["EXIF:Copyright"], tags["XMP:Creator"]) == ("© José", "Zoë")
    assert tags["EXIF:XResolution"] == 300


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_iptc_is_preserved_or_converted_to_xmp(geotagged_output_tags, suffix):
    names = (
        ("IPTC:CopyrightNotice", "IPTC:Keywords")
        if suffix in (".jpg", ".png", ".tif")
        else ("XMP:Rights", "XMP:Subject")
    )
    assert [geotagged_output_tags[f"out{suffix}"][name] for name in names] == ["Jane", "k"]


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("stem", ["out", "pillow"])
def test_gps_tags_are_removed_by_default(geotagged_output_tags, stem, suffix):
    assert not find_gps_tags(geotagged_output_tags[f"{stem}{suffix}"])


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_keep_location_preserves_gps_tags(geotagged_output_tags, suffix):
    tags = geotagged_output_tags[f"located{suffix}"]
    assert tags["EXIF:GPSLatitude"].startswith("48") and "XMP:GPSLongitude" in tags


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_second_edit_removes_gps_tags_and_preserves_copyright(geotagged_output_tags, suffix):
    tags = geotagged_output_tags[f"second{suffix}.jpg"]
    assert tags["EXIF:Copyright"] == "© José" and not find_gps_tags(tags)


@pytest.mark.parametrize("source_suffix", RESOLUTION_SUFFIXES)
def test_resolution_is_preserved(source_suffix):
    source = write_source(f"in{source_suffix}", dpi=(300, 300))
    names = [save_edit(source, f"out{suffix}") for suffix in RESOLUTION_SUFFIXES]
    for name in read_edit_tags(*names):
        assert Image.open(name).info["dpi"] == pytest.approx((300, 300), abs=0.01), name


def test_canon_maker_note_is_preserved_in_every_format():
    exif = Image.Exif()
    exif[ExifTags.Base.Make] = "Canon"
    note = struct.pack(">HHHIII", 1, 8, 4, 1, 1001234, 0)
    exif[ExifTags.IFD.Exif] = {ExifTags.Base.MakerNote: note}
    source = write_source("in.jpg", exif=exif)
    names = [save_edit(source, f"out{suffix}") for suffix in SUFFIXES]
    for name, tags in read_edit_tags(*names).items():
        assert tags["MakerNotes:FileNumber"] == "100-1234", name


@pytest.mark.parametrize("size", XMP_SIZES)
def test_large_xmp_is_preserved_in_every_format(size):
    Path("text").write_text(text := "long words " * (size // 11) + ".")
    source = write_source("in.jpg", "-XMP-dc:Description<=text", "-XMP-dc:Rights=Jane")
    names = [save_edit(source, f"out{suffix}") for suffix in SUFFIXES]
    for name, tags in read_edit_tags(*names).items():
        assert (tags["XMP:Description"], tags["XMP:Rights"]) == (text, "Jane"), name


def write_source_with_auxiliary_data():
    """Write a JPEG that declares a gain map, a motion clip and a C2PA manifest."""
    xmp = b"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
    <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><rdf:Description
      xmlns:hdrgm="http://ns.adobe.com/hdr-gain-map/1.0/" hdrgm:Version="1.0"
      xmlns:GCamera="http://ns.google.com/photos/1.0/camera/"
      GCamera:MotionPhoto="1" GCamera:MicroVideoOffset="9"
      xmlns:dcterms="http://purl.org/dc/terms/" dcterms:provenance="self#jumbf"/>
    </rdf:RDF></x:xmpmeta>"""
    return write_source("in.jpg", xmp=xmp, extra=b"\xff\xeb\x00\x12JP\0\1\0\0\0\1jumdc2pa")


def test_dropped_auxiliary_data_is_logged(caplog):
    save_edit(write_source_with_auxiliary_data(), "out.jpg")
    assert all(name in caplog.text for name in ("gain map", "motion clip", "C2PA"))


def test_references_to_auxiliary_data_are_removed():
    read_edit_tags(save_edit(write_source_with_auxiliary_data(), "out.jpg"))
    content = Path("out.jpg").read_bytes()
    signatures = b"hdrgm", b"MotionPhoto", b"MicroVideo", b"jumbf", b"c2pa"
    assert not [signature for signature in signatures if signature in content]


@pytest.fixture(scope="module")
def tags_by_source_format(tmp_path_factory):
    """The output tags for a source in each format, opened by path and by Pillow, by file name."""
    resolution = ["-EXIF:XResolution=300", "-EXIF:YResolution=300", "-EXIF:ResolutionUnit=inches"]
    assignments = ["-EXIF:Artist=Zoë", "-XMP:Title=T", *resolution, *POSITION_ASSIGNMENTS]
    with chdir(tmp_path_factory.mktemp("sources")):
        sources = [write_source(f"in{suffix}", dpi=(300, 300)) for suffix in SUFFIXES]
        write_tags(".", *assignments)
        names = [save_edit(source, f"path-{source}.tif") for source in sources]
        names += [save_edit(Image.open(source), f"pillow-{source}.tif") for source in sources]
        return read_edit_tags(*names)


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("source_type", ["path", "pillow"])
def test_tags_are_read_from_every_source_format(tags_by_source_format, source_type, suffix):
    tags = tags_by_source_format[f"{source_type}-in{suffix}.tif"]
    assert (tags["EXIF:Artist"], tags["XMP:Title"]) == ("Zoë", "T")
    assert round(tags["EXIF:XResolution"]) == 300


def test_gps_tags_are_removed_from_every_source_format(tags_by_source_format):
    assert not [name for name, tags in tags_by_source_format.items() if find_gps_tags(tags)]


def convert_to_jpeg_tags(source):
    """Save an edit of `source` as a JPEG, and return its tags."""
    return read_edit_tags(save_edit(source, "out.jpg"))["out.jpg"]


def test_png_author_and_copyright_are_converted_to_xmp():
    tags = convert_to_jpeg_tags(write_source("in.png", "-PNG:Author=Ann", "-PNG:Copyright=c"))
    assert (tags["XMP:Creator"], tags["XMP:Rights"]) == ("Ann", "c")


def test_jpeg_comment_is_preserved():
    assert convert_to_jpeg_tags(write_source("in.jpg", "-Comment=hi"))["File:Comment"] == "hi"


def test_bigtiff_copyright_is_preserved():
    copyright_tag = (ExifTags.Base.Copyright.value, "s", 0, "© Ann".encode(), True)
    samples = np.array(create_sample_image())
    tifffile.imwrite("in.tif", samples, bigtiff=True, extratags=[copyright_tag])
    assert convert_to_jpeg_tags("in.tif")["EXIF:Copyright"] == "© Ann"


def test_geotag_keyword_is_removed():
    assignments = [
        f"-{tag}={keyword}"
        for tag in ("XMP:Subject", "IPTC:Keywords")
        for keyword in ("cat", "geo:lat=48.85")
    ]
    tags = convert_to_jpeg_tags(write_source("in.jpg", *assignments))
    assert tags["XMP:Subject"] == tags["IPTC:Keywords"] == "cat"


def test_corrupt_metadata_is_logged_and_edit_is_saved(caplog):
    xmp, exif = b"<x:xmpmeta><rdf:Description", b"Exif\0\0MM\0*\xff\xff"
    convert_to_jpeg_tags(write_source("in.jpg", xmp=xmp, exif=exif))
    assert "damaged" in caplog.text
