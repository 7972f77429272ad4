"""Time and memory per megapixel of the command line on large files, against plain Pillow."""

import shutil
import tempfile
from collections.abc import Iterator
from itertools import cycle, product
from pathlib import Path
from statistics import median
from typing import NamedTuple

import pillow_heif
from PIL import Image, ImageOps
from support import small_sdxl

from emokgedit.core.emotions import EMOTIONS

from ..common.console import add_filter_argument, create_parser
from .checkout import Checkout, RunMeasurement, add_comparison_arguments, create_checkouts

_SIZES_BY_MEGAPIXELS = {1: (1224, 816), 12: (4240, 2832), 24: (6000, 4000), 48: (8484, 5656)}
_TILE_WIDTH, _TILE_HEIGHT = 1200, 800
_HEIC_QUALITY = 55  # about a phone camera's bits per pixel
_LOOK_JSON = '{"version": 1, "saturation": -0.3, "contrast": 0.3, "warmth": 0.4}'
_BATCH_SIZES = (2, 14)  # the difference between their times excludes the start-up


class TaskRunner(NamedTuple):
    """Runs worker tasks in `checkout`, each with an empty output directory, out/."""

    checkout: Checkout
    repetition_count: int

    def measure_once(self, command: str) -> RunMeasurement:
        """Run `command` once, and return its measurements."""
        output_directory = self.checkout.working_directory / "out"
        shutil.rmtree(output_directory, ignore_errors=True)
        output_directory.mkdir()
        return self.checkout.measure_task(command)

    def measure_median_time(self, command: str) -> float:
        """Return the median seconds of `repetition_count` runs of `command`."""
        return median(self.measure_once(command).cold_seconds for _ in range(self.repetition_count))


def write_inputs(photo_directory: Path, directory: Path) -> None:
    """Write the photos, masks, batches, look and checkpoint for all scenarios to `directory`."""
    # The photos are mosaics, because an upscaled photo has less detail per pixel than a camera's.
    tiles = [
        ImageOps.fit(Image.open(path).convert("RGB"), (_TILE_WIDTH, _TILE_HEIGHT))
        for path in sorted(photo_directory.iterdir())
    ]
    for megapixels, (width, height) in _SIZES_BY_MEGAPIXELS.items():
        mosaic = Image.new("RGB", (width, height))
        offsets = product(range(0, height, _TILE_HEIGHT), range(0, width, _TILE_WIDTH))
        for (top, left), tile in zip(offsets, cycle(tiles)):
            mosaic.paste(tile, (left, top))
        mosaic.save(directory / f"{megapixels}.jpg", quality=92)
        mask = Image.new("L", mosaic.size)
        mask.paste(255, (0, 0, width // 8, height // 8))
        mask.save(directory / f"{megapixels}.png")
        if megapixels == 12:
            pillow_heif.from_pillow(mosaic).save(directory / "12.heic", quality=_HEIC_QUALITY)
    for batch_size in _BATCH_SIZES:
        (batch_directory := directory / f"batch{batch_size}").mkdir()
        for index in range(batch_size):
            shutil.copy(directory / "24.jpg", batch_directory / f"{index}.jpg")
    (directory / "look.json").write_text(_LOOK_JSON)
    small_sdxl.build_pipeline().save_pretrained(directory / "sdxl")


def measure_look_batch(runner: TaskRunner) -> Iterator[str]:
    """Yield the time per photo of a saved look at 24 MP, and its ratio to Pillow's."""

    def measure_time_per_photo(template: str) -> float:
        short, long = (runner.measure_median_time(template.format(size)) for size in _BATCH_SIZES)
        return (long - short) / (_BATCH_SIZES[1] - _BATCH_SIZES[0])

    seconds = measure_time_per_photo("cli edit batch{} --look look.json -o out")
    pillow_seconds = measure_time_per_photo("pillow batch{} out")
    yield (
        f"Saved look at 24 MP: {seconds:.2f} s per photo, "
        f"{seconds / pillow_seconds:.2f} times Pillow's {pillow_seconds:.2f} s"
    )


def measure_memory_per_megapixel(runner: TaskRunner) -> Iterator[str]:
    """Yield the growth in peak memory from 24 to 48 MP, for four sets of options."""
    option_sets = {
        "no options": "",
        "--mask-dir": "--mask-dir out/masks",
        "--protect": "--protect {0}.png",
        "--checkpoint": "--checkpoint sdxl --steps 2 --coverage 0.9",
    }
    for name, options in option_sets.items():
        template = "cli edit {0}.jpg -o out/a.jpg -e sadness " + options
        peak_24, peak_48 = (runner.measure_once(template.format(mp)).peak_bytes for mp in (24, 48))
        yield (
            f"Memory with {name}: {(peak_48 - peak_24) / 24e6:.0f} MB per megapixel, "
            f"{peak_48 / 1e9:.1f} GB at 48 MP"
        )


def measure_heic_output(runner: TaskRunner) -> Iterator[str]:
    """Yield the time and the file size of a HEIC edit at 12 MP."""
    jpeg_seconds, heic_seconds = (
        runner.measure_median_time(f"cli edit 12.heic -e sadness -o out/a.{suffix}")
        for suffix in ("jpg", "heic")
    )
    directory = runner.checkout.working_directory
    size_ratio = (directory / "out/a.heic").stat().st_size / (directory / "12.heic").stat().st_size
    yield (
        f"HEIC to HEIC at 12 MP: {heic_seconds:.1f} s, {heic_seconds / jpeg_seconds:.2f} times "
        f"HEIC to JPEG, {size_ratio:.2f} times the source's size"
    )


def measure_additional_moods(runner: TaskRunner) -> Iterator[str]:
    """Yield the time of one mood, and of each additional mood of `--each`, at 1 and 24 MP."""
    for megapixels in (1, 24):
        single_seconds = runner.measure_median_time(f"cli edit {megapixels}.jpg -e fear -o out")
        total_seconds = runner.measure_median_time(f"cli edit {megapixels}.jpg --each all -o out")
        additional_seconds = (total_seconds - single_seconds) / (len(EMOTIONS) - 1)
        yield (
            f"One mood at {megapixels} MP: {single_seconds:.1f} s; "
            f"each additional mood with --each: {additional_seconds:.2f} s"
        )


_SCENARIOS = {
    "batch": measure_look_batch,
    "memory": measure_memory_per_megapixel,
    "heic": measure_heic_output,
    "moods": measure_additional_moods,
}


def main() -> None:
    """Run each selected scenario in this checkout and in the baseline."""
    parser = create_parser(__doc__)
    parser.add_argument("photos", type=Path, help="a directory of photos of 1 MP or more")
    add_comparison_arguments(parser, repetition_count=3)
    add_filter_argument(parser, f"scenarios: {', '.join(_SCENARIOS)}")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        write_inputs(arguments.photos, Path(directory))
        checkouts = create_checkouts(Path(directory), arguments.baseline)
        for scenario in filter(arguments.only.search, _SCENARIOS):
            for name, checkout in checkouts.items():
                for line in _SCENARIOS[scenario](TaskRunner(checkout, arguments.repetitions)):
                    print(f"[{name}] {line}", flush=True)
