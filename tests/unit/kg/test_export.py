"""Export of a graph whose cue text contains a spreadsheet formula and markup."""

import csv
from dataclasses import replace

import networkx as nx
import pytest

from emokgedit.core.output_writer import OutputWriter
from emokgedit.kg.export import export_graph
from emokgedit.kg.graph import build_network
from emokgedit.kg.schema import Edge, Node

CUE_TEXT = '=HYPERLINK("x")<b>'


@pytest.fixture
def single_edge_graph(released_graph):
    attribute = next(iter(released_graph.attributes.values()))._replace(text=CUE_TEXT)
    edges = [Edge(Node("object", "cat"), Node("attribute", CUE_TEXT), 0.5, "+user")]
    network = build_network(released_graph.vocabulary, [CUE_TEXT], edges)
    return replace(released_graph, attributes={CUE_TEXT: attribute}, network=network)


def test_csv_export_escapes_formulas(single_edge_graph, tmp_path):
    export_graph(single_edge_graph, path := tmp_path / "graph.csv", OutputWriter("graph"))
    [row] = csv.DictReader(path.read_text("utf-8-sig").splitlines())
    assert (row["relation"], row["tail"], row["source"]) == ("HAS_ATTR", f"'{CUE_TEXT}", "'+user")


def test_graphml_export_preserves_node_ids_and_weight(single_edge_graph, tmp_path):
    export_graph(single_edge_graph, path := tmp_path / "graph.GraphML", OutputWriter("graph"))
    assert nx.read_graphml(path).edges["object:cat", f"attribute:{CUE_TEXT}"]["weight"] == 0.5
