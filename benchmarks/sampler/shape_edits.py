"""Success rate and shape preservation of the sampler's settings, on a small trained UNet."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import torch
from support.shapes.edits import (
    LATENT_SCALE,
    SamplerFunction,
    ShapeEditMetrics,
    ShapeEditTask,
    create_edit_task,
    evaluate_sampler,
)
from support.shapes.model import ShapesModel
from support.shapes.scenes import EDITABLE_ATTRIBUTES
from torch import Tensor
from torch.nn import functional

from emokgedit.diffusion.denoiser import Denoiser
from emokgedit.diffusion.sampler import edit_latent
from emokgedit.diffusion.settings import PRESETS, SamplerSettings
from emokgedit.evaluation.img2img import IMG2IMG
from emokgedit.imaging.conversion import to_pillow

from ..common.console import add_filter_argument, create_parser, print_table_header, print_table_row
from .adaptive_guidance import edit_with_adaptive_guidance

_TUNING_SEED, _TEST_SEED = 1, 2
_SHEET_COLUMN_COUNT = 24
_FAST = PRESETS["fast"]


class SamplerVariant(NamedTuple):
    """The arguments of `evaluate_sampler` for one row of the table."""

    settings: SamplerSettings
    sampler: SamplerFunction = edit_latent
    latent_scale: float = LATENT_SCALE
    prompt_distance: float = 1.0


def edit_without_fusion(
    denoiser: Denoiser, source: Tensor, mask: Tensor, settings: SamplerSettings
) -> Tensor:
    """Run `edit_latent` with a mask of ones, which disables the fusion of eq. 9."""
    return edit_latent(denoiser, source, torch.ones_like(mask), settings)


_GUIDANCE_VARIANTS = {
    "guidance 5": SamplerVariant(_FAST),
    "guidance 13.5": SamplerVariant(replace(_FAST, guidance=13.5)),
    "adaptive guidance": SamplerVariant(_FAST, edit_with_adaptive_guidance),
}
_VARIANTS = {
    **{name: SamplerVariant(settings) for name, settings in PRESETS.items()},
    "masked img2img": SamplerVariant(IMG2IMG),
    "draft, 4 steps, guidance 2": SamplerVariant(replace(PRESETS["draft"], steps=4, guidance=2)),
    "fast without eq. 9": SamplerVariant(_FAST, edit_without_fusion),
    "fast without eq. 10": SamplerVariant(replace(_FAST, attention_weight=0)),
    "fast, eq. 10 in all layers and steps": SamplerVariant(
        replace(_FAST, attention_layers="all", attention_steps=1)
    ),
    "fast without harmonisation": SamplerVariant(replace(_FAST, harmonise_steps=0)),
    **{f"fast, {steps} steps": SamplerVariant(replace(_FAST, steps=steps)) for steps in (4, 8, 32)},
    **{
        f"fast, latent scale {scale}": SamplerVariant(_FAST, latent_scale=scale)
        for scale in (0.5, 4)
    },
    **{
        f"prompt distance {distance:.2g}, {name}": variant._replace(prompt_distance=distance)
        for distance in (1 / 3, 1, 2)
        for name, variant in _GUIDANCE_VARIANTS.items()
    },
}


def print_metrics(name: str, task: ShapeEditTask, metrics: ShapeEditMetrics) -> None:
    """Print the table row of the variant `name`, with a success rate for each attribute."""
    attribute_rates = ", ".join(
        f"{100 * metrics.success[task.attribute_indices == index].mean():.0f}"
        for index in range(len(EDITABLE_ATTRIBUTES))
    )
    print_table_row(
        name,
        metrics.evaluation_count,
        f"{metrics.success.mean():.1%} ({attribute_rates})",
        f"{metrics.iou.mean():.3f}",
        f"{metrics.preserved_fraction.mean():.0%}",
        f"{metrics.outside_error:.1f}",
        f"{metrics.seam_error:.1f}",
    )


def write_contact_sheet(path: Path, batches: list[Tensor]) -> None:
    """Write `batches` [B, 3, H, W] to `path` as one image row per batch, upscaled by 2."""
    sheet = torch.cat([torch.cat(list(batch[:_SHEET_COLUMN_COUNT]), 2) for batch in batches], 1)
    to_pillow(functional.interpolate(sheet[None], scale_factor=2)[0]).save(path)


def main() -> None:
    """Evaluate each selected variant on the same generated scenes."""
    parser = create_parser(__doc__)
    parser.add_argument("--scenes", type=int, default=180)
    parser.add_argument("--seed", type=int, default=_TEST_SEED, help=f"tune with {_TUNING_SEED}")
    parser.add_argument("--sheet", type=Path, help="write the sources and each method's edits")
    add_filter_argument(parser, "methods")
    arguments = parser.parse_args()
    model, task = ShapesModel.from_pretrained(), create_edit_task(arguments.scenes, arguments.seed)
    print_table_header(
        "Method",
        "Evaluations",
        f"Success ({', '.join(EDITABLE_ATTRIBUTES)})",
        "IoU",
        "Other attributes preserved",
        "Change outside the mask",
        "Seam",
    )
    batches = [task.scenes.images]
    for name in filter(arguments.only.search, _VARIANTS):
        metrics = evaluate_sampler(model, task, *_VARIANTS[name])
        print_metrics(name, task, metrics)
        batches.append(metrics.images)
    if arguments.sheet:
        write_contact_sheet(arguments.sheet, batches)
