"""Migration of the graph of release 0.4.0, and of its cues."""

from dataclasses import replace

from emokgedit.kg.migrations import MigratedCue, migrate_cue, migrate_graph
from emokgedit.kg.schema import TREATMENT_SOURCE


def test_version_1_graph_without_treatment_cues_loads_with_treatments_disabled(released_graph):
    assert released_graph.has_treatments is False


def test_graph_with_treatment_cue_migrates_with_treatments_enabled(released_graph):
    text, attribute = next(iter(released_graph.attributes.items()))
    attributes = released_graph.attributes | {text: attribute._replace(source=TREATMENT_SOURCE)}
    assert migrate_graph(replace(released_graph, attributes=attributes)).has_treatments is True


def test_graph_migration_is_idempotent(released_graph):
    assert vars(migrate_graph(released_graph)).items() <= vars(released_graph).items()


def test_renamed_cue_migrates_to_current_text():
    expected = MigratedCue("playful carnival mood", "mood", frozenset({"any"}))
    assert migrate_cue("a playful carnival mood") == expected


def test_removed_cue_migrates_with_former_text_type_and_tags():
    assert migrate_cue("silly") == MigratedCue("silly", "state", frozenset({"animal", "person"}))


def test_unknown_cue_migrates_to_none():
    assert migrate_cue("moiré-patterned") is None


def test_each_version_1_cue_is_current_or_has_migration(graph, released_graph):
    former_texts = released_graph.attributes.keys() - graph.attributes.keys()
    assert former_texts
    assert [text for text in former_texts if migrate_cue(text) is None] == []
