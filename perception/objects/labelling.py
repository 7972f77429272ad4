"""Zero-shot labelling of objects, with a generic noun where the specific one is uncertain."""

from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor

from ...core.box import Box
from ...core.scene import SceneObject
from ...core.vocabulary import Vocabulary
from ...networks.models import Models
from ..backbones import ENCODER_GRID
from ..embeddings import LOGIT_SCALE

# Priors on the nouns, in logits.
_RARE_PENALTY = 2.5
_GENERIC_BONUS = 1.0
_DETECTOR_BONUS = 3.0

# The probability within its category that a noun needs, or else a fallback is used.
_MIN_NOUN_PROBABILITY = 0.35
_MIN_PERSON_PROBABILITY = 0.8
_MIN_FINE_GRAINED_PROBABILITY = 0.75
_FINE_GRAINED_GENERICS = ("trees", "building")  # their specific nouns are easily confused

_MIN_RELABEL_PROBABILITY = 0.3  # of a noun that replaces an existing label
_MAX_RELABEL_RATIO = 0.5  # of the existing label's probability to its replacement's
_UNCERTAIN_BASE_FACTOR = 0.5  # plus the noun's probability, scales an uncertain label's confidence
_MAX_UNNAMED_CONFIDENCE = 0.5  # keeps categories that captions omit below the naming threshold

_MERGED_CATEGORIES = {"body": "person", "clothing": "person"}  # a hand or a coat implies a person
_PERSON_NOUNS = ("person", "child", "baby")  # sex and occupation are never inferred
_EXCLUDED_NOUNS = ("rain", "skyline")  # any overcast sky matches rain; "city skyline" is clearer


class Proposal(NamedTuple):
    """A candidate object with a box and a category, before its noun is selected."""

    category_index: int
    box: Box
    patch_mask: Tensor  # on the encoder's grid, at any scale
    confidence: float
    detected_noun_index: int | None  # the detector's label, in `Vocabulary.nouns`


class LabelClassifier:
    """Classifies embeddings into the nouns and categories of `vocabulary`."""

    def __init__(self, models: Models, vocabulary: Vocabulary) -> None:
        self.models, self.vocabulary = models, vocabulary
        self.categories = list(vocabulary.categories)
        nouns = vocabulary.nouns
        merged = [_MERGED_CATEGORIES.get(noun.kind, noun.kind) for noun in nouns]
        self.noun_categories = torch.tensor([self.categories.index(name) for name in merged])
        self._prior = torch.tensor(
            [
                _GENERIC_BONUS * (noun.name == vocabulary.categories[noun.kind].generic)
                - _RARE_PENALTY * noun.rare
                for noun in nouns
            ]
        )
        self._is_allowed = torch.tensor(
            [
                noun.name in _PERSON_NOUNS if name == "person" else noun.name not in _EXCLUDED_NOUNS
                for noun, name in zip(nouns, merged, strict=True)
            ]
        )
        self._weights = (vocabulary.noun_embeddings.T * LOGIT_SCALE).contiguous()

    def compute_logits(self, embeddings: Tensor) -> Tensor:
        """Return the logits [..., nouns] of `embeddings` [..., D]."""
        return embeddings @ self._weights + self._prior

    def compute_category_probabilities(self, logits: Tensor) -> Tensor:
        """Sum the softmax of `logits` [..., nouns] by category, giving [..., categories]."""
        probabilities = torch.zeros(*logits.shape[:-1], len(self.categories))
        return probabilities.index_add_(-1, self.noun_categories, logits.softmax(-1))

    def refine_label(self, scene_object: SceneObject, logits: Tensor) -> SceneObject:
        """Relabel `scene_object` if `logits` rank another specific noun of its category higher."""
        vocabulary = self.vocabulary
        current_index = vocabulary.noun_indices[scene_object.name]
        category_index = int(self.noun_categories[current_index])
        probabilities = self._mask_logits(logits, category_index).softmax(0)
        best_index = int(probabilities.argmax())
        is_better = (
            probabilities[best_index] > _MIN_RELABEL_PROBABILITY
            and probabilities[current_index] < _MAX_RELABEL_RATIO * probabilities[best_index]
            and vocabulary.nouns[best_index].name
            != vocabulary.categories[scene_object.category].generic
        )
        return self.relabel_object(scene_object, best_index) if is_better else scene_object

    def relabel_object(self, scene_object: SceneObject, noun_index: int) -> SceneObject:
        """Return a copy of `scene_object` labelled with the noun at `noun_index`."""
        noun = self.vocabulary.nouns[noun_index]
        embedding = self.vocabulary.noun_embeddings[noun_index]
        return replace(
            scene_object, name=noun.name, countable=noun.countable, name_embedding=embedding
        )

    def label_proposal(self, proposal: Proposal, embedding: Tensor, logits: Tensor) -> SceneObject:
        """Create an object from `proposal`, with a noun of its category selected by `logits`."""
        category_name = self.categories[proposal.category_index]
        category = self.vocabulary.categories[category_name]
        noun_index, confidence = self._select_noun(proposal, logits)
        noun = self.vocabulary.nouns[noun_index]
        patch_mask = proposal.patch_mask / proposal.patch_mask.max().clamp(min=1e-9)
        return SceneObject(
            noun.name,
            category_name,
            category.traits,
            noun.countable,
            proposal.box,
            confidence if category.named else min(confidence, _MAX_UNNAMED_CONFIDENCE),
            patch_mask.view(ENCODER_GRID, -1),
            embedding,
            self.vocabulary.noun_embeddings[noun_index],
        )

    def _select_noun(self, proposal: Proposal, logits: Tensor) -> tuple[int, float]:
        """Return the noun index and the confidence for `proposal`."""
        category_index, detected_index = proposal.category_index, proposal.detected_noun_index
        category_name, confidence = self.categories[category_index], proposal.confidence
        generic = self.vocabulary.categories[category_name].generic
        masked_logits = self._mask_logits(logits, category_index)
        if detected_index is None:
            confidence *= float(self.compute_category_probabilities(logits)[category_index]) ** 0.5
        else:
            masked_logits[detected_index] += _DETECTOR_BONUS
        probability, best_index = masked_logits.softmax(0).max(0)
        is_uncertain = probability < _MIN_NOUN_PROBABILITY
        if category_name == "person" and probability < _MIN_PERSON_PROBABILITY:
            return self.vocabulary.noun_indices["person"], confidence
        if is_uncertain and detected_index is not None:
            return detected_index, confidence
        is_confusable = (
            generic in _FINE_GRAINED_GENERICS and probability < _MIN_FINE_GRAINED_PROBABILITY
        )
        if generic and (is_uncertain or is_confusable):
            return self.vocabulary.noun_indices[generic], confidence
        if is_uncertain:
            confidence *= _UNCERTAIN_BASE_FACTOR + float(probability)
        return int(best_index), confidence

    def _mask_logits(self, logits: Tensor, category_index: int) -> Tensor:
        """Return `logits` with -inf for all but the allowed nouns of `category_index`."""
        is_excluded = (self.noun_categories != category_index) | ~self._is_allowed
        return logits.masked_fill(is_excluded, -torch.inf)
