"""`Perceiver`: the entry point to perception. It caches each model's output by image content."""

import logging
from collections import OrderedDict
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from ..core.emotions import EMOTIONS
from ..core.scene import Scene
from ..core.vocabulary import Vocabulary
from ..imaging.conversion import compute_fingerprint
from ..imaging.resampling import downscale
from ..networks.models import IMAGE_ENCODER, REGION_BACKBONE, Models
from .backbones import (
    encode_images,
    encode_images_large,
    extract_dino_features,
    run_detector,
    unbatch_features,
)
from .emotion.attribution import Cause, attribute_emotion
from .emotion.recogniser import Recogniser
from .emotion.scores import Scores
from .emotion.solver import SolverInput
from .heads import check_heads_directory, load_head
from .layers.segmentation_head import SegmentationHead
from .objects.detection import ObjectDetector
from .objects.scene_builder import build_scene
from .region.decoder import RegionDecoder
from .region.mask_refiner import MaskRefiner, create_colour_input

BATCH_SIZE = 8  # images in one forward pass

_CACHE_SIZE = 16  # images in each cache


class _Observation(NamedTuple):
    """The scene of one image, and the small recogniser's emotion logits."""

    scene: Scene
    logits: Tensor


class CoarseMaps(NamedTuple):
    """The heat map and the layer logits of one image, on the mask refiner's grid."""

    heat: Tensor  # [h, w] in 0..1
    layer_logits: Tensor  # [C, h, w], from the segmentation head


