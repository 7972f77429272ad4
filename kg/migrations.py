"""Load-time migrations for graphs and cue sheets of earlier releases."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ..core.csv_io import read_table
from .graph import KnowledgeGraph
from .schema import TREATMENT_SOURCE


class MigratedCue(NamedTuple):
    """The current text, type and tags of a cue that existed only in an earlier release's graph."""

    text: str
    type: str
    fits: frozenset[str]


def migrate_graph(graph: KnowledgeGraph) -> KnowledgeGraph:
    """Return `graph` with `has_treatments` inferred from the sources of its attributes.

    The graph files do not store this flag. It is False for graphs of release 0.4.0.
    """
    sources = {attribute.source for attribute in graph.attributes.values()}
    return replace(graph, has_treatments=TREATMENT_SOURCE in sources)


def migrate_cue(text: str) -> MigratedCue | None:
    """Return the current form of the former cue `text`, or None if no release had it."""
    return _load_former_cues().get(text)


@cache
def _load_former_cues() -> dict[str, MigratedCue]:
    rows = read_table(Path(__file__).with_name("former_cues.csv"), ["cue"])
    return {
        row["cue"]: MigratedCue(
            row["now"] or row["cue"], row["type"], frozenset(row["for"].split())
        )
        for _, row in rows
    }
