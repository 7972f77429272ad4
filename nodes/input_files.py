"""List and resolve the files in ComfyUI's input directory."""

from pathlib import Path

import folder_paths

from ..core.errors import EmoKGEditError


def list_input_files(suffix: str) -> list[str]:
    """Return the sorted names of the files with `suffix` in the input directory."""
    directory = Path(folder_paths.get_input_directory())
    return sorted(path.name for path in directory.glob("*") if path.suffix.lower() == suffix)


def get_input_path(name: str, suffix: str) -> Path:
    """Return the path of `name`. Raise `EmoKGEditError` unless `list_input_files` lists it."""
    if name not in list_input_files(suffix):
        raise EmoKGEditError(f"{name!r} is not a {suffix} file in ComfyUI's input directory.")
    return Path(folder_paths.get_input_directory(), name)
