"""Export of a graph for other tools, as GraphML or as a CSV edge list."""

import csv
import io
from pathlib import Path

import networkx as nx

from ..core.csv_io import escape_formula
from ..core.errors import EmoKGEditError
from ..core.output_writer import OutputWriter
from .graph import KnowledgeGraph
from .schema import ATTRIBUTE, RELATIONS


def export_graph(graph: KnowledgeGraph, path: Path, writer: OutputWriter) -> None:
    """Write `graph` to `path` as GraphML or CSV, according to the file extension.

    Raise `EmoKGEditError` if the extension is neither .graphml nor .csv.
    """
    serialize = {".graphml": _serialize_graphml, ".csv": _serialize_csv}.get(path.suffix.lower())
    if serialize is None:
        raise EmoKGEditError(f"{path}: the file name must end in .graphml or .csv.")
    writer.write_file(path, serialize(graph))


def _serialize_graphml(graph: KnowledgeGraph) -> bytes:
    """Return `graph` as GraphML, with node ids of the form "type:name"."""
    network = nx.DiGraph()
    for node in graph.network:
        cue = graph.attributes[node.name] if node.type == ATTRIBUTE else None
        cue_fields = {"cue_type": cue.type, "prototype": cue.prototype} if cue else {}
        network.add_node(":".join(node), type=node.type, label=node.name, **cue_fields)
    for head, tail, weight, source in graph.iterate_edges():
        relation = RELATIONS[head.type, tail.type]
        network.add_edge(
            ":".join(head), ":".join(tail), relation=relation, weight=weight, source=source
        )
    nx.write_graphml(network, buffer := io.BytesIO())
    return buffer.getvalue()


def _serialize_csv(graph: KnowledgeGraph) -> bytes:
    """Return one CSV row per edge of `graph`, with spreadsheet formulas escaped."""
    writer = csv.writer(buffer := io.StringIO())
    writer.writerow(["head_type", "head", "relation", "tail_type", "tail", "weight", "source"])
    for head, tail, weight, source in graph.iterate_edges():
        cells = (*head, RELATIONS[head.type, tail.type], *tail)
        writer.writerow([*map(escape_formula, cells), weight, escape_formula(source)])
    return buffer.getvalue().encode("utf-8-sig")  # Excel detects UTF-8 by the byte order mark
