"""Read a photo's EXIF, IPTC and XMP with exiv2, and select the tags that are valid for its edit."""

from __future__ import annotations

import io
import re
from dataclasses import dataclass, field
from typing import Any

import pillow_heif
from PIL import Image, TiffImagePlugin

from .exif_block import join_exif_segments
from .exiv2_access import create_image, decode_legacy_text, erase_keys, exiv2, open_image
from .extended_xmp import read_extended_xmp
from .location import LocationRemover
from .maker_notes import MakerNote, detach_maker_note, read_maker_note

RECORD_KEY = "Xmp.emokgedit.settings"
MM_PER_INCH = 25.4

_XMP_NAMESPACE = "urn:emokgedit:1"
# The tags of the first IFD that are copied. In a TIFF, its other tags describe the file's layout.
_DESCRIPTIVE_TAGS = (
    "DocumentName|ImageDescription|Make|Model|[XY]Resolution|ResolutionUnit|Software|DateTime.*"
    "|Artist|HostComputer|Rating.*|Copyright|XP[A-OQ-Z].*"
)
# Layout tags, the source's orientation and previews, and references to data that is not copied.
_STALE_KEY = re.compile(
    rf"^Exif\.(Image\.(?!({_DESCRIPTIVE_TAGS})$)|Image\d|Thumbnail|SubImage|SubThumb|MpfInfo"
    r"|\w*Preview|Photo\.Pixel[XY]Dimension|\w+\.(Preview|Thumbnail))|^Iptc\.Application2\.Preview"
    r"|^Exif\.Canon\.(OriginalDecisionData|0x0083)"
    r"|^Xmp\.(tiff\.Orientation|xmp\.Thumbnails|xmpNote\.|emokgedit\.|dcterms\.provenance"
    r"|(hdrgm|HDRGainMap|apdi|G?Container|GImage|GDepth|GAudio)\.|\w+\.(MotionPhoto|MicroVideo))"
)
_FACE_REGION_KEY = re.compile(r"^Xmp\.(mwg-rs|MP)\.")
_XMP_KEYS_BY_PNG_KEYWORD = {
    "Author": "Xmp.dc.creator",
    "Copyright": "Xmp.dc.rights",
    "Title": "Xmp.dc.title",
    "Description": "Xmp.dc.description",
}
# Auxiliary data that is not copied, and the byte strings that identify it in a file.
_AUXILIARY_SIGNATURES = {
    "the HDR gain map": (b"hdr-gain-map", b"hdrgainmap", b"HDRGainMap", b"ts:21496:-1"),
    "the motion clip": (b"MotionPhoto", b"MicroVideo"),
    "the depth map": (b"photos/1.0/depthmap", b"auxid:2"),
    "the Content Credentials (C2PA)": (b"jumdc2pa",),
}

exiv2.XmpProperties.registerNs(_XMP_NAMESPACE, "emokgedit")


