"""The `Denoiser` protocol between the sampler and a host (diffusers or ComfyUI).

Latents are in sigma space: x0 + sigma * noise.
"""

from collections.abc import Callable, Sequence
from enum import Enum
from typing import Protocol

from torch import Tensor

from ..core.errors import EmoKGEditError
from .attention import AttentionHook

# Receives the number of completed steps, the total number of steps, and a latent to preview.
ProgressCallback = Callable[[int, int, Tensor], None]


class PromptRole(Enum):
    """The role of a text conditioning in an edit."""

    SOURCE = "source"  # the caption of the source image
    TARGET = "target"  # the prompt of the edit
    NEGATIVE = "negative"
    EMPTY = "empty"  # all-zero embeddings, which SDXL's training used for a dropped prompt


class Denoiser(Protocol):
    """A diffusion model, together with the encoded prompts of one edit."""

    sigmas: Tensor  # the model's training noise levels, in ascending order
    has_negative: bool  # whether a `PromptRole.NEGATIVE` prompt was encoded
    evaluation_count: int  # UNet evaluations so far, one for each latent and prompt

    def __call__(
        self,
        latent: Tensor,
        sigma: float,
        roles: Sequence[PromptRole],
        hook: AttentionHook | None,
        /,
    ) -> list[Tensor]:
        """Return the clean latent predicted from `latent` [B, C, h, w] for each of `roles`."""
        ...


def predict_denoised(
    denoiser: Denoiser,
    latent: Tensor,
    sigma: float,
    roles: Sequence[PromptRole],
    hook: AttentionHook | None = None,
) -> dict[PromptRole, Tensor]:
    """Return the clean latent [B, C, h, w] that `denoiser` predicts for each of `roles`.

    Raise `EmoKGEditError` if a prediction contains NaN or infinity.
    """
    predictions = denoiser(latent, sigma, roles, hook)
    if not all(prediction.isfinite().all() for prediction in predictions):
        raise EmoKGEditError(
            f"The model returned NaN or infinity at sigma {sigma:.3g}. This is usually an fp16 "
            "overflow: pass --precision bf16 (in ComfyUI, start it with --bf16-unet), lower the "
            "guidance, or check the checkpoint."
        )
    return dict(zip(roles, predictions, strict=True))


def ignore_progress(completed_steps: int, total_steps: int, preview: Tensor) -> None:
    """Discard a progress report. This is the default `ProgressCallback`."""
