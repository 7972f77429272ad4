"""Pseudo-labels for unannotated photos, from the encoder's patches, the detector and SAM."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from ...core.vocabulary import Vocabulary
from ...networks.models import DETECTOR
from ...perception.backbones import (
    ENCODER_GRID,
    Features,
    encode_images,
    run_detector,
    unbatch_features,
)
from ...perception.embeddings import LOGIT_SCALE, pool_patches
from ...perception.layers.segmentation_head import MASK_CLASSES
from ...perception.objects.labelling import LabelClassifier
from ...perception.region.mask_refiner import REFINER_GRID
from ..feature_cache import FeatureCache
from ..segments import (
    BOX_PROMPT_COUNT,
    UNSEGMENTED_WEIGHT,
    compute_segment_weights,
    decode_soft_masks,
    extract_segments,
)
from .annotated_dataset import LayerExample, create_empty_targets

# The object categories that belong to each mask class. "subject" is defined by traits instead.
_CLASS_CATEGORIES = {
    "sky": "sky",
    "ground": "ground road ice",
    "water": "water",
    "foliage": "tree plant",
    "wall": "building stonework room backdrop",
    "food": "fruit vegetable baked sweet dish drink",
    "flowers": "flower",
    "lamps": "lamp candle fire",
    "people": "person",
}
_SUBJECT_TRAITS = {"animate", "food", "flower", "vehicle", "thing"}
_TERRAIN_CLASSES = ("ground", "water", "foliage", "wall")
# Detector classes that do not count as subjects.
_FURNITURE_LABELS = {"dining table", "bed", "couch", "chair", "bench", "tv", "potted plant", "sink"}

_PSEUDO_LABEL_WEIGHT = 0.5  # relative to a human annotation
_MIN_DETECTION_CONFIDENCE = 0.7  # the masks of weaker detections are discarded
_MASK_THRESHOLD = 0.5  # binarises a soft mask
_MIN_SALIENT_HEAT, _MAX_BACKGROUND_HEAT = 0.6, 0.35  # heat between these is ambiguous
_MIN_SAM_AREA_RATIO = 0.4  # SAM's mask is used alone if it has this fraction of the encoder's area

# Thresholds on a class's probability. Between a pair of them, the loss weight is 0.
_BACKGROUND_ABSENT, _BACKGROUND_PRESENT = 0.1, 0.4
_SMALL_OBJECT_ABSENT, _SMALL_OBJECT_PRESENT = 0.15, 0.4  # food and flowers
_SUBJECT_ABSENT, _SUBJECT_PRESENT = 0.3, 0.6  # people and subjects
_BACKGROUND_TARGET_THRESHOLD = 0.3  # binarises the probability of a background class
_SKY_PRESENT, _TERRAIN_PRESENT = 0.35, 0.7  # the latter is for the sum over `_TERRAIN_CLASSES`
_OUTDOOR_ABSENT, _OUTDOOR_PRESENT = 0.1, 0.3  # for the whole photo's probability of being outdoors

_ClassLabels = Iterator[tuple[str, Tensor, Tensor | float]]  # (mask class, target, loss weight)


class _TeacherOutputs(NamedTuple):
    """The pretrained models' predictions for one photo. Each map is [h, w] in 0..1."""

    probabilities: dict[str, Tensor]  # the encoder's, by mask class
    outdoor_probability: float
    heat_map: Tensor
    people_mask: Tensor  # SAM's
    object_mask: Tensor  # SAM's


def generate_pseudo_labels(
    cache: FeatureCache,
    vocabulary: Vocabulary,
    photo_paths: Sequence[Path],
    heat_maps: Sequence[Tensor],
) -> Iterator[LayerExample]:
    """Yield an example for each of `photo_paths`, given its region's map in `heat_maps` (0..1)."""
    classifier = LabelClassifier(cache.models, vocabulary)
    detector_classes = cache.models.get_network(DETECTOR).config.id2label
    membership = _build_membership_matrix(vocabulary, classifier.categories)
    is_outdoor = torch.tensor([place.setting == "outdoor" for place in vocabulary.places]).float()
    batch_iterators = (
        cache.iterate_batches(extractor, photo_paths)
        for extractor in (encode_images, run_detector, extract_segments)
    )
    samples = zip(photo_paths, heat_maps, strict=True)
    for encoder_batch, detector_batch, segment_batch in zip(*batch_iterators, strict=True):
        logits = classifier.compute_logits(pool_patches(cache.models, encoder_batch["patches"]))
        class_probabilities = classifier.compute_category_probabilities(logits) @ membership
        place_logits = encoder_batch["embedding"] @ vocabulary.place_embeddings.T * LOGIT_SCALE
        for patch_probabilities, outdoor_probability, labels, segments in zip(
            class_probabilities.mT.unflatten(2, (ENCODER_GRID, ENCODER_GRID)),
            place_logits.softmax(1) @ is_outdoor,
            detector_batch["labels"],
            unbatch_features(segment_batch),
            strict=True,
        ):
            photo_path, heat_map = next(samples)
            names = [detector_classes[label] for label in labels[:BOX_PROMPT_COUNT].tolist()]
            probabilities = _smooth_over_segments(patch_probabilities, segments)
            outputs = _TeacherOutputs(
                dict(zip(MASK_CLASSES, probabilities, strict=True)),
                float(outdoor_probability),
                heat_map,
                _merge_box_masks(segments, [name == "person" for name in names]),
                _merge_box_masks(segments, [name not in _FURNITURE_LABELS for name in names]),
            )
            yield _create_example(photo_path, outputs)


