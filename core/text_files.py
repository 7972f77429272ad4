"""Read a user's text file in any common encoding."""

from pathlib import Path

from .errors import EmoKGEditError

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_BYTES_PER_MEGABYTE = 10**6


def read_text(path: Path, max_megabytes: int) -> str:
    """Return the text of `path`, detecting its encoding.

    Raise `EmoKGEditError` if the file is missing or larger than `max_megabytes`.
    """
    from charset_normalizer import from_path

    if not path.is_file():
        raise EmoKGEditError(f"{path}: no such file.")
    if path.stat().st_size > max_megabytes * _BYTES_PER_MEGABYTE:
        raise EmoKGEditError(f"{path} is larger than {max_megabytes} MB.")
    # A threshold of 1 disables the noise heuristic, so any decodable text is accepted.
    return str(from_path(path, cp_isolation=_ENCODINGS, threshold=1).best() or "")
