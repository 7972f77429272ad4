"""Estimation of a cue's emotion weights from its example photos."""

import pytest
import torch

from emokgedit.training.graph.measurement import estimate_emotion_weights

UNIFORM_PRIOR = torch.full((8,), 1 / 8)
POOL_LABELS = torch.tensor([0] * 700 + [*range(1, 8)] * 100)


def test_weight_from_one_example_stays_near_prior():
    assert estimate_emotion_weights(torch.tensor([3]), POOL_LABELS, UNIFORM_PRIOR)[3] < 0.2


def test_prior_pseudo_count_bounds_weight_from_maximum_example_count():
    # The prior counts as 50 photos, and a cue has at most 40 examples.
    weights = estimate_emotion_weights(torch.full((40,), 3), POOL_LABELS, UNIFORM_PRIOR)
    assert weights[3] == pytest.approx((40 + 50 / 8) / (40 + 50))


def test_weights_are_corrected_for_pool_base_rates():
    assert estimate_emotion_weights(POOL_LABELS[::10], POOL_LABELS, UNIFORM_PRIOR)[0] < 0.2
