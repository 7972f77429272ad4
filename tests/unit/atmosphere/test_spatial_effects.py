"""The spatial effects, rendered without layers."""

import pytest
import torch

from emokgedit.atmosphere.look import Look
from emokgedit.atmosphere.render import apply_look

NOISE = torch.rand(3, 300, 300, generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize("parameter_name", ["softness", "streaks"])
def test_background_blur_leaves_the_subject_sharp(parameter_name):
    subject = torch.zeros(300, 300)
    subject[100:200, 100:200] = 1
    result = apply_look(NOISE, Look(**{parameter_name: 0.7}), subject)
    assert (result - NOISE)[:, 110:190, 110:190].abs().max() < 0.02
    assert result[:, :40].std() < 0.6 * NOISE[:, :40].std()


@pytest.mark.parametrize("parameter_name", ["softness", "streaks"])
def test_background_blur_is_skipped_without_a_subject_mask(parameter_name):
    assert (apply_look(NOISE, Look(**{parameter_name: 0.7})) - NOISE).abs().max() < 0.02


def test_clarity_adds_no_halo_to_a_step_edge():
    step = torch.full((3, 200, 200), 0.25)
    step[..., 100:] = 0.75
    assert (apply_look(step, Look(clarity=1)) - step).abs().max() < 0.03
