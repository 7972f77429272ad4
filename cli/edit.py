"""The `edit` command: edit photos, and write the results with their masks, looks and sheets."""

import json
import math
import os
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from torch import Tensor
from tqdm import tqdm

from ..atmosphere.lut import format_cube_file
from ..atmosphere.match import Match
from ..core.digests import compute_digest, compute_file_digest
from ..core.errors import EmoKGEditError
from ..core.output_writer import get_file_identities
from ..imaging.contact_sheet import make_contact_sheet
from ..perception.emotion.scores import compute_odds_ratio
from ..photos.formats import PHOTO_SUFFIXES, check_writable_format
from ..photos.metadata import RECORD_KEY, Metadata
from ..photos.photo import Photo
from ..photos.reading import read_photo
from ..photos.writing import encode_png
from ..pipeline.plan import Plan
from ..pipeline.ranking import format_rating_table
from ..pipeline.result import Result
from .batch import PhotoBatch
from .options import create_editor, get_argument_values
from .outputs import OutputFile, PhotoOutputs, format_output_role
from .photo_job import PhotoJob, SaveTask
from .reporting import Report


def edit_photos(arguments: Namespace) -> int:
    """Edit the photos in `arguments.paths` and return the exit status."""
    _validate_flag_combination(arguments)
    is_directory_output, batch = _is_directory_output(arguments), PhotoBatch(arguments)
    if arguments.match:  # each result depends on all photos, so their digest is part of its key
        file_digests = map(compute_file_digest, filter(Path.is_file, batch.paths))
        arguments.match = compute_digest(sorted(file_digests))
    outputs = PhotoOutputs(arguments, is_directory_output)
    sources = get_file_identities(batch.paths)

    def needs_processing(path: Path) -> bool:
        """Validate and reserve the outputs of `path`, and return whether the job must run on it."""
        first_role = format_output_role(next(iter(outputs.moods), ""))
        check_writable_format(outputs.list_files(path, "")[first_role].path)
        is_skippable = outputs.reserve_paths(path, sources) and arguments.resume
        return arguments.json or not is_skippable  # --json prints a line for every photo

    paths = batch.select_paths(needs_processing)
    match = None
    if arguments.match and paths:
        match = create_editor(arguments).match(_read_valid_photos(batch.paths))
    return batch.run_job(partial(EditJob, outputs=outputs, match=match), paths)


class EditJob(PhotoJob):
    """Edits each photo for each requested mood, and writes the files in `outputs`."""

    def __init__(self, arguments: Namespace, outputs: PhotoOutputs, match: Match | None) -> None:
        super().__init__(arguments)
        self.outputs = outputs
        self.options["match"] = match

    def prepare_photos(self, photos: Sequence[Photo]) -> None:
        """Load any checkpoint, and run the models that the arguments require on `photos`."""
        _ = self.arguments.checkpoint and self.editor.backend
        if self.arguments.emotion or self.arguments.each:
            super().prepare_photos(photos)
        if self.arguments.json:
            self.editor.compute_scores(photos)

    def process_photo(self, path: Path, photo: Photo) -> Iterator[SaveTask]:
        """Yield a save task for each mood's edit of `photo`, then one for any contact sheet."""
        outputs, thumbnails = self.outputs.list_files(path, photo.digest), {}
        targets = self.arguments.each or {"": self.arguments.emotion}
        sidecars = {role: outputs[role] for role in ("mask_dir", "save_look") if role in outputs}
        mask_record = {"mask": str(sidecars["mask_dir"].path)} if "mask_dir" in sidecars else {}
        for mood, target in targets.items():
            output = outputs[format_output_role(mood)]
            plan = self.editor.plan(photo, **self.options | {"emotion": target})
            files = output, *sidecars.values()
            if self.arguments.resume and all(file.is_up_to_date() for file in files):
                edited_photo, write_files = (
                    read_photo(output.path),
                    lambda: ["It was done already."],
                )
                record = self._rebuild_record(plan, edited_photo)
            else:
                result = self._render_plan(plan)
                edited_photo, record = result.photo, result.to_dict()
                write_files = partial(self._write_result, result, output, sidecars)
            if self.arguments.json:
                before, after = self.editor.compute_scores([photo, edited_photo])
                record["before"], record["after"] = before, after
                record["shift"] = target and compute_odds_ratio(before, after, target)
            if mood:
                thumbnails[mood] = edited_photo.thumbnail
            sidecars = {}  # they are written only with the first mood
            record = {"path": str(path), "output": str(output.path)} | mask_record | record
            yield partial(_save_edit, record, write_files)
        if thumbnails:
            cells = [("the photo", photo.thumbnail), *thumbnails.items()]
            yield partial(_write_sheet, path, cells, outputs["sheet"])

    def _rebuild_record(self, plan: Plan, saved_photo: Photo) -> dict[str, Any]:
        """Return the JSON record of `saved_photo`, which an earlier run rendered from `plan`."""
        # The XMP record omits the user's text, so the selected candidate is planned again.
        stored = json.loads((saved_photo.metadata or Metadata()).get_value(RECORD_KEY))
        *_, winning_plan = self.editor.candidates(plan, stored["cue_seed"] - stored["seed"] + 1)
        return winning_plan.to_dict() | {"unet_evaluations": stored["unet_evaluations"]}

    def _write_result(
        self, result: Result, output: OutputFile, sidecars: dict[str, OutputFile]
    ) -> list[str]:
        """Write `result` to `output`, and its look and mask to `sidecars`. Return its notes."""
        plan = result.plan
        encoded = result.encode_file(output.path, self.arguments.keep_location)
        output.write_content(encoded.content)
        for role, sidecar in sidecars.items():
            if role == "save_look":
                is_cube = sidecar.path.suffix.lower() == ".cube"
                sidecar.write_content(
                    format_cube_file(plan.look) if is_cube else plan.look.to_json()
                )
            elif plan.region:
                sidecar.write_content(encode_png(plan.region.compute_photo_mask()))
        table = format_rating_table(result.ratings) if result.ratings else ""
        return [plan.repaint_prompt or plan.prompt, result.note, table, encoded.note]

    def _render_plan(self, plan: Plan) -> Result:
        """Render `plan`, with a progress bar if it has a repaint."""
        with tqdm(unit="step", leave=False, disable=None if plan.repaint_prompt else True) as bar:

            def update_progress(step: int, step_count: int, preview: Tensor) -> None:
                bar.total = step_count
                bar.update(step - bar.n)

            return self.editor.render(plan, progress=update_progress)


