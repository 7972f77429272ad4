"""A graph's on-disk format: a directory with a manifest, CSV tables and a safetensors file."""

import csv
import io
import json
import shlex
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import networkx as nx
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor

from ..core.errors import EmoKGEditError
from ..core.output_writer import OutputWriter
from ..core.vocabulary import Noun, ObjectCategory, Place, Vocabulary
from ..networks.models import IMAGE_ENCODER
from .graph import KnowledgeGraph, build_network
from .migrations import migrate_graph
from .schema import RELATIONS, Attribute, Node

FORMAT_VERSION = 1
SHIPPED_GRAPH_DIRECTORY = Path(__file__).with_name("data")

_MANIFEST_FILE = "graph.json"
_EMBEDDINGS_FILE = "embeddings.safetensors"
_NODE_TABLES = ("kinds", "objects", "scenes", "questions", "attributes")
_EDGE_TABLES = {node_types: "_to_".join(node_types) for node_types in RELATIONS}


@cache
def load_shipped_graph() -> KnowledgeGraph:
    """Return the graph that ships with the package. It is loaded once per process."""
    return load_graph(SHIPPED_GRAPH_DIRECTORY)


def load_graph(directory: Path) -> KnowledgeGraph:
    """Load and migrate the graph in `directory`. Raise `EmoKGEditError` if it is invalid."""
    if not (directory / _MANIFEST_FILE).is_file():
        raise EmoKGEditError(f"{directory} is not a graph: it has no {_MANIFEST_FILE}.")
    try:
        _validate_manifest(directory)
        return migrate_graph(_read_graph(directory))
    except EmoKGEditError:
        raise
    except (OSError, ValueError, KeyError, TypeError, SafetensorError) as error:
        raise EmoKGEditError(f"The graph in {directory} is corrupt: {error!r}") from error


def validate_graph_output_directory(directory: Path, writer: OutputWriter) -> None:
    """Raise `EmoKGEditError` if `directory` is a file or contains non-graph files.

    `save_graph` replaces the whole directory.
    """
    table_files = (f"{name}.csv" for name in (*_NODE_TABLES, *_EDGE_TABLES.values()))
    graph_files = {_MANIFEST_FILE, _EMBEDDINGS_FILE, *table_files}
    existing_files = {path.name for path in directory.iterdir()} if directory.is_dir() else set()
    is_graph = _MANIFEST_FILE in existing_files and existing_files <= graph_files
    if directory.is_file() or (existing_files and not is_graph):
        raise EmoKGEditError(
            f"{directory} holds other files. Choose a new or empty directory for the graph."
        )
    writer.check_directory(directory)


def save_graph(
    graph: KnowledgeGraph, directory: Path, built_from: str, writer: OutputWriter
) -> None:
    """Replace `directory` with the files of `graph`. `built_from` credits the training data."""
    validate_graph_output_directory(directory, writer)
    vocabulary = graph.vocabulary
    category_rows = ((name, *category) for name, category in vocabulary.categories.items())
    tables = {
        "kinds": _format_table(("name", *ObjectCategory._fields), category_rows),
        "objects": _format_table(Noun._fields, vocabulary.nouns),
        "scenes": _format_table(Place._fields, vocabulary.places),
        "questions": _format_table(("subject", "group", "answer"), vocabulary.questions),
        "attributes": _format_table(Attribute._fields, graph.attributes.values()),
    }
    edges = list(graph.iterate_edges())
    for node_types, table_name in _EDGE_TABLES.items():
        rows = (
            (head.name, tail.name, weight, source)
            for head, tail, weight, source in edges
            if (head.type, tail.type) == node_types
        )
        tables[table_name] = _format_table((*node_types, "weight", "source"), rows)
    tensors = {
        "objects": vocabulary.noun_embeddings,
        "scenes": vocabulary.place_embeddings,
        "questions": vocabulary.question_embeddings,
        "attributes": graph.prototypes,
        "emotions": graph.emotion_directions,
    }
    embeddings = save({name: tensor.half().contiguous() for name, tensor in tensors.items()})
    manifest = {"version": FORMAT_VERSION, "encoder": IMAGE_ENCODER.repo, "built_from": built_from}
    files = {_EMBEDDINGS_FILE: embeddings, _MANIFEST_FILE: json.dumps(manifest, indent=2) + "\n"}
    table_files = {f"{name}.csv": text for name, text in tables.items()}
    writer.write_directory(directory, files | table_files)


