"""The evaluation report: one self-contained HTML page."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment

from ..core.emotions import EMOTIONS, Target
from ..imaging.conversion import encode_data_uri
from .metrics import METRICS
from .results import EditReader, EditRecord
from .scorer import EditScore
from .summary import Summary

_MAX_CASE_COUNT = 48  # bounds the page's size, since the images are embedded
_THUMBNAIL_SIZE = 360  # pixels on the longer side

_ScoredEdit = tuple[EditRecord, EditScore]


def render_report(summary: Summary, scored_edits: Sequence[_ScoredEdit]) -> str:
    """Return an HTML page of `summary`, a confusion matrix and the lowest-rated `scored_edits`."""
    worst_first = sorted(
        scored_edits, key=lambda pair: (pair[1].values["acc8"], pair[1].target_probability)
    )
    read_edit, cases = EditReader(), []
    for record, score in worst_first[:_MAX_CASE_COUNT]:
        edit = read_edit(record)
        uris = (encode_data_uri(image, _THUMBNAIL_SIZE) for image in (edit.source, edit.edited))
        cases.append((record, score, *uris))
    template = Environment(autoescape=True, trim_blocks=True).from_string(
        Path(__file__).with_suffix(".html").read_text("utf-8")
    )
    return template.render(
        summary=summary,
        metrics=METRICS,
        emotions=EMOTIONS,
        confusion_matrix=_build_confusion_matrix(scored_edits),
        cases=cases,
    )


def _build_confusion_matrix(
    scored_edits: Sequence[_ScoredEdit],
) -> list[tuple[Target, Counter[str]]]:
    """Return the counts of predicted emotions for each target, with blended targets last."""
    counts_by_target: dict[str, Counter[str]] = defaultdict(Counter)
    for record, score in scored_edits:
        counts_by_target[str(record.target)][score.predicted_emotion] += 1
    rows = [(Target.parse(text), counts) for text, counts in counts_by_target.items()]
    return sorted(
        rows, key=lambda row: (len(row[0].weights), EMOTIONS.index(row[0].dominant_emotion))
    )
