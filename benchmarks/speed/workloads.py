"""The input photos and the result table that command_speed and node_speed share."""

import tempfile
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
from PIL import Image

from emokgedit.core.emotions import EMOTIONS
from emokgedit.training.labelled_dataset import read_labelled_directory

from ..common.console import print_table_header, print_table_row
from .checkout import RunMeasurement

_SMALL_SIZE = (672, 448)
_WORKLOADS = {  # the number of photos, and their width and height
    "0.3MP": (1, _SMALL_SIZE),
    "2MP": (1, (1728, 1152)),
    "24MP": (1, (6000, 4000)),
    "10": (10, _SMALL_SIZE),
    "1000": (1000, _SMALL_SIZE),
}
_GRAIN_DEVIATION = 4  # 8-bit levels


def add_workload_arguments(parser: ArgumentParser) -> None:
    """Add the arguments that `report_workloads` reads to `parser`."""
    parser.add_argument("data", type=Path, help="contains dev/, with one directory per emotion")
    parser.add_argument("--workloads", nargs="+", choices=_WORKLOADS, default=list(_WORKLOADS))


def write_photos(data_directory: Path, directory: Path, count: int, size: tuple[int, int]) -> None:
    """Write `count` dev photos with added grain at `size` to `directory`/EMOTION/."""
    source_paths = read_labelled_directory(data_directory / "dev").paths
    rng = np.random.default_rng(0)
    grain = rng.normal(0, _GRAIN_DEVIATION, (size[1], size[0], 1)).astype(np.float32)
    for index, source_index in enumerate(rng.permutation(len(source_paths))[:count]):
        # Round-robin labels put a photo in every directory. Run time does not depend on them.
        path = directory / EMOTIONS[index % len(EMOTIONS)] / f"{index}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        pixels = np.array(Image.open(source_paths[source_index]).convert("RGB").resize(size))
        Image.fromarray((pixels + grain).clip(0, 255).astype(np.uint8)).save(path, quality=92)


def report_workloads(
    arguments: Namespace, measure_workload: Callable[[Path], Iterable[tuple[str, RunMeasurement]]]
) -> None:
    """Write the photos of each workload in `arguments`, and print `measure_workload`'s results."""
    print_table_header("Workload", "Operation", "Cold, s", "Warm, s", "Peak, GB")
    for workload in arguments.workloads:
        with tempfile.TemporaryDirectory() as directory:
            write_photos(arguments.data, Path(directory, "photos"), *_WORKLOADS[workload])
            for name, (cold_seconds, warm_seconds, peak_bytes) in measure_workload(Path(directory)):
                warm_cell = "" if warm_seconds is None else f"{warm_seconds:.3f}"
                print_table_row(
                    workload, name, f"{cold_seconds:.3f}", warm_cell, f"{peak_bytes / 1e9:.1f}"
                )
