"""Construction of a graph's CONTAINS, HAS_ATTR and LEADS_TO edges."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import torch
from torch import Tensor

from ...core.grammar import split_words
from ...core.vocabulary import Vocabulary, format_category_tag
from ...kg.schema import (
    ATTRIBUTE,
    EMOTION,
    GLOBAL_CUE_TYPES,
    LEXICON_SOURCE,
    OBJECT,
    SCENE,
    Edge,
    Node,
)
from ..concepts import rank_emotional_concepts
from .measurement import MeasuredCue
from .observations import ObservationSet

_MIN_OBSERVATION_COUNT = 8  # a less frequent node falls back to its neighbours' edges
_MIN_EMOSET_COUNT = 100  # the same threshold, for photos in EmoSet
_CONCEPTS_PER_EMOTION = 30  # the top concepts that get edges regardless of their frequency
_MAX_CUES_PER_TYPE = 7  # for each node and emotion
_PRIOR_OBSERVATION_COUNT = 5  # the pseudo-count that smooths the weights of rare nodes
_AFFINITY_EXPONENT = 0.15  # small, so that a cue's intensity matters more than its affinity
_MIN_STD = 1e-6  # avoids division by zero for constant similarities


def create_contains_edges(scenes: ObservationSet, objects: ObservationSet) -> Iterator[Edge]:
    """Yield a CONTAINS edge for each pair of `scenes` and `objects` in more than one photo."""
    photo_counts = Counter(scene.place for scene in scenes.observations)
    pair_counts = Counter((detection.place, detection.name) for detection in objects.observations)
    for (place, name), count in pair_counts.items():
        if count > 1:
            weight = count / (photo_counts[place] + _PRIOR_OBSERVATION_COUNT)
            yield Edge(Node(SCENE, place), Node(OBJECT, name), round(weight, 3), "photos")


def create_emotion_edges(cues: Sequence[MeasuredCue]) -> Iterator[Edge]:
    """Yield an attribute-to-emotion edge for each supported emotion of each of `cues`."""
    for cue in cues:
        source = "photos" if cue.attribute.prototype == "photos" else "encoder"
        for emotion, weight in cue.emotion_weights.items():
            yield Edge(Node(ATTRIBUTE, cue.attribute.text), Node(EMOTION, emotion), weight, source)


def create_attribute_edges(
    vocabulary: Vocabulary,
    cues: Sequence[MeasuredCue],
    scenes: ObservationSet,
    objects: ObservationSet,
    gqa_attributes: Mapping[str, set[str]],
    emoset_counts: Mapping[tuple[str, str], int],
) -> Iterator[Edge]:
    """Yield the edges from scenes to the global `cues`, and from objects to the other `cues`.

    A node gets edges if it is frequent, is an emotional concept, has dedicated cues in the
    lexicon, or is the first of its category or environment.
    """
    scene_entries = [
        (place.name, place.setting, frozenset({place.setting})) for place in vocabulary.places
    ]
    object_entries = [
        (noun.name, noun.kind, vocabulary.get_tags(noun.name, noun.kind))
        for noun in vocabulary.nouns
    ]
    concept_nodes = _find_concept_nodes(objects)
    for node_type, entries, name_embeddings, observation_set in (
        (SCENE, scene_entries, vocabulary.place_embeddings, scenes),
        (OBJECT, object_entries, vocabulary.noun_embeddings, objects),
    ):
        level_cues = [
            cue for cue in cues if (cue.attribute.type in GLOBAL_CUE_TYPES) == (node_type == SCENE)
        ]
        if not level_cues:
            continue
        cue_embeddings = torch.stack([cue.text_embedding for cue in level_cues])
        image_scores = _standardise_columns(observation_set.embeddings @ cue_embeddings.T)
        name_scores = _standardise_columns(name_embeddings @ cue_embeddings.T)
        indices_by_name = observation_set.group_indices_by_name()
        lexicon_tags = {
            tag
            for cue in level_cues
            if cue.attribute.source == LEXICON_SOURCE
            for tag in cue.attribute.fits
        }
        linked_groups = set()
        for (name, group, tags), prior_scores in zip(entries, name_scores, strict=True):
            node, indices = Node(node_type, name), indices_by_name.get(name, [])
            is_frequent = len(indices) >= _MIN_OBSERVATION_COUNT
            is_frequent_in_emoset = emoset_counts.get((node_type, name), 0) >= _MIN_EMOSET_COUNT
            is_informative = is_frequent or is_frequent_in_emoset or node in concept_nodes
            if name in lexicon_tags:  # its own cues replace those of its category
                tags = tags - {format_category_tag(group)}
            elif is_informative or group not in linked_groups:
                linked_groups.add(group)
            else:
                continue
            score_sums = image_scores[indices].sum(0) + _PRIOR_OBSERVATION_COUNT * prior_scores
            affinities = torch.special.ndtr(score_sums / (len(indices) + _PRIOR_OBSERVATION_COUNT))
            source = "photos" if is_frequent else "encoder"
            gqa_words = gqa_attributes.get(name, set()) if node_type == OBJECT else set()
            yield from _select_top_edges(node, tags, level_cues, affinities, source, gqa_words)


def _find_concept_nodes(objects: ObservationSet) -> set[Node]:
    """Return the object nodes that are among SOLVER's top concepts for any emotion."""
    attention = ({detection.name: detection.attention} for detection in objects.observations)
    rankings = rank_emotional_concepts(zip(objects.labels.tolist(), attention, strict=True))
    return {
        Node(OBJECT, name)
        for ranking in rankings.values()
        for name in list(ranking)[:_CONCEPTS_PER_EMOTION]
    }


def _select_top_edges(
    node: Node,
    tags: frozenset[str],
    cues: Sequence[MeasuredCue],
    affinities: Tensor,
    source: str,
    gqa_words: set[str],
) -> Iterator[Edge]:
    """Yield edges from `node` to the best `cues` that match `tags`, per emotion and cue type.

    A weight is the cue's entry in `affinities` (0..1), moved halfway to 1 if GQA confirms the cue.
    """
    scored_edges: dict[tuple[str, str], list[tuple[float, Edge]]] = {}
    for cue, affinity in zip(cues, affinities.tolist(), strict=True):
        attribute = cue.attribute
        if "any" in attribute.fits or attribute.fits & tags:
            is_confirmed = bool(gqa_words) and gqa_words.issuperset(split_words(attribute.text))
            weight, edge_source = (
                ((1 + affinity) / 2, "GQA") if is_confirmed else (affinity, source)
            )
            edge = Edge(node, Node(ATTRIBUTE, attribute.text), round(weight, 2), edge_source)
            for emotion, intensity in cue.emotion_weights.items():
                score = weight**_AFFINITY_EXPONENT * intensity
                scored_edges.setdefault((emotion, attribute.type), []).append((score, edge))
    for group in scored_edges.values():
        yield from (edge for _, edge in sorted(group, reverse=True)[:_MAX_CUES_PER_TYPE])


def _standardise_columns(matrix: Tensor) -> Tensor:
    return (matrix - matrix.mean(0)) / matrix.std(0, correction=0).clamp(min=_MIN_STD)
