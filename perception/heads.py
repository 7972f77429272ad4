"""Saving and loading the trained heads. Earlier file formats are migrated here, on load."""

import re
from collections.abc import Sequence
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import Tensor, nn

from ..core.errors import EmoKGEditError
from ..networks.models import PretrainedModel

FORMAT_VERSION = 3
WEIGHTS_DIRECTORY = Path(__file__).with_name("weights")

_SUPPORTED_VERSIONS = tuple(str(version) for version in range(1, FORMAT_VERSION + 1))
_HEAD_NAMES = ("solver", "region", "outline", "layers", "judge")
_WEIGHT_FILE_PATTERN = re.compile(
    rf"safe.?tensor|\.(sft|pth?|ckpt|bin)$|^({'|'.join(_HEAD_NAMES)})$", re.IGNORECASE
)
_LARGE_CLASSIFIER_PREFIX = "large."  # of the keys that version 1 lacks
_OBSOLETE_KEY = "textures.weight"  # version 2's second heat map, which did not improve regions


def serialize_head(head: nn.Module, backbones: Sequence[PretrainedModel], trained_on: str) -> bytes:
    """Return `head` as a float16 safetensors file whose metadata identifies `backbones`."""
    metadata = {"version": str(FORMAT_VERSION), "trained_on": trained_on}
    repositories = (backbone.repo for backbone in backbones)
    metadata.update(zip(("encoder", "second_encoder"), repositories, strict=False))
    tensors = {
        name: (value.half() if value.is_floating_point() else value).contiguous()
        for name, value in head.state_dict().items()
    }
    return save(tensors, metadata | {"encoder_sha256": backbones[0].sha256})


def list_weight_files(directory: Path) -> list[Path]:
    """Return the files in `directory` whose names match `_WEIGHT_FILE_PATTERN`, sorted."""
    paths = (path for path in directory.glob("[!.]*") if path.is_file())
    return sorted(path for path in paths if _WEIGHT_FILE_PATTERN.search(path.name))


def check_heads_directory(directory: Path) -> None:
    """Raise `EmoKGEditError` if `directory` has a misnamed weights file or no perception head."""
    paths = list_weight_files(directory)
    expected_names = [f"{name}.safetensors" for name in _HEAD_NAMES]
    present_heads = [path.stem for path in paths if path.name in expected_names]
    for path in paths:
        # A file named after a head that is present, such as solver-old.safetensors, is a backup.
        if not any(name in path.name.lower() for name in present_heads):
            raise EmoKGEditError(
                f"{path} would not be used: a head's file name must be one of "
                f"{', '.join(expected_names)}. Rename it, or move it out of the directory."
            )
    if not set(present_heads) - {"judge"}:
        raise EmoKGEditError(
            f"The `heads` directory {directory} contains no solver, region, outline or "
            "layers.safetensors."
        )


def load_head[Head: nn.Module](
    head: Head, name: str, backbone: PretrainedModel, directory: Path | None = None
) -> Head:
    """Load `name`.safetensors into `head` from `directory`, falling back to the shipped file."""
    path = WEIGHTS_DIRECTORY / f"{name}.safetensors"
    if directory:
        check_heads_directory(directory)
        if (user_path := directory / path.name).is_file():
            path = user_path
    return load_head_file(head, path, backbone)


def load_head_file[Head: nn.Module](head: Head, path: Path, backbone: PretrainedModel) -> Head:
    """Load the weights at `path` into `head`, and return `head` frozen.

    Raises `EmoKGEditError` if the file is invalid or was not trained on `backbone`.
    """
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
        _validate_metadata(metadata, path, backbone)
        head.load_state_dict(_migrate_state(load_file(path), metadata["version"], head))
    except (OSError, RuntimeError, SafetensorError) as error:
        raise EmoKGEditError(
            f"{path} is not a {path.stem} head: {str(error).splitlines()[0]}"
        ) from error
    return head.eval().requires_grad_(False)


def _validate_metadata(metadata: dict[str, str], path: Path, backbone: PretrainedModel) -> None:
    version, encoder = metadata.get("version"), metadata.get("encoder")
    if version not in _SUPPORTED_VERSIONS or encoder != backbone.repo:
        raise EmoKGEditError(
            f"{path} is not a version 1 to {FORMAT_VERSION} head for {backbone.repo}: "
            f"its metadata has version {version!r} and encoder {encoder!r}."
        )
    if metadata.get("encoder_sha256", backbone.sha256) != backbone.sha256:
        raise EmoKGEditError(
            f"{path} was trained on other weights of {backbone.repo}: its `encoder_sha256` "
            "does not match. Train it again."
        )


def _migrate_state(state: dict[str, Tensor], version: str, head: nn.Module) -> dict[str, Tensor]:
    """Migrate `state` from format `version`, with defaults from `head` for keys version 1 lacks."""
    defaults = {
        name: value
        for name, value in head.state_dict().items()
        if version == "1" and name.startswith(_LARGE_CLASSIFIER_PREFIX)
    }
    return defaults | {name: value for name, value in state.items() if name != _OBSOLETE_KEY}
