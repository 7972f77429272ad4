"""Open-vocabulary object detection.

The pretrained detector has 80 classes. The encoder classifies every patch over the whole
vocabulary, which verifies the detections, refines their labels, and finds objects that have no
detector class: sky, water, foliage and buildings.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from ...core.box import Box
from ...core.scene import SceneObject
from ...core.vocabulary import Vocabulary
from ...networks.models import DETECTOR, Models
from ..backbones import ENCODER_GRID, Features
from ..embeddings import compute_box_patch_masks, pool_patches
from .labelling import LabelClassifier, Proposal

# SDXL generates any noun in its prompt, so less confident objects are only inputs to SOLVER.
CONFIDENCE_THRESHOLD = 0.7

# Proposals from the detector's boxes.
_MIN_DETECTOR_CONFIDENCE = 0.1
_NMS_IOU = 0.6  # above this, a box duplicates a more confident one of its category
_UNSUPPORTED_FACTOR = 0.4  # on the confidence of a box in which no patch has its category
_SUPPORT_GAIN = 4  # the increase of that factor with the patches' mean probability
_BOX_MASK_FLOOR = 1e-3  # keeps the patch mask of an unsupported box non-empty

# Proposals from the patches' category probabilities.
_MIN_PATCH_PROBABILITY = 0.4
_MIN_NEIGHBOURHOOD_PROBABILITY = 0.35  # the mean over 3 x 3 patches
_MIN_PATCH_COUNT = 6
_PATCH_BASE_CONFIDENCE = 0.55
_PATCHES_PER_CONFIDENCE = 30  # the confidence rises by the reciprocal for each certain patch

# Verification against the whole image's embedding.
_SMALL_PATCH_COUNT = 4  # a smaller object needs verification
_TRUSTED_CONFIDENCE = 0.8  # a less confident object also needs verification
_MIN_VERIFYING_PROBABILITY = 0.02  # of the object's noun
_MAX_UNVERIFIED_CONFIDENCE = 0.5
_MIN_DOMINANT_PROBABILITY = 0.75  # of a category that is added although it was not detected

# Reclassification of a person as a statue.
_MIN_STATUE_AREA = 0.02  # fraction of the image
_MIN_STATUE_PROBABILITY = 0.4
_MIN_STATUE_RATIO = 4  # of that probability to the person category's

# The people mask favours recall, since repainting a person is the worse error.
_MIN_PERSON_CONFIDENCE = 0.3
_PERSON_MARGIN = 0.02  # fraction of the image, on each side of a box

_DETECTOR_SYNONYMS = {
    "couch": "sofa",
    "tv": "television",
    "potted plant": "houseplant",
    "sports ball": "ball",
    "donut": "doughnut",
    "cell phone": "phone",
    "mouse": "computer mouse",
    "remote": "remote control",
    "hair drier": "hair dryer",
    "dining table": "table",
}


class Detections(NamedTuple):
    """The objects in one image, and the patches that may contain a person."""

    objects: list[SceneObject]  # in descending order of confidence
    people_mask: Tensor  # on the encoder's grid

    def assign_attention(self, attention: list[float]) -> Detections:
        """Return a copy with each object's `attention` field set from the list `attention`."""
        pairs = zip(self.objects, attention, strict=False)
        return self._replace(
            objects=[replace(scene_object, attention=weight) for scene_object, weight in pairs]
        )


