"""The scene tags of a synthetic photo."""

import pytest
from support.synthetic_scene import create_meadow_layers, create_scene

from emokgedit.cues.scene_tags import PHOTO_CATEGORIES, compute_scene_tags


@pytest.mark.parametrize(
    ("scene_fields", "category", "present_tags", "absent_tags"),
    [
        ({}, "view", {"outdoors", "day", "sky", "foliage", "people", "air"}, {"water", "walls"}),
        ({"attributes": frozenset({"night"})}, "night", {"outdoors"}, {"day"}),
        ({"environment": "indoor"}, "room", {"indoors", "walls"}, {"outdoors", "sky"}),
    ],
)
def test_tags_are_derived_from_layers_and_scene(scene_fields, category, present_tags, absent_tags):
    tags = compute_scene_tags(create_meadow_layers(create_scene(), 64, 96, **scene_fields))
    assert tags & {*PHOTO_CATEGORIES} == {category}
    assert tags >= present_tags and tags.isdisjoint(absent_tags)
