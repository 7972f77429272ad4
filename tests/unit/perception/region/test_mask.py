"""Thresholding a heat map, and aligning it to an image's edges."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from emokgedit.imaging.resampling import resize
from emokgedit.perception.region.mask import snap_to_edges, threshold_heat_map


@given(st.floats(0.1, 0.8), st.integers(0, 999))
def test_mask_has_requested_coverage_without_small_components_or_holes(coverage, seed):
    generator = torch.Generator().manual_seed(seed)
    heat = resize(torch.rand(5, 5, generator=generator), 96, 128, mode="bicubic")
    heat += 0.05 * torch.rand(96, 128, generator=generator)
    mask = threshold_heat_map(heat, coverage).numpy() > 0
    assert mask.mean() == pytest.approx(coverage, abs=0.07)  # a hole is filled whole or not at all
    component_areas, hole_areas = (
        np.bincount(ndimage.label(pixels)[0][pixels])[1:] for pixels in (mask, ~mask)
    )
    # A component of 2% of the image is kept, however large the others are.
    assert component_areas.min() >= min(0.05 * component_areas.max(), 0.02 * mask.size)
    assert hole_areas.min() >= 0.02 * mask.size


@given(st.integers(2, 40), st.floats(0.1, 1), st.booleans(), st.integers(0, 999))
def test_automatic_mask_is_neither_empty_nor_full(noise_size, exponent, largest_only, seed):
    noise = torch.rand(noise_size, noise_size, generator=torch.Generator().manual_seed(seed))
    heat = resize(noise, 150, 224, mode="bicubic").clamp(0, 1) ** exponent
    assert 0 < threshold_heat_map(heat, largest_only=largest_only).mean() < 0.9


def test_component_is_kept_by_absolute_area_beside_a_large_one():
    heat = torch.zeros(100, 100)
    heat[:, :50], heat[40:58, 70:88], heat[5:13, 80:88] = 1, 1, 1
    mask = threshold_heat_map(heat, float(heat.mean()))
    assert (mask[50, 25], mask[50, 79], mask[9, 84]) == (1, 1, 0)


def test_guided_filter_aligns_heat_to_image_edge():
    image = torch.full((3, 168, 224), 0.2)
    image[..., 114:] = 0.8
    coarse_heat = torch.zeros(42, 56)
    coarse_heat[:, 28:] = 1  # two pixels left of the edge
    heat = snap_to_edges(coarse_heat, image)
    # Small heat values remain on the background side of the edge; thresholding removes them.
    assert heat[:, :114].max() < 0.45
    assert heat[:, 114:].min() > 0.95
