"""A closed-form denoiser, for which the sampler's expected results can be computed exactly."""

import torch

from emokgedit.diffusion.denoiser import PromptRole

VARIANCE = 0.5
SOURCE = torch.randn(1, 4, 16, 16, generator=torch.Generator().manual_seed(1)) * VARIANCE**0.5
FULL_MASK = torch.ones(1, 16, 16)
SQUARE_MASK = torch.zeros(1, 16, 16)
SQUARE_MASK[:, 5:9, 5:9] = 1

_ALPHAS_CUMPROD = (1 - torch.linspace(0.00085**0.5, 0.012**0.5, 1000) ** 2).cumprod(0)  # SDXL's


class GaussianDenoiser:
    """The optimal denoiser for normally distributed latents, with one mean for each prompt."""

    sigmas = ((1 - _ALPHAS_CUMPROD) / _ALPHAS_CUMPROD).sqrt()

    def __init__(self, target_mean=1.0, source_mean=0.0, negative_mean=None):
        self.means = {
            PromptRole.SOURCE: source_mean,
            PromptRole.TARGET: target_mean,
            PromptRole.EMPTY: 0,
            PromptRole.NEGATIVE: negative_mean,
        }
        self.has_negative = negative_mean is not None
        self.evaluation_count = 0

    def __call__(self, latent, sigma, roles, hook):
        self.evaluation_count += len(roles)
        return [
            (VARIANCE * latent + sigma**2 * self.means[role]) / (VARIANCE + sigma**2)
            for role in roles
        ]
