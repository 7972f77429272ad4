"""The paper's equations for the metrics."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from emokgedit.core.emotions import EMOTIONS, Target
from emokgedit.evaluation.metrics import (
    compute_accuracies,
    compute_clip_i_prox,
    compute_target_emotion_activation,
)


@pytest.mark.parametrize(
    ("similarity", "expected"), [(1, 0), (0.875, 0.5), (0.75, 1), (0.55, 0.2), (0.1, 0)]
)
def test_clip_i_prox_matches_equation_11(similarity, expected):
    assert compute_clip_i_prox(similarity) == pytest.approx(expected)


@given(st.lists(st.floats(-1, 1), min_size=8, max_size=8))
def test_tea_is_probability_distribution_with_mode_at_largest_cosine(cosines):
    activations = [
        compute_target_emotion_activation(torch.tensor(cosines), torch.eye(8), Target.parse(name))
        for name in EMOTIONS
    ]
    assert sum(activations) == pytest.approx(1, abs=1e-5) and min(activations) >= 0
    assert activations[np.argmax(cosines)] == pytest.approx(max(activations))


@pytest.mark.parametrize(
    ("predicted_emotion", "expected"),
    [("fear", {"acc8": 1, "acc2": 0}), ("excitement", {"acc8": 0, "acc2": 1})],
)
def test_blend_accuracy_uses_any_emotion_and_dominant_polarity(predicted_emotion, expected):
    assert compute_accuracies(predicted_emotion, Target.parse("awe,fear:0.5")) == expected
