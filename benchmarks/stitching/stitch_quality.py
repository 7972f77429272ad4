"""PSNR of the stitch on real edits that are downscaled by half and then restored."""

from statistics import fmean

import numpy as np
from PIL import Image

from emokgedit import stitch

from ..common.console import create_parser
from ..common.datasets import PAIR_SIZE, add_pairs_argument, load_edit_pairs

_TILE_SIZE = 24  # pixels
_REGRESSION_THRESHOLD = 1.5  # dB
_MIN_SQUARED_ERROR = 1e-3  # keeps the ratio of two errors finite
_MISALIGNMENTS = {  # zoom factor, and shift as a fraction of the side
    "a 3% zoom": (1.03, 0),
    "a 2% shift": (1, 0.02),
    "an 8% zoom and a 2% shift": (1.08, 0.02),
}


def compute_tile_errors(image: Image.Image, reference: Image.Image) -> np.ndarray:
    """Return the mean squared error between `image` and `reference` in each tile."""
    squared_errors = (np.array(image, float) - np.array(reference, float)) ** 2
    tiles = squared_errors.reshape(PAIR_SIZE // _TILE_SIZE, _TILE_SIZE, -1, _TILE_SIZE, 3)
    return tiles.mean((1, 3, 4)) + _MIN_SQUARED_ERROR


def simulate_editor_output(edit: Image.Image, zoom: float = 1, shift: float = 0) -> Image.Image:
    """Return `edit` at half size after `zoom` and `shift`, with reflection padding."""
    margin, half_extent = PAIR_SIZE // 8, PAIR_SIZE / zoom / 2
    padded = np.pad(np.array(edit), ((margin, margin), (margin, margin), (0, 0)), "reflect")
    centre = margin + PAIR_SIZE * (0.5 + shift)
    start, end = centre - half_extent, centre + half_extent
    size = (PAIR_SIZE // 2, PAIR_SIZE // 2)
    return Image.fromarray(padded).resize(size, box=(start, start, end, end))


def print_psnr_gains(title: str, gains: dict[str, float]) -> None:
    """Print the mean of `gains`, in dB, and the gain of each pair."""
    details = ", ".join(f"{name} {gain:+.1f}" for name, gain in gains.items())
    print(f"{title}: {fmean(gains.values()):+.1f} dB ({details})")


def main() -> None:
    """Compare the stitch with bicubic upscaling, and measure the cost of each misalignment."""
    parser = create_parser(__doc__)
    add_pairs_argument(parser)
    gains, regressed_fractions = {}, []
    misaligned_gains = {description: {} for description in _MISALIGNMENTS}
    for name, (source, edit) in load_edit_pairs(parser.parse_args().pairs).items():
        downscaled = simulate_editor_output(edit)
        errors = compute_tile_errors(stitch(source, downscaled), edit)
        bicubic_errors = compute_tile_errors(downscaled.resize(edit.size), edit)
        gains[name] = 10 * np.log10(bicubic_errors.mean() / errors.mean())
        is_regressed = 10 * np.log10(errors / bicubic_errors) > _REGRESSION_THRESHOLD
        regressed_fractions.append(is_regressed.mean())
        for description, (zoom, shift) in _MISALIGNMENTS.items():
            stitched = stitch(source, simulate_editor_output(edit, zoom, shift))
            misaligned_error = compute_tile_errors(stitched, edit).mean()
            misaligned_gains[description][name] = 10 * np.log10(errors.mean() / misaligned_error)
    print_psnr_gains("Against bicubic upscaling", gains)
    print(f"Tiles over {_REGRESSION_THRESHOLD} dB worse: {fmean(regressed_fractions):.1%}")
    for description, pair_gains in misaligned_gains.items():
        print_psnr_gains(f"With {description}, against no misalignment", pair_gains)
