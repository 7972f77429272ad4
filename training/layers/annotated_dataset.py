"""Layer targets from two annotated datasets: Stanford Background and NYU Depth v2."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from ...core.errors import EmoKGEditError
from ...imaging.resampling import resize
from ...perception.layers.segmentation_head import MASK_CLASSES
from ...perception.region.mask_refiner import REFINER_GRID
from ...photos.formats import list_photos

_HOLD_OUT_INTERVAL = 8  # every eighth photo is reserved for evaluation
# The Stanford Background region labels that belong to each mask class.
_CLASS_LABELS = {
    "sky": [0],
    "foliage": [1, 3],
    "ground": [2, 3],
    "water": [4],
    "wall": [5],
    "subject": [7],
}
_SKY_SURFACE, _HORIZONTAL_SURFACE, _VERTICAL_SURFACE = 0, 1, 2  # its surface labels
_UNKNOWN_LABEL = 255
_OUTDOOR_ONLY_CLASSES = ("sky", "water")
_MIN_INVERSE_DEPTH = 0.03  # keeps land at the horizon nearer than the sky
_MIN_GROUND_FRACTION = 0.1  # of the height; avoids division by zero for a horizon at the bottom
_INDOOR_NEAR_QUANTILE = 0.98  # the inverse depth that is scaled to 1, which ignores outliers


class LayerExample(NamedTuple):
    """A training sample. Each tensor has a channel per mask class, then one for inverse depth."""

    photo: Path
    target: Tensor  # [C, REFINER_GRID, REFINER_GRID] in 0..1
    weight: Tensor  # the loss weight of each target value; 0 where the value is unknown


def load_annotated_examples(
    directory: Path, held_out: bool = False
) -> tuple[list[LayerExample], list[LayerExample]]:
    """Return the outdoor and indoor examples in `directory`: the evaluation split if `held_out`."""
    if not (horizons_path := directory / "outdoor" / "horizons.txt").is_file():
        raise EmoKGEditError(
            f"{directory} has no outdoor/horizons.txt. It needs outdoor/ and indoor/ in the "
            "layout that docs/command-line.md describes."
        )
    records = map(str.split, horizons_path.read_text().splitlines())
    horizon_rows = {stem: float(horizon_row) for stem, *_, horizon_row in records}
    outdoor_paths, indoor_paths = (
        [
            path
            for index, path in enumerate(list_photos(directory / subset / "photos"))
            if (index % _HOLD_OUT_INTERVAL == _HOLD_OUT_INTERVAL - 1) == held_out
        ]
        for subset in ("outdoor", "indoor")
    )
    return (
        [_load_outdoor_example(path, horizon_rows[path.stem]) for path in outdoor_paths],
        [_load_indoor_example(path) for path in indoor_paths],
    )


def create_empty_targets() -> tuple[Tensor, Tensor]:
    """Return the `target` and `weight` of a `LayerExample`, filled with float16 zeros."""
    channel_count = len(MASK_CLASSES) + 1
    target, weight = torch.zeros(2, channel_count, REFINER_GRID, REFINER_GRID, dtype=torch.half)
    return target, weight


def compute_inverse_depth(surfaces: Tensor, horizon_row: float) -> Tensor:
    """Estimate inverse depth [H, W] in 0..1 from the surface labels `surfaces` [H, W].

    Horizontal surfaces recede linearly to `horizon_row`. A vertical surface has the depth of its
    ground contact point, and the sky is 0.
    """
    height = len(surfaces)
    rows = torch.arange(height)[:, None].expand_as(surfaces)
    ground_rows = rows.where(surfaces == _HORIZONTAL_SURFACE, height)
    contact_rows = ground_rows.flip(0).cummin(0).values.flip(0)
    ground_height = max(height - horizon_row, _MIN_GROUND_FRACTION * height)
    inverse_depth = ((contact_rows - horizon_row) / ground_height).clamp(_MIN_INVERSE_DEPTH, 1)
    return inverse_depth * (surfaces != _SKY_SURFACE)


def _load_outdoor_example(photo_path: Path, horizon_row: float) -> LayerExample:
    """Return mask and depth targets for `photo_path`, from its region and surface labels."""
    labels, (target, weight) = _read_annotation(photo_path, "labels"), create_empty_targets()
    for name, class_labels in _CLASS_LABELS.items():
        channel = MASK_CLASSES.index(name)
        target[channel] = _resize_to_grid(torch.isin(labels, torch.tensor(class_labels)))
        weight[channel] = _resize_to_grid(labels != _UNKNOWN_LABEL)
    surfaces = _read_annotation(photo_path, "surfaces")
    # A subject has its own ground contact point, and occludes that of the surface behind it.
    is_subject = labels == _CLASS_LABELS["subject"][0]
    subject_surfaces = torch.where(is_subject, _VERTICAL_SURFACE, _HORIZONTAL_SURFACE)
    subject_depth = compute_inverse_depth(subject_surfaces, horizon_row)
    scene_depth = compute_inverse_depth(surfaces, horizon_row)
    target[-1] = _resize_to_grid(subject_depth.where(is_subject, scene_depth))
    weight[-1] = _resize_to_grid(surfaces != _UNKNOWN_LABEL)
    return LayerExample(photo_path, target, weight)


def _load_indoor_example(photo_path: Path) -> LayerExample:
    """Return the measured depth target for `photo_path`, with empty sky and water masks."""
    target, weight = create_empty_targets()
    inverse_depth = _resize_to_grid(1 / _read_annotation(photo_path, "depth").clamp(min=1))
    target[-1] = (inverse_depth / inverse_depth.quantile(_INDOOR_NEAR_QUANTILE)).clamp(max=1)
    weight[[*map(MASK_CLASSES.index, _OUTDOOR_ONLY_CLASSES), -1]] = 1
    return LayerExample(photo_path, target, weight)


def _read_annotation(photo_path: Path, directory_name: str) -> Tensor:
    """Return the integer map [H, W] for `photo_path` from the sibling directory `directory_name`."""
    path = photo_path.parents[1] / directory_name / f"{photo_path.stem}.png"
    return torch.from_numpy(np.array(Image.open(path)))


def _resize_to_grid(annotation: Tensor) -> Tensor:
    return resize(annotation.float(), REFINER_GRID, REFINER_GRID)
