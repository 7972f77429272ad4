"""Inversion: computing the DSEE sampler's reconstruction trajectory of a source latent.

The trajectory is independent of the emotion, so it can be cached.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from operator import attrgetter

import torch
from torch import Tensor

from .attention import SourceAttention
from .denoiser import Denoiser, ProgressCallback, ignore_progress
from .settings import SamplerSettings
from .trajectories import SourceStep

MAX_ATTENTION_CACHE_BYTES = 1_600_000_000  # bounds the CPU memory that one inversion occupies

# The RMS error of the predicted noise. It exceeds the rounding error, and the guidance does not
# amplify a smaller mismatch.
_SAME_MODEL_TOLERANCE = 1e-3

_get_trajectory_settings = attrgetter("trajectory_class", "steps", "start", "seed")


@dataclass(frozen=True)
class Inversion:
    """A source latent [B, C, h, w] and its complete reconstruction trajectory, on the CPU."""

    source: Tensor
    settings: SamplerSettings
    trajectory: tuple[SourceStep, ...]

    def list_tensors(self) -> list[Tensor]:
        """Return the source latent, each step's latents, and all recorded queries and keys."""
        latents = (latent for step in self.trajectory for latent in step.latents.values())
        pairs = (pair for step in self.trajectory for pair in step.attention.recorded.values())
        return [self.source, *latents, *(tensor for pair in pairs for tensor in pair)]

    def is_valid_for(self, denoiser: Denoiser, source: Tensor, settings: SamplerSettings) -> bool:
        """Return whether inverting `source` with `denoiser` and `settings` gives this inversion.

        One UNet evaluation detects a change of the model, its LoRAs, the caption or a ControlNet.
        """
        if _get_trajectory_settings(settings) != _get_trajectory_settings(self.settings):
            return False
        if not torch.equal(source.cpu(), self.source):
            return False
        step = self.trajectory[0].to_device(source.device)
        hook = SourceAttention(step.attention.blocks)
        denoised = settings.trajectory_class(denoiser, source).denoise_latent(
            step.latent, step.sigma, hook
        )
        noise_error = (denoised - step.denoised).square().mean().sqrt() / step.sigma
        return bool(noise_error < _SAME_MODEL_TOLERANCE)


def invert_latent(
    denoiser: Denoiser,
    source: Tensor,
    settings: SamplerSettings,
    progress: ProgressCallback = ignore_progress,
    cache_bytes: int = MAX_ATTENTION_CACHE_BYTES,
) -> Inversion:
    """Compute the complete reconstruction trajectory of `source` [B, C, h, w].

    Queries and keys beyond `cache_bytes` are discarded, and the sampler recomputes them.
    """
    steps: list[SourceStep] = []
    for step in iterate_source_trajectory(denoiser, source, settings, progress):
        cache_bytes -= step.attention.byte_count
        attention = step.attention.to_cpu() if cache_bytes >= 0 else SourceAttention(frozenset())
        steps.append(replace(step.to_device(torch.device("cpu")), attention=attention))
        progress(len(steps), settings.steps, step.denoised)
    return Inversion(source.cpu(), settings, tuple(steps))


def iterate_source_trajectory(
    denoiser: Denoiser,
    source: Tensor,
    settings: SamplerSettings,
    progress: ProgressCallback = ignore_progress,
) -> Iterator[SourceStep]:
    """Yield each reconstruction step of `source`, with only one step's attention in memory."""
    sigmas = compute_sigma_schedule(denoiser.sigmas, settings)
    trajectory = settings.trajectory_class(
        denoiser, source, torch.Generator().manual_seed(settings.seed)
    )
    latent = trajectory.compute_initial_latent(sigmas, progress)
    for index, (sigma, next_sigma) in enumerate(pairwise(sigmas)):
        attention = SourceAttention(settings.get_attention_blocks(index))
        sigma_ratio = next_sigma / sigma
        denoised = trajectory.denoise_latent(latent, sigma, attention)
        euler_latent = denoised.lerp(latent, sigma_ratio)
        next_latent = trajectory.compute_next_latent(euler_latent, sigmas[index + 1 :])
        retention = sigma_ratio**trajectory.retention_exponent
        residual = None if next_sigma else trajectory.compute_clipped_residual(denoised)
        yield SourceStep(sigma, retention, latent, next_latent, denoised, attention, residual)
        latent = next_latent


def compute_sigma_schedule(training_sigmas: Tensor, settings: SamplerSettings) -> list[float]:
    """Return the descending sigmas of evenly spaced timesteps from `settings.start`, then 0."""
    timestep_range = len(training_sigmas) * settings.start
    timesteps = [
        max(0, round(timestep_range * remaining_steps / settings.steps) - 1)
        for remaining_steps in range(settings.steps, 0, -1)
    ]
    return [*training_sigmas[timesteps].tolist(), 0.0]
