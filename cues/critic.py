"""The paper's conflict critic (eq. 8). Each `check_*` function returns a reason or None."""

import re
import tomllib
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ..core.emotions import has_emotion_word
from ..core.grammar import add_article, split_words

_APPEARANCE_WORDS = {"with", "face", "hair"}  # with a colour, these still recolour the person
_INFLECTION_PATTERN = r"(?<=\w{3})(ingly|ing|ies|ied|ed|es|ly|s|e|y)$"


class _TraitRequirement(NamedTuple):
    """The traits that an object must have, and must lack, for a word to describe it."""

    any_of: frozenset[str]
    none_of: frozenset[str]
    description: str  # of such an object, for the rejection reason


class _CriticRules(NamedTuple):
    """The parsed content of `rules.toml`."""

    requirements: dict[str, _TraitRequirement]  # by word
    opposites: list[tuple[frozenset[str], frozenset[str]]]
    forbidden_words: dict[str, frozenset[str]]  # by list name


def check_plausibility(text: str, object_name: str, tags: frozenset[str]) -> str | None:
    """Return why the cue `text` is physically impossible for an object with `tags`, or None."""
    for word in _extract_constrained_words(text):
        requirement = _load_rules().requirements[word]
        if not tags & requirement.any_of or tags & requirement.none_of:
            subject = add_article(object_name)
            return f'"{word}" needs {requirement.description}, which {subject} is not'
    return None


def check_forbidden_content(text: str, describes_person: bool) -> str | None:
    """Return a rejection reason if `text` names an emotion or is gory or sexual, or else None.

    If `describes_person` is True, `text` is also rejected if it alters the person's identity.
    """
    word_lists, words = _load_rules().forbidden_words, set(split_words(text))
    if has_emotion_word(text):
        return "it names an emotion"
    if words & word_lists["anywhere"]:
        return "it is gory or sexual"
    colours = word_lists["colours"]
    is_recolouring = words & colours and words <= colours | _APPEARANCE_WORDS
    if describes_person and (words & word_lists["of_people"] or is_recolouring):
        return "it would change who the person is"
    return None


def check_demeaning_content(text: str, tags: frozenset[str]) -> str | None:
    """Return a rejection reason if `text` demeans a person or child in `tags`, or else None.

    Pinned phrases are exempt from this check.
    """
    stems = _extract_stems(split_words(text))
    if "person" in tags and stems & _load_forbidden_stems("filth"):
        return "filth and decay go on things, and not on people"
    if "child" in tags and stems & _load_forbidden_stems("of_children"):
        return "a child gets no terror or rage unless it is pinned"
    return None


def find_contradiction(text: str, other_texts: Iterable[str]) -> str | None:
    """Return the first of `other_texts` that contains an opposite of a word in `text`, or None."""
    words = set(split_words(text))
    opposite_words = {
        word
        for pair in _load_rules().opposites
        for first, second in (pair, pair[::-1])
        if words & first
        for word in second
    }
    if not opposite_words:
        return None
    return next((other for other in other_texts if opposite_words & {*split_words(other)}), None)


def _extract_constrained_words(text: str) -> list[str]:
    """Return the words of `text` that describe the object itself and have a trait requirement.

    "claw-scratched" implies no claws and "sky-blue" no sky, but "long-tailed" implies a tail.
    """
    tokens = text.lower().split()
    if tokens[:1] == ["with"]:
        tokens = " ".join(tokens).split(" in ")[0].split()[-1:]
    elif "with" in tokens or tokens[:1] == ["in"]:
        tokens = tokens[:1]
    words = []
    for token in tokens:
        head = token.rpartition("-")[2]
        stem = re.sub(r"(.)\1?ed$", r"\1", head)
        forms = [token, head, *([stem, f"{stem}s"] if stem != head else [])]
        words += [form for form in forms if form in _load_rules().requirements][:1]
    return words


def _extract_stems(words: Iterable[str]) -> set[str]:
    """Strip the inflections of `words`, so that "screams" matches "screaming"."""
    return {re.sub(_INFLECTION_PATTERN, "", word) for word in words}


@cache
def _load_forbidden_stems(list_name: str) -> frozenset[str]:
    return frozenset(_extract_stems(_load_rules().forbidden_words[list_name]))


@cache
def _load_rules() -> _CriticRules:
    table = tomllib.loads(Path(__file__).with_name("rules.toml").read_text("utf-8"))

    def parse_word_set(text: str) -> frozenset[str]:
        return frozenset(text.split())

    requirements = {
        word: _TraitRequirement(
            parse_word_set(rule["of"]), parse_word_set(rule.get("not", "")), rule["is"]
        )
        for rule in table["needs"]
        for word in rule["words"].split()
    }
    return _CriticRules(
        requirements,
        [
            (parse_word_set(pair["one"]), parse_word_set(pair["other"]))
            for pair in table["opposites"]
        ],
        {name: parse_word_set(text) for name, text in table["forbidden"].items()},
    )
