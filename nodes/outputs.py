"""Output paths and UI entries that follow the conventions of ComfyUI's Save Image node."""

import re
from datetime import datetime
from pathlib import Path

import folder_paths

from ..core.output_writer import OutputWriter

OUTPUT_WRITER = OutputWriter(source="")  # writes new files only

_DATE_TOKEN = re.compile(r"%date:([^%]*)%")
_DATE_FIELD = re.compile(r"yyyy|yyy?|MM?|dd?|hh?|mm?|ss?")


def get_next_output_path(
    prefix: str,
    suffix: str,
    source_stem: str = "",
    width: int = 0,
    height: int = 0,
    batch_index: int = 0,
) -> Path:
    """Return an unused output path from `prefix`, `source_stem`, a counter and `suffix`.

    Tokens such as `%date:...%` are expanded in `prefix`, but not in `source_stem`.
    """
    now = datetime.now()
    prefix = _DATE_TOKEN.sub(lambda token: format_date(token[1], now), prefix)
    prefix = prefix.replace("%batch_num%", str(batch_index))
    # ComfyUI would expand tokens in `source_stem` too, so it gets a placeholder instead.
    placeholder = "_" if source_stem else ""
    directory, name, *_ = folder_paths.get_save_image_path(
        prefix + placeholder, folder_paths.get_output_directory(), width, height
    )
    stem = name.removesuffix(placeholder) + source_stem
    return Path(directory, f"{stem}_{_get_next_counter(Path(directory), stem):05}_{suffix}")


def format_date(pattern: str, timestamp: datetime) -> str:
    """Format `timestamp` with the front end's `%date:pattern%` syntax, for API requests."""
    values = dict(zip("Mdhms", timestamp.timetuple()[1:6], strict=True))
    years = {"yyyy": f"{timestamp:%Y}", "yy": f"{timestamp:%y}"}

    def format_field(match: re.Match[str]) -> str:
        field = match[0]
        if field[0] in values:
            return str(values[field[0]]).zfill(len(field))
        return years.get(field, field)

    return _DATE_FIELD.sub(format_field, pattern)


def get_relative_name(path: Path) -> str:
    """Return `path` relative to the output directory, with forward slashes."""
    return path.relative_to(folder_paths.get_output_directory()).as_posix()


def create_file_entry(path: Path) -> dict[str, str]:
    """Return the UI entry by which ComfyUI lists the output file `path` in Assets and the queue."""
    subfolder, _, filename = get_relative_name(path).rpartition("/")
    return {"filename": filename, "subfolder": subfolder, "type": "output"}


def _get_next_counter(directory: Path, stem: str) -> int:
    """Return 1 plus the highest counter of `stem` in `directory`, matched case-insensitively."""
    pattern = re.compile(rf"{re.escape(stem)}_(\d+)(?:[_.]|$)", re.IGNORECASE)
    matches = (pattern.match(path.name) for path in directory.iterdir())
    return max((int(match[1]) for match in matches if match), default=0) + 1
