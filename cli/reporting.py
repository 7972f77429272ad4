"""The per-photo result types of a command, and error printing."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any, NamedTuple

from tqdm import tqdm

from ..core.errors import EmoKGEditError, is_out_of_memory


class Report(NamedTuple):
    """The JSON record and the console message for a successfully processed photo."""

    record: dict[str, Any]  # printed with --json
    message: str  # human-readable


class Failure(NamedTuple):
    """An error that affects one photo and does not stop the command."""

    message: str

    @classmethod
    def from_error(cls, path: Path, error: Exception) -> Failure:
        """Return `error` as a failure of the photo `path`. Re-raise an unexpected `error`."""
        if is_out_of_memory(error):
            return cls(f"{path}: there was not enough memory for this photo.")
        if not isinstance(error, EmoKGEditError | OSError):
            raise error
        return cls(str(error) if str(path) in str(error) else f"{path}: {error}")


def print_error(message: str) -> None:
    """Print `message` to stderr without corrupting an active progress bar."""
    tqdm.write(f"emokgedit: {message}", sys.stderr)
