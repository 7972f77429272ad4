"""Conversions between sRGB, linear light and Oklab."""

import pytest
import torch
from support.photo_files import create_noise_image

from emokgedit.imaging.colour import (
    compute_luminance,
    linear_to_oklab,
    linear_to_srgb,
    oklab_to_linear,
    srgb_to_linear,
)

IMAGE = create_noise_image(16, 16)[:]


def test_srgb_transfer_function_round_trips():
    assert torch.allclose(linear_to_srgb(srgb_to_linear(IMAGE)), IMAGE, atol=1e-6)


def test_oklab_round_trips():
    assert torch.allclose(oklab_to_linear(linear_to_oklab(IMAGE)), IMAGE, atol=1e-5)


def test_white_has_unit_lightness_and_zero_chroma():
    lab = linear_to_oklab(torch.ones(3, 1, 1))
    assert lab.flatten().tolist() == pytest.approx([1, 0, 0], abs=1e-5)


def test_luminance_of_grey_equals_its_level():
    assert torch.allclose(compute_luminance(IMAGE[:1].expand(3, -1, -1)), IMAGE[:1])
