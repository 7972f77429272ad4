"""Run a command on each photo path in the arguments, continuing after per-photo errors."""

import json
import sys
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

from tqdm import tqdm

from ..core.errors import EmoKGEditError
from ..perception.perceiver import BATCH_SIZE
from ..photos.formats import list_photos
from .photo_job import PhotoJob
from .reporting import Failure, Report, print_error
from .workers import run_batches


class PhotoBatch:
    """Expands `arguments.paths` to photo files, runs a job on them and prints the outcomes."""

    def __init__(self, arguments: Namespace) -> None:
        self.arguments = arguments
        self.has_failure = False
        self.stdout = sys.stdout  # saved, because `sys.stdout` is redirected while Ray runs
        paths = [photo_path for path in arguments.paths for photo_path in self._expand_path(path)]
        self.paths = list(dict.fromkeys(paths))

    def select_paths(self, predicate: Callable[[Path], bool] = lambda path: True) -> list[Path]:
        """Return the existing files that satisfy `predicate`, and report each per-file error."""
        return [path for path in self.paths if self._is_selected(path, predicate)]

    def run_job(self, create_job: Callable[[Namespace], PhotoJob], paths: list[Path]) -> int:
        """Run the job from `create_job` on `paths`. Return 1 if any photo failed, else 0."""
        if paths:
            outcome_lists = run_batches(create_job, self.arguments, paths, BATCH_SIZE)
            disable_bar = len(paths) == 1 or None  # with None, tqdm checks for a terminal
            for outcomes in tqdm(
                outcome_lists, total=len(paths), unit="photo", disable=disable_bar
            ):
                for outcome in outcomes:
                    self._print_outcome(outcome)
        return int(self.has_failure)

    def _is_selected(self, path: Path, predicate: Callable[[Path], bool]) -> bool:
        try:
            if not path.is_file():
                raise EmoKGEditError(f"{path}: no such file.")
            return predicate(path)
        except (EmoKGEditError, OSError) as error:
            self._print_outcome(Failure.from_error(path, error))
            return False

    def _expand_path(self, path: Path) -> list[Path]:
        """Return the photo paths in `path` if it is a directory, or else `[path]`."""
        photo_paths = list_photos(path) if path.is_dir() else [path]
        if not photo_paths:
            self._print_outcome(Failure(f"{path} contains no photos."))
        return photo_paths

    def _print_outcome(self, outcome: Report | Failure) -> None:
        if isinstance(outcome, Failure):
            self.has_failure = True
            print_error(outcome.message)
        elif self.arguments.json:
            tqdm.write(outcome.message, sys.stderr)
            if outcome.record:
                print(json.dumps(outcome.record), file=self.stdout, flush=True)
        else:
            tqdm.write(outcome.message, self.stdout)
