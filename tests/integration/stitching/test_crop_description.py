"""The objects and caption of a crop, when a user's mask replaces the estimated region."""

import pytest
import torch

from emokgedit.imaging.resampling import resize
from emokgedit.perception.region.description import describe_region

CAT_MASK = torch.zeros(300, 902)
CAT_MASK[50:250, 80:330] = 1


@pytest.fixture(scope="module")
def region(analyze_image, photos):
    """The region of a photo with a cat on the left and a cup on the right."""
    image = torch.cat([photos["chelsea"], resize(photos["coffee"], 300, 451)], -1)
    return analyze_image(image).located_region


@pytest.fixture(scope="module")
def descriptions(region, perceiver):
    """The descriptions for a mask on the cat, and for a mask on the cup."""
    label_classifier = perceiver.detector.label_classifier
    return [
        describe_region(region.replace_mask(mask, whole_frame=False), label_classifier)
        for mask in (CAT_MASK, CAT_MASK.flip(1))
    ]


def collect_object_names(description):
    return {scene_object.name for scene_object in description.objects}


def test_objects_are_selected_by_mask(descriptions):
    cat_names, cup_names = map(collect_object_names, descriptions)
    assert cat_names == {"cat"} and cup_names and "cat" not in cup_names


def test_crop_caption_names_only_objects_in_crop(descriptions):
    cat_description, cup_description = descriptions
    for name in collect_object_names(cup_description):
        assert name in cup_description.crop_caption and name not in cat_description.crop_caption
    assert "cat" in cup_description.caption and "cat" not in cup_description.crop_caption


def test_unmodified_or_empty_mask_keeps_estimated_region(region):
    for mask in (region.compute_photo_mask(), torch.zeros_like(CAT_MASK)):
        assert region.replace_mask(mask, whole_frame=True).small_mask.equal(region.small_mask)
