"""Outward feathering of a protect mask."""

import torch
from hypothesis import given
from hypothesis import strategies as st

from emokgedit.imaging.protection import compute_protection


@given(st.floats(0, 0.1), st.integers(0, 100))
def test_protection_is_exact_inside_and_bounded_outside(feather_width, seed):
    image = torch.rand(3, 64, 96, generator=torch.Generator().manual_seed(seed))
    protect = torch.zeros(64, 96)
    protect[20:40, 10:30] = 0.97
    weight = compute_protection(protect, image, feather_width)
    assert (weight[20:40, 10:30] == 1).all() and not weight[:, 42:].any()
    assert weight.min() == 0 and weight.max() == 1


def test_mask_edge_on_uniform_colour_is_feathered():
    protect = torch.zeros(400, 1000)
    protect[:, :500] = 1
    ramp = compute_protection(protect, torch.full((3, 400, 1000), 0.5), 0.02)[200, 499:530]
    assert ramp[-1] == 0 and 0.2 < ramp[10] < 0.8 and ramp.diff().abs().max() < 0.2
