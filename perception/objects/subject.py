"""Labelling a region's subject, which the detector may have missed, mislabelled or fragmented."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from ...core.box import Box
from ...core.scene import Scene, SceneObject
from ..embeddings import compute_box_coverage, pool_patches
from .labelling import LabelClassifier, Proposal

_MIN_CATEGORY_PROBABILITY = 0.3  # for the region's label to replace or add an object
_CONTEXT_WEIGHT = 0.2  # of the whole image's embedding, which stabilises that of a region
_DOMINANT_COVERAGE = 0.4  # fraction of the region that a box must cover to be its subject
_MIN_FRAGMENT_CONTAINMENT = 0.8  # fraction of a fragment's box inside the subject's


def label_region_subject(scene: Scene, patch_mask: Tensor, classifier: LabelClassifier) -> Scene:
    """Return `scene` with the subject of `patch_mask`, on the encoder's grid, among its objects."""
    objects = _merge_subject(scene, patch_mask, classifier)
    distinct = tuple(
        scene_object for scene_object in objects if not _is_redundant(scene_object, objects)
    )
    return replace(scene, objects=distinct)


def _is_redundant(scene_object: SceneObject, objects: Sequence[SceneObject]) -> bool:
    """Return whether `objects` has a more specific name for `scene_object` ("dining table")."""
    return any(
        other.category == scene_object.category and other.name.endswith(f" {scene_object.name}")
        for other in objects
    )


def _merge_subject(
    scene: Scene, patch_mask: Tensor, classifier: LabelClassifier
) -> Sequence[SceneObject]:
    """Classify the region `patch_mask`, and relabel an object of `scene` or add a new one."""

    def compute_coverage(*objects: SceneObject) -> float:
        return float((compute_box_coverage(objects) * patch_mask).sum() / patch_mask.sum())

    def compute_context_logits(embedding: Tensor) -> Tensor:
        return classifier.compute_logits(embedding.lerp(scene.embedding, _CONTEXT_WEIGHT))

    # Detections of people and animals are reliable, so they are not relabelled.
    animate_objects = (
        scene_object for scene_object in scene.objects if "animate" in scene_object.traits
    )
    if not patch_mask.any() or compute_coverage(*animate_objects) > _DOMINANT_COVERAGE:
        return scene.objects
    embedding = pool_patches(classifier.models, scene.patches[None], patch_mask.view(1, 1, -1))[
        0, 0
    ]
    logits = compute_context_logits(embedding)
    probability, category_index = _classify_category(logits, classifier)
    category = classifier.categories[category_index]
    if probability < _MIN_CATEGORY_PROBABILITY or category == "person":
        return scene.objects
    candidates = (
        scene_object for scene_object in scene.objects if scene_object.category == category
    )
    match = max(candidates, key=compute_coverage, default=None)
    if match and (
        compute_coverage(match) > _DOMINANT_COVERAGE
        or not (match.is_environment or "food" in match.traits)
    ):
        match_logits = logits if match.is_environment else compute_context_logits(match.embedding)
        subject = classifier.refine_label(match, match_logits)
        subject = replace(subject, patch_mask=match.patch_mask.maximum(patch_mask))
    else:
        box = Box.from_mask(patch_mask > patch_mask.max() / 2)
        proposal = Proposal(int(category_index), box, patch_mask.flatten(), 1, None)
        subject = classifier.label_proposal(proposal, embedding, logits)
        subject = classifier.refine_label(subject, logits)

    def is_food_fragment(scene_object: SceneObject) -> bool:
        shared_area = scene_object.box.compute_intersection(subject.box).area
        return (
            shared_area > _MIN_FRAGMENT_CONTAINMENT * scene_object.box.area
            and "food" in scene_object.traits & subject.traits
            and compute_coverage(scene_object) < _DOMINANT_COVERAGE
        )

    others = (
        scene_object
        for scene_object in scene.objects
        if scene_object is not match and not is_food_fragment(scene_object)
    )
    return sorted([subject, *others], key=lambda scene_object: "animate" not in scene_object.traits)


def _classify_category(logits: Tensor, classifier: LabelClassifier) -> tuple[Tensor, Tensor]:
    """Return the probability and index of the top category for the noun `logits`."""
    probabilities = classifier.compute_category_probabilities(logits)
    # A category that captions omit, such as fur, cannot be a subject.
    categories = classifier.vocabulary.categories.values()
    probabilities *= torch.tensor([category.named for category in categories])
    return (probabilities / probabilities.sum()).max(0)
