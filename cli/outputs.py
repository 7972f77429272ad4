"""Derive a command's output paths, and their overwrite and resume keys, from its arguments.

Released outputs store these keys, so the digest for a given command line must not change.
"""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from .. import __version__
from ..core.digests import compute_digest, compute_file_digest, compute_model_digest
from ..core.errors import EmoKGEditError
from ..core.output_writer import FileIdentity, OutputWriter, get_file_identities
from ..pipeline.option_types import FileOption, OptionGroup
from ..pipeline.options import OPTIONS, list_options
from .options import get_argument_values

_FILE_ARGUMENTS = (
    *(name for name, option in OPTIONS.items() if isinstance(option, FileOption)),
    "cues",
)
_MODEL_ARGUMENTS = ("checkpoint", "graph", "heads", "language_model")
_MASK_SETTINGS = (
    *(name for name in list_options(OptionGroup.REGION) if name != "caption"),
    "heads",
    "graph",
)
_EDIT_SETTINGS = (*OPTIONS, *_MODEL_ARGUMENTS, "cues", "precision", "recogniser", "keep_location")

# Stored format: the keys of released outputs hold these values for flags that were omitted. Any
# other omitted flag is absent from the key, so a new option does not change existing keys.
_RELEASED_KEY_DEFAULTS = {
    "strength": 1.0,
    "candidates": 1,
    "spare_people": False,
    "coverage": 0.0,
    "caption": "",
    "seed": 0,
    "ban": "",
    "pin": "",
    "mode": "fast",
    "steps": 0,
    "guidance": 0,
}


def create_writer(
    arguments: Namespace, source: Path, *setting_names: str, is_explicit_path: bool = True
) -> OutputWriter:
    """Return a writer whose keys are the path `source` and the `setting_names` of `arguments`.

    The content of `source` is not part of the keys. A file argument contributes its content.
    """
    values = {
        name: value for name, value in _RELEASED_KEY_DEFAULTS.items() if name in setting_names
    }
    values |= get_argument_values(arguments, *setting_names)
    values |= {
        name: compute_file_digest(path)
        for name in _FILE_ARGUMENTS
        if (path := values.get(name)) and path.is_file()
    }
    # `settings` identifies a model by its path, so retraining does not change it. `revision`
    # identifies a model by its content, so moving it does not change it.
    model_paths = {name: Path(values[name]) for name in _MODEL_ARGUMENTS if name in values}
    model_paths = {name: path for name, path in model_paths.items() if path.exists()}
    resolved_paths = {name: path.resolve() for name, path in model_paths.items()}
    model_digests = {name: compute_model_digest(path) for name, path in model_paths.items()}
    input_paths = get_argument_values(arguments, *_FILE_ARGUMENTS).values()
    return OutputWriter(
        source=compute_digest(source.resolve()),
        settings=compute_digest(values | resolved_paths),
        is_explicit_path=is_explicit_path,
        overwrite=getattr(arguments, "overwrite", False),
        inputs=get_file_identities([source, *input_paths]),
        revision=compute_digest(__version__, values | model_digests),
    )


def _add_setting(writer: OutputWriter, value: object) -> OutputWriter:
    """Return a copy of `writer` whose `settings` and `revision` also depend on `value`."""
    return replace(
        writer,
        settings=compute_digest(writer.settings, value),
        revision=compute_digest(writer.revision, value),
    )


def format_output_role(mood: str) -> str:
    """Return the `PhotoOutputs.list_files` key for `mood`, which is "" without `--each`."""
    return f"output {mood}".strip()


class OutputFile(NamedTuple):
    """An output path and the `OutputWriter` that holds its overwrite and resume keys."""

    path: Path
    writer: OutputWriter

    def is_up_to_date(self) -> bool:
        """Return whether `path` is an unmodified output with the same source and revision."""
        return self.writer.is_up_to_date(self.path)

    def write_content(self, content: bytes | str) -> None:
        """Write `content` to `path`. Raise `EmoKGEditError` if `path` must not be replaced."""
        self.writer.write_file(self.path, content)


class PhotoOutputs:
    """The files that `edit` or `analyze` writes for each photo."""

    def __init__(self, arguments: Namespace, is_directory_output: bool = True) -> None:
        self.destinations = get_argument_values(arguments, "output", "mask_dir", "save_look")
        self.is_directory_output = is_directory_output
        self.moods = getattr(arguments, "each", None) or {}
        self.edit_writer = create_writer(
            arguments, Path(), *_EDIT_SETTINGS, is_explicit_path=not is_directory_output
        )
        mask_writer = create_writer(arguments, Path(), *_MASK_SETTINGS, is_explicit_path=False)
        is_paper_mode = getattr(arguments, "mode", "") == "paper"
        self.mask_writer = _add_setting(mask_writer, is_paper_mode)
        self.photos_by_reserved_path: dict[str, Path] = {}

    def list_files(self, photo_path: Path, photo_digest: str) -> dict[str, OutputFile]:
        """Return the outputs of `photo_path` by role: the edits, "sheet", "mask_dir", "save_look".

        Each writer's `source` is `photo_digest`, because photos can have the same file name.
        """
        edit_writer = replace(self.edit_writer, source=photo_digest)
        explicit_writer = replace(edit_writer, is_explicit_path=True)
        files = {}
        if output := self.destinations.get("output"):
            path = Path(output, photo_path.name if self.is_directory_output else "")
            files["output"] = OutputFile(path, edit_writer)
        if mask_directory := self.destinations.get("mask_dir"):
            mask_writer = replace(self.mask_writer, source=photo_digest)
            files["mask_dir"] = OutputFile(mask_directory / f"{photo_path.stem}.png", mask_writer)
        if look_path := self.destinations.get("save_look"):
            files["save_look"] = OutputFile(look_path, explicit_writer)
        if self.moods:
            path = files.pop("output").path
            for mood in self.moods:
                mood_path = path.with_stem(f"{path.stem}-{mood}")
                files[format_output_role(mood)] = OutputFile(
                    mood_path, _add_setting(edit_writer, mood)
                )
            sheet_writer = _add_setting(explicit_writer, [*self.moods])
            files["sheet"] = OutputFile(path.with_name(f"{path.stem}-sheet.png"), sheet_writer)
        return files

    def reserve_paths(self, photo_path: Path, sources: frozenset[FileIdentity]) -> bool:
        """Reserve the output paths of `photo_path`, and return whether all are up to date.

        Raise `EmoKGEditError`, before any model runs, if a path is reserved by another photo, is in
        `sources`, or must not be replaced.
        """
        files = self.list_files(photo_path, "").values()
        if any(file.path.exists() for file in files):  # only existing files need the digest
            files = self.list_files(photo_path, compute_file_digest(photo_path)).values()
        for path, writer in files:
            # On Windows and macOS, paths that differ only in case name the same file.
            key = str(path.resolve()).casefold()
            if other_photo := self.photos_by_reserved_path.get(key):
                raise EmoKGEditError(
                    f"{photo_path} was skipped: its output {path} is also an output of {other_photo}."
                )
            self.photos_by_reserved_path[key] = photo_path
            if path.exists():
                replace(writer, inputs=writer.inputs | sources).check_file(path)
        return all(file.is_up_to_date() for file in files)
