"""Loaders for the model-written word lists from which a graph is built."""

import tomllib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from ...core.emotions import EMOTIONS
from ...core.grammar import add_article
from ...core.vocabulary import Noun, ObjectCategory, Place, format_category_tag
from ...cues.catalogue import load_treatments
from ...kg.schema import LEXICON_SOURCE, TREATMENT_SOURCE, CandidateCue


def load_categories() -> dict[str, ObjectCategory]:
    """Return the object categories of objects.toml, by name."""
    return {
        name: ObjectCategory(
            frozenset(table["traits"].split()), table.get("generic"), table.get("named", True)
        )
        for name, table in _load_toml("objects").items()
    }


def load_nouns() -> list[Noun]:
    """Return the common and the rare nouns of objects.toml, in file order."""
    return [
        Noun(name, category, is_countable, rare=key == "rare")
        for category, table in _load_toml("objects").items()
        for key in ("nouns", "rare")
        if key in table
        for name, is_countable in _parse_names(table[key])
    ]


def load_places() -> list[Place]:
    """Return the scene categories of places.toml, each with its environment and caption phrase."""
    return [
        Place(
            name.removeprefix("the "),
            environment,
            f"{preposition} {add_article(name) if is_countable else name}",
        )
        for environment, names_by_preposition in _load_toml("places").items()
        for preposition, names in names_by_preposition.items()
        for name, is_countable in _parse_names(names)
    ]


def load_questions() -> dict[tuple[str, str, str], str]:
    """Return the zero-shot prompts of observed.toml, keyed by (subject, group, answer)."""
    return {
        (subject, group, answer): prompt
        for subject, groups in _load_toml("observed").items()
        for group, answers in groups.items()
        for answer, prompt in answers.items()
    }


def load_candidates() -> list[CandidateCue]:
    """Return the distinct cues of the atmosphere's treatments, then the cues of cues.toml."""
    treatment_cues = dict.fromkeys(
        CandidateCue(cue.text, cue.type, frozenset({"any"}), emotion, TREATMENT_SOURCE)
        for emotion in EMOTIONS
        for treatment in load_treatments(emotion)
        for cue in treatment.cues
    )
    groups = _load_toml("cues").values()
    return [*treatment_cues, *(cue for group in groups for cue in _parse_cue_group(group))]


def _parse_cue_group(group: dict[str, Any]) -> Iterator[CandidateCue]:
    """Yield the candidates of `group`, which is one table of cues.toml."""
    noun_names = [name for name, _ in _parse_names(group["nouns"])] if "nouns" in group else []
    categories = group.get("kinds", "").split()
    category_example = next((noun.name for noun in load_nouns() if noun.kind in categories), "")
    subject = category_example or next(iter(noun_names), "")
    tags = frozenset([*noun_names, *map(format_category_tag, categories)] or ["any"])
    cue_types = group.get("types", "state texture").split()
    for emotion in EMOTIONS:
        for cue_type, alternatives in zip(cue_types, group.get(emotion, []), strict=False):
            for text in filter(None, alternatives.split("|")):
                yield CandidateCue(text.strip(), cue_type, tags, emotion, LEXICON_SOURCE, subject)


@cache
def _load_toml(stem: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(f"{stem}.toml").read_text("utf-8"))


def _parse_names(text: str) -> Iterator[tuple[str, bool]]:
    """Yield (name, is_countable) for each comma-separated name. A final * marks a mass noun."""
    for raw_name in text.split(","):
        name = " ".join(raw_name.split())
        yield name.removesuffix("*"), not name.endswith("*")
