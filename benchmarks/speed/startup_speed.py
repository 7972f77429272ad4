"""Run time on the CPU of a first edit relative to `import torch`, and of warm perception."""

import os
import subprocess
import tempfile
from pathlib import Path
from statistics import median

from PIL import Image
from skimage import data

from ..common.console import create_parser
from ..common.measurement import measure_time
from .checkout import Checkout, add_comparison_arguments, create_checkouts

_SAMPLE_NAMES = ("astronaut", "chelsea", "coffee", "rocket")
_PHOTO_SIZE = (1224, 816)  # 1 MP


def report_first_edit(name: str, checkout: Checkout, photo: Path, repetition_count: int) -> None:
    """Print the process time of `emokgedit edit` on `photo`, and its ratio to `import torch`."""

    def measure_process(*arguments: str) -> float:
        return measure_time(lambda: checkout.run_python(*arguments))[0]

    edit = ["-m", "emokgedit", "edit", str(photo), "-e", "fear", "-o", "edit.jpg", "--overwrite"]
    checkout.run_python(*edit)  # downloads the models, and fills the page cache
    # The runs are interleaved, so that other load on the machine affects both.
    pairs = [
        (measure_process(*edit), measure_process("-c", "import torch"))
        for _ in range(repetition_count)
    ]
    edit_seconds, import_seconds = map(median, zip(*pairs, strict=True))
    ratio = median(edit_time / import_time for edit_time, import_time in pairs)
    print(
        f"First edit, {name}: {edit_seconds:.2f} s, "
        f"{ratio:.2f} times `import torch` ({import_seconds:.2f} s)"
    )


def report_warm_perception(
    checkouts: dict[str, Checkout], photos: list[Path], recogniser: str, repetition_count: int
) -> None:
    """Print each checkout's median perception time over `photos`, after one warm-up pass."""

    def measure_perception(worker: subprocess.Popen[str], photo: Path) -> float:
        assert worker.stdin and worker.stdout
        print(photo, file=worker.stdin, flush=True)
        return float(worker.stdout.readline())

    workers = [checkout.start_perception_worker(recogniser) for checkout in checkouts.values()]
    rows = [
        [measure_perception(worker, photo) for worker in workers]
        for photo in photos * (1 + repetition_count)
    ][len(photos) :]
    for worker in workers:
        worker.communicate()
    for name, durations in zip(checkouts, zip(*rows, strict=True), strict=True):
        print(f"Warm perception of one photo, {name}: {median(durations):.2f} s")
    if "baseline" in checkouts:
        print(f"Speedup: {median(baseline / current for current, baseline in rows):.2f}")


def main() -> None:
    """Measure the first edit and warm perception of this checkout and of the baseline."""
    parser = create_parser(__doc__)
    add_comparison_arguments(parser, repetition_count=5)
    parser.add_argument(
        "--recogniser", choices=["small", "large"], default="small", help="for warm perception"
    )
    arguments = parser.parse_args()
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    with tempfile.TemporaryDirectory() as directory:
        photos = [Path(directory, f"{name}.jpg") for name in _SAMPLE_NAMES]
        for path in photos:
            Image.fromarray(getattr(data, path.stem)()).resize(_PHOTO_SIZE).save(path, quality=92)
        checkouts = create_checkouts(Path(directory), arguments.baseline)
        for name, checkout in checkouts.items():
            report_first_edit(name, checkout, photos[0], arguments.repetitions)
        report_warm_perception(checkouts, photos, arguments.recogniser, arguments.repetitions)
