"""An alternative to fixed guidance, which solves for the scale that gives a target edit size."""

from dataclasses import replace

import torch
from torch import Tensor

from emokgedit.diffusion.denoiser import Denoiser
from emokgedit.diffusion.guidance import DifferenceGuidance, EditStep
from emokgedit.diffusion.sampler import edit_latent
from emokgedit.diffusion.settings import SamplerSettings

_TARGET_EDIT_SIZE = 1.4  # the median of real edits, from the edit_sizes benchmark
_MIN_SCALE = 3.6  # the best value on the tuning scenes
_MAX_SCALE = 13.5  # the top of the published range
_BISECTION_STEP_COUNT = 20


def compute_edit_size(change: Tensor, source: Tensor) -> Tensor:
    """Return the magnitude [B] of `change` [B, C, h, w], in standard deviations of `source`.

    Each position is weighted by its squared change, so unchanged areas do not lower the result.
    """
    energy = change.square().mean(1)
    weighted_energy = energy.square().sum((1, 2)) / energy.sum((1, 2)).clamp(min=1e-20)
    return (weighted_energy / source.var((1, 2, 3))).sqrt()


def edit_with_adaptive_guidance(
    denoiser: Denoiser, source: Tensor, mask: Tensor, settings: SamplerSettings
) -> Tensor:
    """Run `edit_latent` on `source`, with each step's guidance scale found by bisection."""

    class AdaptiveGuidance(DifferenceGuidance):
        @classmethod
        def predict_guided(
            cls, denoiser: Denoiser, step: EditStep, scale: float, strength: float
        ) -> Tensor:
            baseline, difference = cls.predict_baseline_and_difference(denoiser, step)
            accumulated_change = (step.mask > 0) * (baseline - step.source.denoised) / strength
            low, high = (
                torch.full((len(source), 1, 1, 1), bound * step.damping)
                for bound in (_MIN_SCALE, _MAX_SCALE)
            )
            for _ in range(_BISECTION_STEP_COUNT):
                midpoint = (low + high) / 2
                size = compute_edit_size(accumulated_change + midpoint * difference, source)
                is_too_large = (size > _TARGET_EDIT_SIZE).view_as(low)
                low, high = low.where(is_too_large, midpoint), midpoint.where(is_too_large, high)
            return baseline + low * strength * difference

    return edit_latent(denoiser, source, mask, replace(settings, guidance_class=AdaptiveGuidance))
