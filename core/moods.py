"""Look up mood words in `moods.toml`."""

import difflib
import re
import tomllib
from functools import cache
from pathlib import Path
from typing import NamedTuple

MAX_SUGGESTION_COUNT = 2  # spelling suggestions in one error message

_SUFFIXES = ("ness", "ly", "ing", "ed", "est", "er", "ish", "ity", "ful", "es", "s", "y")
_MIN_STEM_LENGTH = 4  # a shorter stem could match an unrelated word
_MIN_SPELLING_SIMILARITY = 0.8  # the minimum difflib ratio for a spelling suggestion


class Mood(NamedTuple):
    """A named, weighted blend of emotions and its mood-specific visual cues."""

    name: str
    blend: dict[str, float]  # weights by emotion, summing to 1
    cues: tuple[str, ...]
    is_modifier: bool = False  # true for a season or time of day, which only adds cues


def find_mood(word: str) -> Mood | None:
    """Return the mood of `word` or of its stem ("gloomy" for "gloomier"), or None."""
    stems = [word.removesuffix(suffix) for suffix in _SUFFIXES if word.endswith(suffix)]
    base_forms = (re.sub("i$", "y", stem) for stem in stems if len(stem) >= _MIN_STEM_LENGTH)
    moods = _load_moods()
    return next((moods[form] for form in (word, *base_forms) if form in moods), None)


def suggest_spellings(word: str, extra_words: tuple[str, ...]) -> list[str]:
    """Return the mood words and `extra_words` that are spelled most like `word`."""
    return difflib.get_close_matches(
        word, [*extra_words, *_load_moods()], MAX_SUGGESTION_COUNT, _MIN_SPELLING_SIMILARITY
    )


@cache
def _load_moods() -> dict[str, Mood]:
    """Return the moods of `moods.toml`, indexed by their names and synonyms."""
    table = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    moods_by_word = {}
    for name, entry in table.items():
        terms = (term.partition(":") for term in entry["blend"].split())
        weights = {emotion: float(weight or 1) for emotion, _, weight in terms}
        blend = {emotion: weight / sum(weights.values()) for emotion, weight in weights.items()}
        cues = tuple(filter(None, entry.get("cues", "").split(", ")))
        mood = Mood(name, blend, cues, entry.get("setting", False))
        moods_by_word |= dict.fromkeys([name, *entry["words"].split()], mood)
    return moods_by_word
