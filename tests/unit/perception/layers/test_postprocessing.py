"""Layout priors on the segmentation head's logits."""

import torch

from emokgedit.perception.layers.postprocessing import (
    extend_sky_upward,
    select_subject,
    suppress_weak_components,
)


def create_logits(value=-8.0):
    return torch.full((1, 56, 56), value)


def test_only_component_with_confident_pixel_is_kept():
    logits = create_logits()
    logits[:, 10:20, 5:15] = logits[:, 10:20, 35:45] = 1
    logits[:, 12, 7] = 6
    [subject] = suppress_weak_components(logits)
    assert subject[10:20, 5:15].min() > 0 > subject[10:20, 35:45].max()


def test_uncertain_area_above_sky_becomes_sky_unless_solid():
    sky, solid = create_logits(8.0), create_logits()
    sky[:, :20], solid[..., 28:] = -1, 8
    [extended] = extend_sky_upward(sky, solid)
    assert extended[:20, :28].min() > 0 > extended[:20, 28:].max()


def test_user_mask_selects_one_of_two_estimated_subjects():
    logits, user_mask = create_logits(), torch.zeros(56, 56)
    logits[:, 10:20, 5:15] = logits[:, 10:20, 35:45] = 6
    user_mask[8:22, 3:17] = 1
    [subject] = select_subject(logits, user_mask)
    assert (subject > 0).sum() == (subject[10:20, 5:15] > 0).sum() == 100