def _build_membership_matrix(vocabulary: Vocabulary, categories: Sequence[str]) -> Tensor:
    """Return [K, C], with 1 where one of the K `categories` belongs to a mask class, else 0."""
    members = {name: text.split() for name, text in _CLASS_CATEGORIES.items()}
    members["subject"] = [
        name
        for name, category in vocabulary.categories.items()
        if category.traits & _SUBJECT_TRAITS and name != "backdrop"
    ]
    rows = [[category in members[name] for name in MASK_CLASSES] for category in categories]
    return torch.tensor(rows).float()


def _smooth_over_segments(patch_probabilities: Tensor, segments: Features) -> Tensor:
    """Upsample the noisy `patch_probabilities` [C, h, w], and average them within `segments`."""
    upsampled = functional.interpolate(patch_probabilities[None], REFINER_GRID, mode="bilinear")
    probabilities, masks = upsampled[0].flatten(1), decode_soft_masks(segments).flatten(1)
    areas = masks.sum(1).clamp(min=1)
    weights = compute_segment_weights(segments["quality"], areas, masks.shape[1])
    sums = (probabilities @ masks.T / areas * weights) @ masks + UNSEGMENTED_WEIGHT * probabilities
    averages = sums / (weights @ masks + UNSEGMENTED_WEIGHT)
    return averages.unflatten(1, (REFINER_GRID, REFINER_GRID))


def _merge_box_masks(segments: Features, is_selected: list[bool]) -> Tensor:
    """Return the union [h, w] of the confident box-prompted `segments` that `is_selected` marks."""
    is_used = (segments["confidence"] > _MIN_DETECTION_CONFIDENCE) & torch.tensor(is_selected)
    return (decode_soft_masks(segments)[:BOX_PROMPT_COUNT] * is_used[:, None, None]).amax(0)


def _create_example(photo_path: Path, outputs: _TeacherOutputs) -> LayerExample:
    target, weight = create_empty_targets()
    for name, class_target, class_weight in (
        *_label_background(outputs),
        *_label_sky(outputs),
        *_label_small_objects(outputs),
        *_label_subjects(outputs),
    ):
        channel = MASK_CLASSES.index(name)
        target[channel], weight[channel] = class_target, class_weight
    return LayerExample(photo_path, target, weight)


def _label_background(outputs: _TeacherOutputs) -> _ClassLabels:
    """Yield the target and loss weight of each terrain class and of "lamps", from `outputs`.

    Where the encoder predicts a subject, a low background probability is not used as a negative.
    """
    probabilities, is_object = outputs.probabilities, outputs.object_mask > _MASK_THRESHOLD
    has_no_subject = probabilities["subject"] < _SUBJECT_ABSENT
    for name in (*_TERRAIN_CLASSES, "lamps"):
        probability = probabilities[name]
        is_present = probability > _BACKGROUND_PRESENT
        is_known = ((probability < _BACKGROUND_ABSENT) & has_no_subject) | is_present | is_object
        if name == "foliage":  # ground may be grass
            is_known &= (probabilities["ground"] < _BACKGROUND_ABSENT) | is_present
        target = (probability > _BACKGROUND_TARGET_THRESHOLD) & ~is_object
        yield name, target, _PSEUDO_LABEL_WEIGHT * is_known


def _label_sky(outputs: _TeacherOutputs) -> _ClassLabels:
    """Yield the sky target from `outputs`; terrain, objects and indoor photos are negatives."""
    probabilities, is_object = outputs.probabilities, outputs.object_mask > _MASK_THRESHOLD
    is_outdoors = outputs.outdoor_probability > _OUTDOOR_PRESENT
    is_indoors = outputs.outdoor_probability < _OUTDOOR_ABSENT
    is_terrain = sum(probabilities[name] for name in _TERRAIN_CLASSES) > _TERRAIN_PRESENT
    is_sky = (probabilities["sky"] > _SKY_PRESENT) & ~is_object & is_outdoors
    yield "sky", is_sky, _PSEUDO_LABEL_WEIGHT * (is_sky | is_terrain | is_object | is_indoors)


def _label_small_objects(outputs: _TeacherOutputs) -> _ClassLabels:
    """Yield the targets and loss weights of "food" and "flowers", from `outputs`.

    A positive must also be salient, because the encoder assigns the class of the photo's subject
    to some background patches.
    """
    is_eligible = (outputs.heat_map > _MIN_SALIENT_HEAT) & (outputs.people_mask < _MASK_THRESHOLD)
    is_background = outputs.heat_map < _MAX_BACKGROUND_HEAT
    for name in ("food", "flowers"):
        probability = outputs.probabilities[name]
        is_present = (probability > _SMALL_OBJECT_PRESENT) & is_eligible
        is_known = (probability < _SMALL_OBJECT_ABSENT) | is_background | is_present
        yield name, is_present, _PSEUDO_LABEL_WEIGHT * is_known


def _label_subjects(outputs: _TeacherOutputs) -> _ClassLabels:
    """Yield the "people" and "subject" targets from `outputs`, preferring SAM's masks."""
    is_salient = outputs.heat_map > _MIN_SALIENT_HEAT
    is_background = outputs.heat_map < _MAX_BACKGROUND_HEAT
    for name, sam_mask in (("people", outputs.people_mask), ("subject", outputs.object_mask)):
        probability = outputs.probabilities[name]
        encoder_mask = (probability > _SUBJECT_PRESENT) & is_salient
        if (sam_mask > _MASK_THRESHOLD).sum() >= _MIN_SAM_AREA_RATIO * encoder_mask.sum():
            yield name, sam_mask, 1
        else:
            target = sam_mask.maximum(encoder_mask).half()
            is_known = (probability < _SUBJECT_ABSENT) | is_background | (target > _MASK_THRESHOLD)
            yield name, target, _PSEUDO_LABEL_WEIGHT * is_known
