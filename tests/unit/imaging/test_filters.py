"""Blurs, weighted means and the smoothstep curve."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support.photo_files import create_noise_image
from torch.nn import functional

from emokgedit.imaging.filters import (
    apply_normalised_convolution,
    box_blur,
    compute_weighted_mean,
    gaussian_blur,
    smoothstep,
)

IMAGE = create_noise_image(12, 16)[:]


@pytest.mark.parametrize("radius", [0, 1, 5])
def test_box_blur_equals_average_pooling(radius):
    expected = functional.avg_pool2d(IMAGE, 2 * radius + 1, 1, radius, count_include_pad=False)
    assert torch.allclose(box_blur(IMAGE, radius), expected, atol=1e-5)


@given(st.integers(1, 40), st.integers(1, 40), st.floats(0.01, 1))
def test_gaussian_blur_preserves_constant_image(height, width, sigma):
    image = torch.full((1, height, width), 0.3)
    assert torch.allclose(gaussian_blur(image, sigma), image, atol=1e-5)


def test_normalised_convolution_ignores_pixels_with_zero_weight():
    weight = (torch.arange(16) < 4).float().expand(1, 12, 16)
    image = IMAGE.masked_fill(weight.bool(), 0.25)
    assert torch.allclose(apply_normalised_convolution(image, weight, 0.05), torch.tensor(0.25))


def test_weighted_mean_is_zero_for_zero_weight():
    assert not compute_weighted_mean(IMAGE, torch.zeros(1, 12, 16)).any()


def test_smoothstep_decreases_if_low_exceeds_high():
    assert smoothstep(1, 0, torch.tensor([-1, 0, 0.5, 1, 2])).tolist() == [1, 1, 0.5, 0, 0]
