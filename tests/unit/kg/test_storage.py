"""Saving, loading and validation of a graph's directory."""

import json
import shutil

import pytest

from emokgedit.core.errors import EmoKGEditError
from emokgedit.core.output_writer import OutputWriter
from emokgedit.kg.storage import load_graph, save_graph


@pytest.fixture
def graph_directory(fixtures_directory, tmp_path):
    return shutil.copytree(fixtures_directory / "graph_v1", tmp_path / "graph")


def test_saved_tables_keep_version_1_file_names_and_headers(
    released_graph, fixtures_directory, tmp_path
):
    def read_headers(directory):
        return {
            path.name: path.read_text("utf-8").splitlines()[0] for path in directory.glob("*.csv")
        }

    save_graph(released_graph, tmp_path / "graph", "a test", OutputWriter("graph"))
    assert read_headers(tmp_path / "graph") == read_headers(fixtures_directory / "graph_v1")


def test_load_rejects_corrupt_table(graph_directory):
    shutil.copy(graph_directory / "scenes.csv", graph_directory / "objects.csv")
    with pytest.raises(EmoKGEditError, match="corrupt"):
        load_graph(graph_directory)


@pytest.mark.parametrize(
    ("manifest", "message"),
    [({"version": 2}, "newer"), ({"version": 1, "encoder": "other/model"}, "encoder other/model")],
)
def test_load_rejects_incompatible_manifest(graph_directory, manifest, message):
    (graph_directory / "graph.json").write_text(json.dumps(manifest))
    with pytest.raises(EmoKGEditError, match=message):
        load_graph(graph_directory)


def test_save_rejects_directory_with_unrelated_file(released_graph, graph_directory):
    (graph_directory / "notes.txt").write_text("notes")
    with pytest.raises(EmoKGEditError, match="other files"):
        save_graph(released_graph, graph_directory, "a test", OutputWriter("graph"))
    assert (graph_directory / "notes.txt").read_text() == "notes"
