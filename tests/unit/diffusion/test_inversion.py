"""Reusing and rejecting a precomputed inversion."""

import pytest
import torch
from support.gaussian_denoiser import SOURCE, SQUARE_MASK, GaussianDenoiser

from emokgedit.diffusion.inversion import compute_sigma_schedule, invert_latent
from emokgedit.diffusion.sampler import edit_latent
from emokgedit.diffusion.settings import PRESETS

FAST, PAPER = PRESETS["fast"], PRESETS["paper"]


@pytest.mark.parametrize(("settings", "expected_count"), [(FAST, 32), (PAPER, 101)])
def test_reused_inversion_gives_same_edit_with_fewer_evaluations(settings, expected_count):
    inversion = invert_latent(GaussianDenoiser(), SOURCE, settings)
    denoiser = GaussianDenoiser(target_mean=2.0)
    edited = edit_latent(denoiser, SOURCE, SQUARE_MASK, settings, inversion)
    expected = edit_latent(GaussianDenoiser(target_mean=2.0), SOURCE, SQUARE_MASK, settings)
    assert torch.equal(edited, expected)
    assert denoiser.evaluation_count == expected_count


@pytest.mark.parametrize(
    ("source_mean", "source", "settings"),
    [(0.3, SOURCE, FAST), (0.0, -SOURCE, FAST), (0.0, SOURCE, PAPER)],
    ids=["caption", "latent", "settings"],
)
def test_inversion_of_different_inputs_is_recomputed(source_mean, source, settings):
    inversion = invert_latent(GaussianDenoiser(source_mean=source_mean), source, settings)
    edited = edit_latent(GaussianDenoiser(), SOURCE, SQUARE_MASK, FAST, inversion)
    assert torch.equal(edited, edit_latent(GaussianDenoiser(), SOURCE, SQUARE_MASK, FAST))


def test_few_step_schedule_uses_distillation_timesteps():
    timesteps = torch.arange(1000.0)
    assert compute_sigma_schedule(timesteps, PRESETS["few-step"]) == [749, 499, 249, 0]