def _validate_manifest(directory: Path) -> None:
    """Raise `EmoKGEditError` if the graph in `directory` has a newer format or another encoder."""
    manifest = json.loads((directory / _MANIFEST_FILE).read_text("utf-8"))
    if manifest["version"] > FORMAT_VERSION:
        raise EmoKGEditError(
            f"The graph in {directory} needs a newer EmoKGEdit: its format version is "
            f"{manifest['version']}, and this release reads up to {FORMAT_VERSION}."
        )
    if manifest["encoder"] != IMAGE_ENCODER.repo:
        raise EmoKGEditError(
            f"The graph in {directory} was built for the encoder {manifest['encoder']}, "
            f"not {IMAGE_ENCODER.repo}."
        )


def _read_graph(directory: Path) -> KnowledgeGraph:
    stored_tensors = load_file(directory / _EMBEDDINGS_FILE)
    tensors = {name: tensor.float() for name, tensor in stored_tensors.items()}
    vocabulary, attributes = _read_vocabulary(directory, tensors), _read_attributes(directory)
    tables = {"objects": vocabulary.nouns, "scenes": vocabulary.places, "attributes": attributes}
    for name, table in tables.items():
        if len(table) != len(tensors[name]):
            raise ValueError(
                f"{name}.csv has {len(table)} rows, but {_EMBEDDINGS_FILE} has {len(tensors[name])}"
            )
    network = _read_network(directory, vocabulary, attributes)
    return KnowledgeGraph(
        vocabulary, attributes, tensors["attributes"], tensors["emotions"], network
    )


def _read_vocabulary(directory: Path, tensors: dict[str, Tensor]) -> Vocabulary:
    return Vocabulary(
        {
            name: ObjectCategory(frozenset(traits.split()), generic or None, is_named == "True")
            for name, traits, generic, is_named in _read_rows(directory, "kinds")
        },
        [
            Noun(name, category, is_countable == "True", is_rare == "True")
            for name, category, is_countable, is_rare in _read_rows(directory, "objects")
        ],
        tensors["objects"],
        [Place(*row) for row in _read_rows(directory, "scenes")],
        tensors["scenes"],
        [(subject, group, answer) for subject, group, answer in _read_rows(directory, "questions")],
        tensors["questions"],
    )


def _read_attributes(directory: Path) -> dict[str, Attribute]:
    rows = _read_rows(directory, "attributes")
    return {
        text: Attribute(
            text, cue_type, frozenset(shlex.split(tags)), source, prototype, float(mean), float(std)
        )
        for text, cue_type, tags, source, prototype, mean, std in rows
    }


def _read_network(directory: Path, vocabulary: Vocabulary, attributes: Iterable[str]) -> nx.DiGraph:
    """Return the network of the edge tables in `directory`. An unknown node raises `KeyError`."""
    network = build_network(vocabulary, attributes, [])
    nodes_by_type: dict[str, dict[str, Node]] = {}
    for node in network:
        nodes_by_type.setdefault(node.type, {})[node.name] = node
    for (head_type, tail_type), table_name in _EDGE_TABLES.items():
        heads, tails = nodes_by_type[head_type], nodes_by_type[tail_type]
        network.add_edges_from(
            (heads[head], tails[tail], {"weight": float(weight), "source": source})
            for head, tail, weight, source in _read_rows(directory, table_name)
        )
    return network


def _read_rows(directory: Path, table_name: str) -> Iterator[list[str]]:
    """Yield the rows of the CSV table `table_name`, without its header."""
    with (directory / f"{table_name}.csv").open(encoding="utf-8", newline="") as file:
        rows = csv.reader(file)
        next(rows, None)
        yield from rows


def _format_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    writer = csv.writer(buffer := io.StringIO(), lineterminator="\n")
    writer.writerows([header, *(map(_format_cell, row) for row in rows)])
    return buffer.getvalue()


def _format_cell(value: Any) -> Any:
    if isinstance(value, frozenset):
        return shlex.join(sorted(value))  # quotes the nouns that contain a space
    return f"{value:.4g}" if isinstance(value, float) else value
