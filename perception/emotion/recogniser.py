"""The emotion recogniser: an ensemble of SOLVER and a scene classifier for each image encoder.

The small recogniser reuses the features that every edit computes. The large recogniser adds a
second image encoder.
"""

from torch import Tensor
from torch.nn import functional

from .scene_classifier import SceneClassifier
from .solver import EMBEDDING_WIDTH, MAX_NODES, Solver, SolverInput

_LARGE_EMBEDDING_WIDTH = 1024
_SOLVER_WEIGHT = 0.35  # of SOLVER's logits, relative to the scene classifier's
_SMALL_RECOGNISER_WEIGHT = 0.25  # of its logits, relative to the large scene classifier's


class Recogniser(SceneClassifier):
    """An ensemble of SOLVER and the scene classifiers of the small and large image encoders."""

    def __init__(self) -> None:
        super().__init__(EMBEDDING_WIDTH)
        self.solver = Solver()
        self.large = SceneClassifier(_LARGE_EMBEDDING_WIDTH)

    def forward(self, batch: SolverInput) -> tuple[Tensor, Tensor]:
        """Return the small recogniser's logits [B, 8] and padded object attention for `batch`."""
        logits, attention = self.solver(batch)
        logits = _SOLVER_WEIGHT * logits + self.compute_scene_logits(batch.scene_embedding)
        return logits, functional.pad(attention, (0, MAX_NODES))

    def compute_large_logits(self, logits: Tensor, embeddings: Tensor) -> Tensor:
        """Combine the small recogniser's `logits` [B, 8] with the large encoder's `embeddings`."""
        return _SMALL_RECOGNISER_WEIGHT * logits + self.large.compute_scene_logits(embeddings)

    def compute_probabilities(
        self, logits: Tensor, large_embeddings: Tensor | None = None
    ) -> Tensor:
        """Return probabilities for `logits` [..., 8], combined with `large_embeddings` if given."""
        if large_embeddings is None:
            return (logits / self.temperature).softmax(-1)
        large_logits = self.compute_large_logits(logits, large_embeddings)
        return (large_logits / self.large.temperature).softmax(-1)
