"""A save and load round trip of the whole shipped graph."""

import torch

from emokgedit.core.output_writer import OutputWriter
from emokgedit.kg.storage import load_graph, save_graph


def test_shipped_graph_round_trips_through_save_and_load(graph, tmp_path):
    save_graph(graph, tmp_path / "graph", "a test", OutputWriter("graph"))
    loaded_graph = load_graph(tmp_path / "graph")
    assert set(loaded_graph.iterate_edges()) == set(graph.iterate_edges())
    assert loaded_graph.attributes == graph.attributes
    assert loaded_graph.vocabulary.nouns == graph.vocabulary.nouns
    assert torch.equal(loaded_graph.prototypes, graph.prototypes)
    assert loaded_graph.has_treatments
