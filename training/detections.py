"""Object detection on training photos, from cached features."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from ..core.scene import SceneObject
from ..core.vocabulary import Vocabulary
from ..perception.backbones import Features, encode_images, run_detector, unbatch_features
from ..perception.objects.detection import ObjectDetector
from .feature_cache import FeatureCache


def iterate_detections(
    cache: FeatureCache, vocabulary: Vocabulary, photo_paths: Sequence[Path]
) -> Iterator[tuple[Features, list[SceneObject]]]:
    """Yield the encoder and detector features, and the objects, of each of `photo_paths`."""
    detector = ObjectDetector(cache.models, vocabulary)
    for encoder_batch, detector_batch in zip(
        cache.iterate_batches(encode_images, photo_paths),
        cache.iterate_batches(run_detector, photo_paths),
        strict=True,
    ):
        for features in unbatch_features(encoder_batch | detector_batch):
            yield features, detector.detect_objects(features).objects
