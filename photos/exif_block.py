"""Build an output's EXIF block, and store it in a JPEG, PNG, WebP or TIFF file."""

import io
import struct
import zlib
from array import array
from typing import Any

from PIL import JpegImagePlugin

from .exiv2_access import exiv2, get_exif_byte_order, get_value_bytes
from .maker_notes import MAKER_NOTE_TAG, MakerNote
from .tiff_directories import (
    SIGNATURES,
    TYPE_SIZES,
    UNDEFINED,
    ByteOrder,
    Directory,
    Field,
    encode_directory,
    get_byte_order,
    list_fields,
    merge_into_tiff,
)

EXIF_HEADER = b"Exif\0\0"

_EXIF_POINTER, _GPS_POINTER, _INTEROPERABILITY_POINTER = 0x8769, 0x8825, 0xA005
# The pointer tags that lead from the first IFD to each of exiv2's groups.
_GROUP_PATHS = {
    "Image": (),
    "Photo": (_EXIF_POINTER,),
    "Iop": (_EXIF_POINTER, _INTEROPERABILITY_POINTER),
    "GPSInfo": (_GPS_POINTER,),
}
# Few readers accept a second JPEG segment, and libvips applies that segment limit to AVIF too.
_MAX_BLOCK_SIZES = {"image/jpeg": 0xFFFF - 2 - len(EXIF_HEADER), "image/avif": 65_000}
_MAX_PADDING = 1 << 20  # bytes that a maker note's fixed offset may add to a file
_MAX_SMALL_FIELD_SIZE = 2048  # bytes; a larger first-IFD field is not dropped last
_UTF16_CODE = b"UNICODE\0"  # starts a comment that is in the byte order of its block
_PNG_HEADER_SIZE = 33  # the signature and the IHDR chunk
_WEBP_HEADER_SIZE, _WEBP_FLAGS_OFFSET, _WEBP_EXIF_FLAG = 12, 20, 0x08


def join_exif_segments(content: bytes) -> bytes | None:
    """Return the EXIF block of the JPEG `content` if it spans several APP1 segments, or None."""
    if not content.startswith(b"\xff\xd8") or content.count(EXIF_HEADER) < 2:
        return None
    parts = []
    for marker, segment in JpegImagePlugin.JpegImageFile(io.BytesIO(content)).applist:
        if marker == "APP1" and segment.startswith(EXIF_HEADER):
            part = segment.removeprefix(EXIF_HEADER)
            if parts and part.startswith(tuple(SIGNATURES.values())):
                break  # an independent block
            parts.append(part)
    return b"".join(parts) if len(parts) > 1 else None


def encode_exif(mime_type: str, tags: Any, note: MakerNote | None, losses: list[str]) -> bytes:
    """Return the EXIF block for a file of `mime_type`, or b"" if there are no fields."""
    order = get_exif_byte_order(tags)
    directory = _build_directory(tags, note, order, losses)
    max_size = _MAX_BLOCK_SIZES.get(mime_type)
    if max_size and (names := _drop_largest_fields(directory, max_size)):
        losses.append(f"the EXIF fields that exceed this format's 64 KB ({', '.join(names)})")
    return encode_directory(directory, order) if directory else b""


def embed_exif(
    content: bytes, mime_type: str, tags: Any, note: MakerNote | None, losses: list[str]
) -> bytes:
    """Insert the EXIF of `tags` and `note` into the file `content`, which has XMP but no EXIF."""
    if mime_type == "image/tiff":
        return merge_into_tiff(
            content, _build_directory(tags, note, get_byte_order(content), losses)
        )
    insert_block = {
        "image/jpeg": _insert_jpeg_segment,
        "image/png": _insert_png_chunk,
        "image/webp": _insert_webp_chunk,
    }[mime_type]
    block = encode_exif(mime_type, tags, note, losses)
    return insert_block(content, block) if block else content


