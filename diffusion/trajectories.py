"""The DSEE reconstruction trajectories. Each defines an initial latent and an update rule."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from itertools import pairwise

import torch
from torch import Tensor

from .attention import SourceAttention
from .denoiser import Denoiser, ProgressCallback, PromptRole, ignore_progress, predict_denoised

# TurboEdit clips the last correction to a norm of 15.5 for a latent of 128 x 128 elements.
_MAX_CORRECTION_RMS = 15.5 / 128


@dataclass(frozen=True)
class SourceStep:
    """One step of the reconstruction trajectory. Each tensor is [B, C, h, w]."""

    sigma: float
    offset_retention: float  # fraction of an edit's offset from `latent` that persists in the step
    latent: Tensor
    next_latent: Tensor
    denoised: Tensor
    attention: SourceAttention
    clipped_residual: Tensor | None = None  # the part of the last correction that an edit omits

    @property
    def latents(self) -> dict[str, Tensor]:
        """The tensor fields by name."""
        return {name: value for name, value in vars(self).items() if isinstance(value, Tensor)}

    def to_device(self, device: torch.device) -> SourceStep:
        """Return a copy with the latent tensors on `device`. `attention` is not moved."""
        return replace(self, **{name: latent.to(device) for name, latent in self.latents.items()})


@dataclass
class NoisedTrajectory:
    """Edit-friendly inversion: ancestral steps, with independent noise added at each sigma."""

    denoiser: Denoiser
    source: Tensor
    generator: torch.Generator = field(default_factory=torch.Generator)

    prompt_role = PromptRole.SOURCE
    retention_exponent = 2  # `offset_retention` is next_sigma / sigma to this power

    def compute_initial_latent(self, sigmas: list[float], progress: ProgressCallback) -> Tensor:
        """Return the latent [B, C, h, w] at `sigmas[0]`."""
        return self._sample_noisy_source(sigmas)

    def denoise_latent(self, latent: Tensor, sigma: float, hook: SourceAttention, /) -> Tensor:
        """Return the clean latent predicted from `latent`, and record the attention in `hook`."""
        role = self.prompt_role
        return predict_denoised(self.denoiser, latent, sigma, [role], hook)[role]

    def compute_next_latent(self, euler_latent: Tensor, remaining_sigmas: list[float], /) -> Tensor:
        """Return the latent at `remaining_sigmas[0]`. `euler_latent` is an Euler step's result."""
        return self._sample_noisy_source(remaining_sigmas)

    def compute_clipped_residual(self, last_denoised: Tensor) -> Tensor | None:
        """Return None, because this trajectory does not clip its last correction."""
        return None

    def _sample_noisy_source(self, sigmas: list[float]) -> Tensor:
        noise = torch.randn(self.source.shape, generator=self.generator)
        return self.source + sigmas[0] * noise.to(self.source)


class ShiftedTrajectory(NoisedTrajectory):
    """TurboEdit's shifted noise schedule (Deutch et al., 2024), for distilled models.

    A step's correction adds noise, so each latent contains only the noise of the next sigma.
    """

    def compute_clipped_residual(self, last_denoised: Tensor) -> Tensor:
        """Return the part of `source - last_denoised` that exceeds `_MAX_CORRECTION_RMS`."""
        correction = self.source - last_denoised
        rms = correction.square().mean((1, 2, 3), keepdim=True).sqrt()
        return correction * (1 - _MAX_CORRECTION_RMS / rms.clamp(min=_MAX_CORRECTION_RMS))

    def _sample_noisy_source(self, sigmas: list[float]) -> Tensor:
        nominal_sigma, actual_sigma = sigmas[0], sigmas[:2][-1]
        latent = super()._sample_noisy_source([actual_sigma])
        return _rescale_for_sigma(latent, actual_sigma, nominal_sigma)


class DdimTrajectory(NoisedTrajectory):
    """The paper's trajectory: DDIM inversion, then sampling with the empty prompt."""

    prompt_role = PromptRole.EMPTY
    retention_exponent = 1

    def compute_initial_latent(self, sigmas: list[float], progress: ProgressCallback) -> Tensor:
        """Return the DDIM inversion of `source` at `sigmas[0]`."""
        return run_ddim_inversion(self.denoiser, self.source, sigmas, progress)

    def compute_next_latent(self, euler_latent: Tensor, remaining_sigmas: list[float], /) -> Tensor:
        """Return `euler_latent`, because a DDIM step equals an Euler step in sigma space."""
        return euler_latent


def run_ddim_inversion(
    denoiser: Denoiser,
    source: Tensor,
    sigmas: list[float],
    progress: ProgressCallback = ignore_progress,
) -> Tensor:
    """Integrate `source` [B, C, h, w] from sigma 0 up to `sigmas[0]`, with the empty prompt.

    Each step evaluates the model at its higher sigma, because the model is undefined at sigma 0.
    """
    latent, role = source, PromptRole.EMPTY
    for index, (sigma, next_sigma) in enumerate(pairwise(reversed(sigmas))):
        model_input = _rescale_for_sigma(latent, sigma, next_sigma)
        denoised = predict_denoised(denoiser, model_input, next_sigma, [role])[role]
        latent = latent + (next_sigma - sigma) * (model_input - denoised) / next_sigma
        progress(index + 1, len(sigmas) - 1, denoised)
    return latent


def _rescale_for_sigma(latent: Tensor, actual_sigma: float, nominal_sigma: float) -> Tensor:
    """Scale `latent` so that the UNet's input has unit variance when run at `nominal_sigma`."""
    return latent * ((1 + nominal_sigma**2) / (1 + actual_sigma**2)) ** 0.5
