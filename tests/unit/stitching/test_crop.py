"""Selection of the model's training resolution, and measurement of a repaint's pixel change."""

import pytest
import torch

from emokgedit.stitching.crop import (
    compute_training_size,
    create_whole_frame_placement,
    format_weak_repaint_note,
)

GREY_IMAGE = torch.full((3, 64, 64), 0.5)


def test_training_sizes_match_sdxl_aspect_buckets():
    aspects = (1, 4 / 3, 3 / 2, 16 / 9, 2 / 3, 12)
    sizes = [compute_training_size(aspect, 1024) for aspect in aspects]
    assert sizes == [(1024, 1024), (896, 1152), (832, 1280), (768, 1344), (1280, 832), (512, 2048)]


def test_change_is_mean_of_top_decile_in_8_bit_levels():
    stitched = GREY_IMAGE.clone()
    stitched[:, :16] += 20 / 255
    placement = create_whole_frame_placement(GREY_IMAGE, (64, 64), None, None)
    assert placement.measure_change(stitched) == pytest.approx(20, abs=0.01)


def test_change_is_none_if_every_pixel_is_excluded():
    placement = create_whole_frame_placement(GREY_IMAGE, (64, 64), None, torch.ones(64, 64))
    assert placement.measure_change(GREY_IMAGE) is None


@pytest.mark.parametrize(
    ("change", "strength", "expects_note"),
    [(9, 1, True), (10, 1, False), (9, 0.5, False), (None, 1, False)],
)
def test_weak_repaint_threshold_scales_with_strength(change, strength, expects_note):
    assert bool(format_weak_repaint_note(change, strength)) == expects_note
