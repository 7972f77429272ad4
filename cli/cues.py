"""The `cues` command: print the cues and prompts of an edit without rendering it."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from ..photos.photo import Photo
from .batch import PhotoBatch
from .photo_job import PhotoJob, SaveTask
from .reporting import Report


def print_cues(arguments: Namespace) -> int:
    """Print the plan for each photo in `arguments.paths` and return the exit status."""
    batch = PhotoBatch(arguments)
    return batch.run_job(CuesJob, batch.select_paths())


class CuesJob(PhotoJob):
    """Plans an edit with a repaint for each photo."""

    def process_photo(self, path: Path, photo: Photo) -> Iterator[SaveTask]:
        """Plan the edit of `photo`, and yield one task that returns the report."""
        plan = self.editor.plan(photo, repaint=True, **self.options)
        rejections = [rejection._asdict() for rejection in plan.rejected]
        record = {"path": str(path), **plan.to_dict(), "rejected": rejections}
        lines = [f"{path}: {plan.prompt}"]
        if plan.repaint_prompt:
            lines.append(f"The repaint gets: {plan.repaint_prompt}")
            lines.append(f"As an instruction: {plan.instruction}")
        lines.append(plan.note if self.arguments.json else plan.format_explanation())
        yield lambda: Report(record, "\n".join(lines).rstrip())
