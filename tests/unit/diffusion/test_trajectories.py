"""The shifted trajectory of the few-step mode."""

import pytest
import torch
from support.gaussian_denoiser import GaussianDenoiser

from emokgedit.diffusion.inversion import invert_latent
from emokgedit.diffusion.sampler import edit_latent
from emokgedit.diffusion.settings import PRESETS

FEW_STEP = PRESETS["few-step"]
SOURCE = 3 * torch.randn(1, 4, 64, 64, generator=torch.Generator().manual_seed(2))
FULL_MASK = torch.ones(1, 64, 64)


@pytest.fixture(scope="module")
def trajectory():
    return invert_latent(GaussianDenoiser(), SOURCE, FEW_STEP).trajectory


@pytest.fixture(scope="module")
def edited_latent():
    return edit_latent(GaussianDenoiser(), SOURCE, FULL_MASK, FEW_STEP)


def test_each_latent_contains_noise_of_next_sigma(trajectory):
    next_sigmas = [*(step.sigma for step in trajectory[1:]), 0]
    for step, next_sigma in zip(trajectory, next_sigmas, strict=True):
        unscaled_latent = step.latent * ((1 + next_sigma**2) / (1 + step.sigma**2)) ** 0.5
        assert float((unscaled_latent - SOURCE).std()) == pytest.approx(next_sigma, abs=0.03)


def test_only_last_correction_is_clipped_to_maximum_norm(trajectory):
    assert [step.clipped_residual is None for step in trajectory] == [True, True, False]
    correction = SOURCE - trajectory[-1].denoised
    assert correction.norm() > 30
    assert float((correction - trajectory[-1].clipped_residual).norm()) == pytest.approx(15.5)


def test_edit_omits_clipped_residual(trajectory, edited_latent):
    # The remainder is the constant offset that the target prompt causes.
    assert (edited_latent - SOURCE + trajectory[-1].clipped_residual).std() < 1e-4


def test_equal_prompts_return_source_despite_clipping():
    denoiser = GaussianDenoiser(target_mean=0.0)
    assert torch.equal(edit_latent(denoiser, SOURCE, FULL_MASK, FEW_STEP), SOURCE)


def test_half_mask_halves_the_edit_despite_clipping(edited_latent):
    half_edit = edit_latent(GaussianDenoiser(), SOURCE, FULL_MASK / 2, FEW_STEP)
    assert torch.allclose(half_edit, (SOURCE + edited_latent) / 2, atol=1e-4)
