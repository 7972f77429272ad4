"""Parsing of a user's cue sheet: a CSV file with the columns cue, emotion, type, for and weight."""

import re
from dataclasses import replace
from pathlib import Path

from ..core.csv_io import read_table
from ..core.emotions import EMOTIONS
from ..core.errors import EmoKGEditError
from ..core.vocabulary import Vocabulary
from .graph import KnowledgeGraph
from .migrations import migrate_cue
from .schema import GLOBAL_CUE_TYPES, OBJECT_CUE_TYPES, UserCue

_REQUIRED_COLUMNS = ("cue", "emotion")
_COLUMNS = (*_REQUIRED_COLUMNS, "type", "for", "weight")
_CUE_TYPES = OBJECT_CUE_TYPES + GLOBAL_CUE_TYPES
_DEFAULT_WEIGHT = 1.0  # for an empty cell
_MAX_CUE_LENGTH = 80  # characters; a cue must fit in a prompt with others
_MAX_REPORTED_ERRORS = 10  # bounds the length of the error message


def add_user_cues(graph: KnowledgeGraph, path: Path) -> KnowledgeGraph:
    """Return a copy of `graph` with the cues of the CSV file `path`.

    Raise `EmoKGEditError` if any row is invalid.
    """
    tags_by_spelling = _build_tag_lookup(graph.vocabulary)
    cues, errors = [], []
    for line_number, row in read_table(path, _REQUIRED_COLUMNS):
        try:
            cues.append(_parse_row(row, graph, tags_by_spelling))
        except ValueError as error:
            errors.append(f"{path}, line {line_number}: {error}")
    if errors:
        raise EmoKGEditError("\n".join(errors[:_MAX_REPORTED_ERRORS]))
    return replace(graph, user_cues=(*graph.user_cues, *cues))


def _build_tag_lookup(vocabulary: Vocabulary) -> dict[str, str]:
    """Map each value that the `for` column accepts to its tag, such as "cats" to "cat"."""
    nouns = {name: vocabulary.nouns[index].name for name, index in vocabulary.noun_indices.items()}
    tags = [
        *(
            tag
            for name, category in vocabulary.categories.items()
            for tag in (name, *category.traits)
        ),
        *(tag for place in vocabulary.places for tag in (place.name, place.setting)),
    ]
    return nouns | {tag: tag for tag in tags}


def _parse_row(
    row: dict[str, str], graph: KnowledgeGraph, tags_by_spelling: dict[str, str]
) -> UserCue:
    """Convert `row` to a cue, or raise `ValueError`. Empty cells default to the graph's values."""
    text, emotion, cue_type, tag_cell, weight = (row.get(column, "").lower() for column in _COLUMNS)
    if not 0 < len(text) <= _MAX_CUE_LENGTH:
        raise ValueError(f"`cue` must have 1 to {_MAX_CUE_LENGTH} characters, got {len(text)}.")
    if emotion not in EMOTIONS:
        raise ValueError(f"unknown emotion {emotion!r}; choose from {', '.join(EMOTIONS)}.")
    text, default_type, default_tags = _resolve_cue(text, graph)
    cue_type = "colour" if cue_type == "color" else cue_type or default_type
    if cue_type not in _CUE_TYPES:
        raise ValueError(f"unknown type {cue_type!r}; choose from {', '.join(_CUE_TYPES)}.")
    # A row that only changes the weight must not widen the cue's scope.
    tags = _parse_tags(tag_cell, tags_by_spelling) if tag_cell else default_tags - {"any"}
    return UserCue(text, cue_type, tags, emotion, _parse_weight(weight))


def _resolve_cue(text: str, graph: KnowledgeGraph) -> tuple[str, str, frozenset[str]]:
    """Return the text, type and tags of the cue `text`, migrated if it is not in `graph`."""
    if attribute := graph.attributes.get(text):
        return text, attribute.type, attribute.fits
    return migrate_cue(text) or (text, "", frozenset())


def _parse_tags(cell: str, tags_by_spelling: dict[str, str]) -> frozenset[str]:
    names = {name.strip() for name in re.split("[,;/]", cell)} - {"", "any"}
    if unknown_names := names - tags_by_spelling.keys():
        raise ValueError(
            f"`for` must list nouns, kinds, traits or places of the graph, got {min(unknown_names)!r}."
        )
    return frozenset(tags_by_spelling[name] for name in names)


def _parse_weight(cell: str) -> float:
    """Parse `cell` as a number in 0..1 or a percentage, with a decimal point or comma."""
    if not cell:
        return _DEFAULT_WEIGHT
    range_error = ValueError(f"`weight` must be a number from 0 to 1, got {cell!r}.")
    try:
        weight = float(cell.removesuffix("%").replace(",", ".")) / (100 if "%" in cell else 1)
    except ValueError:
        raise range_error from None
    if not 0 <= weight <= 1:
        raise range_error
    return weight
