"""Builds a knowledge graph: collects observations, proposes and scores cues, and creates edges."""

from collections.abc import Mapping

import torch

from ...core.errors import EmoKGEditError
from ...kg.graph import KnowledgeGraph, build_network
from ...networks.language_model import LanguageModel
from ...perception.emotion.recogniser import Recogniser
from .. import lexicon
from ..feature_cache import FeatureCache
from ..labelled_dataset import LabelledPhotos
from ..vocabulary import embed_vocabulary
from .linking import create_attribute_edges, create_contains_edges, create_emotion_edges
from .measurement import compute_emotion_directions, measure_cues
from .observations import collect_observations
from .proposals import propose_cues


def build_graph(
    photos: LabelledPhotos,
    cache: FeatureCache,
    recogniser: Recogniser,
    gqa_attributes: Mapping[str, set[str]],
    emoset_counts: Mapping[tuple[str, str], int],
    language_model: LanguageModel | None = None,
) -> KnowledgeGraph:
    """Build a graph of the candidate cues that `photos` support.

    The candidates come from the lexicon and, if it is given, from `language_model`.
    `gqa_attributes` and `emoset_counts` add evidence for the edges, and may be empty.
    """
    vocabulary = embed_vocabulary(
        cache.embed_texts,
        lexicon.load_categories(),
        lexicon.load_nouns(),
        lexicon.load_places(),
        lexicon.load_questions(),
    )
    scenes, objects = collect_observations(cache, recogniser, vocabulary, photos)
    candidates = lexicon.load_candidates()
    if language_model:
        candidates += propose_cues(language_model, cache, vocabulary, scenes, objects)
    cues = measure_cues(candidates, scenes, objects, cache.embed_texts)
    if not cues:
        raise EmoKGEditError(
            f"The photos support none of the {len(candidates)} candidate cues. "
            "Check that each emotion's directory contains different photos."
        )
    edges = [
        *create_contains_edges(scenes, objects),
        *create_attribute_edges(vocabulary, cues, scenes, objects, gqa_attributes, emoset_counts),
        *create_emotion_edges(cues),
    ]
    attributes = {cue.attribute.text: cue.attribute for cue in cues}
    prototypes = torch.stack([cue.prototype for cue in cues])
    network = build_network(vocabulary, attributes, edges)
    emotion_directions = compute_emotion_directions(scenes)
    return KnowledgeGraph(vocabulary, attributes, prototypes, emotion_directions, network)
