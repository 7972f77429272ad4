"""SOLVER (Yang et al.): a graph network over objects, fused by scene-based attention."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...core.emotions import EMOTIONS
from ...core.scene import SceneObject

EMBEDDING_WIDTH = 768  # of the image-text encoder
MAX_NODES = 20  # objects in one sample

_MIN_NODE_CONFIDENCE = 0.3  # less confident objects are masked out of the graph
_NODE_WIDTH = 128
_SCENE_WIDTH = 512
_DROPOUT = 0.5
_NAME_EMBEDDING_SCALE = 4  # input gain, since the components of a unit vector are small


class SolverInput(NamedTuple):
    """SOLVER's input sample or batch. Objects are sorted by descending confidence, zero-padded."""

    scene_embedding: Tensor  # [..., D]
    name_embeddings: Tensor  # [..., nodes, D]
    visual_embeddings: Tensor  # [..., nodes, D]
    confidence: Tensor  # [..., nodes]

    @classmethod
    def from_objects(cls, embedding: Tensor, objects: Sequence[SceneObject]) -> SolverInput:
        """Create one sample from an image's `embedding` [D] and the first `MAX_NODES` `objects`."""
        shape = (2, MAX_NODES, EMBEDDING_WIDTH)
        name_embeddings, visual_embeddings = torch.zeros(shape, dtype=torch.bfloat16)
        confidence = torch.zeros(MAX_NODES)
        for index, scene_object in enumerate(objects[:MAX_NODES]):
            name_embeddings[index] = scene_object.name_embedding
            visual_embeddings[index] = scene_object.embedding
            confidence[index] = scene_object.confidence
        return cls(embedding.clone(), name_embeddings, visual_embeddings, confidence)

    @classmethod
    def stack_samples(cls, samples: Sequence[SolverInput]) -> SolverInput:
        """Stack `samples` into one batch."""
        return cls(*map(torch.stack, zip(*samples, strict=True)))

    def select_samples(self, indices: Tensor, node_count: int = MAX_NODES) -> SolverInput:
        """Return the samples at `indices`, each with its first `node_count` objects."""
        node_fields = (field[indices, :node_count] for field in self[1:])
        return SolverInput(self.scene_embedding[indices], *node_fields)


class Solver(nn.Module):
    """SOLVER with `node_count` objects and `layer_count` GCN layers, the paper's N and L."""

    def __init__(self, *, node_count: int = 10, layer_count: int = 4) -> None:
        super().__init__()
        self.node_count = node_count
        # The submodules' attribute names are keys of solver.safetensors.
        self.read_scene = nn.Sequential(
            nn.BatchNorm1d(EMBEDDING_WIDTH, affine=False),
            nn.Dropout(_DROPOUT),
            nn.Linear(EMBEDDING_WIDTH, _SCENE_WIDTH),
            nn.GELU(),
        )
        self.read_name = nn.Linear(EMBEDDING_WIDTH, _NODE_WIDTH)
        self.read_look = nn.Linear(EMBEDDING_WIDTH, _NODE_WIDTH)
        self.sender, self.receiver = (nn.Linear(_NODE_WIDTH, _NODE_WIDTH) for _ in range(2))
        self.convolutions = nn.ModuleList(
            nn.Linear(_NODE_WIDTH, _NODE_WIDTH, bias=False) for _ in range(layer_count)
        )
        self.scene_query = nn.Linear(_SCENE_WIDTH, _NODE_WIDTH)
        self.object_key = nn.Linear(_NODE_WIDTH, _NODE_WIDTH)
        self.log_sharpness = nn.Parameter(torch.tensor(1.0))
        self.classify = nn.Sequential(
            nn.Dropout(_DROPOUT), nn.Linear(_SCENE_WIDTH + _NODE_WIDTH, len(EMOTIONS))
        )

    def forward(self, batch: SolverInput) -> tuple[Tensor, Tensor]:
        """Return the emotion logits [B, 8] and the attention [B, N] on each object of `batch`."""
        name_embeddings, visual_embeddings, confidence = (
            field[:, : self.node_count] for field in batch[1:]
        )
        node_mask = self.compute_node_mask(confidence)
        scene = self.encode_scene(batch.scene_embedding)
        nodes = self.read_name(_NAME_EMBEDDING_SCALE * name_embeddings.to(scene))
        nodes = nodes * node_mask[..., None]
        affinities = self.compute_affinities(visual_embeddings.to(scene), node_mask)
        for convolution in self.convolutions:
            nodes = nodes + convolution(affinities @ nodes)
        attention = self.compute_attention(scene, nodes) * node_mask
        # The mean is shrunk toward zero, so that the scene dominates with one object or none.
        objects = (attention[..., None] * nodes).sum(1) / (1 + node_mask.sum(1, keepdim=True))
        return self.classify(torch.cat([scene, objects], -1)), attention

    def compute_node_mask(self, confidence: Tensor) -> Tensor:
        """Return 1 where `confidence` [B, N] is at least `_MIN_NODE_CONFIDENCE`, else 0."""
        return (confidence >= _MIN_NODE_CONFIDENCE).float()

    def encode_scene(self, scene_embedding: Tensor) -> Tensor:
        """Return the scene features [B, 512] for `scene_embedding` [B, D]."""
        return self.read_scene(scene_embedding)

    def embed_receivers(self, emotional_features: Tensor) -> Tensor:
        """Return the receiver-node embeddings of `emotional_features` [B, N, 128]."""
        return self.receiver(emotional_features)

    def compute_affinities(self, visual_embeddings: Tensor, node_mask: Tensor) -> Tensor:
        """Return the edge weights [B, N, N] among the nodes in `node_mask` (eq. 1, 2 and 9)."""
        emotional_features = functional.normalize(self.read_look(visual_embeddings), dim=-1)
        return (
            (self.embed_receivers(emotional_features) @ self.sender(emotional_features).mT)
            * node_mask[:, None]
            * node_mask[..., None]
            / max(1, node_mask.shape[1]) ** 0.5
        )

    def compute_attention(self, scene: Tensor, nodes: Tensor) -> Tensor:
        """Return the attention [B, N], in 0..1, of the `scene` features on each of `nodes`."""
        similarity = functional.cosine_similarity(
            self.scene_query(scene)[:, None], self.object_key(nodes), dim=-1
        )
        return (similarity * self.log_sharpness.exp()).sigmoid()
