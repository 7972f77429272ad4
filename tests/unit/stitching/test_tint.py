"""Fitting and removing a global colour shift."""

import torch

from emokgedit.stitching.tint import remove_tint

GRADIENT = torch.linspace(0.1, 0.9, 64).expand(3, 64, 64)
TINTED_GRADIENT = 0.93 * GRADIENT + torch.tensor([0.05, 0.02, 0.0]).view(3, 1, 1)


def test_gain_and_offset_are_inverted():
    corrected = remove_tint(TINTED_GRADIENT, GRADIENT, torch.ones(64, 64, dtype=torch.bool))
    assert (corrected - GRADIENT).abs().max() < 1 / 255


def test_edit_is_unchanged_if_outside_mask_is_too_small():
    outside_mask = torch.zeros(64, 64, dtype=torch.bool)
    outside_mask[:4, :4] = True
    assert remove_tint(TINTED_GRADIENT, GRADIENT, outside_mask).equal(TINTED_GRADIENT)
