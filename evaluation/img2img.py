"""Masked img2img, the baseline with which the sampler is compared."""

from dataclasses import replace

from torch import Tensor

from ..diffusion.attention import SourceAttention
from ..diffusion.settings import PRESETS
from ..diffusion.trajectories import NoisedTrajectory


class LinearTrajectory(NoisedTrajectory):
    """The source latent plus one noise sample scaled by sigma. It needs no model evaluation."""

    retention_exponent = 1

    def denoise_latent(self, latent: Tensor, sigma: float, hook: SourceAttention, /) -> Tensor:
        """Return the source latent, which is the exact denoised value at every `sigma`."""
        return self.source

    def compute_next_latent(self, euler_latent: Tensor, remaining_sigmas: list[float], /) -> Tensor:
        """Return `euler_latent`, the result of the Euler step, without adding noise."""
        return euler_latent


IMG2IMG = replace(
    PRESETS["paper"],
    trajectory_class=LinearTrajectory,
    steps=20,
    start=0.7,
    attention_weight=0,
    harmonise_steps=0,
)
