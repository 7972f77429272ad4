"""Consistency of the lexicon's candidate cues."""

import pytest

from emokgedit.kg.schema import LEXICON_SOURCE
from emokgedit.pipeline.options import EditOptions
from emokgedit.training.lexicon import load_candidates


@pytest.fixture(scope="module")
def lexicon_cues():
    cues = [cue for cue in load_candidates() if cue.source == LEXICON_SOURCE]
    assert cues
    return cues


def test_each_cue_text_has_one_emotion_and_type(lexicon_cues):
    variants = {(cue.text, cue.emotion, cue.type) for cue in lexicon_cues}
    assert len(variants) == len({cue.text for cue in lexicon_cues})


def test_each_cue_text_is_unchanged_when_pinned(lexicon_cues):
    texts = tuple(cue.text for cue in lexicon_cues)
    assert EditOptions(pin=list(texts)).pin == texts
