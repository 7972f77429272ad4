"""The experiments and ablations of the paper's tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import torch

from ..core.emotions import EMOTIONS
from ..diffusion.settings import SamplerSettings
from ..photos.masks import Mask
from ..photos.photo import Photo
from ..pipeline.editor import Editor
from ..pipeline.result import Result
from .img2img import IMG2IMG
from .metrics import METRICS
from .summary import Summary

_BLENDED_TARGETS = ("amusement,excitement", "awe,contentment", "fear,sadness")  # the paper's Fig. 7


@dataclass(frozen=True)
class Experiment:
    """One configuration of the editor, and the targets on which it is evaluated."""

    mode: str = "paper"
    sampler_preset: SamplerSettings | None = None  # replaces the preset of `mode`
    uses_region: bool = True  # if False, the mask is the whole frame
    uses_graph: bool = True  # if False, the prompt names the target instead of cues
    targets: tuple[str, ...] = EMOTIONS

    def edit_photo(
        self, editor: Editor, photo: Photo, target: str, seed: int, steps: int
    ) -> Result:
        """Edit `photo` towards `target` with this configuration."""
        mask = None if self.uses_region else Mask(torch.ones(1, 1))
        plan = editor.plan(photo, target, mode=self.mode, mask=mask, seed=seed, steps=steps)
        if self.sampler_preset:
            plan = replace(plan, request=replace(plan.request, sampler_preset=self.sampler_preset))
        if not self.uses_graph:
            prompt = f"{plan.caption}, evoking {target}"
            plan = replace(plan, cues=(), prompt=prompt, local_prompt=prompt)
        return editor.render(plan)


EXPERIMENTS = {
    "paper": Experiment(),
    "fast": Experiment("fast"),
    "sdxl-alone": Experiment(sampler_preset=IMG2IMG, uses_region=False, uses_graph=False),
    "with-region": Experiment(sampler_preset=IMG2IMG, uses_graph=False),
    "without-graph": Experiment(uses_graph=False),
    "multi-emotion": Experiment(targets=_BLENDED_TARGETS),
}

# The experiments in each table, by title.
_TABLES = {
    "Table I": ("paper", "fast"),
    "Table II: SDXL alone, with the region, and with everything": (
        "sdxl-alone",
        "with-region",
        "paper",
    ),
    "Without the graph": ("without-graph", "paper"),
    "Several emotions at once": ("multi-emotion",),
}


def format_tables(summaries: Mapping[str, Summary]) -> str:
    """Format `summaries`, keyed by experiment, as Markdown tables and a list of metric models."""
    header = ["Run", "Edits", *(metric.title for metric in METRICS.values())]
    lines = []
    for title, experiment_names in _TABLES.items():
        lines += [f"## {title}", "", _format_row(header), _format_row(["---"] * len(header))]
        for name in experiment_names:
            summary = summaries[name]
            metric_cells = map(summary.format_metric, METRICS)
            lines.append(_format_row([name, str(summary.edit_count), *metric_cells]))
        lines.append("")
    models = summaries["paper"].models
    lines += ["## Models", "", *(f"- {METRICS[name].title}: {models[name]}" for name in METRICS)]
    return "\n".join([*lines, ""])


def _format_row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"
