"""Remove GPS and street-level location metadata. City, state and country names are retained."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from xml.dom import minidom

from .exif_block import EXIF_HEADER
from .exiv2_access import (
    decode_legacy_text,
    encode_xmp,
    erase_if,
    erase_keys,
    exiv2,
    get_value_bytes,
    set_value_bytes,
)
from .maker_notes import MakerNote
from .position_text import PositionFilter

# These match exiv2's keys, and the paths of XMP values in the same form (see `_get_xmp_path`).
_SUBLOCATION_KEY = re.compile(
    r"^Iptc\..*\.(SubLocation|LocationName)$|^Exif\.(Panasonic\.Landmark|Samsung2\.\w*LocationName)"
    r"|^Xmp.*[.:]((sub|shot)?location|locationname|location(created|shown)|(verbatim)?locality"
    r"|street\w*)$",
    re.I,
)
_POSITION_KEY = re.compile(
    r"gps|(?<!ISOSpeed)latitude|longt?itude|altitude|coordinates|footprint"
    r"|^Exif\.(Panasonic\.(Location|Country|State|City2?|0x006[9b])|Nikon3\.(0x0039|Location\w*))$"
    r"|^Xmp.*[.:](lat|lon|lng|long|lat_long|geohash|location(id|remarks))$|^Xmp\.(cell|georss)\."
    r"|^Xmp.*\.Location(Created|Shown)/\w+:Identifier$",
    re.I,
)
# The owner's name and address may equal a sublocation, as in a studio.
_OWNER_KEY = re.compile("creator|licens|artist|author|byline|contact|credit|rights?|owner", re.I)
# A raw converter's parameters are lists of decimals that resemble coordinates.
_NUMERIC_KEY = re.compile(r"^Xmp\.(crs|crd|crss|darktable|Camera)\.|\.DewarpData$")
_REGION_KEY = re.compile(r"(city|state|province|country(name)?)$", re.I)
_XP_KEY = re.compile(r"Exif\.Image\.XP")
_RDF_NAMESPACE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
_CHARSET_SIZE = 8  # of the code that starts a UserComment

# Makers whose notes hold a flight log, a track or place names, even without an EXIF position.
_TRACKING_MAKE = re.compile("DJI|Autel|Parrot|Skydio|Yuneec|GoPro|Leica|Panasonic", re.I)
# Note formats that exiv2 does not rebuild and that have no known position field.
_POSITION_FREE_NOTE = re.compile(
    rb"Apple iOS|SANYO|RICOH|OLYMP|EPSON|MINOL|CAMER|JVC|KDK|MOT\0|GE\0|GENIC|KYOCERA", re.I
)


class LocationRemover:
    """Removes coordinates and sublocations from metadata, including the values found in `tags`."""

    def __init__(self, tags: Any) -> None:
        values = [
            (re.sub(r"\[\d+]", "", datum.key()), decode_legacy_text(datum.toString()).strip())
            for data in (tags.exifData(), tags.iptcData(), tags.xmpData())
            for datum in data
            if re.search("location|locality|street|itude|make$", datum.key(), re.I)
            or _REGION_KEY.search(datum.key())
        ]
        values = [(key, re.sub(r'^lang="[^"]*" ', "", text)) for key, text in values if text]
        regions = {text.casefold() for key, text in values if _REGION_KEY.search(key)}
        sublocations = {
            text
            for key, text in values
            if _SUBLOCATION_KEY.search(key)
            and not _OWNER_KEY.search(key)
            and text.casefold() not in regions
        }
        self.coordinates = [
            degrees
            for key, text in values
            if re.search("gps(latitude|longitude)$", key, re.I)
            and (degrees := _parse_degrees(text))
        ]
        self.make = dict(values).get("Exif.Image.Make", "")
        self.coordinate_filter = PositionFilter(self.coordinates)
        self.full_filter = PositionFilter(self.coordinates, sublocations)

    def remove_position(self, tags: Any) -> None:
        """Erase the position tags of `tags`, and remove any position from its remaining text."""
        for data in (tags.exifData(), tags.iptcData()):
            erase_keys(data, _POSITION_KEY)
            erase_keys(data, _SUBLOCATION_KEY)
            erase_if(data, lambda datum: not self._filter_datum(datum))
        tags.setComment(self._filter_text("", tags.comment()))
        if packet := encode_xmp(tags):
            document = minidom.parseString(packet)
            if self._filter_element(document.documentElement):
                tags.setXmpPacket(document.toxml().partition("?>")[2])

    def may_contain_position(self, note: MakerNote) -> bool:
        """Return whether `note` contains a position, or has an unknown format that may encode one.

        A note that is copied as a blob cannot be filtered, so the caller must drop it.
        """
        if self.full_filter.contains_position(note.content) or EXIF_HEADER in note.content:
            return True
        if note.is_decoded or _POSITION_FREE_NOTE.match(note.content):
            return False
        return bool(self.coordinates or _TRACKING_MAKE.match(self.make))

    def _filter_text(self, key: str, text: str) -> str:
        """Return `text`, the value of the tag `key`, without any position."""
        if _NUMERIC_KEY.search(key):
            return text
        is_retained_name = _OWNER_KEY.search(key) or _REGION_KEY.search(key)
        return (self.coordinate_filter if is_retained_name else self.full_filter).filter_text(text)

    def _filter_datum(self, datum: Any) -> bool:
        """Remove any position from an EXIF or IPTC `datum`. Return whether to retain the datum."""
        key, content = datum.key(), get_value_bytes(datum)
        if key == "Exif.Photo.MakerNote":
            return True
        prefix, encoding = b"", ""
        if key == "Exif.Photo.UserComment":
            prefix, content = content[:_CHARSET_SIZE], content[_CHARSET_SIZE:]
            encoding = _detect_utf16(content) if prefix.startswith(b"UNICODE") else ""
        elif _XP_KEY.match(key):
            encoding = "utf-16-le"
        elif datum.typeId() not in (exiv2.TypeId.asciiString, exiv2.TypeId.string):
            return not self.full_filter.contains_position(content)
        try:
            text = content.decode(encoding or "utf-8")
        except UnicodeDecodeError:
            if encoding:
                return not self.full_filter.contains_position(content)
            text = content.decode(encoding := "latin-1")
        parts = text.split("\0")
        filtered_parts = [self._filter_text(key, part) for part in parts]
        if filtered_parts == parts:
            return True
        if not any(filtered_parts):
            return False
        set_value_bytes(datum, prefix + "\0".join(filtered_parts).encode(encoding or "utf-8"))
        return True

    def _filter_element(self, element: Any) -> bool:
        """Remove locations and emptied nodes below `element`. Return whether `element` changed.

        XML is used because exiv2's keys cannot renumber an array after an item is removed.
        """
        is_changed = False
        for node in (*_iterate_properties(element), *element.childNodes):
            if node.nodeType == node.ELEMENT_NODE:
                if self._filter_element(node):
                    is_changed = True
                    if _is_empty(node):
                        element.removeChild(node)
                continue
            key, text = _get_xmp_path(node), node.nodeValue
            is_position = _POSITION_KEY.search(key) or (
                _SUBLOCATION_KEY.search(key) and not _OWNER_KEY.search(key)
            )
            filtered = "" if is_position else self._filter_text(key, text)
            if filtered == text or text.isspace():
                continue
            is_changed = True
            if filtered:
                node.nodeValue = filtered
            elif node.nodeType == node.ATTRIBUTE_NODE:
                element.removeAttributeNode(node)
            else:
                element.removeChild(node)
        return is_changed


def _parse_degrees(text: str) -> float:
    """Parse EXIF's "48/1 51/1 3024/100" or XMP's "48,51.504N". Return 0 if `text` is invalid."""
    parts = re.findall(r"(\d+(?:\.\d+)?)(?:/(\d+))?", text)[:3]
    with suppress(ZeroDivisionError):
        return sum(
            float(numerator) / float(denominator or 1) / 60**index
            for index, (numerator, denominator) in enumerate(parts)
            if float(numerator)
        )
    return 0


def _detect_utf16(content: bytes) -> str:
    """Return the UTF-16 codec name of `content`, inferring endianness from its zero bytes."""
    return "utf-16-be" if content[::2].count(0) > content[1::2].count(0) else "utf-16-le"


def _iterate_properties(element: Any) -> Iterator[Any]:
    """Yield the attributes of `element` that hold XMP values and are not XML or RDF syntax."""
    for attribute in element.attributes.values():
        if attribute.prefix not in ("xmlns", "xml", "x") and (
            attribute.namespaceURI != _RDF_NAMESPACE or attribute.localName in ("resource", "value")
        ):
            yield attribute


def _is_empty(element: Any) -> bool:
    """Return whether `element` has no value and is not a required top-level RDF element."""
    return bool(_get_xmp_path(element) != "Xmp.") and not (
        any(True for _ in _iterate_properties(element))
        or any((child.nodeValue or "element").strip() for child in element.childNodes)
    )


def _get_xmp_path(node: Any) -> str:
    """Return the path of `node`, such as "Xmp.Iptc4xmpExt.LocationShown/Iptc4xmpExt:City"."""
    names = []
    while node is not None:
        if node.prefix and node.prefix != "x" and node.namespaceURI != _RDF_NAMESPACE:
            names.append(node.nodeName)
        node = node.ownerElement if node.nodeType == node.ATTRIBUTE_NODE else node.parentNode
    return "Xmp." + "/".join(reversed(names)).replace(":", ".", 1)
