"""Geometry of `Box`."""

import pytest
import torch

from emokgedit.core.box import Box


def test_from_mask_returns_tight_bounding_box():
    mask = torch.zeros(10, 20)
    mask[2, 5], mask[5, 14] = 1, 0.1
    assert Box.from_mask(mask) == (0.25, 0.2, 0.75, 0.6)


def test_from_mask_returns_whole_frame_for_empty_mask():
    assert Box.from_mask(torch.zeros(4, 6)) == (0, 0, 1, 1)


def test_slices_of_bounding_box_select_masked_rectangle():
    mask = torch.zeros(7, 13)
    mask[1:4, 3:11] = 1
    assert Box.from_mask(mask).get_slices(7, 13) == (slice(1, 4), slice(3, 11))


def test_to_pixels_scales_x_by_width_and_y_by_height():
    assert Box(0.126, 0.25, 0.5, 1).to_pixels(height=40, width=100) == (13, 10, 50, 40)


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        (Box(0, 0, 0.5, 0.5), 1),
        (Box(0.25, 0, 0.75, 0.5), 1 / 3),
        (Box(), 0.25),
        (Box(0.6, 0.6, 1, 1), 0),  # disjoint on both axes
    ],
)
def test_iou_is_intersection_area_over_union_area(other, expected):
    box = Box(0, 0, 0.5, 0.5)
    assert box.compute_iou(other) == other.compute_iou(box) == pytest.approx(expected)


def test_iou_of_empty_boxes_is_zero():
    box = Box(0.5, 0.5, 0.5, 0.5)
    assert box.compute_iou(box) == 0


def test_context_margin_is_proportional_to_box_size_and_not_clipped():
    assert Box(0, 0.25, 1, 0.75).add_context_margin() == pytest.approx((-0.2, 0.15, 1.2, 0.85))


def test_context_margin_has_lower_bound_for_small_box():
    assert Box(0.5, 0.5, 0.51, 0.51).add_context_margin() == pytest.approx((0.46, 0.46, 0.55, 0.55))
