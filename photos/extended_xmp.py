"""Read and write Extended XMP, which exceeds one 64 KB JPEG segment (XMP specification, part 3).

exiv2 neither reads nor writes the additional segments.
"""

import hashlib
import io
import struct

from PIL import JpegImagePlugin

MAX_PACKET_SIZE = 65_400  # bytes of XMP in one segment, as the specification recommends

_SIGNATURE = b"http://ns.adobe.com/xmp/extension/\0"
# The signature, the packet's GUID, the packet's size, and the offset of this segment's chunk.
_HEADER = struct.Struct(f">{len(_SIGNATURE)}s32sII")


def read_extended_xmp(content: bytes) -> str:
    """Return the Extended XMP packet of the file `content`, or "" if it has none."""
    if not content.startswith(b"\xff\xd8") or _SIGNATURE not in content:
        return ""
    segments = JpegImagePlugin.JpegImageFile(io.BytesIO(content)).applist
    payloads = sorted(payload for _, payload in segments if payload.startswith(_SIGNATURE))
    return b"".join(payload[_HEADER.size :] for payload in payloads).decode()


def compute_guid(packet: str) -> str:
    """Return the MD5 digest by which the standard XMP refers to the extended `packet`."""
    return hashlib.md5(packet.encode(), usedforsecurity=False).hexdigest().upper()


def insert_extended_xmp(jpeg: bytes, packet: str) -> bytes:
    """Return `jpeg` with `packet` in new segments after its existing application segments."""
    content, guid, new_segments = packet.encode(), compute_guid(packet).encode(), b""
    for offset in range(0, len(content), MAX_PACKET_SIZE):
        header = _HEADER.pack(_SIGNATURE, guid, len(content), offset)
        payload = header + content[offset : offset + MAX_PACKET_SIZE]
        new_segments += b"\xff\xe1" + struct.pack(">H", len(payload) + 2) + payload
    segments = JpegImagePlugin.JpegImageFile(io.BytesIO(jpeg)).applist
    index = 2 + sum(4 + len(payload) for marker, payload in segments if marker != "COM")
    return jpeg[:index] + new_segments + jpeg[index:]