def _build_directory(
    tags: Any, note: MakerNote | None, order: ByteOrder, losses: list[str]
) -> Directory:
    """Return the IFD tree of the EXIF in `tags` and `note`, with values in byte order `order`."""
    fields = [
        (datum.groupName(), datum.tag(), _build_field(datum, get_exif_byte_order(tags), order))
        for datum in tags.exifData()
        if datum.groupName() in _GROUP_PATHS
        and datum.typeId() in TYPE_SIZES
        and datum.tag() not in (_EXIF_POINTER, _GPS_POINTER, _INTEROPERABILITY_POINTER)
    ]
    if note and (note.offset or 0) > _MAX_PADDING:
        losses.append(f"the maker note, which is valid only at offset {note.offset}")
    elif note:
        fields.append(("Photo", MAKER_NOTE_TAG, Field(UNDEFINED, note.content, note.offset)))
    root: Directory = {}
    for group, tag, field in fields:
        directory: Any = root
        for pointer in _GROUP_PATHS[group]:
            directory = directory.setdefault(pointer, {})
        directory.setdefault(tag, field)
    return root


def _build_field(datum: Any, source_order: ByteOrder, order: ByteOrder) -> Field:
    """Return `datum` in byte order `order`, swapping the code units of a UTF-16 comment too."""
    value = get_value_bytes(datum, order)
    if order != source_order and value.startswith(_UTF16_CODE) and len(value) % 2 == 0:
        (code_units := array("H", value.removeprefix(_UTF16_CODE))).byteswap()
        value = _UTF16_CODE + code_units.tobytes()
    return Field(datum.typeId(), value)


def _drop_largest_fields(root: Directory, max_size: int) -> list[str]:
    """Drop fields until `root` encodes to at most `max_size` bytes, and return their names.

    The first IFD's small fields, which include the copyright and the camera, are dropped last.
    """

    def get_drop_priority(item: tuple[Directory, int, Field]) -> tuple[bool, bool, int]:
        directory, _, field = item
        size = len(field.value)
        is_out_of_range = (field.fixed_offset or 0) + size > max_size
        return is_out_of_range, directory is not root or size > _MAX_SMALL_FIELD_SIZE, size

    candidates, dropped_names = sorted(list_fields(root), key=get_drop_priority), []
    while len(encode_directory(root, "<")) > max_size:
        directory, tag, _ = candidates.pop()
        del directory[tag]
        is_gps = directory is root.get(_GPS_POINTER)
        group = "Image" if directory is root else "GPSInfo" if is_gps else "Photo"
        dropped_names.append(exiv2.ExifKey(tag, group).tagName())
    return dropped_names


def _insert_jpeg_segment(jpeg: bytes, block: bytes) -> bytes:
    """Insert `block` as an APP1 segment after the start marker and any JFIF segment of `jpeg`."""
    index = 4 + int.from_bytes(jpeg[4:6]) if jpeg[2:4] == b"\xff\xe0" else 2
    payload = EXIF_HEADER + block
    return jpeg[:index] + b"\xff\xe1" + struct.pack(">H", len(payload) + 2) + payload + jpeg[index:]


def _insert_png_chunk(png: bytes, block: bytes) -> bytes:
    """Insert an eXIf chunk that holds `block` after the IHDR chunk of `png`."""
    body = b"eXIf" + block
    chunk = struct.pack(">I", len(block)) + body + struct.pack(">I", zlib.crc32(body))
    return b"".join((png[:_PNG_HEADER_SIZE], chunk, memoryview(png)[_PNG_HEADER_SIZE:]))


def _insert_webp_chunk(webp: bytes, block: bytes) -> bytes:
    """Insert `block` as an EXIF chunk before the XMP chunk of `webp`, as the format requires."""
    index = _WEBP_HEADER_SIZE
    while index < len(webp) and not webp.startswith(b"XMP ", index):
        size = int.from_bytes(webp[index + 4 : index + 8], "little")
        index += 8 + size + size % 2
    result = bytearray(webp)
    result[index:index] = b"EXIF" + struct.pack("<I", len(block)) + block + bytes(len(block) % 2)
    result[_WEBP_FLAGS_OFFSET] |= _WEBP_EXIF_FLAG
    struct.pack_into("<I", result, 4, len(result) - 8)
    return bytes(result)
