"""Write outputs atomically, without replacing a file that the user made or changed.

An EmoKGEdit output is identified by its content. Images and looks have a provenance footer.
Formats without a footer, and the outputs of 0.5.0 to 0.7.0, are indexed in the user's cache.
"""

import hashlib
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from .atomic_write import reserve_temporary_path
from .digests import compute_digest, compute_file_digest
from .errors import EmoKGEditError
from .provenance import append_footer, supports_footer, verify_footer
from .user_cache import get_cache_directory

FileIdentity = tuple[int, int]  # device and inode


class _ProvenanceMatch(NamedTuple):
    """Which keys of an `OutputWriter` match the provenance of an existing, unmodified file."""

    same_source: bool
    same_settings: bool
    same_revision: bool


@dataclass(frozen=True)
class OutputWriter:
    """Writes output files, and uses `source` and `settings` to validate each overwrite."""

    source: str  # a digest of the input; an output written with "" is never replaced
    settings: str = ""  # a digest of the options
    is_explicit_path: bool = True  # user-specified path: overwritable with other `settings`
    overwrite: bool = False
    inputs: frozenset[FileIdentity] = frozenset()  # never replaced, even with `overwrite`
    revision: str = ""  # a digest of the options, the release and the content of the models

    def is_up_to_date(self, path: Path) -> bool:
        """Return whether `path` is an unmodified output of this `source` and `revision`."""
        return path.is_file() and self._match_provenance(path).same_revision

    def check_file(self, path: Path) -> None:
        """Raise `EmoKGEditError` if `path` exists and must not be replaced."""
        if not path.exists():
            return
        if get_file_identities([path]) & self.inputs:
            raise EmoKGEditError(
                f"{path} is a source, and will not be overwritten. Choose another output."
            )
        if not path.is_file():
            raise EmoKGEditError(f"{path} is not a file.")
        if self.overwrite or not path.stat().st_size:
            return
        provenance = self._match_provenance(path)
        if not provenance.same_source:
            reason = "was not made by emokgedit from this source, or was changed since"
        elif not (self.is_explicit_path or provenance.same_settings or provenance.same_revision):
            reason = "was made with other settings"
        else:
            return
        raise EmoKGEditError(
            f"{path} exists and {reason}. To replace it, add --overwrite (in Python, overwrite=True)."
        )

    def write_file(self, path: Path, content: bytes | str) -> None:
        """Write `content` to `path` atomically, or propagate the error from `check_file`."""
        with reserve_temporary_path(path) as temporary_path:
            temporary_path.write_bytes(self._record_provenance(path, content))
            self.check_file(path)  # checked last, because another process may have created `path`
            temporary_path.replace(path)

    def check_directory(self, directory: Path) -> None:
        """Raise `EmoKGEditError` if any entry of `directory` must not be replaced."""
        for path in sorted(directory.iterdir()) if directory.exists() else ():
            self.check_file(path)

    def write_directory(self, directory: Path, files: Mapping[str, bytes | str]) -> None:
        """Replace all of `directory` with `files`, which maps each file name to its content."""
        directory = directory.resolve()
        with (
            reserve_temporary_path(directory) as new_directory,
            reserve_temporary_path(directory) as old_directory,
        ):
            new_directory.mkdir()
            for name, content in files.items():
                path = new_directory / name
                path.write_bytes(self._record_provenance(path, content))
            self.check_directory(directory)
            if directory.exists():
                directory.rename(old_directory)
            new_directory.rename(directory)

    def _record_provenance(self, path: Path, content: bytes | str) -> bytes:
        """Return `content` as bytes, with a provenance footer if the format of `path` has one.

        For other formats, record the digest of `content` in the cache index.
        """
        # A file name that is quoted in `content` may contain surrogates.
        content = content.encode(errors="replace") if isinstance(content, str) else content
        if not self.source:
            return content
        if supports_footer(path):
            return append_footer(path, content, self._compute_footer_keys())
        entry_path = self._get_index_entry_path(hashlib.sha256(content).hexdigest())
        with suppress(OSError):  # a read-only cache must not prevent the write
            entry_path.parent.mkdir(parents=True, exist_ok=True)
            with entry_path.open("a") as file:
                file.write(f"{self.settings}\n")
        return content

    def _match_provenance(self, path: Path) -> _ProvenanceMatch:
        """Compare this writer's keys with the footer of `path`, or else with its index entry."""
        footer_match = _ProvenanceMatch(*verify_footer(path, self._compute_footer_keys()))
        if footer_match.same_source:
            return footer_match
        entry_path = self._get_index_entry_path(compute_file_digest(path))
        is_readable = os.access(entry_path, os.R_OK)
        recorded_settings = entry_path.read_text().splitlines() if is_readable else []
        return _ProvenanceMatch(bool(recorded_settings), self.settings in recorded_settings, False)

    def _compute_footer_keys(self) -> list[str]:
        """Return one key for each field of `_ProvenanceMatch`, in the same order."""
        return [
            compute_digest(self.source),
            compute_digest(self.source, self.settings),
            compute_digest(self.source, "revision", self.revision or self.settings),
        ]

    def _get_index_entry_path(self, content_digest: str) -> Path:
        """Return the cache file that lists the settings that produced `content_digest`."""
        name = compute_digest(content_digest, self.source)
        return get_cache_directory("outputs") / name[:2] / name


def get_file_identities(paths: Iterable[Path | None]) -> frozenset[FileIdentity]:
    """Return the (device, inode) pair of each existing path in `paths`, following symlinks."""
    statuses = (path.stat() for path in paths if path and path.exists())
    return frozenset((status.st_dev, status.st_ino) for status in statuses)
