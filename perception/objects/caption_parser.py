"""Parsing a user's caption into nouns, and grounding them in the scene."""

import re
from dataclasses import replace

from torch import Tensor

from ...core.box import Box
from ...core.scene import Scene, SceneObject
from ...core.vocabulary import Vocabulary
from ..backbones import ENCODER_GRID
from ..embeddings import compute_box_coverage, embed_texts, pool_patches
from .labelling import LabelClassifier, Proposal

_PREFIX_PATTERN = r"^\W*(an? )?([\w-]+ ){0,2}(photo|photograph|picture|image|portrait|shot) of\b"
_SEPARATOR_PATTERN = (
    r"[^\w\s'-]|\b(?:an?|the|my|our|his|her|their|its|and|with|without|in|on|at|of|by|near|beside|behind"
    r"|under|over|above|through|across|against|from|to|into|during|next|is|are)\b"
)
_MAX_PHRASES = 12  # each unknown phrase costs one pass of the text encoder
_MAX_NOUN_WORDS = 3
_SIMILARITY_TOLERANCE = 0.015  # maximum deficit in cosine similarity of a phrase to a label
_SAME_CATEGORY_BONUS = 0.02  # added to the cosine similarity
_MIN_PATCH_PROBABILITY, _MIN_PATCH_COUNT = 0.4, 6  # to locate a noun that was not detected
_ENVIRONMENT_WEIGHT = 0.3  # low enough that any other object in the region is preferred


def apply_user_caption(
    scene: Scene, caption: str, classifier: LabelClassifier, user_mask: Tensor | None
) -> Scene:
    """Return `scene` with the nouns of `caption` as its objects, locating any undetected ones.

    `user_mask` is the painted region on the encoder's grid, or None if nothing is painted.
    """
    objects = _ground_nouns(scene, _parse_caption(caption, scene, classifier), classifier)
    foreground = [scene_object for scene_object in objects if not scene_object.is_environment]
    located = [scene_object for scene_object in foreground if scene_object.patch_mask.any()]
    if user_mask is not None and len(located) == len(foreground):
        # The caption may call the painted object by a proper name, or not mention it.
        for scene_object in _find_painted_objects(scene, user_mask):
            objects.setdefault(scene_object, scene_object)
    # With a `user_mask`, the default mask of unlocated nouns excludes the located objects.
    free_mask = 1 - compute_box_coverage(() if user_mask is None else located)
    caption_objects = tuple(
        scene_object
        if scene_object.patch_mask.any()
        else _assign_default_mask(scene_object, free_mask)
        for scene_object in objects.values()
    )
    # A caption without a known noun, such as a proper name, refers to the most prominent object.
    return replace(scene, objects=caption_objects or scene.objects[:1], caption=caption)


def find_noun_indices(text: str, vocabulary: Vocabulary) -> list[int]:
    """Return the index in `vocabulary` of each head noun in `text`, in order of mention.

    A noun that modifies another is skipped, so "an orange teddy bear" gives one index.
    """
    indices: list[int] = []
    for clause in re.split(r"[^\w\s'-]", text.lower()):
        tokens = clause.split()
        end, is_modifier, clause_indices = len(tokens), False, []
        while end:
            start = _find_noun_start(tokens[:end], vocabulary)
            if start is not None and not is_modifier:
                clause_indices.append(vocabulary.noun_indices[" ".join(tokens[start:end])])
            end, is_modifier = (end - 1, False) if start is None else (start, True)
        indices += reversed(clause_indices)
    return list(dict.fromkeys(indices))


def _parse_caption(caption: str, scene: Scene, classifier: LabelClassifier) -> list[int]:
    """Return the distinct noun indices for the phrases of `caption`, with exact matches first."""
    vocabulary, text = classifier.vocabulary, re.sub(_PREFIX_PATTERN, "", caption.lower())
    phrases = _split_phrases(text, vocabulary)[:_MAX_PHRASES]
    phrases.sort(key=lambda phrase: _find_noun_start(phrase.split(), vocabulary) is None)
    indices = (_resolve_phrase(phrase, scene, classifier) for phrase in phrases)
    return list(dict.fromkeys(index for index in indices if index is not None))


