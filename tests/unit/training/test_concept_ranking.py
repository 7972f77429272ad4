"""Ranking the objects that are specific to each emotion."""

import pytest

from emokgedit.training.concepts import rank_emotional_concepts


def test_emotion_specific_object_ranks_above_ubiquitous_object():
    samples = [
        (label, {"person": 0.9} | ({"cliff": 0.4} if label == 1 else {})) for label in range(8)
    ]
    ranking = rank_emotional_concepts(samples)["awe"]
    assert list(ranking) == ["cliff", "person"]
    assert ranking["person"] == pytest.approx(0)
