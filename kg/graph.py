"""The in-memory knowledge graph (MSA-KG): a networkx graph and the embeddings of its nodes."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import networkx as nx
import torch
from torch import Tensor

from ..core.emotions import EMOTIONS
from ..core.vocabulary import Vocabulary
from .schema import ATTRIBUTE, EMOTION, OBJECT, RELATIONS, SCENE, Attribute, Edge, Node, UserCue

_EMOTION_LOGIT_SCALE = 30.0  # the inverse temperature of the softmax over emotions


@dataclass(frozen=True, eq=False)
class KnowledgeGraph:
    """Scene, object, attribute and emotion nodes, with their weighted edges and embeddings."""

    vocabulary: Vocabulary
    attributes: dict[str, Attribute]  # by text
    prototypes: Tensor  # [N, D], in the order of `attributes`
    emotion_directions: Tensor  # [8, D], from the mean photo embedding to each emotion's mean
    network: nx.DiGraph
    user_cues: tuple[UserCue, ...] = ()
    has_treatments: bool = True  # if False, the graph's scene cues replace the treatments

    @cached_property
    def attribute_indices(self) -> dict[str, int]:
        """The row of `prototypes` for each attribute's text."""
        return {text: index for index, text in enumerate(self.attributes)}

    def iterate_edges(self) -> Iterator[Edge]:
        """Yield every edge of `network`, with its weight and evidence source."""
        for head, tail, data in self.network.edges(data=True):
            yield Edge(head, tail, data["weight"], data["source"])

    def compute_similarity(self, texts: list[str], embedding: Tensor) -> list[float]:
        """Return the similarity of `embedding` [D] to the prototype of each of `texts` (eq. 6).

        Each cosine is converted to its quantile among the training photos (0..1), so that all
        cues share one scale.
        """
        cosines = self.prototypes[[self.attribute_indices[text] for text in texts]] @ embedding
        means = torch.tensor([self.attributes[text].typical for text in texts])
        deviations = torch.tensor([self.attributes[text].spread for text in texts])
        return torch.special.ndtr((cosines - means) / deviations).tolist()

    def compute_statistics(self) -> dict[str, Any]:
        """Return the counts of nodes, edges and cues that `emokgedit kg stats` prints."""
        edges = list(self.iterate_edges())
        emotion_names = (edge.tail.name for edge in edges if edge.tail.type == EMOTION)
        return {
            "nodes": Counter(node.type for node in self.network),
            "edges": Counter(RELATIONS[edge.head.type, edge.tail.type] for edge in edges),
            "edge_sources": Counter(edge.source for edge in edges),
            "cue_types": Counter(attribute.type for attribute in self.attributes.values()),
            "prototypes": Counter(attribute.prototype for attribute in self.attributes.values()),
            "cues_per_emotion": Counter(emotion_names),
        }


def compute_emotion_probabilities(directions: Tensor, text_embeddings: Tensor) -> Tensor:
    """Return the softmax [N, 8] of `text_embeddings` [N, D] projected on `directions` [8, D]."""
    return (text_embeddings @ directions.T * _EMOTION_LOGIT_SCALE).softmax(-1)


def build_network(
    vocabulary: Vocabulary, attributes: Iterable[str], edges: Iterable[Edge]
) -> nx.DiGraph:
    """Return a directed graph of `edges`, with a node per place, noun, attribute and emotion."""
    network = nx.DiGraph()
    network.add_nodes_from(Node(SCENE, place.name) for place in vocabulary.places)
    network.add_nodes_from(Node(OBJECT, noun.name) for noun in vocabulary.nouns)
    network.add_nodes_from(Node(ATTRIBUTE, text) for text in attributes)
    network.add_nodes_from(Node(EMOTION, name) for name in EMOTIONS)
    network.add_edges_from(
        (head, tail, {"weight": weight, "source": source}) for head, tail, weight, source in edges
    )
    return network
