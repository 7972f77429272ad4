"""Read and write TIFF image file directories (IFDs), the structure of an EXIF block.

exiv2's encoder moves a maker note without updating its offsets, and discards large fields
from any block over 64 KB, whatever the file format. This encoder does neither.
"""

import struct
from typing import Literal, NamedTuple

type ByteOrder = Literal["<", ">"]
type Directory = dict[int, Field | Directory]  # by tag

SIGNATURES: dict[ByteOrder, bytes] = {"<": b"II*\0", ">": b"MM\0*"}
HEADER_SIZE, ENTRY_SIZE, MAX_INLINE_SIZE = 8, 12, 4
LONG, UNDEFINED = 4, 7
TYPE_SIZES = dict(enumerate((1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4), start=1))  # by type_id

_SHORT = 3
_STRIP_OFFSETS, _STRIP_BYTE_COUNTS = 273, 279


class Field(NamedTuple):
    """The type and the encoded value of a tag that is to be written."""

    type_id: int
    value: bytes
    fixed_offset: int | None = None  # where `value` must be stored, from the TIFF header


class Entry(NamedTuple):
    """A 12-byte IFD entry as it was read, without its value."""

    tag: int
    type_id: int
    size: int  # of the value, in bytes
    offset: int  # of the value, if `size` exceeds MAX_INLINE_SIZE


def read_entries(content: bytes, start: int, order: ByteOrder) -> list[Entry]:
    """Return the entries of the IFD at offset `start` of `content`. Unknown types have size 0."""
    (entry_count,) = struct.unpack_from(f"{order}H", content, start)
    table = content[start + 2 : start + 2 + ENTRY_SIZE * entry_count]
    if len(table) < ENTRY_SIZE * entry_count:
        return []
    return [
        Entry(tag, type_id, count * TYPE_SIZES.get(type_id, 0), offset)
        for tag, type_id, count, offset in struct.iter_unpack(f"{order}HHII", table)
    ]


def get_byte_order(tiff: bytes) -> ByteOrder:
    """Return the `struct` byte order that the header of `tiff` declares."""
    return "<" if tiff.startswith(b"II") else ">"


def encode_directory(directory: Directory, order: ByteOrder) -> bytes:
    """Return a TIFF structure without pixels, whose first IFD is `directory`."""
    return _TiffEncoder(directory, order).encode_file(directory)


def merge_into_tiff(tiff: bytes, directory: Directory) -> bytes:
    """Return the single-page, striped `tiff` with the fields of `directory` added."""
    order = get_byte_order(tiff)
    (start,) = struct.unpack_from(f"{order}I", tiff, 4)
    layout: dict[int, Field] = {}
    for index, entry in enumerate(read_entries(tiff, start, order)):
        inline_offset = start + 2 + ENTRY_SIZE * (index + 1) - MAX_INLINE_SIZE
        offset = entry.offset if entry.size > MAX_INLINE_SIZE else inline_offset
        layout[entry.tag] = Field(entry.type_id, tiff[offset : offset + entry.size])
    offsets, sizes = (
        _unpack_integers(layout[tag], order) for tag in (_STRIP_OFFSETS, _STRIP_BYTE_COUNTS)
    )
    encoder = _TiffEncoder(directory, order)
    new_offsets = [
        encoder.append_value(memoryview(tiff)[offset : offset + size])
        for offset, size in zip(offsets, sizes, strict=True)
    ]
    layout[_STRIP_OFFSETS] = Field(LONG, struct.pack(f"{order}{len(offsets)}I", *new_offsets))
    return encoder.encode_file({**layout, **directory})


def list_fields(directory: Directory) -> list[tuple[Directory, int, Field]]:
    """Return (parent directory, tag, field) for every field, including those of sub-IFDs."""
    fields = []
    for tag, item in directory.items():
        fields += [(directory, tag, item)] if isinstance(item, Field) else list_fields(item)
    return fields


def _unpack_integers(field: Field, order: ByteOrder) -> list[int]:
    code = "H" if field.type_id == _SHORT else "I"
    return [value for (value,) in struct.iter_unpack(order + code, field.value)]


class _TiffEncoder:
    """Allocates word-aligned ranges in sequence, around the fields that have a `fixed_offset`."""

    def __init__(self, directory: Directory, order: ByteOrder) -> None:
        self.order: ByteOrder = order
        self.buffer, self.cursor = bytearray(), HEADER_SIZE
        self.reserved = sorted(
            (field.fixed_offset, field.fixed_offset + len(field.value))
            for _, _, field in list_fields(directory)
            if field.fixed_offset is not None
        )

    def encode_file(self, directory: Directory) -> bytes:
        """Append `directory` as the first IFD, write the TIFF header, and return all bytes."""
        start = self._append_directory(directory)
        self._write_value(0, SIGNATURES[self.order] + struct.pack(f"{self.order}I", start))
        return bytes(self.buffer)

    def append_value(self, value: bytes | memoryview) -> int:
        """Store `value` and return its offset."""
        offset = self.cursor + self.cursor % 2
        for start, end in self.reserved:
            if offset < end and start < offset + len(value):
                offset = end + end % 2
        self.cursor = offset + len(value)
        return self._write_value(offset, value)

    def _write_value(self, offset: int, value: bytes | memoryview) -> int:
        """Store `value` at `offset`, padding the buffer with zeros, and return `offset`."""
        self.buffer += bytes(max(0, offset - len(self.buffer)))
        self.buffer[offset : offset + len(value)] = value
        return offset

    def _append_directory(self, directory: Directory) -> int:
        """Store `directory` with its values and sub-IFDs, and return its offset."""
        start = self.append_value(
            bytes(2 + ENTRY_SIZE * len(directory) + 4)
        )  # with a null next IFD
        entries = b"".join(self._encode_entry(tag, directory[tag]) for tag in sorted(directory))
        return self._write_value(start, struct.pack(f"{self.order}H", len(directory)) + entries)

    def _encode_entry(self, tag: int, item: Field | Directory) -> bytes:
        """Return the IFD entry of `tag`, and store `item` separately unless it fits inline."""
        if not isinstance(item, Field):
            return struct.pack(f"{self.order}HHII", tag, LONG, 1, self._append_directory(item))
        count = len(item.value) // TYPE_SIZES[item.type_id]
        if len(item.value) <= MAX_INLINE_SIZE:
            return struct.pack(f"{self.order}HHI4s", tag, item.type_id, count, item.value)
        if item.fixed_offset is None:
            offset = self.append_value(item.value)
        else:
            offset = self._write_value(item.fixed_offset, item.value)
        return struct.pack(f"{self.order}HHII", tag, item.type_id, count, offset)