@dataclass
class Metadata:
    """The EXIF, IPTC, XMP, comment and resolution of a source file."""

    tags: Any = field(default_factory=lambda: create_image("exv"))  # an exiv2 image without pixels
    mime_type: str = ""
    dots_per_mm: tuple[float, float] | None = None  # x and y
    losses: list[str] = field(default_factory=list)  # descriptions of data that no output retains
    maker_note: MakerNote | None = None

    @classmethod
    def from_bytes(cls, content: bytes) -> Metadata:
        """Parse the metadata of the file `content`. A corrupt block is reported in `losses`."""
        metadata = cls()
        metadata.losses += [
            description
            for description, signatures in _AUXILIARY_SIGNATURES.items()
            if any(signature in content for signature in signatures)
        ]
        try:
            metadata._read_tags(content)
        except (exiv2.Exiv2Error, ValueError, OSError, RuntimeError, EOFError, SyntaxError):
            metadata.losses.append("metadata that is damaged")
        return metadata

    def get_value(self, key: str) -> str:
        """Return the text of the EXIF or XMP tag `key`, or "" if the tag is absent."""
        data = self.tags.exifData() if key.startswith("Exif") else self.tags.xmpData()
        return data[key].toString() if key in data else ""

    def select_for_output(
        self, keep_location: bool, losses: list[str]
    ) -> tuple[Any, MakerNote | None]:
        """Return a filtered copy of `tags` and the maker note. List dropped data in `losses`."""
        tags = create_image("exv")
        tags.setMetadata(self.tags)
        tags.setByteOrder(self.tags.byteOrder())
        for data in (tags.exifData(), tags.iptcData(), tags.xmpData()):
            erase_keys(data, _STALE_KEY)
        remover = None if keep_location else LocationRemover(tags)
        if remover:
            remover.remove_position(tags)
        note = detach_maker_note(tags, self.maker_note)
        if note and remover and remover.may_contain_position(note):
            note = None
            losses.append("the maker note, which may hold the position")
        is_reoriented = self.get_value("Exif.Image.Orientation") not in ("", "1")
        if is_reoriented and erase_keys(tags.xmpData(), _FACE_REGION_KEY):
            losses.append("the face regions, which fit the photo before it was turned upright")
        return tags, note

    def add_png_text(self, keyword: str, text: str) -> None:
        """Store `text` in the XMP tag for the PNG `keyword`, or else report it in `losses`."""
        if key := _XMP_KEYS_BY_PNG_KEYWORD.get(keyword):
            if key not in self.tags.xmpData():
                self.tags.xmpData()[key] = text
        elif not keyword.startswith(("XML:", "Raw profile", "Software", "date:")):
            self.losses.append(f"the PNG text {keyword!r}")

    def _read_tags(self, content: bytes) -> None:
        """Read the file `content`, including the multi-segment JPEG blocks that exiv2 ignores."""
        image = open_image(readable_content := _convert_to_exiv2_container(content))
        self.mime_type = image.mimeType()
        self.tags.setComment(decode_legacy_text(image.comment()))
        self.tags.setByteOrder(image.byteOrder())
        self.tags.setExifData(image.exifData())
        self.tags.setIptcData(image.iptcData())
        self.tags.setXmpData(image.xmpData())
        if exif_block := join_exif_segments(content):
            exif_image = open_image(_encode_container(exif_block))
            self.tags.setExifData(exif_image.exifData())
            self.tags.setByteOrder(exif_image.byteOrder())
        self.maker_note = read_maker_note(exif_block or readable_content, self.tags, self.losses)
        if image.xmpPacket() and image.xmpData().empty() and "Description" in image.xmpPacket():
            self.losses.append("the XMP, which is damaged")
        if extended_packet := read_extended_xmp(content):
            (extended_tags := create_image("exv")).setXmpPacket(extended_packet)
            for datum in extended_tags.xmpData():
                self.tags.xmpData().add(datum)


def is_heif(content: bytes) -> bool:
    """Return whether the file `content` is a HEIF container, which includes HEIC and AVIF."""
    return pillow_heif.get_file_mimetype(content).startswith(("image/hei", "image/avif"))


def extract_pillow_metadata(image: Image.Image) -> bytes:
    """Return the EXIF and XMP of `image` as a file that `Metadata.from_bytes` can parse."""
    exif = image.getexif()
    exif.bigtiff = False
    # Pillow reads UTF-8 text as Latin-1, and would write it back as question marks.
    exif.update(
        {
            tag: text.encode("latin-1", "replace")
            for tag, text in exif.items()
            if isinstance(text, str)
        }
    )
    return _encode_container(
        image.info.get("exif") or (exif.tobytes() if exif else None), image.info.get("xmp")
    )


def _encode_container(exif: bytes | None = None, xmp: bytes | None = None) -> bytes:
    """Return a one-pixel WebP file with the blocks `exif` and `xmp`, which may have any size."""
    Image.new("RGB", (1, 1)).save(file := io.BytesIO(), "WEBP", exif=exif or b"", xmp=xmp or b"")
    return file.getvalue()


def _convert_to_exiv2_container(content: bytes) -> bytes:
    """Return the file `content`, or its metadata in a WebP file if exiv2 cannot read its format."""
    if is_heif(content):  # exiv2 misses the blocks of some HEIF files
        info = pillow_heif.open_heif(content).info
        return _encode_container(info.get("exif"), info.get("xmp"))
    if content.startswith((b"II+", b"MM\0+")):  # BigTIFF
        return extract_pillow_metadata(TiffImagePlugin.TiffImageFile(io.BytesIO(content)))
    is_unknown_format = exiv2.ImageFactory.getType(content) == exiv2.ImageType.none
    return _encode_container() if is_unknown_format else content
