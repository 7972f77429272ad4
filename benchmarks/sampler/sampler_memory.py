"""Peak memory of the sampler against plain guided sampling, on a full-size UNet with random weights.

On a GPU the figures are the allocator's peaks. On a CPU they are the peak bytes of live tensors in
the profiler's allocation log, and "device" is all memory except the cached inversion.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import accumulate
from typing import Any

import torch

from emokgedit.diffusion.denoiser import PromptRole
from emokgedit.diffusion.inversion import invert_latent
from emokgedit.diffusion.sampler import edit_latent
from emokgedit.diffusion.settings import PRESETS

from ..common.console import create_parser
from .full_size_sdxl import build_pipeline, create_sampler_inputs

_LATENTS_PER_STEP = 3  # in a cached inversion


def measure_peak_tensor_memory(function: Callable[[], object]) -> int:
    """Call `function`, and return the peak bytes of the tensors that it allocates."""
    if torch.cuda.is_available():
        torch.cuda.reset_peak_memory_stats()
        initial_bytes = torch.cuda.memory_allocated()
        function()
        return torch.cuda.max_memory_allocated() - initial_bytes
    profiler: Any = torch.autograd.profiler.profile(profile_memory=True)
    with profiler:
        function()
    events = [event for event in profiler.kineto_results.events() if event.name() == "[memory]"]
    events.sort(key=lambda event: event.start_ns())
    return max(accumulate(event.nbytes() for event in events))


@torch.no_grad()
def main() -> None:
    """Print the sampler's peak device memory, and the host memory of a cached inversion."""
    parser = create_parser(__doc__)
    parser.add_argument("--size", type=int, default=1024)
    size = parser.parse_args().size
    denoiser, latent, mask = create_sampler_inputs(build_pipeline(), size)

    roles = [PromptRole.TARGET, PromptRole.EMPTY]
    baseline_bytes = measure_peak_tensor_memory(lambda: denoiser(latent, 1.0, roles, None))
    # Memory peaks in the second step with attention transfer, so two steps are sufficient.
    settings = replace(PRESETS["fast"], steps=2, attention_steps=1.0)
    fast_bytes = measure_peak_tensor_memory(lambda: edit_latent(denoiser, latent, mask, settings))
    print(
        f"Device, without the weights: plain {baseline_bytes / 1e9:.2f} GB, "
        f"fast {fast_bytes / 1e9:.2f} GB, difference {(fast_bytes - baseline_bytes) / 1e9:+.2f} GB"
    )

    trajectory = invert_latent(denoiser, latent, PRESETS["fast"]).trajectory
    host_bytes = sum(
        step.attention.byte_count + _LATENTS_PER_STEP * step.latent.nbytes for step in trajectory
    )
    print(f"Host, for a cached inversion: {host_bytes / 1e9:.2f} GB")
