"""Subgraph retrieval for a photo of a cat."""

from dataclasses import replace

import networkx as nx
import pytest

from emokgedit.core.emotions import Target
from emokgedit.kg.retrieval import retrieve_subgraph
from emokgedit.kg.user_cues import add_user_cues
from emokgedit.perception.embeddings import embed_texts


@pytest.fixture(scope="module")
def description(analyze_image, photos):
    return analyze_image(photos["chelsea"]).description


def retrieve_object_paths(graph, description, emotion):
    """Return the paths of the only object in `description`."""
    (_, paths), _ = retrieve_subgraph(graph, description, Target.parse(emotion)).branches
    return paths


def test_known_noun_uses_direct_paths(graph, description):
    paths = retrieve_object_paths(graph, description, "fear")
    assert paths and all(nx.is_path(graph.network, path.nodes) for path in paths)


def test_unknown_noun_uses_paths_of_nearest_neighbours_in_its_category(
    graph, description, perceiver
):
    [embedding] = embed_texts(perceiver.models, ["a photo of a wolfhound"])
    objects = (replace(description.objects[0], name="wolfhound", name_embedding=embedding),)
    scene = replace(description.scene, objects=objects)
    paths = retrieve_object_paths(graph, replace(description, scene=scene, objects=objects), "fear")
    assert all(nx.is_path(graph.network, path.nodes[1:]) for path in paths)
    neighbours = {path.nodes[1].name for path in paths}
    assert {"dog", "greyhound", "wolf"} & neighbours
    categories = {noun.name: noun.kind for noun in graph.vocabulary.nouns}
    assert {categories[name] for name in neighbours} == {"mammal"}


def test_user_cue_sheet_adds_new_cue_and_removes_zero_weight_cue(graph, description, tmp_path):
    default_texts = [path.text for path in retrieve_object_paths(graph, description, "awe")]
    rows = [
        "cue,emotion,type,for,weight",
        'moiré-patterned,awe,texture,"cat, dog",0.9',
        "harbour mist,sadness,weather,,",
        f"{default_texts[0]},awe,,,0",
    ]
    (sheet_path := tmp_path / "cues.csv").write_text("\n".join(rows), "utf-8")
    paths = retrieve_object_paths(add_user_cues(graph, sheet_path), description, "awe")
    expected_texts = set(default_texts) - {default_texts[0]} | {"moiré-patterned"}
    assert {path.text for path in paths} == expected_texts
