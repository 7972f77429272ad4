"""Accuracy and calibration of the shipped recogniser, and ablations of SOLVER."""

import sys
from pathlib import Path

import torch
from torch import Tensor

from emokgedit.perception.backbones import encode_images_large
from emokgedit.perception.emotion.solver import SolverInput
from emokgedit.training.labelled_dataset import read_labelled_directory
from emokgedit.training.recogniser import build_solver_inputs, train_solver

from ..common.console import create_parser, print_table_header, print_table_row
from ..common.datasets import EvaluationContext, add_labelled_photo_arguments
from .solver_variants import SOLVER_VARIANTS

_CALIBRATION_BIN_COUNT = 15
_MIN_OBJECT_CONFIDENCE = 0.3  # a detection below it is not counted as an object
_STRONG_EMOTION_PROBABILITY = 0.5
_SEED_COUNT = 3


def compute_accuracies(scores: Tensor, labels: Tensor) -> Tensor:
    """Return the overall accuracy and the mean class accuracy of `scores` [N, 8], in percent."""
    is_correct = (scores.argmax(-1) == labels).float()
    class_accuracies = labels.bincount(is_correct) / labels.bincount()
    return 100 * torch.stack([is_correct.mean(), class_accuracies.mean()])


def compute_calibration_error(probabilities: Tensor, labels: Tensor) -> float:
    """Return the expected calibration error of `probabilities` [N, 8] for `labels` [N]."""
    confidences, predictions = probabilities.max(-1)
    bins = (confidences * _CALIBRATION_BIN_COUNT).long()
    bin_errors = bins.bincount((predictions == labels).float() - confidences)
    return float(bin_errors.abs().sum() / len(labels))


@torch.no_grad()
def report_shipped_recogniser(context: EvaluationContext, inputs: SolverInput) -> None:
    """Print both recognisers' metrics on `inputs`, and the large one's accuracy on 3 subsets."""
    labels, recogniser = context.labels, context.editor.perceiver.recogniser
    logits = recogniser(inputs)[0]
    features = context.feature_cache.load_features(encode_images_large, context.paths)
    large = recogniser.compute_probabilities(logits, features["embedding"])
    small = recogniser.compute_probabilities(logits)
    for name, probabilities in {"large": large, "small": small}.items():
        overall, class_mean = compute_accuracies(probabilities, labels)
        error = compute_calibration_error(probabilities, labels)
        print(f"{name}: accuracy {overall:.1f}%, class mean {class_mean:.1f}%, ECE {error:.3f}")
    object_counts = (inputs.confidence >= _MIN_OBJECT_CONFIDENCE).sum(-1)
    subsets = {
        "no object": object_counts == 0,
        "one object": object_counts == 1,
        "no strong emotion": large.amax(-1) < _STRONG_EMOTION_PROBABILITY,
    }
    is_correct = (large.argmax(-1) == labels).float()
    for name, subset in subsets.items():
        print(f"{name}: {int(subset.sum())} photos, accuracy {is_correct[subset].mean():.1%}")


def report_ablations(
    context: EvaluationContext, inputs: SolverInput, train_directory: Path
) -> None:
    """Train each SOLVER variant on `train_directory`, and print its accuracy on `inputs`."""
    train_paths, train_labels = read_labelled_directory(train_directory)
    vocabulary = context.editor.graph.vocabulary
    train_inputs = build_solver_inputs(context.feature_cache, vocabulary, train_paths)
    print_table_header("Network", "Accuracy", "Mean over classes")
    for name, create_solver in SOLVER_VARIANTS.items():
        solvers = (
            train_solver(train_inputs, train_labels, create_solver, seed)
            for seed in range(_SEED_COUNT)
        )
        accuracies = [compute_accuracies(solver(inputs)[0], context.labels) for solver in solvers]
        deviations, means = torch.std_mean(torch.stack(accuracies), 0)
        cells = zip(means, deviations, strict=True)
        print_table_row(name, *(f"{mean:.1f} ± {deviation:.1f}" for mean, deviation in cells))


def main() -> None:
    """Evaluate the shipped recogniser, then train and evaluate each variant with three seeds."""
    parser = create_parser(__doc__)
    add_labelled_photo_arguments(parser, photos_per_emotion=sys.maxsize)
    arguments = parser.parse_args()
    context = EvaluationContext(arguments)
    vocabulary = context.editor.graph.vocabulary
    inputs = build_solver_inputs(context.feature_cache, vocabulary, context.paths)
    report_shipped_recogniser(context, inputs)
    report_ablations(context, inputs, arguments.data / "train")
