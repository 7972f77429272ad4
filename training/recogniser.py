"""Training of the emotion recogniser: SOLVER, the scene classifiers and their temperatures."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from ..core.vocabulary import Vocabulary
from ..networks.models import LARGE_TEXT_ENCODER
from ..perception.emotion.recogniser import Recogniser
from ..perception.emotion.solver import Solver, SolverInput
from .detections import iterate_detections
from .emotion_words import compute_word_directions
from .feature_cache import FeatureCache
from .fitting import enable_cpu_autocast, fit_head
from .scene_classifier import fit_scene_classifier

# The dimensions stored for each exemplar. They keep the weights file under 15 MB.
_SMALL_PROJECTION_WIDTH, _LARGE_PROJECTION_WIDTH = 192, 448
_VALIDATION_DIVISOR = 7  # one photo in this many is held out to calibrate the temperatures
_TEMPERATURE_LOG_RANGE = 0.5  # the grid search spans 10 ** -0.5 to 10 ** 0.5
_TEMPERATURE_STEP_COUNT = 101  # odd, so that the grid includes 1


def build_solver_inputs(
    cache: FeatureCache, vocabulary: Vocabulary, photo_paths: Sequence[Path]
) -> SolverInput:
    """Return one batch of SOLVER inputs, with a sample for each of `photo_paths`."""
    samples = [
        SolverInput.from_objects(features["embedding"], objects)
        for features, objects in iterate_detections(cache, vocabulary, photo_paths)
    ]
    return SolverInput.stack_samples(samples)


def train_solver(
    inputs: SolverInput, labels: Tensor, create_solver: Callable[[], Solver] = Solver, seed: int = 0
) -> Solver:
    """Train the model that `create_solver` returns to predict `labels` [N] from `inputs`."""
    torch.manual_seed(seed)
    solver = create_solver()

    def compute_loss(indices: Tensor) -> Tensor:
        with enable_cpu_autocast():
            logits = solver(inputs.select_samples(indices, solver.node_count))[0]
        return functional.cross_entropy(logits.float(), labels[indices])

    fit_head(solver, compute_loss, len(labels), epoch_count=10, batch_size=256, learning_rate=1e-3)
    return solver


def train_recogniser(
    cache: FeatureCache, inputs: SolverInput, large_embeddings: Tensor | None, labels: Tensor
) -> Recogniser:
    """Train a recogniser on `inputs` and `labels` [N], and calibrate its temperatures.

    The large classifier is trained only if `large_embeddings` [N, D] is given. The temperatures
    come from a second recogniser, which is trained without the validation split.
    """
    word_directions = compute_word_directions(cache.embed_texts)

    def fit_recogniser(indices: Tensor) -> Recogniser:
        recogniser, subset_labels = Recogniser(), labels[indices]
        recogniser.solver = train_solver(inputs.select_samples(indices), subset_labels)
        fit_scene_classifier(
            recogniser,
            inputs.scene_embedding[indices],
            subset_labels,
            word_directions,
            _SMALL_PROJECTION_WIDTH,
        )
        if large_embeddings is not None:
            fit_scene_classifier(
                recogniser.large,
                large_embeddings[indices],
                subset_labels,
                compute_word_directions(partial(cache.embed_texts, model=LARGE_TEXT_ENCODER)),
                _LARGE_PROJECTION_WIDTH,
            )
        return recogniser.eval()

    all_indices = torch.randperm(len(labels), generator=torch.Generator().manual_seed(0))
    validation_count = max(1, len(labels) // _VALIDATION_DIVISOR)
    validation_indices, training_indices = all_indices.tensor_split([validation_count])
    calibration_model, recogniser = fit_recogniser(training_indices), fit_recogniser(all_indices)
    logits = calibration_model(inputs.select_samples(validation_indices))[0]
    recogniser.temperature = _fit_temperature(logits, labels[validation_indices])
    if large_embeddings is not None:
        logits = calibration_model.compute_large_logits(
            logits, large_embeddings[validation_indices]
        )
        recogniser.large.temperature = _fit_temperature(logits, labels[validation_indices])
    return recogniser


def _fit_temperature(logits: Tensor, labels: Tensor) -> Tensor:
    """Return the temperature that minimises the cross-entropy of `logits` [N, 8], by grid search."""
    temperatures = torch.logspace(
        -_TEMPERATURE_LOG_RANGE, _TEMPERATURE_LOG_RANGE, _TEMPERATURE_STEP_COUNT
    )
    losses = [
        functional.cross_entropy(logits / temperature, labels) for temperature in temperatures
    ]
    return temperatures[torch.stack(losses).argmin()].clone()
