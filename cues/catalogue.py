"""The catalogue of atmosphere cues, the treatments that group them, and lookup by phrase."""

from __future__ import annotations

import math
import tomllib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from torch import Tensor

from ..core.grammar import find_head_word, split_words
from ..networks.models import Models
from ..perception.embeddings import embed_texts

LOOK_GROUP = ""  # the parameter group of `Look` itself; any other group is an effect's name

_STOP_WORDS = {"a", "an", "and", "the", "with", "in", "of", "them"}
# Stems that are too general to identify a cue by themselves.
_GENERIC_STEMS = {
    *("light", "tone", "sky", "cloud", "air", "weather", "look", "bright"),
    *("foliage", "water", "food", "flower"),
}

# Scoring a match by words. Each shared stem scores its inverse document frequency.
_HEAD_STEM_WEIGHT = 3  # multiplies the score of the phrase's head word
_SAME_HEAD_BONUS = 2  # if the cue has the same head word
_PREFERRED_BONUS = 0.5  # if the caller prefers the cue
_LENGTH_PENALTY = 0.01  # per stem of the cue, so that a tie selects the shorter cue

# Matching by embedding. The values are cosine similarities of the text encoder.
_TEXT_TEMPLATE = "a photo of {}"
_MIN_SIMILARITY = 0.85
_NOUN_MARGIN = 0.03  # maximum excess of the nearest noun's similarity over the cue's

# The keys are weak, so that an editor's models are freed with the editor.
_EMBEDDING_CACHE: WeakKeyDictionary[Models, Tensor] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class CueDefinition:
    """An atmosphere cue with the look parameters that implement it."""

    text: str
    type: str
    required_tags: tuple[str, ...]  # scene tags that the photo must have
    parameters: dict[tuple[str, str], Any]  # by (group, parameter name)

    def matches_phrase(self, phrase: str) -> bool:
        """Return whether the cue's text has every stem of `phrase`, allowing synonyms."""
        stems = extract_canonical_stems(phrase)
        return bool(stems) and stems <= extract_canonical_stems(self.text)

    def conflicts_with(self, other: CueDefinition) -> bool:
        """Return whether this cue and `other` set the same colour parameter to different values."""
        return any(
            isinstance(value, str) and other.parameters.get(key, value) != value
            for key, value in self.parameters.items()
        )


class Treatment(NamedTuple):
    """A group of compatible atmosphere cues for one emotion."""

    tag_sets: tuple[frozenset[str], ...]  # it matches a photo that has all tags of any set
    cues: tuple[CueDefinition, ...]


@cache
def load_catalogue() -> dict[str, CueDefinition]:
    """Return the definitions of `cues.toml` by cue text."""
    return {text: _parse_definition(text, table) for text, table in _load_table("cues").items()}


@cache
def load_treatments(emotion: str) -> list[Treatment]:
    """Return the treatments of `emotion` in `treatments.toml`."""
    return [
        Treatment(
            tuple(frozenset(tags.split()) for tags in table["for"]),
            tuple(load_catalogue()[text] for text in table["cues"].split(", ")),
        )
        for table in _load_table("treatments")[emotion]
    ]


def is_atmosphere_insufficient(emotion: str, scene_tags: frozenset[str]) -> bool:
    """Return whether a photo with `scene_tags` needs a repaint to convey `emotion`."""
    tag_sets = _load_table("treatments")["short"].get(emotion, [])
    return any(scene_tags.issuperset(tags.split()) for tags in tag_sets)


def extract_canonical_stems(text: str) -> set[str]:
    """Return the stems of `text` without stop words, with synonyms mapped to catalogue stems."""
    stems = (word.removesuffix("s") for word in split_words(text) if word not in _STOP_WORDS)
    return {_load_synonyms().get(stem, stem) for stem in stems}


