"""Candidate cues from a vision-language model, as the paper obtains them from Qwen2.5-VL."""

import re
from collections.abc import Iterator

from tqdm import tqdm

from ...core.emotions import EMOTIONS, has_emotion_word
from ...core.vocabulary import Vocabulary
from ...imaging.resampling import downscale
from ...kg.schema import CandidateCue
from ...networks.language_model import LanguageModel
from ...photos.reading import read_photo
from ..feature_cache import FeatureCache
from .observations import Observation, ObservationSet

_INSTRUCTION = "You describe photos. Reply with up to three adjectives, separated by commas."
_MAX_ADJECTIVE_COUNT = 3  # the number that `_INSTRUCTION` requests
_MAX_REPLY_TOKENS = 24  # bounds the generation time
_PROPOSAL_SOURCE = "vision-language model"
_STOP_WORDS = ("yes", "the", "they", "there", "this", "light")
# A proposed cue applies to every object with the first of these traits that its subject has.
_GENERAL_TRAITS = (
    "person",
    "animal",
    "plant",
    "food",
    "vehicle",
    "building",
    "interior",
    "landscape",
    "water",
    "sky",
    "made",
)


def propose_cues(
    model: LanguageModel,
    cache: FeatureCache,
    vocabulary: Vocabulary,
    scenes: ObservationSet,
    objects: ObservationSet,
) -> Iterator[CandidateCue]:
    """Yield the adjectives that `model` gives for `objects` and for the lighting of `scenes`."""
    for observation_set, cue_type in ((objects, "state"), (scenes, "lighting")):
        is_lighting, observations = cue_type == "lighting", observation_set.observations
        samples = zip(observations, observation_set.labels.tolist(), strict=True)
        for observation, label in tqdm(samples, cue_type, len(observations), disable=None):
            question = f"How does the {'light' if is_lighting else observation.name} look?"
            reply = _query_model(model, cache, observation, question)
            trait = next((name for name in _GENERAL_TRAITS if name in observation.tags), None)
            tags = frozenset({trait}) if trait else observation.tags
            subject = "" if is_lighting else observation.name
            for adjective in parse_adjectives(reply, vocabulary):
                text = f"{adjective} light" if is_lighting else adjective
                yield CandidateCue(text, cue_type, tags, EMOTIONS[label], _PROPOSAL_SOURCE, subject)


def parse_adjectives(reply: str, vocabulary: Vocabulary) -> list[str]:
    """Return the first three single-word adjectives in `reply`.

    The nouns and places of `vocabulary` are dropped, because a subject such as "cemetery" is not
    an attribute. Names of emotions are dropped too.
    """
    place_names = {place.name for place in vocabulary.places}
    phrases = re.split(r"[,.;\n]|\band\b|\b(?:is|are|looks?)\b", reply.lower())
    return [
        word
        for word in map(str.strip, phrases)
        if re.fullmatch(r"[a-z]{3,}(-[a-z]+)?", word)
        and word not in _STOP_WORDS
        and word not in vocabulary.noun_indices
        and word not in place_names
        and not has_emotion_word(word)
    ][:_MAX_ADJECTIVE_COUNT]


def _query_model(
    model: LanguageModel, cache: FeatureCache, observation: Observation, question: str
) -> str:
    """Return the cached reply of `model` to `question` about the crop of `observation`."""

    def generate_reply() -> str:
        image = downscale(read_photo(observation.photo_path).pixels)
        left, top, right, bottom = observation.box.to_pixels(*image.shape[-2:])
        crop = image[:, top : bottom + 1, left : right + 1]
        return model.generate_reply(_INSTRUCTION, question, crop, _MAX_REPLY_TOKENS)

    key = f"{model.name}{question}{observation.box}".encode() + observation.photo_path.read_bytes()
    return cache.get_or_compute_reply(key, generate_reply)
