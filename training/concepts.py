"""SOLVER's emotional object concepts: the objects that best discriminate each emotion."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

from ..core.emotions import EMOTIONS
from ..core.scene import SceneObject
from ..perception.emotion.recogniser import Recogniser
from ..perception.emotion.solver import SolverInput
from ..perception.objects.detection import CONFIDENCE_THRESHOLD


def compute_object_attention(
    recogniser: Recogniser, sample: SolverInput, objects: Sequence[SceneObject]
) -> dict[str, float]:
    """Return SOLVER's highest attention weight for each name among the confident `objects`."""
    weights = recogniser.solver(SolverInput.stack_samples([sample]))[1][0].tolist()
    weighted_names = [
        (weight, scene_object.name)
        for weight, scene_object in zip(weights, objects, strict=False)
        if scene_object.confidence >= CONFIDENCE_THRESHOLD
    ]
    return {name: weight for weight, name in sorted(weighted_names)}


def rank_emotional_concepts(
    samples: Iterable[tuple[int, dict[str, float]]],
) -> dict[str, dict[str, float]]:
    """Rank object names for each emotion by the TF-IDF of frequency times mean attention.

    Each of `samples` is one photo's label and its attention weights by object name. Nearly every
    object occurs under every emotion, so the document frequency is the perplexity of its weights.
    """
    attention_sums = [Counter[str]() for _ in EMOTIONS]
    photo_counts = Counter[int]()
    for label, attention in samples:
        attention_sums[label].update(attention)
        photo_counts[label] += 1
    scores: dict[str, dict[str, float]] = {emotion: {} for emotion in EMOTIONS}
    for name in set().union(*attention_sums):
        weights = [
            sums[name] / max(1, photo_counts[label]) for label, sums in enumerate(attention_sums)
        ]
        probabilities = [weight / sum(weights) for weight in weights if weight]
        entropy = -sum(probability * math.log(probability) for probability in probabilities)
        for emotion, weight in zip(EMOTIONS, weights, strict=True):
            if weight:
                scores[emotion][name] = weight * (math.log(len(EMOTIONS)) - entropy)
    return {
        emotion: dict(sorted(scores_by_name.items(), key=lambda item: (-item[1], item[0])))
        for emotion, scores_by_name in scores.items()
    }
