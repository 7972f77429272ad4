"""Fitting of a scene classifier: kernel ridge regression plus a zero-shot linear term."""

import torch
from torch import Tensor
from torch.nn import functional

from ..core.emotions import EMOTIONS
from ..perception.emotion.scene_classifier import SceneClassifier, compute_rbf_kernel

_RIDGE_PENALTY = 0.35  # added to the diagonal of the Gram matrix
_MAX_EXEMPLAR_COUNT = 18_000  # bounds the file size and the fitting time
_ZERO_SHOT_STD = 0.4  # the standard deviation to which the zero-shot logits are scaled
_MIN_STD = 1e-4  # avoids division by zero for identical photos
# The fraction of the log class prior that is subtracted, since users' photos have another prior.
_PRIOR_CORRECTION = 0.5


def fit_scene_classifier(
    classifier: SceneClassifier,
    embeddings: Tensor,
    labels: Tensor,
    word_directions: Tensor,
    projection_width: int,
) -> None:
    """Fit an untrained `classifier` in place to `embeddings` [N, D] and `labels` [N].

    The samples must be shuffled, because only the first `_MAX_EXEMPLAR_COUNT` become exemplars.
    `word_directions` [8, D] defines the zero-shot term.
    """
    _fit_kernel_ridge(
        classifier, embeddings[:_MAX_EXEMPLAR_COUNT], labels[:_MAX_EXEMPLAR_COUNT], projection_width
    )
    class_counts = torch.bincount(labels, minlength=len(EMOTIONS)).clamp(min=1)
    balanced_mean = (embeddings / class_counts[labels, None]).sum(0) / len(EMOTIONS)
    logit_std = ((embeddings - balanced_mean) @ word_directions.T).std().clamp(min=_MIN_STD)
    log_prior = (class_counts / class_counts.sum()).log()
    classifier.words = _ZERO_SHOT_STD * word_directions.T / logit_std
    classifier.bias = -balanced_mean @ classifier.words - _PRIOR_CORRECTION * log_prior


def _fit_kernel_ridge(
    classifier: SceneClassifier, embeddings: Tensor, labels: Tensor, projection_width: int
) -> None:
    """Store `embeddings` as PCA-projected int8 exemplars, and solve for their coefficients."""
    classifier.centre = embeddings.mean(0)
    centred = functional.normalize(embeddings - classifier.centre, dim=-1)
    eigenvectors = torch.linalg.eigh(centred.T @ centred).eigenvectors
    classifier.projection = eigenvectors[:, -projection_width:]
    projected = classifier.project_embeddings(embeddings)
    scaled = torch.iinfo(torch.int8).max * projected / projected.abs().amax(-1, keepdim=True)
    classifier.exemplars = scaled.round().to(torch.int8)
    gram_matrix = compute_rbf_kernel(classifier.unit_exemplars, classifier.unit_exemplars)
    gram_matrix.diagonal().add_(_RIDGE_PENALTY)
    targets = functional.one_hot(labels, len(EMOTIONS)).float()
    classifier.votes = torch.cholesky_solve(targets, torch.linalg.cholesky(gram_matrix))
