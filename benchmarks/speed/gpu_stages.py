"""Time and memory of the atmosphere and the stitch at 24 MP, on the CPU and on a CUDA device.

The scene is synthetic, so no pretrained model is needed.
"""

from collections.abc import Callable
from dataclasses import fields, replace
from functools import partial
from statistics import median
from typing import Any

import torch
from support.synthetic_scene import create_meadow_layers

from emokgedit.atmosphere.effects import EFFECTS
from emokgedit.atmosphere.look import Look
from emokgedit.atmosphere.render import apply_look
from emokgedit.core.scene import Scene
from emokgedit.imaging.buffers import CPU, IntegerImage, to_tensor
from emokgedit.imaging.layout import to_channels_last
from emokgedit.stitching.crop import create_whole_frame_placement
from emokgedit.stitching.stitch import stitch_sampler_edit

from ..common.console import create_parser
from ..common.measurement import measure_time, read_peak_memory, reset_peak_memory

_PHOTO_SIZE, _CROP_SIZE = (4000, 6000), (832, 1280)  # height and width
_GRADE_AMOUNT, _EFFECT_AMOUNT = 0.15, 0.7


def create_look_with_all_effects() -> Look:
    """Return a look in which every grade parameter and every effect is active."""
    effects = tuple(
        effect_class.create_clamped(
            dict.fromkeys(
                {*effect_class.get_amount_names(), "stars"} & effect_class.get_fields().keys(),
                _EFFECT_AMOUNT,
            )
        )
        for effect_class in EFFECTS.values()
    )
    grade = Look.create_clamped(dict.fromkeys(Look.get_amount_names(), _GRADE_AMOUNT))
    return replace(grade, keep_faces=1, effects=effects)


def report_stages(stages: dict[str, Callable[[], object]], repetition_count: int) -> None:
    """Print the median warm time and the largest growth in resident memory of each of `stages`."""
    durations: dict[str, list[float]] = {name: [] for name in stages}
    peak_growth = dict.fromkeys(stages, 0)
    # The runs are interleaved, so that other load on the machine affects all stages.
    for _ in range(1 + repetition_count):
        for name, run_stage in stages.items():
            reset_peak_memory()
            initial_bytes = read_peak_memory()
            durations[name].append(measure_time(run_stage)[0])
            peak_growth[name] = max(peak_growth[name], read_peak_memory() - initial_bytes)
    for name, (_, *warm_durations) in durations.items():
        print(f"{name}: {median(warm_durations):.2f} s, peak +{peak_growth[name] / 1e6:.0f} MB")


@torch.no_grad()
def main() -> None:
    """Measure `apply_look` and `stitch_sampler_edit` on each available device."""
    parser = create_parser(__doc__)
    parser.add_argument("--repetitions", type=int, default=7, help="warm runs for each median")
    repetition_count = parser.parse_args().repetitions
    scene_fields: dict[str, Any] = {field.name: None for field in fields(Scene)} | {"objects": ()}
    layers = create_meadow_layers(Scene(**scene_fields), *_PHOTO_SIZE)
    image = IntegerImage(to_channels_last(to_tensor(layers.image)).mul(255).round().byte().numpy())
    layers, look = replace(layers, image=image), create_look_with_all_effects()
    placement = create_whole_frame_placement(image, _CROP_SIZE, None, None)
    devices = [CPU, torch.device("cuda")] if torch.cuda.is_available() else [CPU]
    stages = {}
    for device in devices:
        stages[f"All effects, {device}"] = partial(
            apply_look, image, look, None, None, layers, device
        )
        stages[f"Whole-frame stitch, {device}"] = partial(
            stitch_sampler_edit, placement, 0.8 * placement.crop, device=device
        )
    report_stages(stages, repetition_count)
    if torch.cuda.is_available():
        print(f"Peak GPU memory: {torch.cuda.max_memory_allocated() / 1e6:.0f} MB")
