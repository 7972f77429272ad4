"""Process a batch of photos, overlapping decoding and encoding with model inference."""

import math
from abc import ABC, abstractmethod
from argparse import Namespace
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path

from ..core.errors import is_out_of_memory
from ..photos.photo import Photo
from ..photos.reading import read_photo
from .options import create_editor, get_argument_values, read_edit_options
from .reporting import Failure, Report

_MAX_GROUP_PIXELS = 10_000_000  # bounds the memory of the photos that are prepared together

ReadResult = tuple[Path, Photo | Failure]
SaveTask = Callable[[], Report | Failure]  # uses no model, so it can run on another thread


class PhotoJob(ABC):
    """The base class of jobs that process a batch of photos, in-process or on a Ray worker."""

    def __init__(self, arguments: Namespace) -> None:
        self.arguments, self.options = arguments, read_edit_options(arguments)
        has_candidates = self.options.get("candidates", 1) > 1
        has_moods = bool(get_argument_values(arguments, "each"))
        self.editor = create_editor(arguments, caches_inversion=has_candidates or has_moods)

    def prepare_photos(self, photos: Sequence[Photo]) -> None:
        """Load the models and run batched perception on `photos`. Errors abort the command."""
        _ = self.editor.language_model
        self.editor.perceive(photos)

    @abstractmethod
    def process_photo(self, path: Path, photo: Photo) -> Iterator[SaveTask]:
        """Run the models on `photo`, read from `path`, and yield a task for each result."""

    def __call__(self, paths: Sequence[Path]) -> Iterator[list[Report | Failure]]:
        """Yield the outcomes of each of `paths`, in order.

        While one photo is processed, the next is decoded and the previous one is encoded.
        """
        # With a repaint, overlapped encoding saves no time and would delay each report.
        max_pending_count = 0 if getattr(self.arguments, "checkpoint", None) else 1
        pending = deque[list[Future[Report | Failure]]]()
        with ThreadPoolExecutor(1) as read_executor, ThreadPoolExecutor(1) as save_executor:
            for path, photo in self._prepare_groups(_prefetch_photos(paths, read_executor)):
                pending.append([])
                for task in self._generate_save_tasks(path, photo):
                    wait(pending[0] + pending[-1])  # so that unsaved images do not accumulate
                    pending[-1].append(save_executor.submit(_run_save_task, path, task))
                while len(pending) > max_pending_count:
                    yield [future.result() for future in pending.popleft()]
            yield from ([future.result() for future in futures] for futures in pending)

    def _generate_save_tasks(self, path: Path, photo: Photo | Failure) -> Iterator[SaveTask]:
        """Yield the save tasks for `photo`, or on error a task that returns a `Failure`."""
        if isinstance(photo, Failure):
            yield lambda: photo
            return
        try:
            yield from self.process_photo(path, photo)
        except Exception as error:
            failure = Failure.from_error(path, error)
            yield lambda: failure

    def _prepare_groups(self, read_results: Iterator[ReadResult]) -> Iterator[ReadResult]:
        """Yield `read_results`, calling `prepare_photos` on each group before its first item."""
        while group := _take_group(read_results):
            try:
                if photos := [photo for _, photo in group if isinstance(photo, Photo)]:
                    self.prepare_photos(photos)
            except Exception as error:
                if not is_out_of_memory(error):  # the photos may still fit in memory individually
                    raise
            yield from group


def _take_group(read_results: Iterator[ReadResult]) -> list[ReadResult]:
    """Return the next items of `read_results`, until they exceed `_MAX_GROUP_PIXELS` pixels."""
    group, pixel_count = [], 0
    for path, photo in read_results:
        group.append((path, photo))
        pixel_count += math.prod(photo.buffer.shape[-2:]) if isinstance(photo, Photo) else 0
        if pixel_count > _MAX_GROUP_PIXELS:
            break
    return group


def _prefetch_photos(paths: Sequence[Path], executor: ThreadPoolExecutor) -> Iterator[ReadResult]:
    """Yield the photo at each of `paths`, while `executor` decodes the next one."""
    futures = deque(executor.submit(_try_read_photo, path) for path in paths[:1])
    for next_index, path in enumerate(paths, 1):
        futures[0].result()
        if next_index < len(paths):
            futures.append(executor.submit(_try_read_photo, paths[next_index]))
        yield path, futures.popleft().result()


def _try_read_photo(path: Path) -> Photo | Failure:
    try:
        return read_photo(path)
    except Exception as error:
        return Failure.from_error(path, error)


def _run_save_task(path: Path, task: SaveTask) -> Report | Failure:
    try:
        return task()
    except Exception as error:
        return Failure.from_error(path, error)
