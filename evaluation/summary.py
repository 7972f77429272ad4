"""The mean of each metric over many edits, with its confidence interval."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from .metrics import METRICS
from .scorer import EditScore

_UPPER_QUANTILE = 0.975  # of a two-sided 95% confidence interval
_JSON_DECIMALS = 5
_TITLE_WIDTH, _VALUE_WIDTH = 22, 16  # the text table's columns, in characters


class Estimate(NamedTuple):
    """A sample mean and its margin of error."""

    mean: float
    margin: float | None  # half the width of the 95% confidence interval; None for one photo


@dataclass(frozen=True)
class Summary:
    """The aggregated scores of a set of edits."""

    edit_count: int
    estimates: dict[str, Estimate]  # by key of METRICS; unavailable metrics are omitted
    models: Mapping[str, str]  # the description of each metric's model

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON form of the summary, with None for each unavailable metric."""
        means, margins = dict.fromkeys(METRICS), {}
        for name, (mean, margin) in self.estimates.items():
            means[name] = round(mean, _JSON_DECIMALS)
            margins[name] = margin and round(margin, _JSON_DECIMALS)
        return {"count": self.edit_count, **means, "margins": margins, "models": dict(self.models)}

    def format_metric(self, name: str) -> str:
        """Return "mean ± margin" for the metric `name`, or "missing" if it is unavailable."""
        if name not in self.estimates:
            return "missing"
        mean, margin = self.estimates[name]
        spec = METRICS[name].format_spec
        return f"{mean:{spec}}" if margin is None else f"{mean:{spec}} ± {margin:{spec}}"

    def format_table(self) -> str:
        """Return a plain-text table with the edit count, and each metric's value and model."""
        lines = [f"{'Edits':{_TITLE_WIDTH}} {self.edit_count}"]
        for name, metric in METRICS.items():
            value = self.format_metric(name)
            lines.append(
                f"{metric.title:{_TITLE_WIDTH}} {value:{_VALUE_WIDTH}} {self.models[name]}"
            )
        return "\n".join(lines)


def summarise_scores(
    scores: Iterable[tuple[Hashable, EditScore]], models: Mapping[str, str]
) -> Summary:
    """Aggregate `scores`, each of which is paired with an identifier of its source photo."""
    samples: dict[str, dict[Hashable, list[float]]] = defaultdict(lambda: defaultdict(list))
    edit_count = 0
    for source_id, score in scores:
        edit_count += 1
        for name, value in score.values.items():
            samples[name][source_id].append(value)
    estimates = {name: estimate_mean(list(groups.values())) for name, groups in samples.items()}
    return Summary(edit_count, estimates, models)


def estimate_mean(values_by_photo: list[list[float]]) -> Estimate:
    """Return the mean of `values_by_photo`, with a Student's t interval clustered by photo.

    Edits of one photo are correlated, so the sample size is the number of photos.
    """
    photo_count = len(values_by_photo)
    sums, counts = np.array([(sum(values), len(values)) for values in values_by_photo]).T
    mean = float(sums.sum() / counts.sum())
    if photo_count < 2:
        return Estimate(mean, None)
    standard_error = (sums - mean * counts).std(ddof=1) * photo_count**0.5 / counts.sum()
    return Estimate(mean, float(stdtrit(photo_count - 1, _UPPER_QUANTILE) * standard_error))
