"""Locate or download a pretrained model's files, and verify their integrity and checksum."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from safetensors import SafetensorError, safe_open

from ..core.atomic_write import write_atomically
from ..core.digests import compute_digest, compute_file_digest
from ..core.errors import EmoKGEditError
from ..core.user_cache import get_cache_directory

_MAX_HUB_TIMEOUT_SECONDS = 24 * 60 * 60  # exceeds any request duration, without overflow
_MAX_REASON_LENGTH = 120  # maximum characters quoted from the hub client's error


@dataclass(frozen=True, kw_only=True)
class ModelRepository:
    """The source of a model's files: a Hugging Face repository or a local directory."""

    repo: str = field(kw_only=False)
    revision: str | None = None
    sha256: str = ""  # of the weights file; set if a shipped head was trained on this model

    config_file: ClassVar[str] = "config.json"
    weights_file: ClassVar[str] = "model.safetensors"
    required_files: ClassVar[tuple[str, ...]] = ()  # in addition to the config and the weights
    download_patterns: ClassVar[list[str]] = ["*.json", "*.safetensors", "*.jinja", "*.txt"]

    @property
    def name(self) -> str:
        """The hub id, or only the last component of a local path, to keep the path private."""
        return Path(self.repo).resolve().name if Path(self.repo).exists() else self.repo

    @property
    def shard_index_file(self) -> str:
        """The name of the file that lists the shards of sharded weights."""
        return f"{self.weights_file}.index.json"

    def find_local_copy(self, directories: Sequence[Path]) -> Path | None:
        """Return this model's subdirectory in the first of `directories` that has its weights."""
        candidates = (directory / self.repo.split("/")[-1] for directory in directories)
        return next(filter(self.has_weights, candidates), None)

    def has_weights(self, directory: Path) -> bool:
        """Return whether `directory` has the weights file, or the index of its shards."""
        names = self.weights_file, self.shard_index_file
        return any((directory / name).is_file() for name in names)


def locate_model(
    model: ModelRepository, directories: Sequence[Path], progress_bar: Any = None
) -> Path:
    """Return the directory of `model`, after downloading any missing or corrupt file.

    A copy in `directories` takes precedence over the hub's cache. A new download goes into the
    first of `directories`, or into the hub's cache if there is none.
    """
    if Path(model.repo, model.config_file).is_file():
        return Path(model.repo)
    local_copy = model.find_local_copy(directories)
    if local_copy and "/" not in model.repo:  # not a hub id, so it cannot be downloaded
        return local_copy
    destination = local_copy or (
        directories[0] / model.repo.split("/")[-1] if directories else None
    )

    def download_files(patterns: list[str], **options: Any) -> Path:
        from huggingface_hub import snapshot_download

        clamp_hub_timeout()
        options |= {"revision": model.revision, "local_dir": destination}
        return Path(
            snapshot_download(
                model.repo, allow_patterns=patterns, tqdm_class=progress_bar, **options
            )
        )

    try:
        if not local_copy and (directory := _find_in_hub_cache(model)):
            destination = None
        elif not (directory := local_copy):
            # The weights are downloaded last, so their presence implies that of the other files.
            download_files(model.download_patterns, ignore_patterns="*.safetensors*")
            directory = download_files(model.download_patterns)
        invalid_files = _list_invalid_files(model, directory)
        if not local_copy and not invalid_files and not _has_expected_checksum(model, directory):
            invalid_files = [model.weights_file]
        if invalid_files:
            download_files(invalid_files, force_download=True)
    except Exception as error:  # the hub's client also raises the errors of its HTTP library
        raise _create_download_error(model, destination, error) from error
    if invalid_files and (invalid_files := _list_invalid_files(model, directory)):
        raise EmoKGEditError(f"{model.repo} has no usable {invalid_files[0]}, in {directory}.")
    if not _has_expected_checksum(model, directory):
        raise EmoKGEditError(
            f"{directory} does not contain the weights of {model.repo} that EmoKGEdit was trained "
            f"on (revision {model.revision}). Move the directory, and they will be downloaded."
        )
    return directory


def clamp_hub_timeout() -> None:
    """Clamp the hub's ETag timeout, because the values of some mirrors overflow the HTTP client."""
    from huggingface_hub import constants

    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _MAX_HUB_TIMEOUT_SECONDS)


def _create_download_error(
    model: ModelRepository, destination: Path | None, cause: Exception
) -> EmoKGEditError:
    """Return the error for a failed download, with instructions for a manual installation."""
    reason = f"{type(cause).__name__}: {' '.join(str(cause).split())[:_MAX_REASON_LENGTH]}"
    remedy = (
        f"put them in {destination}" if destination else "copy them into the Hugging Face cache"
    )
    return EmoKGEditError(
        f"The model {model.repo} is missing or incomplete, and could not be downloaded ({reason}). "
        f"Run again to resume, or get its files from https://huggingface.co/{model.repo} and {remedy}."
    )


def _find_in_hub_cache(model: ModelRepository) -> Path | None:
    """Return the snapshot directory of `model` in the hub's cache, or None.

    This reads the cache's documented layout, because the hub's own lookup imports its HTTP client.
    """
    from huggingface_hub.constants import HF_HUB_CACHE

    repo_directory = Path(HF_HUB_CACHE, "--".join(["models", *model.repo.split("/")]))
    main_ref = repo_directory / "refs" / "main"
    revision = model.revision or (main_ref.is_file() and main_ref.read_text())
    directory = repo_directory / "snapshots" / (revision or "main")
    return directory if model.has_weights(directory) else None


def _list_invalid_files(model: ModelRepository, directory: Path) -> list[str]:
    """Return the names of the files of `model` that are missing or truncated in `directory`."""
    required_names = model.config_file, *model.required_files
    invalid_files = [name for name in required_names if not (directory / name).is_file()]
    is_sharded = not (directory / model.weights_file).is_file()
    for path in (*directory.glob("*.json"), *directory.glob("*.safetensors")):
        try:
            if path.suffix == ".safetensors":
                safe_open(path, "np")
            elif path.name in required_names:
                json.loads(path.read_bytes())
            elif path.name == model.shard_index_file and is_sharded:
                shards = set(json.loads(path.read_bytes())["weight_map"].values())
                invalid_files += sorted(name for name in shards if not (directory / name).is_file())
        except (OSError, ValueError, KeyError, SafetensorError):
            invalid_files.append(path.name)
    return invalid_files


def _has_expected_checksum(model: ModelRepository, directory: Path) -> bool:
    """Return whether the weights in `directory` match `model.sha256`. A match is cached on disk."""
    if not model.sha256:
        return True
    path = directory / model.weights_file
    status = path.stat()
    cache_key = compute_digest(model.sha256, path, status.st_size, status.st_mtime_ns)
    marker_path = get_cache_directory("verified") / cache_key
    if not marker_path.exists():
        if compute_file_digest(path) != model.sha256:
            return False
        with suppress(OSError):
            write_atomically(marker_path, b"")
    return True
