"""Classifier-free and difference guidance for the DSEE editing trajectory, and their masks."""

from typing import NamedTuple

import torch
from torch import Tensor

from ..imaging.masks import dilate_with_falloff
from .attention import AttentionTransfer
from .denoiser import Denoiser, PromptRole, predict_denoised
from .trajectories import SourceStep

_MASK_THRESHOLD = 0.5  # eq. 9 takes a binary mask
_MIN_SQUARED_NORM = 1e-12  # avoids a division by zero if the negative prompt has no effect


class EditStep(NamedTuple):
    """The inputs of a guidance method at one step of the editing trajectory."""

    source: SourceStep
    latent: Tensor  # the noisy edited latent [B, C, h, w]
    mask: Tensor  # [1 or B, 1, h, w] in 0..1
    transfer: AttentionTransfer
    damping: float  # multiplies the guidance scale; below 1 if the step would overshoot


class ClassifierFreeGuidance:
    """The paper's guidance: extrapolation from the negative or empty prompt to the target."""

    @staticmethod
    def compute_masks(mask: Tensor, radius: int) -> tuple[Tensor, Tensor]:
        """Return the binarised `mask` for editing, and an all-ones mask for harmonisation."""
        return (mask >= _MASK_THRESHOLD).to(mask), torch.ones_like(mask)

    @staticmethod
    def predict_guided(denoiser: Denoiser, step: EditStep, scale: float, strength: float) -> Tensor:
        """Return the clean latent [B, C, h, w] predicted at a guidance of `scale * strength`."""
        baseline_role = PromptRole.NEGATIVE if denoiser.has_negative else PromptRole.EMPTY
        roles = [PromptRole.TARGET, baseline_role]
        denoised = predict_denoised(denoiser, step.latent, step.source.sigma, roles, step.transfer)
        return denoised[baseline_role].lerp(denoised[PromptRole.TARGET], scale * strength)


class DifferenceGuidance:
    """Guidance that amplifies only the difference between the target and source predictions.

    Equal source and target prompts therefore leave the latent unchanged.
    """

    @staticmethod
    def compute_masks(mask: Tensor, radius: int) -> tuple[Tensor, Tensor]:
        """Return `mask` for editing, and `mask` dilated by `radius` for harmonisation.

        `radius` is in latent pixels.
        """
        return mask, dilate_with_falloff(mask, radius)

    @classmethod
    def predict_guided(
        cls, denoiser: Denoiser, step: EditStep, scale: float, strength: float
    ) -> Tensor:
        """Return the source prediction plus `scale * strength` times the masked difference.

        The result is [B, C, h, w]. `step.damping` reduces a `scale` above 1.
        """
        baseline, difference = cls.predict_baseline_and_difference(denoiser, step)
        damped_scale = max(scale * step.damping, min(scale, 1))  # a scale up to 1 cannot overshoot
        return baseline + damped_scale * strength * difference

    @staticmethod
    def predict_baseline_and_difference(
        denoiser: Denoiser, step: EditStep
    ) -> tuple[Tensor, Tensor]:
        """Return the source prediction, and `step.mask` * (target - source prediction).

        Both are [B, C, h, w].
        """
        roles = [PromptRole.TARGET]
        # While the edited latent equals the source's, `step.source` holds the source prediction.
        if not torch.equal(step.latent, step.source.latent):
            roles.append(PromptRole.SOURCE)
        if denoiser.has_negative:
            roles.append(PromptRole.NEGATIVE)
        denoised = predict_denoised(denoiser, step.latent, step.source.sigma, roles, step.transfer)
        baseline = denoised.get(PromptRole.SOURCE, step.source.denoised)
        difference = step.mask * (denoised[PromptRole.TARGET] - baseline)
        if denoiser.has_negative:
            negative_direction = step.mask * (denoised[PromptRole.NEGATIVE] - baseline)
            difference = _subtract_projection(difference, negative_direction)
        return baseline, difference


def _subtract_projection(difference: Tensor, direction: Tensor) -> Tensor:
    """Return `difference` minus its projection onto `direction`, if that projection is positive."""
    dot_product = (difference * direction).sum((1, 2, 3), keepdim=True).clamp(min=0)
    squared_norm = direction.square().sum((1, 2, 3), keepdim=True).clamp(min=_MIN_SQUARED_NORM)
    return difference - direction * dot_product / squared_norm
