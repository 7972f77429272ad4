"""Write through a temporary path and a rename, so that a crash never leaves a partial file."""

import os
import platform
import shutil
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import psutil

# The prefix includes a hash of the host name, because several hosts may write to one directory.
_TEMPORARY_PREFIX = f".emokgedit-{zlib.crc32(platform.node().encode()):x}-"
_RANDOM_SUFFIX_LENGTH = 12  # hex digits that distinguish the temporary paths of one process
_MAX_CLEANED_DIRECTORY_COUNT = 1024  # bounds the cache that prevents repeated directory scans


@contextmanager
def reserve_temporary_path(destination: Path) -> Iterator[Path]:
    """Yield an unused hidden sibling path of `destination`, and delete that path on exit."""
    destination.parent.mkdir(parents=True, exist_ok=True)
    _remove_stale_temporary_paths(destination.parent.resolve())
    suffix = uuid.uuid4().hex[:_RANDOM_SUFFIX_LENGTH]
    temporary_path = destination.with_name(f"{_TEMPORARY_PREFIX}{os.getpid()}-{suffix}.part")
    try:
        yield temporary_path
    finally:
        _remove_path(temporary_path)


def write_atomically(destination: Path, content: bytes) -> None:
    """Write `content` to the cache file `destination`. For user outputs, use `OutputWriter`."""
    with reserve_temporary_path(destination) as temporary_path:
        temporary_path.write_bytes(content)
        temporary_path.replace(destination)


@lru_cache(_MAX_CLEANED_DIRECTORY_COUNT)
def _remove_stale_temporary_paths(directory: Path) -> None:
    """Delete the temporary paths in `directory` whose process on this host no longer exists."""
    for path in directory.glob(f"{_TEMPORARY_PREFIX}*-*.part"):
        process_id = path.name.removeprefix(_TEMPORARY_PREFIX).partition("-")[0]
        if process_id.isdecimal() and not psutil.pid_exists(int(process_id)):
            _remove_path(path)


def _remove_path(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