def find_definition_by_words(
    phrase: str, preferred: Sequence[CueDefinition] = ()
) -> CueDefinition | None:
    """Return the definition whose stems best match `phrase`, or None if no specific stem matches.

    Rare stems and the head word weigh most, and the `preferred` definitions get a bonus.
    """
    catalogue, cue_counts = load_catalogue(), _count_cues_by_stem()
    phrase_stems = extract_canonical_stems(phrase)
    head_stems = extract_canonical_stems(find_head_word(phrase))
    if not head_stems <= cue_counts.keys() | _GENERIC_STEMS:  # "red hat" must not match "red light"
        return None

    def compute_match_score(definition: CueDefinition) -> float:
        cue_stems = extract_canonical_stems(definition.text)
        overlap = sum(
            math.log(len(catalogue) / cue_counts[stem])
            * (_HEAD_STEM_WEIGHT if stem in head_stems - _GENERIC_STEMS else 1)
            for stem in phrase_stems & cue_stems
        )
        has_same_head = extract_canonical_stems(find_head_word(definition.text)) == head_stems
        return (
            overlap
            + _SAME_HEAD_BONUS * has_same_head
            + _PREFERRED_BONUS * (definition in preferred)
            - _LENGTH_PENALTY * len(cue_stems)
        )

    candidates = (
        definition
        for definition in catalogue.values()
        if (phrase_stems - _GENERIC_STEMS) & extract_canonical_stems(definition.text)
    )
    return max(candidates, key=compute_match_score, default=None)


def find_definition_by_embedding(
    phrase: str, cue_type: str, models: Models, noun_embeddings: Tensor
) -> CueDefinition | None:
    """Return the definition whose text embedding is most similar to that of `phrase`.

    Return None if the similarity is below `_MIN_SIMILARITY`, or a noun in `noun_embeddings` is more
    similar. A `cue_type` of "tone" or "lighting" always has a match.
    """
    [query] = embed_texts(models, [_TEXT_TEMPLATE.format(phrase)])
    cosines = (_get_or_compute_embeddings(models) @ query).tolist()
    similarities = dict(zip(load_catalogue().values(), cosines, strict=True))
    if cue_type in ("tone", "lighting"):
        candidates = (definition for definition in similarities if definition.type == cue_type)
        return max(candidates, key=similarities.__getitem__)
    nearest = max(similarities, key=similarities.__getitem__)
    threshold = max(_MIN_SIMILARITY, float((noun_embeddings @ query).max()) - _NOUN_MARGIN)
    return nearest if similarities[nearest] > threshold else None


def _parse_definition(text: str, table: Mapping[str, Any]) -> CueDefinition:
    """Convert a table of `cues.toml`, in which each nested table holds an effect's parameters."""
    parameters = {}
    for key, value in table.items():
        if isinstance(value, dict):
            parameters |= {(key, name): effect_value for name, effect_value in value.items()}
        elif key not in ("type", "needs"):
            parameters[LOOK_GROUP, key] = value
    return CueDefinition(text, table["type"], tuple(table.get("needs", "").split()), parameters)


def _get_or_compute_embeddings(models: Models) -> Tensor:
    """Return the text embeddings [cues, D] of the catalogue, computed once for each `models`."""
    if models not in _EMBEDDING_CACHE:
        texts = [_TEXT_TEMPLATE.format(text) for text in load_catalogue()]
        _EMBEDDING_CACHE[models] = embed_texts(models, texts)
    return _EMBEDDING_CACHE[models]


@cache
def _load_synonyms() -> dict[str, str]:
    """Return the catalogue stem for the stem of each synonym."""
    return {
        synonym.removesuffix("s"): word.removesuffix("s")
        for word, synonyms in _load_table("synonyms").items()
        for synonym in synonyms.split()
    }


@cache
def _count_cues_by_stem() -> Counter[str]:
    return Counter(stem for text in load_catalogue() for stem in extract_canonical_stems(text))


@cache
def _load_table(name: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text("utf-8"))
