"""Removal of the GPS position from every metadata field, verified with ExifTool."""

import pytest
from PIL import Image, PngImagePlugin
from support.metadata_files import (
    GEOTAG,
    STREET,
    SUFFIXES,
    build_exif,
    convert_photo,
    find_position_leaks,
    read_tags,
    write_jpeg,
    write_tags,
)

LONG_TEXT = "word " * 14_000  # exceeds one JPEG segment
KEYWORD_FIELDS = ("XMP-dc:Subject", "XMP-lr:HierarchicalSubject", "XMP-digiKam:TagsList")
KEYWORD_FIELDS += ("XMP-microsoft:LastKeywordXMP", "XMP-mediapro:CatalogSets", "IPTC:Keywords")
CAPTION_FIELDS = ("EXIF:ImageDescription", "EXIF:UserComment", "EXIF:XPComment", "File:Comment")
CAPTION_FIELDS += ("XMP-dc:Description", "XMP-dc:Description-fr", "IPTC:Caption-Abstract")
STREET_FIELDS = ("IPTC:Sub-location", "IPTC:ContentLocationName", "XMP-iptcCore:Location")
STREET_FIELDS += ("XMP-mediapro:Location", "XMP-xmpDM:ShotLocation")
# The field, its value in the source, and its expected value in the output.
FIELDS = [
    *((field, f"{GEOTAG}##cat##{STREET}##Zoe", ["cat", "Zoe"]) for field in KEYWORD_FIELDS),
    *((field, "Café (48.8584, 2.2945) at dusk", "Café at dusk") for field in CAPTION_FIELDS),
    *((field, STREET, None) for field in STREET_FIELDS),
    ("EXIF:XPKeywords", f"cat;{GEOTAG};geo:lon=2.2945;Zoë", "cat;Zoë"),
    ("XMP-acdsee:Categories", f"<C>cat</C><C>{GEOTAG}</C>", "<C>cat</C><C></C>"),
    (
        "XMP-mwg-kw:KeywordInfo",
        f"{{Hierarchy=[{{Keyword={GEOTAG}}},{{Keyword=cat,Children=[{{Keyword={GEOTAG}}}]}}]}}",
        {"Hierarchy": [{"Keyword": "cat"}]},
    ),
    (
        "XMP-iptcExt:LocationShown",
        f"[{{Sublocation={STREET}}},{{City=Paris,LocationName=Anatole,GPSLatitude=48.8584}}]",
        [{"City": "Paris"}],
    ),
    ("XMP-iptcExt:LocationCreated", f"{{Sublocation={STREET}}}", None),
    ("XMP-photoshop:City", "Paris", "Paris"),
    ("XMP-dc:Rights", "Jane, 1 Studio Road", "Jane, 1 Studio Road"),
    ("XMP:CreatorContactInfo", "{CiAdrExtadr=1 Studio Road}", {"CiAdrExtadr": "1 Studio Road"}),
]


def get_expected_tags(suffix):
    """Return the expected value of each tag of `FIELDS` that the format `suffix` can store."""
    groups = {"EXIF", "XMP"} | {".jpg": {"IPTC", "File"}}.get(suffix, set())
    groups |= {"IPTC"} if suffix in (".png", ".tif") else set()
    expected_tags = {}
    for field, _, expected in FIELDS:
        qualifier, name = field.split(":")
        if (group := qualifier.partition("-")[0]) in groups:
            expected_tags[f"{group}:{name}"] = expected
    return expected_tags


@pytest.fixture(scope="module")
def file_tags(tmp_path_factory):
    """ExifTool's tags of a source with `FIELDS` and of its conversions, by file name."""
    directory = tmp_path_factory.mktemp("location")
    assignments = [f"-{field}={value}" for field, value, _ in FIELDS]
    source = write_tags(write_jpeg(directory / "in.jpg"), "-sep", "##", *assignments)
    for suffix in SUFFIXES:
        convert_photo(source, directory / f"out{suffix}")
        convert_photo(source, directory / f"located{suffix}", keep_location=True)
    return {tags["File:FileName"]: tags for tags in read_tags(*directory.iterdir())}


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_position_is_removed_from_every_field(file_tags, suffix):
    tags, expected_tags = file_tags[f"out{suffix}"], get_expected_tags(suffix)
    assert not find_position_leaks(tags["SourceFile"])
    assert {name: tags.get(name) for name in expected_tags} == expected_tags


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_keep_location_preserves_every_field(file_tags, suffix):
    tags = file_tags[f"located{suffix}"]
    assert find_position_leaks(tags["SourceFile"])
    for name in get_expected_tags(suffix):
        assert tags[name] == file_tags["in.jpg"][name], name


@pytest.fixture(scope="module")
def legacy_jpeg_tags(tmp_path_factory):
    """The output tags of a JPEG with a position in Extended XMP, UTF-16 and Latin-1 text."""
    directory = tmp_path_factory.mktemp("legacy")
    (directory / "text").write_text(f"{LONG_TEXT}{GEOTAG}")
    comment = b"UNICODE\0" + "Café at 48.8584".encode("utf-16-be")
    exif = build_exif(b"Acme", photo_entries=[(0x9286, 7, comment)], has_position=True, order=">")
    source = write_jpeg(directory / "in.jpg", exif, comment=f"Café {GEOTAG}".encode("latin-1"))
    write_tags(source, f"-XMP:Description<={directory / 'text'}", f"-IPTC:Headline=Café {GEOTAG}")
    convert_photo(source, directory / "out.jpg")
    return read_tags(directory / "out.jpg")[0]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        pytest.param("XMP:Description", LONG_TEXT.strip(), id="Extended XMP"),
        ("EXIF:UserComment", "Café at"),
        ("File:Comment", "Café"),
        ("IPTC:Headline", "Café"),
    ],
)
def test_position_is_removed_from_extended_xmp_and_legacy_text(legacy_jpeg_tags, name, expected):
    assert not find_position_leaks(legacy_jpeg_tags["SourceFile"])
    assert legacy_jpeg_tags[name] == expected


def test_gps_coordinates_are_removed_from_png_text(tmp_path):
    png_info = PngImagePlugin.PngInfo()
    png_info.add_text("Description", f"Dusk {GEOTAG}")
    png_info.add_text("Comment", GEOTAG)
    Image.new("RGB", (16, 16)).save(tmp_path / "in.png", pnginfo=png_info)
    convert_photo(tmp_path / "in.png", output_path := tmp_path / "out.png")
    assert not find_position_leaks(output_path)
    assert read_tags(output_path)[0]["XMP:Description"] == "Dusk"
