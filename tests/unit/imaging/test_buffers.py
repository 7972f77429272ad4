"""Conversion between integer samples and floats."""

import numpy as np
import pytest
import torch
from support.photo_files import create_noise_image

from emokgedit.imaging.buffers import view_area, write_samples


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_quantisation_inverts_dequantisation(dtype):
    image = create_noise_image(20, 30, dtype)
    write_samples(image[:], samples := np.empty_like(image.samples))
    assert np.array_equal(samples, image.samples)


def test_quantisation_clamps_out_of_range_values():
    write_samples(torch.tensor([[-0.5, 1.5]]), samples := np.empty((1, 2), np.uint8))
    assert samples.tolist() == [[0, 255]]


def test_view_area_shares_memory():
    image = create_noise_image(20, 30)
    assert np.shares_memory(view_area(image, np.s_[5:10, 5:10]).samples, image.samples)
