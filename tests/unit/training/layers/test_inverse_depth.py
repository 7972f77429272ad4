"""Deriving depth targets from surface annotations."""

import pytest
import torch

from emokgedit.training.layers.annotated_dataset import compute_inverse_depth

SKY, HORIZONTAL, VERTICAL = range(3)


@pytest.fixture
def inverse_depth():
    """Two columns of sky above ground, with a vertical surface in rows 2 to 6 of the second."""
    surfaces = torch.tensor([SKY] * 4 + [HORIZONTAL] * 6)[:, None].repeat(1, 2)
    surfaces[2:7, 1] = VERTICAL
    return compute_inverse_depth(surfaces, 4)


def test_sky_has_zero_inverse_depth(inverse_depth):
    assert inverse_depth[:4, 0].max() == 0


def test_ground_inverse_depth_increases_toward_bottom_row(inverse_depth):
    assert (inverse_depth[4:, 0].diff() > 0).all()


def test_vertical_surface_depth_equals_ground_contact_depth(inverse_depth):
    assert (inverse_depth[2:7, 1] == inverse_depth[7, 0]).all()
