"""Copy a maker note into an output without invalidating its internal offsets.

Many notes hold offsets from the TIFF header. A note that exiv2 decodes completely is rebuilt from
its remaining tags. Any other note is copied byte for byte, at its original offset.
"""

import re
import struct
from typing import Any, NamedTuple

from .exiv2_access import (
    erase_if,
    exiv2,
    get_exif_byte_order,
    get_value_bytes,
    open_image,
)
from .tiff_directories import (
    ENTRY_SIZE,
    HEADER_SIZE,
    LONG,
    MAX_INLINE_SIZE,
    SIGNATURES,
    Entry,
    Field,
    encode_directory,
    read_entries,
)

MAKER_NOTE_TAG = 0x927C

_MAKER_NOTE_KEY = "Exif.Photo.MakerNote"
_MAX_HEADER_SIZE = 32  # of the signature before a note's IFD
_MAX_VALUE_SIZE = 1 << 24  # bytes; a larger size indicates that the data is not an IFD entry
_IMAGE_WIDTH_TAG = 0x100
_MAX_PADDING = 64  # between a note's IFD and its first value
# Formats that exiv2 decodes, and whose offsets are relative to the note's header.
_RELATIVE_FORMAT = re.compile(rb"Nikon\0\x02|FUJIFILM|OLYMPUS\0|OM SYSTEM|PENTAX \0|RICOH\0(II|MM)")
# exiv2 treats these sub-IFDs of an old Olympus note as blobs, and does not update their offsets.
_OPAQUE_SUBDIRECTORY = re.compile(
    r"Exif\.Olympus\.(Equipment|CameraSettings|RawDevelopment2?|ImageProcessing|FocusInfo|RawInfo"
    r"|0x(2[0-9]00|[345]000))"
)


class MakerNote(NamedTuple):
    """The bytes of a camera's maker note, and the offset at which they must be written."""

    content: bytes
    offset: int | None  # from the TIFF header; None if `content` is valid at any offset
    is_decoded: bool = False  # whether exiv2 exposes all of it as tags


def read_maker_note(content: bytes, tags: Any, losses: list[str]) -> MakerNote | None:
    """Return the maker note of the file `content` with metadata `tags`, or None.

    A note whose offsets cannot be resolved is reported in `losses`.
    """
    exif = tags.exifData()
    if _MAKER_NOTE_KEY not in exif or not (note := get_value_bytes(exif[_MAKER_NOTE_KEY])):
        return None
    offset, directory = _find_offset(content, tags), _find_directory(note)
    has_valid_base = _RELATIVE_FORMAT.match(note) or (
        directory and directory.has_valid_base(offset)
    )
    if has_valid_base and _is_decoded(exif):
        return MakerNote(note, offset, is_decoded=True)
    if directory and directory.is_self_contained(offset):
        return MakerNote(note, offset if directory.has_absolute_offsets(offset) else None)
    if not directory and offset is not None:
        return MakerNote(note, offset)
    losses.append("the maker note, whose offsets cannot be resolved")
    return None


def detach_maker_note(tags: Any, source_note: MakerNote | None) -> MakerNote | None:
    """Remove the maker note from the filtered `tags`, and return the note to write."""
    note = _rebuild_note(tags) if source_note and source_note.is_decoded else source_note
    erase_if(tags.exifData(), lambda datum: datum.key() == _MAKER_NOTE_KEY or _is_maker_tag(datum))
    return note


def _find_offset(content: bytes, tags: Any) -> int | None:
    """Return the note's offset from the TIFF header of `content`, from which `tags` was read."""
    exif = tags.exifData()
    if "Exif.MakerNote.Offset" in exif:
        return exif["Exif.MakerNote.Offset"].toInt64()
    if _MAKER_NOTE_KEY not in exif:
        return None
    # exiv2 gives no offset for an unknown format, so search for the note's IFD entry.
    order, datum = get_exif_byte_order(tags), exif[_MAKER_NOTE_KEY]
    prefix = struct.pack(f"{order}HHI", MAKER_NOTE_TAG, datum.typeId(), datum.count())
    if (index := content.find(prefix)) < 0:
        return None
    (offset,) = struct.unpack_from(f"{order}I", content, index + len(prefix))
    return max(offset, HEADER_SIZE)


