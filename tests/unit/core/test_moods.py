"""Consistency of `moods.toml` with the emotions and the cue catalogue."""

import pytest

from emokgedit.core.emotions import EMOTIONS, Target
from emokgedit.core.moods import _load_moods
from emokgedit.cues.catalogue import load_catalogue


def test_every_mood_word_parses_to_normalised_blend_of_emotions():
    for word, mood in _load_moods().items():
        assert sum(Target.parse(word).weights.values()) == pytest.approx(1)
        assert mood.blend.keys() <= set(EMOTIONS)


def test_every_mood_cue_is_in_catalogue():
    assert {cue for mood in _load_moods().values() for cue in mood.cues} <= load_catalogue().keys()
