"""Odds ratios and text summaries of emotion scores."""

import pytest

from emokgedit.core.emotions import EMOTIONS, Target
from emokgedit.perception.emotion.scores import compute_odds_ratio, describe_shift, format_scores


def create_scores(awe):
    """Return scores with the probability `awe`, and the remainder split equally."""
    return dict.fromkeys(EMOTIONS, (1 - awe) / 7) | {"awe": awe}


def test_odds_ratio_does_not_saturate_at_high_probability():
    ratio = compute_odds_ratio(create_scores(0.9), create_scores(0.95), Target.parse("awe"))
    assert ratio == pytest.approx(19 / 9)


def test_shift_without_target_names_emotion_with_largest_gain():
    description = describe_shift(create_scores(0.9), create_scores(0.95), None)
    assert description == "toward awe: its odds rose 2.1 times"


def test_falling_odds_are_described_as_shift_away():
    description = describe_shift(create_scores(0.9), create_scores(0.95), Target.parse("fear"))
    assert "away from fear" in description


def test_equal_scores_are_described_as_no_shift():
    assert "no shift" in describe_shift(create_scores(0.9), create_scores(0.9), Target.parse("awe"))


def test_uniform_scores_are_formatted_as_no_strong_emotion():
    assert format_scores(dict.fromkeys(EMOTIONS, 0.125)).startswith("no strong emotion")


def test_dominant_emotion_is_formatted_with_probability_and_polarity():
    assert format_scores(dict.fromkeys(EMOTIONS, 0.01) | {"fear": 0.93}) == "fear 93%, negative"