class _NoteDirectory(NamedTuple):
    """The top-level IFD of a maker note. `end` and `note_size` are relative to the note's start."""

    entries: list[Entry]  # only those whose value is stored at an offset
    end: int
    note_size: int

    def has_absolute_offsets(self, note_offset: int | None) -> bool:
        """Return whether all TIFF-relative value offsets are inside the note at `note_offset`."""
        return note_offset is not None and self._contains_values(note_offset)

    def has_valid_base(self, note_offset: int | None) -> bool:
        """Return whether the lowest-offset value is inside the note at `note_offset`.

        Other values, such as a preview image, may be stored outside the note.
        """
        first_entry = sorted(self.entries, key=lambda entry: entry.offset)[:1]
        return self._replace(entries=first_entry).is_self_contained(note_offset)

    def is_self_contained(self, note_offset: int | None) -> bool:
        """Return whether all values lie in the note, with absolute or relative offsets."""
        return self.has_absolute_offsets(note_offset) or self._has_relative_offsets()

    def _has_relative_offsets(self) -> bool:
        """Return whether the value offsets are relative to a base in the note's header."""
        base = min((entry.offset for entry in self.entries), default=self.end) - self.end
        return -_MAX_HEADER_SIZE <= base <= _MAX_PADDING and self._contains_values(base)

    def _contains_values(self, base: int) -> bool:
        """Return whether all values lie in the note after subtracting `base` from each offset."""
        return all(
            self.end <= entry.offset - base <= self.note_size - entry.size for entry in self.entries
        )


def _find_directory(content: bytes) -> _NoteDirectory | None:
    """Return the most plausible IFD in the maker note `content`, or None.

    Candidates are ranked by valid entry count, then by smallest total value size.
    """
    best_directory, best_score = None, (0, 0)
    for start in range(0, min(_MAX_HEADER_SIZE, len(content) - ENTRY_SIZE), 2):
        for order in SIGNATURES:
            entries = read_entries(content, start, order)
            valid_entries = [entry for entry in entries if 0 < entry.size < _MAX_VALUE_SIZE]
            score = len(valid_entries), -sum(entry.size for entry in valid_entries)
            if 2 * len(valid_entries) > len(entries) and score > best_score:
                stored_entries = [
                    entry
                    for entry in valid_entries
                    if entry.size > MAX_INLINE_SIZE and entry.offset
                ]
                best_directory = _NoteDirectory(
                    stored_entries, start + 2 + ENTRY_SIZE * len(entries), len(content)
                )
                best_score = score
    return best_directory


def _is_maker_tag(datum: Any) -> bool:
    return datum.groupName() == "MakerNote" or exiv2.ExifTags.isMakerGroup(datum.groupName())


def _is_decoded(exif: Any) -> bool:
    """Return whether exiv2 exposes the entire maker note as tags of `exif`."""
    keys = [datum.key() for datum in exif if exiv2.ExifTags.isMakerGroup(datum.groupName())]
    return any(not key.startswith("Exif.MakerNote.") for key in keys) and not any(
        map(_OPAQUE_SUBDIRECTORY.fullmatch, keys)
    )


def _rebuild_note(tags: Any) -> MakerNote | None:
    """Encode the maker tags of `tags` as a note, in a minimal TIFF to avoid exiv2's size limit."""
    order = get_exif_byte_order(tags)
    image = open_image(encode_directory({_IMAGE_WIDTH_TAG: Field(LONG, bytes(4))}, order))
    for datum in tags.exifData():
        if _is_maker_tag(datum) or datum.key() in ("Exif.Image.Make", "Exif.Image.Model"):
            image.exifData().add(datum)
    image.writeMetadata()
    rebuilt = open_image(tiff := bytes(image.data()))
    if _MAKER_NOTE_KEY not in rebuilt.exifData():
        return None
    content = get_value_bytes(rebuilt.exifData()[_MAKER_NOTE_KEY])
    return MakerNote(content, _find_offset(tiff, rebuilt), is_decoded=True)
