"""The public `stitch` function."""

import numpy as np
import pytest
from PIL import Image
from skimage import data

from emokgedit import stitch

CAT = data.chelsea()
BLUER_CAT = np.clip(CAT + np.array([0, 0, 40]), 0, 255).astype(np.uint8)


def test_stitch_restores_more_detail_than_upscaling():
    small_edit = Image.fromarray(BLUER_CAT).resize((225, 150))
    stitch_error, upscale_error = (
        np.abs(np.array(image, int) - BLUER_CAT).mean()
        for image in (stitch(CAT, small_edit), small_edit.resize((451, 300)))
    )
    assert stitch_error < upscale_error


def test_stitch_takes_the_edit_only_inside_the_mask():
    mask = np.zeros((300, 451), int)
    mask[:, :150] = 1
    small_edit = Image.fromarray(np.where(mask[..., None], BLUER_CAT, CAT)).resize((225, 150))
    stitched = np.array(stitch(CAT, small_edit, mask), int)
    assert np.array_equal(stitched[:, 260:], CAT[:, 260:])
    assert (stitched - CAT)[:, :140, 2].mean() == pytest.approx(40, abs=3)
