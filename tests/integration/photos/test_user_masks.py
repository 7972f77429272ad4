"""Edits with sky masks, depth maps and protect masks from a user or another node."""

import numpy as np
import pytest
import torch
from skimage import data

from emokgedit import EmoKGEditError, Look
from emokgedit.imaging.layout import to_channels_last
from emokgedit.nodes.conversions import split_masks_by_photo, to_photos

ROCKET = data.rocket()
HEIGHT, WIDTH = ROCKET.shape[:2]
EMPTY_MASK = np.zeros((HEIGHT, WIDTH))
DISTANCE = np.tile(np.geomspace(400, 2, HEIGHT, dtype=np.float32)[:, None], (1, WIDTH))
DISPARITY = (1 / DISTANCE - 1 / 400) / (1 / 2 - 1 / 400)
FALSE_COLOUR_DEPTH = np.dstack([DISPARITY, 4 * DISPARITY * (1 - DISPARITY), 1 - DISPARITY])
COLUMN_MASKS = torch.eye(3)[:, None].expand(3, 2, 3)  # three disjoint masks [2, 3]
DARK_LOOK = Look(exposure=-1)


@pytest.fixture(scope="module")
def rocket_analysis(editor):
    return editor.analyze(ROCKET)


def test_empty_sky_mask_overrides_detected_sky(editor, rocket_analysis):
    assert rocket_analysis.sky.mean() > 0.3
    assert not editor.analyze(ROCKET, sky=EMPTY_MASK).sky.any()


def test_empty_sky_mask_removes_sky_cues(editor):
    default_cues, skyless_cues = (
        {cue.text for cue in editor.plan(ROCKET, "stormy", sky=sky).cues}
        for sky in (None, EMPTY_MASK)
    )
    assert default_cues - skyless_cues


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sky": ROCKET}, "`sky` has several colours"),
        ({"protect": ROCKET}, "`protect` has several colours"),
        ({"sky": data.coffee()[..., 1]}, "looks like a photo"),
        ({"depth": FALSE_COLOUR_DEPTH.clip(0, 1)}, "`depth`, not `depth_colored`"),
        ({"mask": np.eye(WIDTH, HEIGHT)}, "EXIF rotation. Save an upright copy"),
    ],
)
def test_invalid_mask_is_rejected_with_reason(editor, options, message):
    with pytest.raises(EmoKGEditError, match=message):
        editor.plan(ROCKET, "awe", **options)


def test_inverted_sky_mask_is_rejected(editor, rocket_analysis):
    with pytest.raises(EmoKGEditError, match="Invert it"):
        editor.plan(ROCKET, "awe", sky=1 - rocket_analysis.sky)


@pytest.fixture(scope="module")
def disparity_depth(editor):
    """The depth layer that `editor` computes with `DISPARITY` as the user's depth map."""
    return editor.analyze(ROCKET, depth=DISPARITY).depth


def test_depth_map_overrides_estimated_depth(rocket_analysis, disparity_depth):
    assert np.abs(disparity_depth - rocket_analysis.depth).max() > 0.2


@pytest.mark.parametrize(
    "depth",
    [
        np.rint(2400 * DISPARITY).astype(np.uint16),
        1 - (DISTANCE - 2) / 398,
        np.where(DISTANCE > 399, np.inf, DISTANCE),
    ],
    ids=["small 16-bit range", "one minus distance", "metres"],
)
def test_depth_encoding_is_converted_to_disparity(editor, disparity_depth, depth):
    assert np.abs(editor.analyze(ROCKET, depth=depth).depth - disparity_depth).max() < 0.02


def test_unnormalised_disparity_is_not_read_as_distance(editor, rocket_analysis):
    expected, scaled = (
        editor.analyze(ROCKET, depth=rocket_analysis.depth * factor).depth for factor in (1, 255)
    )
    assert np.abs(scaled - expected).max() < 0.02


def test_uniform_depth_map_is_reported_in_note(editor):
    assert "uniform" in editor.plan(ROCKET, "fog", depth=EMPTY_MASK).note


