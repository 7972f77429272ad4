"""Build source files with synthetic metadata, convert them, and inspect the outputs."""

import json
import struct
import subprocess
from pathlib import Path

from PIL import Image

from emokgedit.photos.reading import read_photo
from emokgedit.photos.writing import encode_photo

SUFFIXES = (".jpg", ".png", ".webp", ".tif", ".heic", ".avif")
NOTE_OFFSET = 900  # from the TIFF header
SERIAL_NUMBER = b"SERIAL-123\0"
GEOTAG, STREET = "geo:lat=48.8584", "5 Avenue Anatole"


def build_ifd(entries, offset, order="<"):
    """Encode (tag, type_id, value) `entries` as an IFD at `offset`, followed by its values."""
    table, values = struct.pack(f"{order}H", len(entries)), b""
    for tag, type_id, value in sorted(entries):
        table += struct.pack(
            f"{order}HHI", tag, type_id, len(value) // {4: 4, 5: 8}.get(type_id, 1)
        )
        if len(value) > 4:
            table += struct.pack(f"{order}I", offset + 6 + 12 * len(entries) + len(values))
            values += value + bytes(len(value) % 2)
        else:
            table += value.ljust(4, b"\0")
    return table + bytes(4) + values


def build_exif(make, note=b"", photo_entries=(), has_position=False, order="<"):
    """Return an EXIF block whose maker note is at NOTE_OFFSET."""
    photo_entries = [*photo_entries, *[(0x927C, 7, note)] * bool(note)]
    photo_offset = NOTE_OFFSET - 6 - 12 * len(photo_entries)
    entries = [(0x10F, 2, make + b"\0"), (0x8298, 2, b"Jane Doe\0")]
    entries += [(0x8769, 4, struct.pack(f"{order}I", photo_offset))]
    entries += [(0x8825, 4, struct.pack(f"{order}I", 400))] * has_position
    block = (b"II*\0\x08\0\0\0" if order == "<" else b"MM\0*\0\0\0\x08") + build_ifd(
        entries, 8, order
    )
    latitude = [(2, 5, struct.pack(f"{order}6I", 48, 1, 51, 1, 3024, 100))] * has_position
    block = block.ljust(400, b"\0") + build_ifd(latitude, 400, order)
    return block.ljust(photo_offset, b"\0") + build_ifd(photo_entries, photo_offset, order)


def build_note(header, entries, order="<", offset=NOTE_OFFSET):
    """Return a maker note of `header` and an IFD of `entries` that is valid at `offset`."""
    return header + build_ifd(entries, offset + len(header), order)


def build_sanyo_note():
    """Return a maker note with absolute offsets, in a format that exiv2 does not decode."""
    return build_note(b"SANYO\0\1\0", [(0x207, 2, SERIAL_NUMBER)])


def write_jpeg(path, exif=b"", **options):
    """Write a JPEG with `exif` split over as many APP1 segments as it needs."""
    parts = [b"Exif\0\0" + exif[start : start + 65_000] for start in range(0, len(exif), 65_000)]
    segments = b"".join(b"\xff\xe1" + struct.pack(">H", len(part) + 2) + part for part in parts)
    Image.new("RGB", (16, 16), "teal").save(path, extra=segments, **options)
    return path


def convert_photo(source, output, keep_location=False):
    """Write the photo at `source` to `output`, and return the reported losses."""
    photo = read_photo(Path(source))
    encoded = encode_photo(Path(output), photo.buffer, photo, "{}", keep_location)
    Path(output).write_bytes(encoded.content)
    return encoded.losses


def find_position_leaks(path):
    """Return each (text, encoding) of the test position that occurs in the file at `path`."""
    content = Path(path).read_bytes()
    return [
        (text, encoding)
        for text in ("48.8584", "2.2945", "Anatole")
        for encoding in ("utf-8", "utf-16-le", "utf-16-be")
        if text.encode(encoding) in content
    ]


def write_tags(path, *assignments):
    """Apply ExifTool's `assignments` to the file at `path`, and return `path`."""
    subprocess.run(["exiftool", "-q", "-m", "-overwrite_original", *assignments, path], check=True)
    return path


def read_tags(*paths, options=("-n", "-u", "-struct")):
    """Return ExifTool's tags for each of `paths`, from one process."""
    command = ["exiftool", "-j", "-b", "-G0", *options, *map(str, paths)]
    return json.loads(subprocess.check_output(command))
