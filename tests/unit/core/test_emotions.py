"""Parsing and formatting of `Target`."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from emokgedit.core.emotions import EMOTIONS, Target
from emokgedit.core.errors import EmoKGEditError

MOOD_CASES = [
    ("Happy!", "happy", "amusement"),
    ("gloomier", "melancholy", "sadness"),
    ("cozy", "cosy", "contentment"),
    ("make it feel very ominous", "ominous", "fear"),
    ("calm but not gloomy", "calm", "contentment"),
    ("loneliness:2, awe", "lonely", "sadness"),
]


@pytest.mark.parametrize("text", ["awe,fear:0.5", " Fear : 1 ; AWE=2 ", "awe + fear:.5 + anger:0"])
def test_parse_accepts_any_case_spacing_and_separator(text):
    assert Target.parse(text).weights == pytest.approx({"awe": 2 / 3, "fear": 1 / 3})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("banana", "Unknown emotion 'banana'.*amusement.*calm"),
        ("nostalgik", "Did you mean nostalgic"),
        ("awe, fera:0.5", "Unknown emotion 'fera'"),
        ("not sad", "must name a mood that is not negated, got 'not sad'"),
        ("", "at least one"),
        ("awe:0", "above 0"),
        ("awe:-1", "must be a number from 0 to 1000000, got '-1'"),
        ("awe:nan", "must be a number from 0 to 1000000, got 'nan'"),
        ("awe,fear:0,5", "with a decimal point"),
    ],
)
def test_parse_rejects_invalid_text(text, message):
    with pytest.raises(EmoKGEditError, match=message):
        Target.parse(text)


@given(st.dictionaries(st.sampled_from(EMOTIONS), st.floats(0.01, 100), min_size=1))
def test_normalised_weights_round_trip_through_str(weights):
    target = Target.parse(",".join(f"{name}:{weight}" for name, weight in weights.items()))
    assert sum(target.weights.values()) == pytest.approx(1)
    assert Target.parse(str(target)).weights == pytest.approx(target.weights, abs=1e-3)


@pytest.mark.parametrize(("text", "mood_name", "emotion"), MOOD_CASES)
def test_parse_maps_free_text_to_mood_and_dominant_emotion(text, mood_name, emotion):
    target = Target.parse(text)
    assert (target.moods[0][0].name, target.dominant_emotion) == (mood_name, emotion)
    assert emotion in target.interpretation


@pytest.mark.parametrize("text", [text for text, *_ in MOOD_CASES])
def test_free_text_target_round_trips_through_str(text):
    target = Target.parse(text)
    assert Target.parse(str(target)) == target


def test_modifier_is_listed_in_moods_without_changing_weights():
    target = Target.parse("a lonely winter evening in Oslo")
    assert target.weights == Target.parse("lonely").weights
    assert [mood.name for mood, _ in target.moods] == ["lonely", "winter", "evening"]


def test_interpretation_lists_ignored_words():
    assert "Left out: oslo" in Target.parse("a lonely winter evening in Oslo").interpretation


def test_interpretation_is_empty_for_emotion_names():
    assert not Target.parse("awe, fear").interpretation
