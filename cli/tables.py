"""The `tables` command: run the paper's experiments, resumably, and write their tables."""

import json
from argparse import Namespace
from pathlib import Path
from typing import Any

from torch import Tensor
from tqdm import tqdm

from ..core.digests import compute_file_digest
from ..core.emotions import Target
from ..core.errors import EmoKGEditError
from ..core.output_writer import OutputWriter
from ..evaluation.experiments import EXPERIMENTS, format_tables
from ..evaluation.report import render_report
from ..evaluation.results import EditRecord
from ..imaging.resampling import downscale
from ..photos.formats import list_photos
from ..photos.photo import Photo
from ..photos.reading import read_photo
from ..photos.writing import encode_png
from .evaluate import ScoreJob, score_edits
from .options import create_editor
from .outputs import create_writer
from .reporting import print_error

FORMAT_VERSION = 1  # of settings.json

_MAX_PHOTO_SIDE = 1024  # SDXL's native resolution, in pixels
_MODEL_ARGUMENTS = ("checkpoint", "graph", "heads")
# Stored format: a resumed run finds its outputs by name, so these two lengths must not change.
_MAX_STEM_LENGTH = 80  # keeps a file name within the limits of file systems
_DIGEST_PREFIX_LENGTH = 8  # hex digits of the photo's digest in a file name


def run_experiments(arguments: Namespace) -> int:
    """Edit and score `arguments.photos` in each experiment and return the exit status."""
    editor, output_directory = create_editor(arguments, caches_inversion=True), arguments.output
    paths = list_photos(arguments.photos) if arguments.photos.is_dir() else []
    if not paths:
        raise EmoKGEditError(f"{arguments.photos} is not a directory of photos.")
    settings = _validate_run_settings(arguments)
    all_records: dict[str, list[EditRecord]] = {name: [] for name in EXPERIMENTS}
    has_failure, writer = False, create_writer(arguments, arguments.photos)
    for path in tqdm(paths, "editing", unit="photo", disable=None):
        try:
            photo_records = _create_edit_records(output_directory, path)
            pending_edits = [
                (name, record)
                for name, records in photo_records.items()
                for record in records
                if not all(map(_is_non_empty_file, record.files))
            ]
            pixels = (
                downscale(read_photo(path).pixels, _MAX_PHOTO_SIDE) if pending_edits else Tensor()
            )
            photo = Photo(pixels)
        except (EmoKGEditError, OSError) as error:
            print_error(str(error))
            has_failure = True
            continue
        for name, record in pending_edits:
            result = EXPERIMENTS[name].edit_photo(
                editor, photo, str(record.target), arguments.seed, arguments.steps
            )
            # Written after an edit, so that a mistyped checkpoint does not reserve the directory.
            if not (settings_path := output_directory / "settings.json").exists():
                writer.write_file(settings_path, json.dumps(settings, indent=2))
            if record.mask and result.plan.region and not _is_non_empty_file(record.mask):
                writer.write_file(record.mask, encode_png(result.plan.region.compute_photo_mask()))
            if not _is_non_empty_file(record.output):
                writer.write_file(record.output, encode_png(result.buffer))
        for name, records in photo_records.items():
            all_records[name] += records
    _score_experiments(arguments, all_records, writer)
    return int(has_failure)


def _score_experiments(
    arguments: Namespace, records_by_experiment: dict[str, list[EditRecord]], writer: OutputWriter
) -> None:
    """Write each experiment's report and list of edits, then write and print the tables."""
    job, summaries, output_directory = ScoreJob(arguments), {}, arguments.output
    for name, records in records_by_experiment.items():
        summaries[name], scored_edits = score_edits(lambda _: job, arguments, records)
        html = render_report(summaries[name], scored_edits)
        _write_report(writer, output_directory / f"{name}.html", html)
        json_lines = "".join(map(EditRecord.to_json_line, records))
        _write_report(writer, output_directory / f"{name}.jsonl", json_lines)
    markdown = format_tables(summaries)
    _write_report(writer, output_directory / "tables.md", markdown)
    print(markdown, end="")


def _validate_run_settings(arguments: Namespace) -> dict[str, Any]:
    """Return the content of `settings.json` for `arguments`.

    Raise `EmoKGEditError` if `--output` contains other files or a run with other settings.
    """
    directory: Path = arguments.output
    settings = {"version": FORMAT_VERSION, "seed": arguments.seed, "steps": arguments.steps}
    for name in _MODEL_ARGUMENTS:
        value = getattr(arguments, name)
        settings[name] = str(Path(value).resolve()) if value and Path(value).exists() else value
    revision = {"revision": create_writer(arguments, directory, *_MODEL_ARGUMENTS).revision}
    settings |= revision
    try:
        # A directory of release 0.7.0 or earlier has no revision, and is resumed.
        stored_settings = revision | dict(json.loads((directory / "settings.json").read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        if any(directory.glob("[!.]*")):
            raise EmoKGEditError(
                f"{directory} contains other files. Choose a new directory for --output."
            ) from None
        return settings
    if changed := [name for name, value in settings.items() if stored_settings.get(name) != value]:
        changed = [name for name in changed if name not in revision] or ["release or model file"]
        raise EmoKGEditError(
            f"{directory} contains a run with another {' and '.join(changed)}. "
            "Choose a new directory for --output."
        )
    return settings


def _create_edit_records(output_directory: Path, photo_path: Path) -> dict[str, list[EditRecord]]:
    """Return the edits of `photo_path` by experiment, with their paths in `output_directory`."""
    # The name includes the photo's digest, so that a replaced photo is edited again.
    digest_prefix = compute_file_digest(photo_path)[:_DIGEST_PREFIX_LENGTH]
    file_name = f"{photo_path.stem[:_MAX_STEM_LENGTH]}-{digest_prefix}.png"
    return {
        name: [
            EditRecord(
                photo_path,
                output_directory / name / target / file_name,
                Target.parse(target),
                output_directory / name / "masks" / file_name,
            )
            for target in experiment.targets
        ]
        for name, experiment in EXPERIMENTS.items()
    }


def _is_non_empty_file(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def _write_report(writer: OutputWriter, path: Path, text: str) -> None:
    """Write `text` to `path`, or to `<stem>-new` if `path` is protected and has other content."""
    try:
        writer.write_file(path, text)
    except EmoKGEditError:
        if path.read_bytes() != text.encode(errors="replace"):
            fallback_path = path.with_stem(f"{path.stem}-new")
            writer.write_file(fallback_path, text)
            print_error(f"{path} was not replaced. The new report is {fallback_path}.")
