"""Estimation of each candidate cue's visual prototype and emotion weights from the photos."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from ...core.emotions import EMOTIONS
from ...core.grammar import attach_modifiers
from ...kg.graph import compute_emotion_probabilities
from ...kg.schema import GLOBAL_CUE_TYPES, LEXICON_SOURCE, TREATMENT_SOURCE, Attribute, CandidateCue
from ..emotion_words import compute_word_directions
from .observations import ObservationSet

_MIN_EMOTION_WEIGHT = 0.15  # the threshold for keeping a cue; chance is 0.125
_MAX_EXAMPLE_COUNT = 40  # the most similar observations that may count as examples of a cue
_MIN_EXAMPLE_Z_SCORE = 2.0  # of an example's similarity to the cue, within its pool
_MIN_PROTOTYPE_EXAMPLE_COUNT = 5  # with fewer examples, the prototype is the text embedding
_MIN_POOL_SIZE = 2  # a small dataset may have no matching subject; the pool is then unfiltered
_MIN_SIMILARITY_STD = 1e-3  # avoids division by zero when similarities are standardised
_PRIOR_PHOTO_COUNT = 50  # the pseudo-count of the prior that the text encoder gives
_BASE_RATE_SMOOTHING = 0.25  # the fraction of the mean count that is added to each emotion's count
_WORD_PRIOR_WEIGHT = 0.65  # below 1, because a prompt must match an emotion's photos, not its name
_LEXICON_PRIOR_WEIGHT = 0.25  # too small to keep a cue that the photos and the encoder both reject
_GLOBAL_CUE_SUBJECTS = ("a person", "a building and trees", "a dog on a sofa")  # for test prompts


class MeasuredCue(NamedTuple):
    """A supported cue, with its unit text embedding [D] and unit prototype [D]."""

    attribute: Attribute
    text_embedding: Tensor
    prototype: Tensor
    emotion_weights: dict[str, float]  # only emotions that were both proposed and supported


def compute_emotion_directions(scenes: ObservationSet) -> Tensor:
    """Return unit vectors [8, D]: each emotion's mean scene embedding minus the overall mean."""
    means = torch.stack(
        [scenes.embeddings[scenes.labels == label].mean(0) for label in range(len(EMOTIONS))]
    )
    return functional.normalize(means - means.mean(0), dim=-1)


def measure_cues(
    candidates: Sequence[CandidateCue],
    scenes: ObservationSet,
    objects: ObservationSet,
    embed_texts: Callable[[Sequence[str]], Tensor],
) -> list[MeasuredCue]:
    """Return the `candidates` that the photos or the text encoder support, merged by text."""
    proposals_by_text: dict[str, list[CandidateCue]] = {}
    for candidate in candidates:
        proposals_by_text.setdefault(candidate.text, []).append(candidate)
    unique_cues = [proposals[0] for proposals in proposals_by_text.values()]
    text_embeddings = embed_texts([_format_cue_prompt(cue, cue.subject) for cue in unique_cues])
    priors = _compute_priors(unique_cues, scenes, embed_texts)

    pools: dict[tuple[bool, frozenset[str]], tuple[Tensor, Tensor]] = {}
    measured_cues = []
    for cue, text_embedding, prior in zip(unique_cues, text_embeddings, priors, strict=True):
        proposals, is_global = proposals_by_text[cue.text], cue.type in GLOBAL_CUE_TYPES
        tags = frozenset().union(*(proposal.fits for proposal in proposals))
        if (is_global, tags) not in pools:
            pools[is_global, tags] = _select_pool(scenes if is_global else objects, tags)
        pool, pool_labels = pools[is_global, tags]
        example_indices = _find_example_indices(pool @ text_embedding)
        prior = prior.lerp(_flag_lexicon_emotions(proposals), _LEXICON_PRIOR_WEIGHT)
        weights = estimate_emotion_weights(pool_labels[example_indices], pool_labels, prior)
        if not (emotion_weights := _select_supported_emotions(proposals, weights)):
            continue
        if len(example_indices) >= _MIN_PROTOTYPE_EXAMPLE_COUNT:
            prototype = functional.normalize(pool[example_indices].mean(0), dim=0)
            prototype_source = "photos"
        else:
            prototype, prototype_source = text_embedding, "text"
        similarities = pool @ prototype
        mean = float(similarities.mean())
        std = max(_MIN_SIMILARITY_STD, float(similarities.std(correction=0)))
        attribute = Attribute(cue.text, cue.type, tags, cue.source, prototype_source, mean, std)
        measured_cues.append(MeasuredCue(attribute, text_embedding, prototype, emotion_weights))
    return measured_cues


