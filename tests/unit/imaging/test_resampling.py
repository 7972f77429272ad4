"""Resizing, sampling at coordinates and periodic upsampling."""

import numpy as np
import pytest
import torch
from support.photo_files import create_noise_image

from emokgedit.imaging.resampling import (
    TiledUpsampler,
    downscale,
    make_coordinate_grid,
    sample_bilinear,
)

IMAGE = create_noise_image(8, 12)[:]


@pytest.mark.parametrize(("max_size", "expected"), [(6, (4, 6)), (1, (1, 1)), (100, (8, 12))])
def test_downscale_preserves_aspect_ratio_and_never_enlarges(max_size, expected):
    assert downscale(IMAGE, max_size).shape[1:] == expected


def test_sampling_at_pixel_centres_returns_image():
    assert torch.allclose(sample_bilinear(IMAGE, *make_coordinate_grid(8, 12)), IMAGE, atol=1e-5)


def test_periodic_upsampler_repeats_beyond_its_size():
    upsampler = TiledUpsampler(IMAGE, 16, 24, periodic=True)
    assert torch.allclose(upsampler[np.s_[0:16, 0:24]], upsampler[np.s_[16:32, 24:48]])
