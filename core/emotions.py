"""The eight emotion labels, and `Target`, a weighted blend of emotions or moods."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass

from .errors import EmoKGEditError
from .grammar import join_with_and
from .moods import MAX_SUGGESTION_COUNT, Mood, find_mood, suggest_spellings

POSITIVE = ("amusement", "awe", "contentment", "excitement")
NEGATIVE = ("anger", "disgust", "fear", "sadness")
EMOTIONS: tuple[str, ...] = POSITIVE + NEGATIVE

_MAX_WEIGHT = 1e6  # keeps the sum of the weights finite
_EMOTION_WORD_PATTERN = re.compile(
    r"\b(amus\w*|awe|awed|awesome|awestruck|content(ment|ed|edly)?|excit\w*|anger\w*|angr\w*"
    r"|disgust\w*|fear\w*|afraid|sad|sadly|sadness|sadden\w*)\b",
    re.IGNORECASE,
)
# Matches the position before a negation. The rest of that phrase is ignored.
_NEGATION_PATTERN = re.compile(r"(?<![\w-])(?=(?:not|no|non|less|never|without|isn't|don't)\b)")
_STOP_WORDS = {
    *("a", "an", "the", "and", "but", "yet", "with", "of", "in", "on", "at", "to"),
    *("it", "its", "is", "very", "really", "quite", "more", "so", "bit", "little", "slightly"),
    *("make", "feel", "feeling", "feels", "look", "like"),
    *("mood", "vibe", "vibes", "atmosphere", "day"),
}


def has_emotion_word(text: str) -> bool:
    """Return whether `text` contains the name of an emotion or a word derived from one."""
    return bool(_EMOTION_WORD_PATTERN.search(text))


@dataclass(frozen=True)
class Target:
    """The blend of emotions that an edit should evoke."""

    weights: dict[str, float]  # by emotion, in descending order, summing to 1
    moods: tuple[tuple[Mood, float], ...] = ()  # each requested mood and its weight
    text: str = ""  # the normalised input, or "" if it has only emotion names and weights
    ignored_words: tuple[str, ...] = ()  # the parts of the input that are not a mood

    @classmethod
    def parse(cls, text: str) -> Target:
        """Parse `text`, such as "awe, fear:0.5" or "a lonely evening". The default weight is 1."""
        normalised_text = " ".join(text.lower().split())
        requested_moods, ignored_words = [], []
        for phrase in re.split("[,;+]", re.sub(r"\s*[:=]\s*", ":", normalised_text)):
            phrase_moods, other_words = _parse_phrase(phrase)
            requested_moods += [(mood, weight) for mood, weight in phrase_moods if weight]
            ignored_words += other_words
        # A modifier such as "winter" contributes to the blend only if there is no other mood.
        blended_moods = [
            (mood, weight) for mood, weight in requested_moods if not mood.is_modifier
        ] or requested_moods
        total_weight = sum(weight for _, weight in blended_moods)
        if ignored_words and not total_weight:
            raise EmoKGEditError(
                f"`emotion` must name a mood that is not negated, got {ignored_words[0]!r}."
            )
        if not total_weight:
            raise EmoKGEditError(f"Give at least one of {', '.join(EMOTIONS)} a weight above 0.")
        weights = {
            emotion: sum(weight * mood.blend.get(emotion, 0) for mood, weight in blended_moods)
            / total_weight
            for emotion in EMOTIONS
        }
        ranking = sorted(filter(weights.get, EMOTIONS), key=lambda emotion: -weights[emotion])
        moods = tuple(
            (mood, min(1, weight) if mood.is_modifier else weight / total_weight)
            for mood, weight in requested_moods
        )
        has_only_emotions = not ignored_words and all(mood.name in EMOTIONS for mood, _ in moods)
        return cls(
            {emotion: weights[emotion] for emotion in ranking},
            moods,
            "" if has_only_emotions else normalised_text,
            tuple(ignored_words),
        )

    @property
    def interpretation(self) -> str:
        """A user-facing message that describes how `text` was parsed, or "" if `text` is empty."""
        if not self.text:
            return ""
        mood_names = join_with_and(list(dict.fromkeys(mood.name for mood, _ in self.moods)))
        blend = join_with_and([f"{weight:.0%} {name}" for name, weight in self.weights.items()])
        meaning = blend if mood_names in (self.text, *EMOTIONS) else f"{mood_names}: {blend}"
        omissions = f" Left out: {', '.join(self.ignored_words)}." if self.ignored_words else ""
        return f'"{self.text}" is read as {meaning}.{omissions}'

    @property
    def dominant_emotion(self) -> str:
        """The emotion with the largest weight."""
        return next(iter(self.weights))

    @property
    def is_positive(self) -> bool:
        """Whether the positive emotions have more than half of the weight."""
        return sum(self.weights.get(emotion, 0) for emotion in POSITIVE) > 0.5

    def compute_probability(self, scores: dict[str, float]) -> float:
        """Return the mean of the per-emotion probabilities `scores`, weighted by `weights`."""
        return sum(weight * scores.get(emotion, 0) for emotion, weight in self.weights.items())

    def __str__(self) -> str:
        """Return a string that `parse` converts back to this target, used in the resume key."""
        max_weight = self.weights[self.dominant_emotion]
        return self.text or ",".join(
            emotion if weight == max_weight else f"{emotion}:{weight / max_weight:.4g}"
            for emotion, weight in self.weights.items()
        )


def _parse_phrase(phrase: str) -> tuple[list[tuple[Mood, float]], list[str]]:
    """Return the moods of `phrase` with their weights, and the words that are ignored."""
    moods, unknown_words = [], []
    affirmative_text, *negated_text = _NEGATION_PATTERN.split(phrase, maxsplit=1)
    for token in affirmative_text.split():
        compound, colon, weight_text = token.partition(":")
        compound = re.sub(r"^\W+|\W+$", "", compound)
        words = [compound] if find_mood(compound) else re.split("[-/&]", compound)
        for word in filter(None, words):
            if mood := Mood(word, {word: 1.0}, ()) if word in EMOTIONS else find_mood(word):
                moods.append((mood, _parse_weight(word, weight_text) if colon else 1.0))
            elif colon or word.isdigit():
                raise _create_unknown_emotion_error(word)
            elif word not in _STOP_WORDS:
                unknown_words.append(word)
    if unknown_words and not moods:
        raise _create_unknown_emotion_error(" ".join(unknown_words))
    return moods, unknown_words + negated_text


def _create_unknown_emotion_error(text: str) -> EmoKGEditError:
    """Return the error for an unrecognised `text`, with spelling suggestions."""
    suggestions = [match for word in text.split() for match in suggest_spellings(word, EMOTIONS)]
    hint = ""
    if text.isdigit():  # a decimal comma split the weight
        hint = " Write a weight with a decimal point, as in fear:0.5."
    elif suggestions:
        hint = f" Did you mean {' or '.join(suggestions[:MAX_SUGGESTION_COUNT])}?"
    return EmoKGEditError(
        f"Unknown emotion {text!r}.{hint} Choose from {', '.join(EMOTIONS)}, "
        "or a mood such as calm, lonely, nostalgic or ominous."
    )


def _parse_weight(mood_name: str, text: str) -> float:
    try:
        weight = float(text)
    except ValueError:
        weight = math.nan
    if not 0 <= weight <= _MAX_WEIGHT:
        raise EmoKGEditError(
            f"The weight of {mood_name} must be a number from 0 to {_MAX_WEIGHT:.0f}, got {text!r}."
        )
    return weight
