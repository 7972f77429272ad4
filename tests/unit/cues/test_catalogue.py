"""The cue catalogue, its treatments, and lookup by phrase."""

import weakref
from itertools import combinations

import pytest
import torch

from emokgedit.core.emotions import EMOTIONS
from emokgedit.cues.catalogue import (
    find_definition_by_embedding,
    find_definition_by_words,
    load_catalogue,
    load_treatments,
)
from emokgedit.cues.scene_tags import MISSING_TAG_REASONS, PHOTO_CATEGORIES
from emokgedit.kg.schema import TREATMENT_SOURCE
from emokgedit.networks.models import Models


@pytest.mark.parametrize("emotion", EMOTIONS)
def test_emotion_has_at_least_four_distinct_treatments(emotion):
    treatments = load_treatments(emotion)
    assert len({frozenset(treatment.cues) for treatment in treatments}) == len(treatments) >= 4


@pytest.mark.parametrize("emotion", EMOTIONS)
def test_emotion_has_a_treatment_for_every_photo_category(emotion):
    tag_sets = {tags for treatment in load_treatments(emotion) for tags in treatment.tag_sets}
    assert tag_sets >= {frozenset({category}) for category in PHOTO_CATEGORIES}


@pytest.mark.parametrize("emotion", EMOTIONS)
def test_cues_within_a_treatment_do_not_conflict(emotion):
    for treatment in load_treatments(emotion):
        assert not any(a.conflicts_with(b) for a, b in combinations(treatment.cues, 2))


@pytest.mark.parametrize("emotion", EMOTIONS)
def test_treatment_cues_are_graph_attributes_with_the_treatment_source(graph, emotion):
    for treatment in load_treatments(emotion):
        assert all(graph.attributes[cue.text].source == TREATMENT_SOURCE for cue in treatment.cues)


def test_every_required_tag_has_a_rejection_reason():
    for definition in load_catalogue().values():
        assert MISSING_TAG_REASONS.keys() >= set(definition.required_tags)


@pytest.mark.parametrize(
    ("phrase", "expected_text"),
    [
        ("a heavy downpour", "steady rain"),
        ("thick fog over the hills", "thick fog"),
        ("harsh crimson light", "hard red side light"),
        ("Black & White", "black and white"),
        ("red hat", None),
        ("golden retriever", None),
    ],
)
def test_word_lookup_resolves_synonyms_and_ignores_objects(phrase, expected_text):
    assert find_definition_by_words(phrase) is load_catalogue().get(expected_text)


@pytest.fixture
def embedded_batch_sizes(monkeypatch):
    """The number of texts in each call to a fake text encoder."""
    batch_sizes = []

    def embed_texts(models, texts):
        batch_sizes.append(len(texts))
        return torch.ones(len(texts), 1)

    monkeypatch.setattr("emokgedit.cues.catalogue.embed_texts", embed_texts)
    return batch_sizes


def test_catalogue_is_embedded_once_for_each_of_two_alternating_models(embedded_batch_sizes):
    for models in [Models("cpu"), Models("cpu")] * 2:
        find_definition_by_embedding("blizzard", "weather", models, torch.zeros(1, 1))
    assert embedded_batch_sizes.count(len(load_catalogue())) == 2


@pytest.mark.usefixtures("embedded_batch_sizes")
def test_embedding_cache_does_not_keep_models_alive():
    models = Models("cpu")
    find_definition_by_embedding("blizzard", "weather", models, torch.zeros(1, 1))
    reference = weakref.ref(models)
    del models
    assert reference() is None
