"""Estimating the dominant light source."""

import pytest
import torch

from emokgedit.perception.layers.light import estimate_light_source

EMPTY_MASK, FULL_MASK = torch.zeros(1, 64, 96), torch.ones(1, 64, 96)


def test_bright_spot_in_sky_is_visible_source_at_its_position():
    image = torch.full((3, 64, 96), 0.4)
    image[:, 12:20, 68:76] = 1
    source = estimate_light_source(image, FULL_MASK, EMPTY_MASK, is_outdoors=True)
    assert source.visibility > 0.9
    assert (source.y, source.x) == pytest.approx((0.25, 0.75), abs=0.02)


@pytest.mark.parametrize(("left", "right", "direction"), [(0.8, 0.2, -1), (0.2, 0.8, 1)])
def test_source_without_emitters_is_above_frame_on_brighter_side(left, right, direction):
    image = torch.linspace(left, right, 96).expand(3, 64, 96)
    source = estimate_light_source(image, EMPTY_MASK, EMPTY_MASK, is_outdoors=False)
    assert source.visibility == 0
    assert source.y < 0
    assert source.lateral_direction == pytest.approx(direction, abs=0.01)
