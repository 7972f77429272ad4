"""Run time of the sampler against LEDITS++ and img2img, on a full-size UNet with random weights.

Only sampling is timed: the VAE and the text encoders are minimal, and each method returns a latent.
"""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import diffusers
import torch
from diffusers.models.attention_processor import AttnProcessor2_0
from torch import Tensor

from emokgedit.diffusion.inversion import invert_latent
from emokgedit.diffusion.sampler import edit_latent
from emokgedit.diffusion.settings import PRESETS

from ..common.console import add_filter_argument, create_parser, print_table_header, print_table_row
from ..common.measurement import measure_time
from .full_size_sdxl import build_pipeline, create_random_embedding, create_sampler_inputs


class UnetProfiler:
    """Records the number of latents that a UNet evaluates, and its total run time in seconds."""

    def __init__(self, unet: torch.nn.Module) -> None:
        self.reset_counters()
        unet.register_forward_pre_hook(self._start_timer)
        unet.register_forward_hook(self._stop_timer)

    def reset_counters(self) -> None:
        """Set `evaluation_count` and `seconds` to zero."""
        self.evaluation_count, self.seconds = 0, 0.0

    def _start_timer(self, unet: object, inputs: tuple[Tensor, ...]) -> None:
        self.evaluation_count += len(inputs[0])
        self.seconds -= _read_synchronised_clock()

    def _stop_timer(self, *_: object) -> None:
        self.seconds += _read_synchronised_clock()


def _read_synchronised_clock() -> float:
    if torch.accelerator.is_available():
        torch.accelerator.synchronize()
    return time.perf_counter()


def run_ledits(pipeline: Any, size: int, use_fused_attention: bool) -> None:
    """Invert and edit a random image of `size` pixels with LEDITS++ XL."""
    unet = pipeline.unet
    scheduler = diffusers.DPMSolverMultistepScheduler.from_config(
        pipeline.scheduler.config, algorithm_type="sde-dpmsolver++"
    )
    ledits: Any = diffusers.LEditsPPPipelineStableDiffusionXL(
        **pipeline.components | {"scheduler": scheduler}
    )
    ledits.set_progress_bar_config(disable=True)
    if use_fused_attention:  # `invert` would switch the UNet to unfused attention
        unet.set_attn_processor = lambda _: None
    ledits.invert(torch.rand(1, 3, size, size))
    ledits(editing_prompt=["forlorn"], output_type="latent")
    vars(unet).pop("set_attn_processor", None)
    unet.set_attn_processor(AttnProcessor2_0())


def run_img2img(pipeline: Any, latent: Tensor, mask: Tensor) -> None:
    """Edit `latent` [1, 4, h, w] inside `mask` [1, H, W] with 20 steps of diffusers' inpainting."""
    inpainting: Any = diffusers.StableDiffusionXLInpaintPipeline(**pipeline.components)
    inpainting.set_progress_bar_config(disable=True)
    tokens, pooled = create_random_embedding(pipeline)
    inpainting(
        prompt_embeds=tokens,
        pooled_prompt_embeds=pooled,
        image=latent.to(pipeline.unet.dtype),
        mask_image=mask,
        masked_image_latents=latent,
        height=mask.shape[-2],
        width=mask.shape[-1],
        num_inference_steps=25,
        strength=0.8,
        output_type="latent",
    )


def create_methods(pipeline: Any, size: int) -> dict[str, Callable[[], object]]:
    """Map each method's name to a function that runs one edit of `size` pixels on `pipeline`."""
    denoiser, latent, mask = create_sampler_inputs(pipeline, size)
    inversion = invert_latent(denoiser, latent, PRESETS["fast"])  # also warms up the kernels
    run_sampler = partial(edit_latent, denoiser, latent, mask)
    return {
        "fast": partial(run_sampler, PRESETS["fast"]),
        "fast, cached inversion": partial(run_sampler, PRESETS["fast"], inversion),
        **{mode: partial(run_sampler, PRESETS[mode]) for mode in ("draft", "few-step", "paper")},
        "LEDITS++ XL": partial(run_ledits, pipeline, size, use_fused_attention=False),
        "LEDITS++ XL, fused attention": partial(
            run_ledits, pipeline, size, use_fused_attention=True
        ),
        "masked img2img, 20 steps": partial(run_img2img, pipeline, latent, mask),
        "fast, repeated": partial(run_sampler, PRESETS["fast"]),
    }


@torch.no_grad()
def main() -> None:
    """Print the evaluation count and run time of each selected method."""
    parser = create_parser(__doc__)
    parser.add_argument("--size", type=int, default=1024 if torch.cuda.is_available() else 256)
    add_filter_argument(parser, "methods")
    arguments = parser.parse_args()
    pipeline = build_pipeline()
    profiler, methods = UnetProfiler(pipeline.unet), create_methods(pipeline, arguments.size)
    print(f"{arguments.size} px, {pipeline.unet.device}, {pipeline.unet.dtype}")
    print_table_header("Method", "Evaluations", "Seconds", "Ratio to row 1", "Outside the UNet")
    reference_seconds = 0.0
    for name in filter(arguments.only.search, methods):
        profiler.reset_counters()
        seconds, _ = measure_time(methods[name])
        reference_seconds = reference_seconds or seconds
        ratio, overhead = seconds / reference_seconds, 1 - profiler.seconds / seconds
        print_table_row(
            name, profiler.evaluation_count, f"{seconds:.1f}", f"{ratio:.2f}", f"{overhead:.1%}"
        )
