"""SOLVER's ablations. Each variant changes one design choice of the paper."""

from collections.abc import Callable
from functools import partial

from torch import Tensor

from emokgedit.perception.emotion.solver import Solver

_MIN_DETECTED_CONFIDENCE = 1e-6  # padding has a confidence of 0


class ObjectsOnlySolver(Solver):
    """SOLVER without scene features."""

    def encode_scene(self, scene_embedding: Tensor) -> Tensor:
        """Return zeros. The layer still encodes `scene_embedding`, to preserve the RNG state."""
        return super().encode_scene(scene_embedding) * 0


class SingleEmbeddingSolver(Solver):
    """SOLVER with a shared sender and receiver embedding, which makes affinities symmetric."""

    def embed_receivers(self, emotional_features: Tensor) -> Tensor:
        """Embed `emotional_features` with the senders' layer."""
        return self.sender(emotional_features)


class UnmaskedSolver(Solver):
    """SOLVER without the confidence threshold on its nodes."""

    def compute_node_mask(self, confidence: Tensor) -> Tensor:
        """Return 1 for every object in `confidence` [B, N], and 0 for padding."""
        return (confidence >= _MIN_DETECTED_CONFIDENCE).float()


SOLVER_VARIANTS: dict[str, Callable[[], Solver]] = {
    "SOLVER (N = 10, L = 4)": Solver,
    "scene only": partial(Solver, node_count=0),
    "objects only": ObjectsOnlySolver,
    "no GCN": partial(Solver, layer_count=0),
    "one embedding": SingleEmbeddingSolver,
    "no mask": UnmaskedSolver,
    "N = 2": partial(Solver, node_count=2),
    "N = 20": partial(Solver, node_count=20),
    "L = 1": partial(Solver, layer_count=1),
    "L = 8": partial(Solver, layer_count=8),
}
