"""The size, the content and the similarity scale of the shipped graph."""

import pytest

from emokgedit.core.emotions import has_emotion_word
from emokgedit.cues.critic import check_forbidden_content
from emokgedit.kg.storage import SHIPPED_GRAPH_DIRECTORY


def test_shipped_graph_meets_paper_node_counts_and_relations(graph):
    statistics = graph.compute_statistics()
    node_counts = statistics["nodes"]
    assert node_counts["object"] >= 1839 and node_counts["scene"] >= 350
    assert node_counts["attribute"] >= 450  # only cues that a repaint or an effect can render
    assert statistics["edges"].keys() == {"CONTAINS", "HAS_ATTR", "LEADS_TO"}


def test_shipped_edges_have_source_and_weight_in_unit_interval(graph):
    assert all(0 <= edge.weight <= 1 and edge.source for edge in graph.iterate_edges())


def test_shipped_graph_files_total_under_25_megabytes():
    assert sum(path.stat().st_size for path in SHIPPED_GRAPH_DIRECTORY.iterdir()) < 25e6


def test_shipped_cues_exclude_subjects_and_emotion_words(graph):
    vocabulary = graph.vocabulary
    subjects = {place.name for place in vocabulary.places}
    subjects |= {
        noun.name
        for noun in vocabulary.nouns
        if "animate" in vocabulary.categories[noun.kind].traits
    }
    for text in graph.attributes:
        assert text not in subjects and not has_emotion_word(text), text


def test_shipped_cues_pass_forbidden_content_check(graph):
    for cue in graph.attributes.values():
        is_for_person = bool(cue.fits & {"kind:person", "child"})
        assert check_forbidden_content(cue.text, is_for_person) is None, cue.text


@pytest.mark.parametrize(("z_score", "expected"), [(0, 0.5), (1, 0.8413)])
def test_similarity_is_normal_quantile_of_cosine(graph, z_score, expected):
    attribute, prototype = next(iter(graph.attributes.values())), graph.prototypes[0]
    cosine = attribute.typical + z_score * attribute.spread
    embedding = prototype * cosine / prototype.square().sum()
    similarities = graph.compute_similarity([attribute.text], embedding)
    assert similarities == pytest.approx([expected], abs=1e-3)
