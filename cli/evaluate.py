"""The `evaluate` command: compute the paper's metrics for a list of edits."""

import json
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from tqdm import tqdm

from ..core.errors import EmoKGEditError
from ..evaluation.networks import CLIP, OpenClip
from ..evaluation.report import render_report
from ..evaluation.results import EditReader, EditRecord, read_edit_records
from ..evaluation.scorer import SCORING_BATCH_SIZE, EditScore, Scorer
from ..evaluation.summary import Summary, summarise_scores
from ..networks.models import Models
from .options import disable_transformers_progress_bars
from .outputs import create_writer
from .reporting import Failure, print_error
from .workers import run_batches

ScoredEdit = tuple[EditRecord, EditScore]


def evaluate_edits(arguments: Namespace) -> int:
    """Score the edits in `arguments.results`, print the summary and return the exit status."""
    report_path: Path | None = arguments.report
    if report_path and (
        report_path.suffix.lower() not in (".html", ".htm") or report_path.is_dir()
    ):
        raise EmoKGEditError(
            f"--report must be a file whose name ends in .html, got {report_path}."
        )
    records, error_messages = read_edit_records(arguments.results)
    writer = create_writer(arguments, arguments.results)
    if report_path:
        writer.check_file(report_path)
    for message in error_messages:
        print_error(message)
    summary, scored_edits = score_edits(ScoreJob, arguments, records)
    if report_path:
        writer.write_file(report_path, render_report(summary, scored_edits))
    print(json.dumps(summary.to_dict()) if arguments.json else summary.format_table())
    return int(bool(error_messages) or summary.edit_count < len(records))


class ScoreJob:
    """Scores a batch of edits, in this process or on a Ray worker."""

    def __init__(self, arguments: Namespace) -> None:
        self.scorer = _create_scorer(arguments)

    def __call__(self, records: Sequence[EditRecord]) -> Iterator[ScoredEdit | Failure]:
        """Yield a `Failure` for each unreadable item of `records`, then each scored edit."""
        read_edit, valid_records, edits = EditReader(), [], []
        for record in records:
            try:
                edits.append(read_edit(record))
                valid_records.append(record)
            except EmoKGEditError as error:
                yield Failure(str(error))
        if edits:
            yield from zip(valid_records, self.scorer(edits), strict=True)


def score_edits(
    create_job: Callable[[Namespace], ScoreJob], arguments: Namespace, records: Sequence[EditRecord]
) -> tuple[Summary, list[ScoredEdit]]:
    """Return the summary and the individual scores of `records`. Failures are printed."""
    sorted_records = sorted(records, key=lambda record: record.source)
    outcomes = run_batches(create_job, arguments, sorted_records, SCORING_BATCH_SIZE)
    scored_edits = []
    for outcome in tqdm(outcomes, "scoring", len(records), unit="edit", disable=None):
        if isinstance(outcome, Failure):
            print_error(outcome.message)
        else:
            scored_edits.append(outcome)
    if not scored_edits:
        raise EmoKGEditError("None of the edits could be scored.")
    summary = summarise_scores(
        ((record.source.resolve(), score) for record, score in scored_edits),
        _create_scorer(arguments).describe_models(),
    )
    return summary, scored_edits


def _create_scorer(arguments: Namespace) -> Scorer:
    if arguments.models and not arguments.models.is_dir():
        raise EmoKGEditError(f"--models {arguments.models}: no such directory.")
    disable_transformers_progress_bars()
    models = Models(arguments.device, [arguments.models] if arguments.models else [])
    return Scorer(models, OpenClip(arguments.clip) if arguments.clip else CLIP)
