"""Averaging a heat map over SAM's segments, which gives the mask refiner's target."""

import torch
from hypothesis import given
from hypothesis import strategies as st

from emokgedit.perception.region.mask_refiner import REFINER_GRID, upsample_heat_maps
from emokgedit.training.segments import BOX_PROMPT_COUNT, average_over_segments

HEAT_MAPS = st.integers(0, 999).map(
    lambda seed: torch.rand(1, 28, 28, generator=torch.Generator().manual_seed(seed))
)


def create_left_half_segment(quality):
    """Return segments of which only one is non-empty, and covers the image's left half."""
    shape = (1, BOX_PROMPT_COUNT + 1, REFINER_GRID, REFINER_GRID)
    masks = torch.full(shape, -126, dtype=torch.int8)
    masks[0, -1, :, : REFINER_GRID // 2] = 126
    return {
        "masks": masks,
        "quality": torch.full((1, BOX_PROMPT_COUNT + 1), quality),
        "confidence": torch.zeros(1, BOX_PROMPT_COUNT),
    }


@given(HEAT_MAPS)
def test_high_quality_segment_averages_only_its_own_pixels(heat):
    original_inside, original_outside = upsample_heat_maps(heat).chunk(2, -1)
    inside, outside = average_over_segments(heat, create_left_half_segment(1.0)).chunk(2, -1)
    assert abs(inside.mean() - original_inside.mean()) < 1e-4
    assert inside.std() < 0.3 * original_inside.std()
    assert torch.allclose(outside, original_outside, atol=1e-4)


@given(HEAT_MAPS)
def test_low_quality_segment_leaves_heat_unchanged(heat):
    averaged = average_over_segments(heat, create_left_half_segment(0.4))
    assert torch.allclose(averaged, upsample_heat_maps(heat), atol=1e-4)
