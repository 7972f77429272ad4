"""SHA-256 digests of values, files and models. Outputs store them, so the format is fixed."""

import hashlib
import json
import os
from pathlib import Path

# A model file of up to 64 MiB is read in full, and a larger one is sampled at even intervals.
_SAMPLE_BYTES = 2**16
_MAX_SAMPLE_COUNT = 2**10


def compute_digest(*values: object) -> str:
    """Return the hex digest of `values` as JSON, converting non-JSON types with `str`."""
    return hashlib.sha256(json.dumps(values, default=str, sort_keys=True).encode()).hexdigest()


def compute_file_digest(path: Path) -> str:
    """Return the hex digest of the content of `path`."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def compute_model_digest(path: Path) -> str:
    """Return a hex digest of the file `path`, or of the non-hidden files in the directory `path`.

    It covers each file's relative path, size and sampled content, and not the location of `path`.
    """
    digest = hashlib.sha256()
    for file_path in sorted(path.rglob("*")) if path.is_dir() else [path]:
        relative_path = file_path.relative_to(path)
        if not file_path.is_file() or any(part.startswith(".") for part in relative_path.parts):
            continue
        size = file_path.stat().st_size
        digest.update(os.fsencode(f"{relative_path.as_posix()} {size}"))
        with file_path.open("rb") as file:
            for offset in range(0, size, max(_SAMPLE_BYTES, size // _MAX_SAMPLE_COUNT)):
                file.seek(offset)
                digest.update(file.read(_SAMPLE_BYTES))
    return digest.hexdigest()
