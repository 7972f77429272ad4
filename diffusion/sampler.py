"""The DSEE sampler's editing and harmonisation loop, shared by all modes.

The editing trajectory is computed as an offset from the reconstruction trajectory.
"""

import logging
from collections.abc import Iterable

import torch
from torch import Tensor
from torch.nn import functional

from .attention import AttentionTransfer, SourceAttention
from .denoiser import Denoiser, ProgressCallback, ignore_progress
from .guidance import EditStep
from .inversion import Inversion, iterate_source_trajectory
from .settings import SamplerSettings
from .trajectories import SourceStep

logger = logging.getLogger(__name__)

# This step size times the default guidance is 2, the stability limit of an explicit Euler step.
_STABLE_STEP_SIZE = 0.4


def edit_latent(
    denoiser: Denoiser,
    source: Tensor,
    mask: Tensor,
    settings: SamplerSettings,
    inversion: Inversion | None = None,
    progress: ProgressCallback = ignore_progress,
) -> Tensor:
    """Edit `source` [B, C, h, w] inside `mask` [1 or B, H, W], which may have any size."""
    if settings.strength == 0 or not mask.any():
        return source
    if inversion and not inversion.is_valid_for(denoiser, source, settings):
        logger.warning("The inversion was made with other inputs, so it is being made again.")
        inversion = None
    if inversion:
        trajectory = inversion.trajectory
    else:
        trajectory = iterate_source_trajectory(denoiser, source, settings, progress)
    return sample_along_trajectory(trajectory, denoiser, source, mask, settings, progress)


def sample_along_trajectory(
    trajectory: Iterable[SourceStep],
    denoiser: Denoiser,
    source: Tensor,
    mask: Tensor,
    settings: SamplerSettings,
    progress: ProgressCallback,
) -> Tensor:
    """Take one guided step for each step of `trajectory`, and return the latent [B, C, h, w]."""
    latent_mask = functional.adaptive_avg_pool2d(mask[:, None], (source.shape[2], source.shape[3]))
    edit_mask, harmonisation_mask = settings.guidance_class.compute_masks(
        latent_mask.to(source).clamp(0, 1), settings.harmonise_radius
    )
    latent, max_step_size = source, _STABLE_STEP_SIZE
    for index, stored_step in enumerate(trajectory):
        step = stored_step.to_device(source.device)
        step_size = 1 - step.offset_retention
        if index == 0:
            latent, max_step_size = step.latent, max(max_step_size, step_size)
        step_mask = harmonisation_mask if settings.is_harmonisation_step(index) else edit_mask
        blocks, attention = settings.get_attention_blocks(index), step.attention
        if not blocks <= attention.blocks:  # the inversion did not cache these queries and keys
            attention = SourceAttention(blocks)
            settings.trajectory_class(denoiser, source).denoise_latent(
                step.latent, step.sigma, attention
            )
        transfer = AttentionTransfer(attention, blocks, settings.attention_weight)
        damping = max_step_size / max(max_step_size, step_size)
        edit_step = EditStep(step, latent, step_mask, transfer, damping)
        guided = settings.guidance_class.predict_guided(
            denoiser, edit_step, settings.guidance, settings.strength
        )
        latent = fuse_latents(latent, guided, step, step_mask, settings.strength)
        progress(index + 1, settings.steps, source + (step_mask > 0) * (guided - step.denoised))
    return latent


def fuse_latents(
    latent: Tensor, guided: Tensor, step: SourceStep, mask: Tensor, strength: float
) -> Tensor:
    """Advance `latent` toward `guided` inside `mask` (the paper's eq. 9).

    Outside `mask`, the result is the reconstruction `step.next_latent`.
    """
    offset = (guided - step.denoised).lerp(latent - step.latent, step.offset_retention)
    if step.clipped_residual is not None:  # part of the edit, so it is 0 where `offset` is 0
        offset = offset - strength * mask * step.clipped_residual * (offset != 0)
    return torch.where(mask > 0, step.next_latent + offset, step.next_latent)