def _validate_flag_combination(arguments: Namespace) -> None:
    """Raise `EmoKGEditError` if the flags that select the mood conflict or are missing."""
    if arguments.each and (arguments.emotion or arguments.save_look):
        raise EmoKGEditError("--each cannot be combined with --emotion or --save-look.")
    has_grade = bool(get_argument_values(arguments, "look", "like", "match"))
    needs_emotion = arguments.checkpoint or arguments.mask_dir or not has_grade
    if needs_emotion and not (arguments.emotion or arguments.each):
        raise EmoKGEditError(
            "Give an --emotion, or use --look, --like or --match without a checkpoint or a --mask-dir."
        )


def _is_directory_output(arguments: Namespace) -> bool:
    """Return whether `--output` names a directory.

    Raise `EmoKGEditError` if `--output` or `--save-look` is invalid for the inputs or format.
    """
    output, look_path = Path(arguments.output), arguments.save_look
    has_multiple_results = len(arguments.paths) > 1 or arguments.paths[0].is_dir() or arguments.each
    has_directory_name = arguments.output.endswith(("/", os.sep)) or not output.suffix
    if look_path and (has_multiple_results or look_path.suffix.lower() not in (".json", ".cube")):
        raise EmoKGEditError(
            f"--save-look needs one photo and a path that ends in .json or .cube, got {look_path}."
        )
    if output.is_dir():
        return True
    if not (has_multiple_results or has_directory_name):
        check_writable_format(output)
        return False
    if output.is_file() or output.suffix.lower() in PHOTO_SUFFIXES:
        raise EmoKGEditError(f"--output {output} names a file, but these results need a directory.")
    return True


def _read_valid_photos(paths: Sequence[Path]) -> Iterator[Photo]:
    """Yield each readable photo in `paths`. `EditJob` reports the unreadable files later."""
    for path in tqdm(paths, "matching", disable=None, leave=False):
        with suppress(EmoKGEditError, OSError):
            yield read_photo(path)


def _save_edit(record: dict[str, Any], write_files: Callable[[], list[str]]) -> Report:
    """Call `write_files`, and return a `Report` with `record` and the returned message lines."""
    lines = [f"{record['path']} -> {record['output']}", *write_files()]
    return Report(record, "\n".join(filter(None, lines)))


def _write_sheet(photo_path: Path, cells: list[tuple[str, Tensor]], output: OutputFile) -> Report:
    """Write `cells`, each a label and an image [3, H, W] in 0..1, as a contact sheet."""
    labels, images = zip(*cells, strict=True)
    column_count = math.ceil(len(cells) ** 0.5)
    output.write_content(encode_png(make_contact_sheet(images, labels, column_count)))
    return Report({}, f"{photo_path} -> {output.path}")