class Perceiver:
    """Runs the perception models on images, each [3, H, W] in 0..1. Heads load on first use."""

    def __init__(
        self, models: Models, vocabulary: Vocabulary, heads_directory: Path | None = None
    ) -> None:
        if heads_directory:
            check_heads_directory(heads_directory)
        self.models, self.vocabulary, self.heads_directory = models, vocabulary, heads_directory
        self._has_logged_fallback = False
        self._observation_cache: OrderedDict[bytes, _Observation] = OrderedDict()
        self._map_cache: OrderedDict[bytes, CoarseMaps] = OrderedDict()
        self._large_score_cache: OrderedDict[bytes, Tensor] = OrderedDict()

    def compute_scores(
        self, images: Sequence[Tensor], recogniser: str
    ) -> list[tuple[Scene, Scores]]:
        """Return the scene and scores of each of `images`. `recogniser` is "small" or "large"."""
        entries = self._get_observations(images)
        note = self.describe_fallback(recogniser)
        if note and not self._has_logged_fallback:
            logging.getLogger(__name__).warning(note)
            self._has_logged_fallback = True
        if recogniser == "large" and not note:
            rows = _get_or_compute(self._large_score_cache, self._compute_large_scores, entries)
        else:
            rows = [
                self.recogniser.compute_probabilities(observation.logits)
                for _, observation in entries
            ]
        return [
            (observation.scene, dict(zip(EMOTIONS, row.tolist(), strict=True)))
            for (_, observation), row in zip(entries, rows, strict=True)
        ]

    def describe_fallback(self, recogniser: str) -> str:
        """Return a warning if `recogniser` is "large" and that classifier is untrained, or ""."""
        if recogniser != "large" or self.recogniser.large.is_trained:
            return ""
        return (
            "The small recogniser is used, because solver.safetensors was trained without "
            "--recogniser large."
        )

    @torch.no_grad()
    def compute_causes(self, scene: Scene, emotion: str) -> list[Cause]:
        """Return the contribution of each object in `scene` to the small recogniser's `emotion`."""
        [(_, observation)] = self._get_observations([scene.pixels])
        return attribute_emotion(scene, observation.logits, emotion, self.recogniser, self.models)

    def compute_maps(self, images: Sequence[Tensor]) -> list[tuple[Scene, CoarseMaps]]:
        """Return the scene, heat map and layer logits of each of `images`."""
        entries = self._get_observations(images)
        maps = _get_or_compute(self._map_cache, self._decode_maps, entries)
        return list(zip((observation.scene for _, observation in entries), maps, strict=True))

    @cached_property
    def recogniser(self) -> Recogniser:
        """The emotion classifier, from solver.safetensors."""
        return load_head(Recogniser(), "solver", IMAGE_ENCODER, self.heads_directory)

    @cached_property
    def region_decoder(self) -> RegionDecoder:
        """The heat map decoder, from region.safetensors."""
        return load_head(RegionDecoder(), "region", REGION_BACKBONE, self.heads_directory)

    @cached_property
    def mask_refiner(self) -> MaskRefiner:
        """The heat map refiner, from outline.safetensors."""
        return load_head(MaskRefiner(), "outline", REGION_BACKBONE, self.heads_directory)

    @cached_property
    def segmentation_head(self) -> SegmentationHead:
        """The layer and depth estimator, from layers.safetensors."""
        return load_head(SegmentationHead(), "layers", REGION_BACKBONE, self.heads_directory)

    @cached_property
    def detector(self) -> ObjectDetector:
        """The object detector for the nouns of `vocabulary`."""
        return ObjectDetector(self.models, self.vocabulary)

    def _get_observations(self, images: Sequence[Tensor]) -> list[tuple[bytes, _Observation]]:
        """Return the cache key and the observation of each of `images`."""
        thumbnails = [downscale(image).clamp(0, 1).contiguous() for image in images]
        keys = list(map(compute_fingerprint, thumbnails))
        entries = list(zip(keys, thumbnails, strict=True))
        observations = _get_or_compute(self._observation_cache, self._compute_observations, entries)
        return list(zip(keys, observations, strict=True))

    def _compute_observations(self, images: Sequence[Tensor]) -> list[_Observation]:
        batch = run_detector(self.models, images) | encode_images(self.models, images)
        image_features = unbatch_features(batch)
        image_detections = [self.detector.detect_objects(features) for features in image_features]
        samples = [
            SolverInput.from_objects(embedding, detections.objects)
            for embedding, detections in zip(batch["embedding"], image_detections, strict=True)
        ]
        logits, attention = self.recogniser(SolverInput.stack_samples(samples))
        classifier = self.detector.label_classifier
        scenes = (
            build_scene(classifier, image, features, detections.assign_attention(weights))
            for image, features, detections, weights in zip(
                images, image_features, image_detections, attention.tolist(), strict=True
            )
        )
        return list(map(_Observation, scenes, logits))

    def _decode_maps(self, observations: Sequence[_Observation]) -> list[CoarseMaps]:
        images = [observation.scene.pixels for observation in observations]
        features = extract_dino_features(self.models, images)
        tokens = features["tokens"]
        heats = self.mask_refiner.refine_heat_maps(self.region_decoder(features), tokens, images)
        layer_logits = self.segmentation_head(tokens, create_colour_input(images))
        return list(map(CoarseMaps, heats, layer_logits))

    def _compute_large_scores(self, observations: Sequence[_Observation]) -> list[Tensor]:
        images = [observation.scene.pixels for observation in observations]
        embeddings = encode_images_large(self.models, images)["embedding"]
        logits = torch.stack([observation.logits for observation in observations])
        return list(self.recogniser.compute_probabilities(logits, embeddings))


@torch.no_grad()
def _get_or_compute[Value, Item](
    cache: OrderedDict[bytes, Value],
    compute_batch: Callable[[Sequence[Item]], list[Value]],
    entries: list[tuple[bytes, Item]],
) -> list[Value]:
    """Look up each (key, item) of `entries` in the LRU `cache`, computing the misses in batches."""
    misses = list({key: item for key, item in entries if key not in cache}.items())
    for start in range(0, len(misses), BATCH_SIZE):
        keys, batch = zip(*misses[start : start + BATCH_SIZE], strict=True)
        cache.update(zip(keys, compute_batch(batch), strict=True))
    values = [cache[key] for key, _ in entries]
    for key, _ in entries:
        cache.move_to_end(key)
    while len(cache) > _CACHE_SIZE:
        cache.popitem(last=False)
    return values
