"""The per-edit metrics, and the paper's equations for them."""

from typing import NamedTuple

from torch import Tensor

from ..core.emotions import EMOTIONS, POSITIVE, Target

_IDEAL_SIMILARITY, _SIMILARITY_TOLERANCE = 0.75, 0.25  # the peak and the half-width of eq. 11
_MIN_COSINE = 1e-6  # positive, so that the sum in TEA's denominator is never 0


class Metric(NamedTuple):
    """A metric's display title, and the format specification of its values."""

    title: str
    format_spec: str


METRICS = {
    "ssim": Metric("SSIM", ".3f"),
    "aes": Metric("AesScore", ".2f"),
    "clip_i_prox": Metric("CLIP-I Prox", ".3f"),
    "semantic_c": Metric("Semantic-C", ".3f"),
    "acc8": Metric("Emo_Acc8", ".1%"),
    "acc2": Metric("Emo_Acc2", ".1%"),
    "tea": Metric("TEA", ".3f"),
    "psnr_outside": Metric("PSNR outside the mask", ".1f"),
}


def compute_clip_i_prox(similarity: float) -> float:
    """Return CLIP-I Prox (eq. 11), in 0..1, for the cosine `similarity` of a source and its edit."""
    return max(0.0, 1 - abs(similarity - _IDEAL_SIMILARITY) / _SIMILARITY_TOLERANCE)


def compute_target_emotion_activation(
    image_embedding: Tensor, emotion_embeddings: Tensor, target: Target
) -> float:
    """Return TEA (eq. 12 to 14) for `image_embedding` [D] and `emotion_embeddings` [8, D].

    Negative cosines are clamped, so that the result is in 0..1.
    """
    cosines = (emotion_embeddings @ image_embedding).clamp(min=_MIN_COSINE)
    probabilities = cosines / cosines.sum()
    return target.compute_probability(dict(zip(EMOTIONS, probabilities.tolist(), strict=True)))


def compute_accuracies(predicted_emotion: str, target: Target) -> dict[str, float]:
    """Return "acc8" (`predicted_emotion` is in `target`) and "acc2" (same polarity) as 1 or 0."""
    return {
        "acc8": float(predicted_emotion in target.weights),  # any emotion of a blend is correct
        "acc2": float((predicted_emotion in POSITIVE) == target.is_positive),
    }
