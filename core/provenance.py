"""A file footer that records an output's provenance, and can be verified on any host.

The footer contains proofs: truncated hashes of the rest of the file and of a key, such as the
source or the settings. Any change to the file invalidates the proofs. Keys are not recoverable.
Each file format stores the footer in a form that its decoders ignore.
"""

import hashlib
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

PROOF_COUNT = 3  # for the source, the settings and the revision

_PROOF_BYTES = 12  # the length of each truncated hash
_CHUNK_HEADER_BYTES = 8  # the type and size fields of a RIFF chunk or an ISO BMFF box
_LABEL = b"emokgedit:"
_PNG_END = b"\0\0\0\0IEND\xaeB`\x82"


class _FooterFormat(NamedTuple):
    """The functions that embed a footer in one file format."""

    wrap_proofs: Callable[[bytes], bytes]  # converts the encoded proofs to the footer
    # Converts the file's content and the footer's length to the bytes that precede the footer.
    prepare_body: Callable[[bytes, int], bytes] = lambda content, _: content
    encode_proof: Callable[[bytes], bytes] = lambda proof: proof.hex().encode()

    @property
    def footer_length(self) -> int:
        """The size of the footer in bytes."""
        return len(self.wrap_proofs(self.encode_proof(bytes(_PROOF_BYTES)) * PROOF_COUNT))


def _wrap_in_png_chunk(proofs: bytes) -> bytes:
    """Return a PNG chunk that contains `proofs`, followed by the IEND chunk."""
    chunk = b"emKG" + proofs  # ancillary, private and unsafe to copy
    return len(proofs).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4) + _PNG_END


def _extend_riff_size(content: bytes, footer_length: int) -> bytes:
    """Return `content` with `footer_length` added to the size in its RIFF header."""
    riff_size = len(content) + footer_length - _CHUNK_HEADER_BYTES
    return content[:4] + riff_size.to_bytes(4, "little") + content[8:]


def _encode_as_whitespace(proof: bytes) -> bytes:
    """Encode each bit of `proof` as a space or a tab, which JSON parsers ignore."""
    bits = f"{int.from_bytes(proof):0{8 * len(proof)}b}"
    return bits.replace("0", " ").replace("1", "\t").encode()


_TRAILER = _FooterFormat(lambda proofs: _LABEL + proofs)
_FREE_BOX = _FooterFormat(
    lambda proofs: (_CHUNK_HEADER_BYTES + len(proofs)).to_bytes(4) + b"free" + proofs
)
_FORMATS = {
    **dict.fromkeys((".jpg", ".jpeg", ".jpe", ".jfif", ".tif", ".tiff"), _TRAILER),
    **dict.fromkeys((".heic", ".heif", ".hif", ".avif"), _FREE_BOX),
    ".png": _FooterFormat(_wrap_in_png_chunk, lambda content, _: content.removesuffix(_PNG_END)),
    ".webp": _FooterFormat(
        lambda proofs: b"emKG" + len(proofs).to_bytes(4, "little") + proofs, _extend_riff_size
    ),
    ".cube": _FooterFormat(lambda proofs: b"\n# " + _LABEL + proofs + b"\n"),
    ".json": _FooterFormat(
        lambda proofs: b"\n" + proofs + b"\n", encode_proof=_encode_as_whitespace
    ),
}


def supports_footer(path: Path) -> bool:
    """Return whether the file format of `path` can store a footer."""
    return path.suffix.lower() in _FORMATS


def append_footer(path: Path, content: bytes, keys: Sequence[str]) -> bytes:
    """Return `content` with a footer in the format of `path`, holding a hash for each of `keys`.

    `keys` must have `PROOF_COUNT` items.
    """
    file_format = _FORMATS[path.suffix.lower()]
    body = file_format.prepare_body(content, file_format.footer_length)
    proofs = b"".join(map(file_format.encode_proof, _compute_proofs(body, keys)))
    return body + file_format.wrap_proofs(proofs)


def verify_footer(path: Path, keys: Sequence[str]) -> list[bool]:
    """Return, for each of `keys`, whether `path` is unchanged since a write with that key."""
    if not (file_format := _FORMATS.get(path.suffix.lower())):
        return [False] * len(keys)
    content, length = path.read_bytes(), file_format.footer_length
    proofs = _compute_proofs(content[:-length], keys)
    return [file_format.encode_proof(proof) in content[-length:] for proof in proofs]


def _compute_proofs(body: bytes, keys: Sequence[str]) -> list[bytes]:
    """Return the truncated hash of `body` with each of `keys`."""
    body_digest = hashlib.sha256(body).digest()
    return [hashlib.sha256(body_digest + key.encode()).digest()[:_PROOF_BYTES] for key in keys]
