"""Write metadata in each output format, and report the data that a format cannot store."""

import re
from typing import Any

from .exif_block import embed_exif, encode_exif
from .exiv2_access import create_image, encode_xmp, erase_keys, open_image
from .extended_xmp import MAX_PACKET_SIZE, compute_guid, insert_extended_xmp
from .maker_notes import MakerNote

_GUID_PROPERTY_SIZE = 200  # bytes reserved in the standard XMP packet for HasExtendedXMP


def embed_metadata(content: bytes, tags: Any, note: MakerNote | None, losses: list[str]) -> bytes:
    """Return the JPEG, PNG, WebP or TIFF file `content` with `tags` and `note`."""
    image = open_image(content)
    mime_type, extended_packet = image.mimeType(), ""
    if mime_type != "image/tiff":  # a TIFF's EXIF tags include its pixel layout
        image.clearExifData()
    if mime_type == "image/webp":
        _copy_iptc_to_xmp(tags, losses)
    else:
        image.setIptcData(tags.iptcData())
    if mime_type == "image/jpeg":
        image.setComment(tags.comment())
    elif tags.comment():
        losses.append("the JPEG comment")
    if mime_type == "image/jpeg" and len(encode_xmp(tags).encode()) > MAX_PACKET_SIZE:
        extended_packet = _extract_extended_xmp(tags)
    image.setXmpPacket(encode_xmp(tags))
    image.writeXmpFromPacket(True)
    image.writeMetadata()
    output = embed_exif(bytes(image.data()), mime_type, tags, note, losses)
    return insert_extended_xmp(output, extended_packet) if extended_packet else output


def encode_blocks(
    mime_type: str, tags: Any, note: MakerNote | None, losses: list[str]
) -> dict[str, bytes]:
    """Return the "exif" and "xmp" blocks for a HEIC or AVIF file, which exiv2 cannot write."""
    _copy_iptc_to_xmp(tags, losses)
    if tags.comment():
        losses.append("the JPEG comment")
    blocks = {"exif": encode_exif(mime_type, tags, note, losses), "xmp": encode_xmp(tags).encode()}
    return {name: block for name, block in blocks.items() if block}


def _copy_iptc_to_xmp(tags: Any, losses: list[str]) -> None:
    """Add the IPTC fields of `tags` to its XMP, converting them through an exiv2 sidecar."""
    if tags.iptcData().empty():
        return
    sidecar = create_image("xmp")
    sidecar.setIptcData(tags.iptcData())
    sidecar.writeMetadata()
    for datum in sidecar.xmpData():
        if datum.key() not in tags.xmpData():
            tags.xmpData().add(datum)
    losses.append(
        "the IPTC block, whose rights, caption and keywords go into the XMP unless that has its own"
    )


def _extract_extended_xmp(tags: Any) -> str:
    """Move XMP properties from `tags` to the returned packet until the rest fit one JPEG segment.

    The largest properties are moved first, so the copyright remains in the standard packet.
    """
    property_sizes: dict[str, int] = {}
    for datum in tags.xmpData():
        name = re.split(r"[\[/]", datum.key())[0]
        size = len(datum.key()) + len(datum.toString())
        property_sizes[name] = property_sizes.get(name, 0) + size
    (extended_tags := create_image("exv")).setXmpData(tags.xmpData())
    moved_patterns = []
    while len(encode_xmp(tags).encode()) > MAX_PACKET_SIZE - _GUID_PROPERTY_SIZE:
        largest_name = max(property_sizes, key=property_sizes.__getitem__)
        del property_sizes[largest_name]
        moved_patterns.append(re.escape(largest_name))
        erase_keys(tags.xmpData(), re.compile(rf"^{moved_patterns[-1]}($|[\[/])"))
    erase_keys(extended_tags.xmpData(), re.compile(rf"^(?!({'|'.join(moved_patterns)})($|[\[/]))"))
    packet = encode_xmp(extended_tags)
    tags.xmpData()["Xmp.xmpNote.HasExtendedXMP"] = compute_guid(packet)
    return packet
