"""Edits of photos with a border, transparent pixels or a panorama seam."""

import numpy as np
import pytest
from PIL import ImageOps
from skimage import data

from emokgedit import Look

ROCKET = data.rocket()
LETTERBOX_MARGINS = (30, 30), (0, 0)
LETTERBOXED = np.pad(ROCKET, (*LETTERBOX_MARGINS, (0, 0)))


@pytest.mark.parametrize("options", [{"emotion": "stormy"}, {"look": Look(fade=0.2, vignette=1)}])
def test_edit_of_bordered_photo_equals_padded_edit_of_content(editor, options):
    margins = (30, 30), (20, 20)
    protect = np.zeros(ROCKET.shape[:2], bool)
    protect[200:300, 100:200] = True
    bordered = np.pad(ROCKET, (*margins, (0, 0)), constant_values=255)
    edited = editor.edit(bordered, protect=np.pad(protect, margins), **options).image
    expected = np.array(editor.edit(ROCKET, protect=protect, **options).image)
    assert np.abs(expected.astype(int) - ROCKET).mean() > 3
    assert np.array_equal(edited, np.pad(expected, (*margins, (0, 0)), constant_values=255))


def test_analysis_uses_coordinates_of_bordered_photo(editor):
    content_analysis, analysis = editor.analyze(ROCKET), editor.analyze(LETTERBOXED)
    for name in ("region", "sky", "depth"):
        expected = np.pad(getattr(content_analysis, name), LETTERBOX_MARGINS)
        assert np.array_equal(getattr(analysis, name), expected)
    box_offset = np.subtract(analysis.objects[0].box, content_analysis.objects[0].box)
    assert box_offset.tolist() == [0, 30, 0, 30]


def test_whole_frame_repaint_leaves_border_unchanged(editor):
    plan = editor.plan(LETTERBOXED, "fear", instruct=True, whole_frame=True)
    handover = editor.hand_over(plan, 128)
    edited = np.array(editor.finish(handover, ImageOps.invert(handover.image)).image)
    assert not edited[:30].any() and not edited[-30:].any() and edited[30].mean() > 150


@pytest.fixture(scope="module")
def cutouts():
    """Two RGBA arrays that differ only in the colour of their fully transparent pixels."""
    first = np.dstack([ROCKET, np.full(ROCKET.shape[:2], 255, np.uint8)])
    first[:150, :400, 3] = 0
    second = first.copy()
    second[:150, :400, :3] = data.coffee()[:150, :400]
    return first, second


def test_edit_is_independent_of_transparent_pixels(editor, cutouts):
    first, second = (editor.edit(cutout, "sadness").image for cutout in cutouts)
    assert first == second


def test_handover_crop_is_independent_of_transparent_pixels(editor, cutouts):
    plans = (editor.plan(cutout, "sadness", instruct=True) for cutout in cutouts)
    first, second = (editor.hand_over(plan, 128).image for plan in plans)
    assert first == second


def test_zero_strength_preserves_transparent_pixels(editor, cutouts):
    assert np.array_equal(editor.edit(cutouts[1], "sadness", strength=0).image, cutouts[1])


@pytest.mark.parametrize("options", [{"emotion": "stormy"}, {"look": Look(light=0.8, light_x=0.0)}])
def test_panorama_seam_is_closed_outside_protect_mask(editor, options):
    half = ROCKET[::2, ::2]
    panorama = np.concatenate([half, half[:, ::-1]], 1)
    protect = np.zeros(panorama.shape[:2], bool)
    protect[180:, :20] = True
    edited = np.array(editor.edit(panorama, protect=protect, **options).image, int)
    assert np.abs(edited[:170, 0] - edited[:170, -1]).mean() < 0.5
    assert np.array_equal(edited[protect], panorama[protect])
