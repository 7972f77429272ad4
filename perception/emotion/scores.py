"""Statistics and text summaries of the eight emotion probabilities."""

import math

from ...core.emotions import POSITIVE, Target

Scores = dict[str, float]

_MIN_STRONG_PROBABILITY = 0.5  # below this, the top emotion is more likely wrong than right
_NO_SHIFT_TOLERANCE = 0.05  # an odds ratio this close to 1 is reported as no shift
_EPSILON = 1e-12  # keeps the logarithm of a zero probability finite


def get_top_emotion(scores: Scores) -> str:
    """Return the emotion with the highest probability in `scores`."""
    return max(scores, key=scores.__getitem__)


def has_strong_emotion(scores: Scores) -> bool:
    """Return whether one emotion in `scores` is at least as probable as all others together."""
    return max(scores.values()) >= _MIN_STRONG_PROBABILITY


def classify_polarity(scores: Scores) -> str:
    """Return "positive" or "negative", whichever group of emotions is more probable in `scores`."""
    return "positive" if sum(scores[name] for name in POSITIVE) >= 0.5 else "negative"


def format_scores(scores: Scores) -> str:
    """Return the top emotion and the polarity of `scores`, such as "fear 93%, negative"."""
    emotion = get_top_emotion(scores)
    summary = f"{emotion} {scores[emotion]:.0%}, {classify_polarity(scores)}"
    return summary if has_strong_emotion(scores) else f"no strong emotion ({summary})"


def compute_odds_ratio(before: Scores, after: Scores, target: Target) -> float:
    """Return the odds of `target` in `after` divided by its odds in `before`.

    Unlike a difference of probabilities, the ratio does not saturate as they approach 1.
    """
    changes = {
        name: _compute_log_odds(after, name) - _compute_log_odds(before, name)
        for name in target.weights
    }
    return math.exp(target.compute_probability(changes))


def describe_shift(before: Scores, after: Scores, target: Target | None) -> str:
    """Describe the odds ratio of `target` from `before` to `after`.

    If `target` is None, the emotion with the highest odds ratio is used.
    """
    target = target or max(
        map(Target.parse, after), key=lambda emotion: compute_odds_ratio(before, after, emotion)
    )
    odds_ratio = compute_odds_ratio(before, after, target)
    if math.isclose(odds_ratio, 1, abs_tol=_NO_SHIFT_TOLERANCE):
        return f"no shift toward {target}"
    if odds_ratio < 1:
        return f"away from {target}: its odds fell {1 / odds_ratio:.1f} times"
    return f"toward {target}: its odds rose {odds_ratio:.1f} times"


def _compute_log_odds(scores: Scores, emotion: str) -> float:
    complement = sum(probability for name, probability in scores.items() if name != emotion)
    return math.log(scores[emotion] + _EPSILON) - math.log(complement + _EPSILON)
