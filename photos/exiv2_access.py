"""The configured exiv2 module, and helpers over its C++-style containers."""

import re
import struct
from collections.abc import Callable
from typing import Any

import exiv2 as _exiv2

from .tiff_directories import ByteOrder, Field, encode_directory

exiv2: Any = _exiv2  # generated bindings, without types

# The struct codes of TIFF's numeric types, by type ID. A rational is two integers.
_STRUCT_CODES = {3: "H", 4: "I", 5: "II", 8: "h", 9: "i", 10: "ii", 11: "f", 12: "d", 13: "I"}

exiv2.LogMsg.setLevel(exiv2.LogMsg.Level.mute)  # errors are raised as exceptions
exiv2.XmpParser.initialize()
exiv2.XmpProperties.registerNs("http://ns.adobe.com/xmp/note/", "xmpNote")


def create_image(image_type: str) -> Any:
    """Return an empty in-memory exiv2 image of `image_type`, such as "exv" or "xmp"."""
    return exiv2.ImageFactory.create(getattr(exiv2.ImageType, image_type))


def open_image(content: bytes) -> Any:
    """Return an exiv2 image with the metadata of the file `content`."""
    image = exiv2.ImageFactory.open(content)
    image.readMetadata()
    return image


def get_exif_byte_order(image: Any) -> ByteOrder:
    """Return the `struct` byte order of the EXIF in the exiv2 `image`."""
    return ">" if image.byteOrder() == exiv2.ByteOrder.bigEndian else "<"


def get_value_bytes(datum: Any, order: ByteOrder = "<") -> bytes:
    """Return the value of an EXIF or IPTC `datum` as stored. `order` applies to numbers."""
    if not datum.size():
        return b""
    if hasattr(value := datum.value(), "data"):
        return bytes(value.data())
    if not (code := _STRUCT_CODES.get(datum.typeId())):
        return datum.toString().encode()  # an IPTC date or time
    return b"".join(
        struct.pack(order + code, *(item if isinstance(item, tuple) else (item,))) for item in value
    )


def set_value_bytes(datum: Any, content: bytes) -> None:
    """Set the text of an EXIF or IPTC `datum` to `content`, in any encoding.

    The bindings' string values accept only UTF-8, and a raw value is cast unchecked when it is
    read. So `content` is passed through exiv2's parser, which creates the correct value class.
    """
    if datum.familyName() == "Iptc":
        image = create_image("exv")
        image.iptcData().add(exiv2.IptcKey(datum.key()), exiv2.DataValue(content))
        image.writeMetadata()
        parsed = open_image(bytes(image.data()))
        data = parsed.iptcData()
    else:
        exif_pointer = exiv2.ExifKey("Exif.Image.ExifTag").tag()
        field = Field(datum.typeId(), content)
        parsed = open_image(encode_directory({exif_pointer: {datum.tag(): field}}, "<"))
        data = parsed.exifData()
    datum.setValue(list(data)[-1].getValue())


def decode_legacy_text(text: str) -> str:
    """Reinterpret `text` from exiv2 as Latin-1 if its bytes are not valid UTF-8."""
    content = text.encode(errors="surrogateescape")
    try:
        return content.decode()
    except UnicodeDecodeError:
        return content.decode("latin-1")


def erase_if(data: Any, predicate: Callable[[Any], object]) -> bool:
    """Erase each item of `data` that satisfies `predicate`. Return whether any was erased."""
    iterator, initial_count = data.begin(), len(data)
    while iterator != data.end():
        if predicate(iterator):
            iterator = data.erase(iterator)
        else:
            next(iterator)
    return len(data) < initial_count


def erase_keys(data: Any, pattern: re.Pattern[str]) -> bool:
    """Erase each item of `data` whose key matches `pattern`. Return whether any was erased."""
    return erase_if(data, lambda datum: pattern.search(datum.key()))


def encode_xmp(tags: Any) -> str:
    """Return the XMP of `tags` as XML, without formatting or a packet wrapper."""
    flags = exiv2.XmpParser.XmpFormatFlags
    failed, packet = exiv2.XmpParser.encode(
        tags.xmpData(), flags.omitPacketWrapper | flags.omitAllFormatting
    )
    if failed:
        raise ValueError("exiv2 cannot encode the XMP")
    return packet
