"""The results file: JSON Lines with one record per edit, as printed by `emokgedit edit --json`."""

import json
import os
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from torch import Tensor

from ..core.emotions import Target
from ..core.errors import EmoKGEditError
from ..core.text_files import read_text
from ..imaging.masks import validate_mask
from ..imaging.resampling import downscale
from ..photos.masks import open_mask
from ..photos.reading import read_photo
from .scorer import EVALUATION_SIZE, EditPair

_REQUIRED_KEYS = ("path", "output", "emotion")
_MAX_FILE_MEGABYTES = 200  # bounds memory use, since the file is read at once


class EditRecord(NamedTuple):
    """One line of a results file: the file paths and the target of an edit."""

    source: Path
    output: Path
    target: Target
    mask: Path | None = None

    @property
    def files(self) -> list[Path]:
        """The paths of the source, the output and, if there is one, the mask."""
        return [self.source, self.output, *([self.mask] if self.mask else [])]

    def to_json_line(self) -> str:
        """Serialise the record with absolute paths and a trailing newline."""
        paths = zip(("path", "output", "mask"), self.files, strict=False)
        fields = {key: str(path.resolve()) for key, path in paths}
        return json.dumps(fields | {"emotion": str(self.target)}) + "\n"


def read_edit_records(path: Path) -> tuple[list[EditRecord], list[str]]:
    """Return the valid records in `path`, and an error message for each invalid line.

    Raises `EmoKGEditError` if no line is valid.
    """
    records, errors = [], []
    lines = read_text(path, max_megabytes=_MAX_FILE_MEGABYTES).split("\n")
    for line_number, line in enumerate(lines, 1):
        try:
            if line.strip():
                records.append(_parse_record(line, path.parent))
        except EmoKGEditError as error:
            errors.append(f"{path}, line {line_number}: {error}")
    if not records:
        raise EmoKGEditError(errors[0] if errors else f"{path} contains no records.")
    return records, errors


class EditReader:
    """Loads the images of an `EditRecord`, and caches the most recently decoded source image."""

    def __init__(self) -> None:
        self._read_source = lru_cache(1)(_read_downscaled_image)

    def __call__(self, record: EditRecord) -> EditPair:
        """Load the images and the mask of `record`, downscaled to `EVALUATION_SIZE`."""
        source, mask = self._read_source(record.source), record.mask and open_mask(record.mask)
        mask = validate_mask(mask and downscale(mask.values, EVALUATION_SIZE), source)
        return EditPair(source, _read_downscaled_image(record.output), record.target, mask)


def _read_downscaled_image(path: Path) -> Tensor:
    return downscale(read_photo(path).pixels, EVALUATION_SIZE)


def _parse_record(line: str, results_directory: Path) -> EditRecord:
    """Parse the JSON object `line`, ignoring the case and surrounding whitespace of its keys."""
    try:
        fields = {key.strip().lower(): value for key, value in json.loads(line).items()}
    except (ValueError, AttributeError, RecursionError) as error:
        raise EmoKGEditError("expected one JSON object per line.") from error
    has_mask = bool(fields.get("mask"))
    for key in (*_REQUIRED_KEYS, *(["mask"] if has_mask else [])):
        if not isinstance(fields.get(key), str):
            problem = (
                f"must be a string, got {fields[key]!r:.80}" if key in fields else "is missing"
            )
            raise EmoKGEditError(f'"{key}" {problem}.')
    mask = _resolve_path(fields["mask"], results_directory) if has_mask else None
    source, output = (_resolve_path(fields[key], results_directory) for key in ("path", "output"))
    return EditRecord(source, output, Target.parse(fields["emotion"]), mask)


def _resolve_path(name: str, results_directory: Path) -> Path:
    """Find the file `name` relative to the working directory or to `results_directory`."""
    candidates = Path(name), results_directory / name
    paths = [path for path in candidates if os.path.isfile(path)]  # noqa: PTH113 (never raises)
    if not paths:
        raise EmoKGEditError(f"{name}: no such file.")
    if not paths[0].samefile(paths[-1]):
        raise EmoKGEditError(
            f"{name} exists both in the working directory and in {results_directory}. "
            f"Run the command from {results_directory}, or use absolute paths."
        )
    return paths[0]
