"""Refining a coarse mask into a matte."""

import pytest
import torch

from emokgedit.perception.layers.matte import compute_matte, upsample_matte

EDGE_X = 50


@pytest.fixture(scope="module")
def image():
    """A blue area left of `EDGE_X`, and a brown one right of it."""
    pixels = torch.tensor([0.4, 0.2, 0.1]).view(3, 1, 1).repeat(1, 64, 96)
    pixels[..., :EDGE_X] = torch.tensor([0.5, 0.7, 0.9]).view(3, 1, 1)
    return pixels


@pytest.fixture(scope="module")
def matte(image):
    """The matte from logits that change sign two pixels left of the edge."""
    logits = (EDGE_X - 2.5 - torch.arange(96)).clamp(-8, 8).expand(1, 64, 96)
    return compute_matte(image, logits, 0.012)


def test_matte_edge_moves_to_colour_edge(matte):
    assert matte.opacity[..., :EDGE_X].min() > 0.9
    assert matte.opacity[..., EDGE_X:].max() < 0.1


def test_upsampling_to_original_size_reproduces_opacity(matte, image):
    assert torch.allclose(upsample_matte(matte, image), matte.opacity[0], atol=1e-5)


def test_negative_logits_give_empty_matte(image):
    matte = compute_matte(image, torch.full((1, 64, 96), -8.0), 0.012)
    assert not matte.opacity.any()
    assert matte.edge_confidence == 0
