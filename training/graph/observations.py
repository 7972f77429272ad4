"""The scenes and objects detected in labelled photos, from which a graph is estimated."""

from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from ...core.box import Box
from ...core.errors import EmoKGEditError
from ...core.vocabulary import Vocabulary
from ...perception.emotion.recogniser import Recogniser
from ...perception.emotion.solver import SolverInput
from ...perception.objects.detection import CONFIDENCE_THRESHOLD
from ..concepts import compute_object_attention
from ..detections import iterate_detections
from ..feature_cache import FeatureCache
from ..labelled_dataset import LabelledPhotos

_MIN_PATCH_COUNT = 4  # a smaller object is unlikely to determine the photo's emotion


class Observation(NamedTuple):
    """One occurrence of a scene category or an object in a photo."""

    name: str
    tags: frozenset[str]  # an object's name, category and traits, or a scene's environment
    place: str  # the photo's scene category
    photo_path: Path
    box: Box
    attention: float = 1.0  # SOLVER's attention weight for the object


class ObservationSet(NamedTuple):
    """N observations, with their image embeddings [N, D] and emotion labels [N]."""

    observations: list[Observation]
    embeddings: Tensor
    labels: Tensor

    def match_tags(self, tags: frozenset[str]) -> Tensor:
        """Return booleans [N] that mark the observations with any of `tags`. "any" matches all."""
        matches = [
            "any" in tags or bool(tags & observation.tags) for observation in self.observations
        ]
        return torch.tensor(matches, dtype=torch.bool)

    def group_indices_by_name(self) -> dict[str, list[int]]:
        """Return the indices of the observations of each scene or object name."""
        indices_by_name: dict[str, list[int]] = {}
        for index, observation in enumerate(self.observations):
            indices_by_name.setdefault(observation.name, []).append(index)
        return indices_by_name


def collect_observations(
    cache: FeatureCache, recogniser: Recogniser, vocabulary: Vocabulary, photos: LabelledPhotos
) -> tuple[ObservationSet, ObservationSet]:
    """Return the scene observations and the salient object observations of `photos`."""
    scenes, objects, scene_embeddings, object_embeddings, object_labels = [], [], [], [], []
    for path, label, (features, detections) in zip(
        photos.paths,
        photos.labels.tolist(),
        iterate_detections(cache, vocabulary, photos.paths),
        strict=True,
    ):
        embedding = features["embedding"]
        place = vocabulary.places[int((vocabulary.place_embeddings @ embedding).argmax())]
        scenes.append(Observation(place.name, frozenset({place.setting}), place.name, path, Box()))
        scene_embeddings.append(embedding.clone())
        solver_input = SolverInput.from_objects(embedding, detections)
        attention = compute_object_attention(recogniser, solver_input, detections)
        # Only the first detection of each name is kept, so that a crowd counts as one observation.
        salient_detections = {
            detection.name: detection
            for detection in reversed(detections)
            if detection.confidence >= CONFIDENCE_THRESHOLD
            and detection.patch_mask.sum() >= _MIN_PATCH_COUNT
        }
        for name, detection in salient_detections.items():
            tags = vocabulary.get_tags(name, detection.category)
            objects.append(
                Observation(name, tags, place.name, path, detection.box, attention.get(name, 0))
            )
            object_embeddings.append(detection.embedding.clone())
            object_labels.append(label)
    if not objects:
        raise EmoKGEditError(
            f"Cannot build a graph: no objects were detected in the {len(photos.paths)} photos."
        )
    return (
        ObservationSet(scenes, torch.stack(scene_embeddings), photos.labels),
        ObservationSet(objects, torch.stack(object_embeddings), torch.tensor(object_labels)),
    )
