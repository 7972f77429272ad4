"""The sampling loop, compared with closed-form results for a Gaussian denoiser."""

from dataclasses import replace
from itertools import pairwise

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support.gaussian_denoiser import FULL_MASK, SOURCE, SQUARE_MASK, VARIANCE, GaussianDenoiser

from emokgedit.core.errors import EmoKGEditError
from emokgedit.diffusion.denoiser import PromptRole
from emokgedit.diffusion.inversion import compute_sigma_schedule
from emokgedit.diffusion.sampler import edit_latent
from emokgedit.diffusion.settings import PRESETS
from emokgedit.evaluation.img2img import IMG2IMG
from emokgedit.imaging.masks import dilate_with_falloff

FAST, PAPER = PRESETS["fast"], PRESETS["paper"]


def edit_source(settings=FAST, mask=FULL_MASK, **means):
    return edit_latent(GaussianDenoiser(**means), SOURCE, mask, settings)


def compute_prompt_effect(settings):
    """Return the part of an edit in `SQUARE_MASK` that the target prompt causes."""
    return edit_source(settings, SQUARE_MASK) - edit_source(settings, SQUARE_MASK, target_mean=0.0)


def test_fast_mode_converges_to_closed_form_solution():
    settings = replace(FAST, steps=850)
    noise_variance = GaussianDenoiser.sigmas[849] ** 2
    expected = SOURCE + settings.guidance * noise_variance / (noise_variance + VARIANCE)
    assert torch.allclose(edit_source(settings), expected, atol=0.01)


def test_paper_mode_converges_to_closed_form_solution():
    settings = replace(PAPER, steps=1000, guidance=2.0)
    shrinkage = (VARIANCE / (VARIANCE + GaussianDenoiser.sigmas[-1] ** 2)) ** 0.5
    expected = SOURCE + settings.guidance * (1 - shrinkage)
    assert torch.allclose(edit_source(settings), expected, atol=0.02)


def test_default_steps_match_damped_guidance_recurrence():
    offset = 0.0
    for sigma, next_sigma in pairwise(compute_sigma_schedule(GaussianDenoiser.sigmas, FAST)):
        step_size, shrinkage = 1 - (next_sigma / sigma) ** 2, VARIANCE / (VARIANCE + sigma**2)
        guidance = FAST.guidance * min(1, 0.4 / step_size)
        offset += step_size * (1 - shrinkage) * (guidance - offset)
    assert 0.85 * FAST.guidance < offset < FAST.guidance
    assert torch.allclose(edit_source(), SOURCE + offset, atol=1e-3)


def test_damping_prevents_overshoot_when_removing_a_pattern():
    class AttenuatingDenoiser(GaussianDenoiser):
        """A denoiser whose target prediction is 0.6 times its source prediction."""

        def __call__(self, latent, sigma, roles, hook):
            [denoised] = super().__call__(latent, sigma, [PromptRole.SOURCE], hook)
            return [denoised * (0.6 if role == PromptRole.TARGET else 1) for role in roles]

    edited = edit_latent(AttenuatingDenoiser(), SOURCE, FULL_MASK, FAST)
    assert edited.std() < 0.35 * SOURCE.std()  # without damping, the residual is twice as large


@given(st.floats(0.05, 1), st.floats(0.05, 1), st.integers(0, 2**63 - 1))
def test_edit_is_proportional_to_mask_and_strength(mask_value, strength, seed):
    full_offset = edit_source(replace(FAST, seed=seed)) - SOURCE
    scaled = edit_source(replace(FAST, seed=seed, strength=strength), mask_value * FULL_MASK)
    assert torch.allclose(scaled - SOURCE, mask_value * strength * full_offset, atol=1e-4)


def test_half_mask_halves_the_edit():
    assert torch.allclose(edit_source(mask=FULL_MASK / 2), (edit_source() + SOURCE) / 2, atol=1e-4)


@given(st.integers(0, 4), st.integers(1, 20))
def test_edit_is_confined_to_dilated_mask(radius, steps):
    edited = edit_source(replace(FAST, steps=steps, harmonise_radius=radius), SQUARE_MASK)
    outside_mask = dilate_with_falloff(SQUARE_MASK, radius)[0] == 0
    assert outside_mask.any()
    assert torch.equal(edited[..., outside_mask], SOURCE[..., outside_mask])
    assert (edited - SOURCE)[..., 5:9, 5:9].min() > 1


@pytest.mark.parametrize(("mode", "y", "x"), [("fast", 4, 6), ("paper", 0, 0)])
def test_harmonisation_extends_edit_beyond_mask(mode, y, x):
    assert compute_prompt_effect(PRESETS[mode])[..., y, x].min() > 0.05


@pytest.mark.parametrize("mode", ["fast", "paper"])
def test_fusion_without_harmonisation_confines_edit_to_mask(mode):
    effect = compute_prompt_effect(replace(PRESETS[mode], harmonise_steps=0))
    assert not effect[..., SQUARE_MASK[0] == 0].any()


@pytest.mark.parametrize(
    ("mode", "negative_mean", "expected_count"),
    [("fast", None, 47), ("fast", -1.0, 63), ("few-step", None, 8), ("paper", None, 200)],
)
def test_mode_uses_documented_evaluation_count(mode, negative_mean, expected_count):
    denoiser = GaussianDenoiser(negative_mean=negative_mean)
    edit_latent(denoiser, SOURCE, FULL_MASK, PRESETS[mode])
    assert denoiser.evaluation_count == expected_count


def test_baseline_settings_equal_masked_img2img():
    denoiser, sigmas = GaussianDenoiser(), compute_sigma_schedule(GaussianDenoiser.sigmas, IMG2IMG)
    noise = torch.randn(SOURCE.shape, generator=torch.Generator().manual_seed(0))
    expected, roles = SOURCE + sigmas[0] * noise, [PromptRole.EMPTY, PromptRole.TARGET]
    for sigma, next_sigma in pairwise(sigmas):
        guided = torch.lerp(*GaussianDenoiser()(expected, sigma, roles, None), 7.5)
        expected = guided.lerp(expected, next_sigma / sigma)
        expected = expected.where(SQUARE_MASK > 0, SOURCE + next_sigma * noise)
    assert torch.allclose(edit_latent(denoiser, SOURCE, SQUARE_MASK, IMG2IMG), expected, atol=1e-4)
    assert denoiser.evaluation_count == 40


def test_negative_prompt_removes_only_the_parallel_component():
    orthogonal, parallel = torch.eye(4)[:2, :, None, None]
    edited = edit_source(target_mean=orthogonal + parallel, negative_mean=parallel)
    assert torch.allclose(edited, edit_source(target_mean=orthogonal), atol=1e-4)


def test_negative_prompt_with_equal_prompts_returns_source():
    negative_mean = torch.eye(4)[1, :, None, None]
    assert torch.equal(edit_source(target_mean=0.0, negative_mean=negative_mean), SOURCE)


def test_nan_prediction_raises_error_about_fp16_overflow():
    with pytest.raises(EmoKGEditError, match=r"NaN.*fp16"):
        edit_source(target_mean=torch.nan)