class ObjectDetector:
    """Combines the detector's boxes with patch classification over `vocabulary`."""

    def __init__(self, models: Models, vocabulary: Vocabulary) -> None:
        self.models, self.vocabulary = models, vocabulary
        self.label_classifier = LabelClassifier(models, vocabulary)
        labels: dict[int, str] = models.get_network(DETECTOR).config.id2label
        self._noun_indices_by_label = {
            label: vocabulary.noun_indices.get(_DETECTOR_SYNONYMS.get(name, name))
            for label, name in labels.items()
        }

    def detect_objects(self, features: Features) -> Detections:
        """Return the objects in one image, from the detector's and the encoder's `features`."""
        classifier, patches = self.label_classifier, features["patches"][None]
        patch_logits = classifier.compute_logits(pool_patches(self.models, patches)[0])
        patch_probabilities = classifier.compute_category_probabilities(patch_logits).T
        proposals = self._propose_from_boxes(features, patch_probabilities)
        proposals += self._propose_from_patches(patch_probabilities, proposals)
        objects = self._label_proposals(proposals, patches)
        people_mask = _compute_people_mask(objects)
        embedding = features["embedding"]
        image_logits = classifier.compute_logits(embedding)
        objects = self._reclassify_statues(objects, patches)
        objects = [self._verify_object(scene_object, image_logits) for scene_object in objects]
        objects += self._recover_missed_subject(
            embedding, image_logits, patch_probabilities, objects
        )
        objects.sort(key=lambda scene_object: -scene_object.confidence)
        return Detections(objects, people_mask)

    def _propose_from_boxes(
        self, features: Features, patch_probabilities: Tensor
    ) -> list[Proposal]:
        """Return the detector's boxes, rescored by `patch_probabilities` [categories, patches]."""
        proposals: list[Proposal] = []
        columns = (features[name].tolist() for name in ("boxes", "labels", "confidence"))
        for box_mask, edges, label, confidence in zip(
            compute_box_patch_masks(features["boxes"]), *columns, strict=True
        ):
            noun_index = self._noun_indices_by_label.get(label)
            if noun_index is None or confidence < _MIN_DETECTOR_CONFIDENCE:
                continue
            box, category_index = (
                Box(*edges),
                int(self.label_classifier.noun_categories[noun_index]),
            )
            if any(
                other.category_index == category_index and box.compute_iou(other.box) > _NMS_IOU
                for other in proposals
            ):
                continue
            patch_mask = box_mask * patch_probabilities[category_index]
            # For example, the detector labels a shark as an airplane, but no patch is an aircraft.
            support = float(patch_mask.sum() / box_mask.sum().clamp(min=1e-6))
            confidence *= min(1.0, _UNSUPPORTED_FACTOR + _SUPPORT_GAIN * support)
            patch_mask = patch_mask + _BOX_MASK_FLOOR * box_mask
            proposals.append(Proposal(category_index, box, patch_mask, confidence, noun_index))
        return proposals

    def _propose_from_patches(
        self, patch_probabilities: Tensor, box_proposals: list[Proposal]
    ) -> list[Proposal]:
        """Propose categories from `patch_probabilities` that have no confident box proposal."""
        grids = patch_probabilities.reshape(-1, ENCODER_GRID, ENCODER_GRID)
        smoothed = functional.avg_pool2d(grids, 3, 1, 1, count_include_pad=False).flatten(1)
        # An isolated patch often encodes the whole image, so its neighbours must agree.
        masks = patch_probabilities > _MIN_PATCH_PROBABILITY
        masks &= smoothed > _MIN_NEIGHBOURHOOD_PROBABILITY
        detected_indices = {
            proposal.category_index
            for proposal in box_proposals
            if proposal.confidence >= CONFIDENCE_THRESHOLD
        }
        proposals = []
        for index in (masks.sum(1) >= _MIN_PATCH_COUNT).nonzero().flatten().tolist():
            category = self.vocabulary.categories[self.label_classifier.categories[index]]
            if index in detected_indices or not category.named:
                continue
            mask = masks[index]
            box = Box.from_mask(mask.view(ENCODER_GRID, ENCODER_GRID))
            evidence = float(smoothed[index][mask].sum()) / _PATCHES_PER_CONFIDENCE
            confidence = min(1.0, _PATCH_BASE_CONFIDENCE + evidence)
            patch_mask = patch_probabilities[index] * mask
            proposals.append(Proposal(index, box, patch_mask, confidence, None))
        return proposals

    def _label_proposals(self, proposals: list[Proposal], patches: Tensor) -> list[SceneObject]:
        if not proposals:
            return []
        patch_masks = torch.stack([proposal.patch_mask for proposal in proposals])
        embeddings = pool_patches(self.models, patches, patch_masks[None])[0]
        logits = self.label_classifier.compute_logits(embeddings)
        return list(map(self.label_classifier.label_proposal, proposals, embeddings, logits))

    def _verify_object(self, scene_object: SceneObject, image_logits: Tensor) -> SceneObject:
        """Cap the confidence of a small or uncertain `scene_object` that `image_logits` reject."""
        traits, confidence = scene_object.traits, scene_object.confidence
        is_small = scene_object.patch_mask.sum() < _SMALL_PATCH_COUNT and "animate" not in traits
        is_reliable = scene_object.is_background or traits & {"person", "plant"}
        is_uncertain = confidence < _TRUSTED_CONFIDENCE and not is_reliable
        probability = image_logits.softmax(0)[self.vocabulary.noun_indices[scene_object.name]]
        if probability >= _MIN_VERIFYING_PROBABILITY or not (is_small or is_uncertain):
            return scene_object
        return replace(scene_object, confidence=min(confidence, _MAX_UNVERIFIED_CONFIDENCE))

    def _recover_missed_subject(
        self,
        embedding: Tensor,
        image_logits: Tensor,
        patch_probabilities: Tensor,
        objects: list[SceneObject],
    ) -> list[SceneObject]:
        """Return an object for the dominant category in `image_logits`, if `objects` lacks it."""
        classifier = self.label_classifier
        probability, best_index = classifier.compute_category_probabilities(image_logits).max(0)
        index = int(best_index)
        mask = patch_probabilities[index] > _MIN_PATCH_PROBABILITY
        detected = {
            scene_object.category
            for scene_object in objects
            if scene_object.confidence >= CONFIDENCE_THRESHOLD
        }
        if (
            probability < _MIN_DOMINANT_PROBABILITY
            or mask.sum() < _MIN_PATCH_COUNT
            or classifier.categories[index] in {*detected, "person"}
        ):
            return []
        box = Box.from_mask(mask.view(ENCODER_GRID, ENCODER_GRID))
        proposal = Proposal(index, box, patch_probabilities[index] * mask, 1, None)
        return [classifier.label_proposal(proposal, embedding, image_logits)]

    def _reclassify_statues(self, objects: list[SceneObject], patches: Tensor) -> list[SceneObject]:
        """Relabel each person in `objects` whose whole box is classified as a statue.

        The detector and the individual patches of a face both classify a statue as a person.
        """
        classifier, categories = self.label_classifier, self.label_classifier.categories
        people = [
            scene_object
            for scene_object in objects
            if scene_object.category == "person" and scene_object.box.area > _MIN_STATUE_AREA
        ]
        if not people or "statue" not in categories:
            return objects
        box_masks = compute_box_patch_masks(torch.tensor([person.box for person in people]))
        embeddings = pool_patches(self.models, patches, box_masks[None])[0]
        statue_index, person_index = categories.index("statue"), categories.index("person")
        statues = {}
        for person, embedding, logits in zip(
            people, embeddings, classifier.compute_logits(embeddings), strict=True
        ):
            probabilities = classifier.compute_category_probabilities(logits)
            threshold = max(
                _MIN_STATUE_PROBABILITY, _MIN_STATUE_RATIO * probabilities[person_index]
            )
            if probabilities[statue_index] > threshold:
                proposal = Proposal(
                    statue_index, person.box, person.patch_mask, person.confidence, None
                )
                statues[person] = classifier.label_proposal(proposal, embedding, logits)
        return [statues.get(scene_object, scene_object) for scene_object in objects]


def _compute_people_mask(objects: list[SceneObject]) -> Tensor:
    """Return 1 on each patch that the padded box of a person in `objects` touches, and else 0."""
    boxes = [
        scene_object.box
        for scene_object in objects
        if scene_object.category == "person" and scene_object.confidence > _MIN_PERSON_CONFIDENCE
    ]
    padded_boxes = torch.tensor(boxes).view(-1, 4) + _PERSON_MARGIN * torch.tensor([-1, -1, 1, 1])
    return compute_box_patch_masks(padded_boxes).any(0).float().view(ENCODER_GRID, ENCODER_GRID)