def test_inverted_depth_map_is_reported_in_note(editor, rocket_analysis):
    assert "inverted" in editor.plan(ROCKET, "fog", depth=1 - rocket_analysis.depth).note


def test_valid_depth_map_is_not_reported_in_note(editor):
    assert "depth" not in editor.plan(ROCKET, "fog", depth=DISPARITY).note


@pytest.mark.parametrize("options", [{}, {"feather": 0}])
def test_protected_object_has_no_halo(editor, options):
    image = np.random.default_rng(0).integers(190, 210, (600, 900, 3), np.uint8)
    protect = np.hypot(*np.mgrid[-300:300, -450:450]) < 150
    image[protect] = 150, 60, 40
    edited, unprotected = (
        np.array(editor.edit(image, look=Look(exposure=-2), protect=mask, **options).image, int)
        for mask in (protect, None)
    )
    assert np.array_equal(edited[protect], image[protect])
    assert np.abs(edited - unprotected)[~protect].max() <= 1


def test_whole_frame_repaint_excludes_people_by_segmentation_mask(editor):
    photo = data.astronaut()
    plan = editor.plan(photo, "night", instruct=True, whole_frame=True, spare_people=True)
    handover = editor.hand_over(plan, 128)
    darkened_crop = 0.2 * to_channels_last(handover.placement.crop)
    edited = np.array(editor.finish(handover, darkened_crop).image)
    face, suit, wall = np.s_[80:165, 200:250], np.s_[300:380, 130:280], np.s_[60:160, 310:340]
    # The wall is inside the person's bounding box.
    assert plan.region.detected_scene.people_mask[2:4, 9].all()
    assert np.array_equal(edited[face], photo[face]) and np.array_equal(edited[suit], photo[suit])
    assert edited[wall].mean() < 0.3 * photo[wall].mean()


def test_mask_batch_for_one_photo_is_merged():
    [masks] = split_masks_by_photo(1, mask=COLUMN_MASKS)
    assert masks["mask"].values.all()


def test_mask_batch_is_split_between_photos():
    photo_masks = split_masks_by_photo(3, mask=COLUMN_MASKS)
    assert [masks["mask"].values.sum() for masks in photo_masks] == [2, 2, 2]


def test_empty_mask_batch_selects_nothing():
    [masks] = split_masks_by_photo(1, protect=COLUMN_MASKS[:0])
    assert not masks["protect"].values.any()


def test_placeholder_mask_of_load_image_is_ignored():
    [masks] = split_masks_by_photo(1, sky=torch.zeros(1, 64, 64))
    assert "sky" not in masks


def test_depth_image_values_above_one_are_preserved():
    depth = torch.tensor([[[2.0], [20.0]]])[None].expand(1, 1, 2, 3)
    [masks] = split_masks_by_photo(1, depth=depth)
    assert masks["depth"].values[0].tolist() == pytest.approx([2, 20])


def test_bfloat16_image_matches_float32_edit(editor, photos):
    image = to_channels_last(photos["chelsea"])
    edited, expected = (
        editor.edit(source, look=DARK_LOOK).pixels for source in (image.bfloat16(), image)
    )
    assert (edited - expected).abs().max() < 0.01


@pytest.fixture
def nan_image_batch(photos):
    """A ComfyUI IMAGE [1, H, W, 3] with one NaN pixel."""
    batch = to_channels_last(photos["chelsea"])[None].clone()
    batch[0, 5, 5] = torch.nan
    return batch


def test_node_image_with_nan_is_rejected(nan_image_batch):
    with pytest.raises(EmoKGEditError, match="NaN"):
        to_photos(nan_image_batch)


def test_node_mask_with_nan_is_rejected(editor, photos, nan_image_batch):
    [masks] = split_masks_by_photo(1, protect=nan_image_batch[..., 0])
    with pytest.raises(EmoKGEditError, match="protect mask contains NaN"):
        editor.edit(to_channels_last(photos["chelsea"]), look=DARK_LOOK, **masks)