def _ground_nouns(
    scene: Scene, noun_indices: list[int], classifier: LabelClassifier
) -> dict[SceneObject, SceneObject]:
    """Map each object of `scene` that `noun_indices` match to a copy labelled with that noun."""
    vocabulary = classifier.vocabulary
    objects: dict[SceneObject, SceneObject] = {}
    for index in noun_indices:
        noun = vocabulary.nouns[index]
        if not vocabulary.categories[noun.kind].named:
            continue
        same_name = [
            scene_object for scene_object in scene.objects if scene_object.name == noun.name
        ]
        same_category = [
            scene_object
            for scene_object in scene.objects
            if scene_object.category == noun.kind and scene_object not in objects
        ]
        for scene_object in (
            same_name or same_category[:1] or [_locate_noun(scene, index, classifier)]
        ):
            objects.setdefault(scene_object, classifier.relabel_object(scene_object, index))
    return objects


def _find_noun_start(tokens: list[str], vocabulary: Vocabulary) -> int | None:
    """Return the start index of the longest noun at the end of `tokens`, or None."""
    starts = range(max(0, len(tokens) - _MAX_NOUN_WORDS), len(tokens))
    return next(
        (start for start in starts if " ".join(tokens[start:]) in vocabulary.noun_indices), None
    )


def _split_phrases(text: str, vocabulary: Vocabulary) -> list[str]:
    """Split `text` into candidate noun phrases at punctuation, function words and participles."""
    text = re.sub(
        r"\w{2,}ing\b", lambda match: match[0] if match[0] in vocabulary.noun_indices else ",", text
    )
    return [" ".join(part.split()) for part in re.split(_SEPARATOR_PATTERN, text) if part.strip()]


def _resolve_phrase(phrase: str, scene: Scene, classifier: LabelClassifier) -> int | None:
    """Return the noun index for `phrase`, by exact match or else by embedding, or None."""
    vocabulary, tokens = classifier.vocabulary, phrase.split()
    if (start := _find_noun_start(tokens, vocabulary)) is not None:
        return vocabulary.noun_indices[" ".join(tokens[start:])]
    if any(phrase.endswith(place.name) for place in vocabulary.places):
        return None
    [embedding] = embed_texts(classifier.models, [f"a photo of a {phrase}"])
    nearest_index = int((vocabulary.noun_embeddings @ embedding).argmax())
    if nearest_index in find_noun_indices(phrase, vocabulary):
        return nearest_index
    # The nearest noun may be another breed, so the phrase is matched with the detected objects.
    category = vocabulary.nouns[nearest_index].kind

    def compute_similarity(scene_object: SceneObject) -> float:
        bonus = _SAME_CATEGORY_BONUS * (scene_object.category == category)
        return float(embedding @ scene_object.embedding) + bonus

    best = max(scene.objects, key=compute_similarity, default=None)
    if best is None:
        return None
    is_same_animal = best.category == category and "animal" in best.traits
    min_similarity = float(best.name_embedding @ best.embedding) - _SIMILARITY_TOLERANCE
    is_match = is_same_animal or compute_similarity(best) > min_similarity
    return vocabulary.noun_indices[best.name] if is_match else None


def _find_painted_objects(scene: Scene, user_mask: Tensor) -> list[SceneObject]:
    """Return the foreground objects of `scene` that lie mostly under `user_mask`."""
    return [
        scene_object
        for scene_object in scene.objects
        if not scene_object.is_environment
        and (scene_object.patch_mask * user_mask).sum() > scene_object.patch_mask.sum() / 2
    ]


def _locate_noun(scene: Scene, noun_index: int, classifier: LabelClassifier) -> SceneObject:
    """Create an object for `noun_index` from the patches of `scene` in the noun's category.

    Its patch mask is empty if fewer than `_MIN_PATCH_COUNT` patches match.
    """
    category_index = int(classifier.noun_categories[noun_index])
    logits = classifier.compute_logits(pool_patches(classifier.models, scene.patches[None])[0])
    probabilities = classifier.compute_category_probabilities(logits)[:, category_index]
    is_match = probabilities > _MIN_PATCH_PROBABILITY
    patch_mask = is_match.float() * (is_match.sum() >= _MIN_PATCH_COUNT)
    box = Box.from_mask(patch_mask.view(ENCODER_GRID, ENCODER_GRID))
    proposal = Proposal(category_index, box, patch_mask, 1.0, noun_index)
    image_logits = classifier.compute_logits(scene.embedding)
    return classifier.label_proposal(proposal, scene.embedding, image_logits)


def _assign_default_mask(scene_object: SceneObject, free_mask: Tensor) -> SceneObject:
    """Return `scene_object`, which has no location, with `free_mask` as its patch mask."""
    weight = _ENVIRONMENT_WEIGHT if scene_object.is_environment else 1
    return replace(scene_object, patch_mask=free_mask * weight)
