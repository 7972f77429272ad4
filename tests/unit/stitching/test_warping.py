"""The displacement direction of the warp functions."""

import numpy as np
import torch

from emokgedit.stitching.warping import warp_edit_to_crop, warp_photo_to_edit

IMAGE = torch.rand(3, 32, 32, generator=torch.Generator().manual_seed(0))
SHIFTED_IMAGE = IMAGE.roll(2, -1)
TWO_PIXEL_SHIFT = np.array([[1, 0, 2 * 2 / 32], [0, 1, 0], [0, 0, 1]])


def test_photo_warp_applies_transform():
    warped = warp_photo_to_edit(IMAGE, TWO_PIXEL_SHIFT)
    assert torch.allclose(warped[:, :, 2:], SHIFTED_IMAGE[:, :, 2:], atol=1e-4)


def test_edit_warp_inverts_transform():
    warped = warp_edit_to_crop(SHIFTED_IMAGE, IMAGE, TWO_PIXEL_SHIFT)
    assert torch.allclose(warped[:, :, :-2], IMAGE[:, :, :-2], atol=1e-4)
