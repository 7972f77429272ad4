"""Validation, dilation and merging of masks."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

from emokgedit.core.errors import EmoKGEditError
from emokgedit.imaging.masks import dilate_with_falloff, merge_masks, validate_mask

IMAGE = torch.zeros(3, 40, 60)


def test_empty_mask_becomes_none():
    assert validate_mask(torch.zeros(40, 60), IMAGE) is None


def test_empty_sky_mask_is_retained():
    assert validate_mask(torch.zeros(40, 60), IMAGE, "sky").equal(torch.zeros(40, 60))


def test_jpeg_noise_is_rounded_to_zero_and_one():
    assert validate_mask(torch.eye(40, 60).clamp(0.02, 0.98), IMAGE).equal(torch.eye(40, 60))


def test_transposed_mask_is_reported_as_rotated():
    with pytest.raises(EmoKGEditError, match=r"40 x 60.*rotated by 90 degrees"):
        validate_mask(torch.eye(60, 40), IMAGE)


@pytest.mark.parametrize("radius", [0, 1, 4, 7])
def test_dilation_extends_exactly_radius_pixels(radius):
    mask = torch.zeros(21, 21)
    mask[10, 10] = 1
    dilated = dilate_with_falloff(mask, radius)
    assert dilated[10, 10] == 1 and dilated.count_nonzero() == (2 * radius + 1) ** 2


def test_merge_masks_returns_union_and_skips_none():
    assert merge_masks([torch.eye(2), None, 1 - torch.eye(2)], 2, 2).equal(torch.ones(2, 2))


@given(st.integers(100, 3000), st.integers(100, 3000), st.floats(0.1, 2))
def test_scaled_mask_is_accepted_and_transposed_mask_is_rejected(height, width, scale):
    image = torch.zeros(()).expand(3, height, width)
    mask = torch.eye(round(height * scale / 4), round(width * scale / 4))
    assert validate_mask(mask, image, "protect").equal(mask)
    if max(height, width) > 1.3 * min(height, width) and min(mask.shape) > 20:
        with pytest.raises(EmoKGEditError):
            validate_mask(mask.T, image)


@given(st.integers(0, 6), st.integers(0, 99))
def test_dilation_covers_mask_and_is_bounded_by_radius(radius, seed):
    mask = (torch.rand(24, 24, generator=torch.Generator().manual_seed(seed)) > 0.99).float()
    dilated_mask = dilate_with_falloff(mask, radius)
    is_beyond_radius = functional.max_pool2d(mask[None], 2 * radius + 1, 1, radius)[0] == 0
    assert (dilated_mask >= mask).all()
    assert not dilated_mask[is_beyond_radius].any()
