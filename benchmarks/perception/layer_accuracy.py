"""IoU of the sky mask and rank correlation of the depth map, on held-out annotated photos."""

from pathlib import Path
from statistics import fmean

import numpy as np
import torch
from PIL import Image
from scipy.stats import spearmanr

from emokgedit import Editor
from emokgedit.imaging.resampling import resize
from emokgedit.training.layers.annotated_dataset import LayerExample, load_annotated_examples

from ..common.console import create_parser

_FALSE_POSITIVE_AREA = 0.01  # fraction of a photo without sky


def report_sky_accuracy(editor: Editor, directory: Path) -> None:
    """Print the sky's IoU and false positives for photos/ and labels/ in `directory`."""
    rows = []
    for path in sorted((directory / "photos").iterdir()):
        expected = np.array(Image.open(directory / "labels" / f"{path.stem}.png")) > 0
        predicted = editor.analyze(path).sky > 0.5
        intersection, union = (predicted & expected).sum(), (predicted | expected).sum()
        rows.append([intersection, union, expected.mean(), predicted.mean()])
    intersections, unions, expected_areas, predicted_areas = np.array(rows).T
    has_sky = expected_areas > 0
    mean_iou = (intersections[has_sky] / unions[has_sky]).mean()
    false_positive_count = (predicted_areas[~has_sky] > _FALSE_POSITIVE_AREA).sum()
    print(
        f"Sky IoU over all pixels of {len(rows)} photos: {intersections.sum() / unions.sum():.3f}"
    )
    print(f"  mean IoU of the {has_sky.sum()} photos with sky: {mean_iou:.3f}")
    print(f"  false positives among the other photos: {false_positive_count}")


def report_depth_accuracy(editor: Editor, name: str, examples: list[LayerExample]) -> None:
    """Print the depth's mean Spearman correlation on `examples`, and a y-coordinate baseline."""
    correlations, baseline_correlations = [], []
    for path, target, weight in examples:
        expected, is_valid = target[-1].float(), weight[-1] > 0.5
        predicted = resize(torch.from_numpy(editor.analyze(path).depth), *expected.shape)
        y = torch.arange(len(expected))[:, None].expand_as(expected)
        correlations.append(spearmanr(predicted[is_valid], expected[is_valid])[0])
        baseline_correlations.append(spearmanr(y[is_valid], expected[is_valid])[0])
    print(
        f"Depth, {len(examples)} {name} photos: rank correlation {fmean(correlations):.3f} "
        f"(y coordinate alone: {fmean(baseline_correlations):.3f})"
    )


def main() -> None:
    """Evaluate the sky mask, then the depth map outdoors and indoors."""
    parser = create_parser(__doc__)
    parser.add_argument("data", type=Path, help="contains outdoor/, indoor/ and sky-dev/")
    directory, editor = parser.parse_args().data, Editor()
    report_sky_accuracy(editor, directory / "sky-dev")
    outdoor_examples, indoor_examples = load_annotated_examples(directory, held_out=True)
    report_depth_accuracy(editor, "outdoor", outdoor_examples)
    report_depth_accuracy(editor, "indoor", indoor_examples)