def estimate_emotion_weights(example_labels: Tensor, pool_labels: Tensor, prior: Tensor) -> Tensor:
    """Return the emotion weights [8] of `example_labels`, shrunk towards `prior` [8].

    Counts are divided by the base rates in `pool_labels`. Otherwise every cue for food would lead
    to disgust, because that is the label of most photos of food.
    """
    example_counts, pool_counts = (
        torch.bincount(labels, minlength=len(EMOTIONS)).float()
        for labels in (example_labels, pool_labels)
    )
    smoothed_counts = pool_counts + _BASE_RATE_SMOOTHING * pool_counts.mean()
    lift = functional.normalize(example_counts / smoothed_counts, p=1, dim=0)
    total_count = len(example_labels) + _PRIOR_PHOTO_COUNT
    return (len(example_labels) * lift + _PRIOR_PHOTO_COUNT * prior) / total_count


def _compute_priors(
    cues: Sequence[CandidateCue],
    scenes: ObservationSet,
    embed_texts: Callable[[Sequence[str]], Tensor],
) -> Tensor:
    """Return emotion priors [N, 8] for `cues`: the maximum of the word and photo priors.

    For example, "laughing" is similar to the word "amusement", and "candy-striped" to its photos.
    """
    offsets = _compute_embedding_offsets(cues, embed_texts)
    word_priors = compute_emotion_probabilities(compute_word_directions(embed_texts), offsets)
    photo_priors = compute_emotion_probabilities(compute_emotion_directions(scenes), offsets)
    return photo_priors.maximum(_WORD_PRIOR_WEIGHT * word_priors)


def _flag_lexicon_emotions(proposals: Sequence[CandidateCue]) -> Tensor:
    """Return a vector [8] with 1 for each emotion of a lexicon cue in `proposals`, else 0.

    A vision-language model's proposals are excluded: they describe a photo, not its emotion.
    """
    emotions = {cue.emotion for cue in proposals if cue.source.startswith(LEXICON_SOURCE)}
    return torch.tensor([emotion in emotions for emotion in EMOTIONS]).float()


def _select_supported_emotions(
    proposals: Sequence[CandidateCue], weights: Tensor
) -> dict[str, float]:
    """Return the entries of `weights` [8] that are proposed and reach `_MIN_EMOTION_WEIGHT`.

    A treatment's cue is exempt from the threshold, because its rendered effect is evaluated.
    """
    weights_by_emotion = dict(zip(EMOTIONS, weights, strict=True))
    return {
        cue.emotion: round(float(weights_by_emotion[cue.emotion]), 3)
        for cue in proposals
        if weights_by_emotion[cue.emotion] >= _MIN_EMOTION_WEIGHT or cue.source == TREATMENT_SOURCE
    }


def _select_pool(observation_set: ObservationSet, tags: frozenset[str]) -> tuple[Tensor, Tensor]:
    """Return the embeddings [N, D] and labels [N] of the observations that match `tags`."""
    is_match = observation_set.match_tags(tags)
    if is_match.sum() < _MIN_POOL_SIZE:
        return observation_set.embeddings, observation_set.labels
    return observation_set.embeddings[is_match], observation_set.labels[is_match]


def _find_example_indices(similarities: Tensor) -> Tensor:
    """Return the indices of the largest outliers of `similarities` [N]."""
    top_values, indices = similarities.topk(min(_MAX_EXAMPLE_COUNT, len(similarities)))
    threshold = similarities.mean() + _MIN_EXAMPLE_Z_SCORE * similarities.std(correction=0)
    return indices[top_values > threshold]


def _compute_embedding_offsets(
    cues: Sequence[CandidateCue], embed_texts: Callable[[Sequence[str]], Tensor]
) -> Tensor:
    """Return [N, D]: the mean change in a caption's embedding when each of `cues` is added.

    Taking the difference cancels the emotion of the caption's subject.
    """
    pairs = [
        (index, subject)
        for index, cue in enumerate(cues)
        for subject in (_GLOBAL_CUE_SUBJECTS if cue.type in GLOBAL_CUE_TYPES else [cue.subject])
    ]
    with_cue = embed_texts([_format_cue_prompt(cues[index], subject) for index, subject in pairs])
    without_cue = embed_texts([f"a photo of {subject}" for _, subject in pairs])
    indices = torch.tensor([index for index, _ in pairs])
    sums = torch.zeros(len(cues), with_cue.shape[1]).index_add(0, indices, with_cue - without_cue)
    return sums / indices.bincount()[:, None]


def _format_cue_prompt(cue: CandidateCue, subject: str) -> str:
    if cue.type in GLOBAL_CUE_TYPES:
        return f"a photo{subject and f' of {subject}'}, {cue.text}"
    return f"a photo of {attach_modifiers(subject, [cue.text])}"
