"""Detection and correction of the seam of a 360-degree panorama."""

import torch

from emokgedit.imaging.panorama import close_seam, is_wrapping


def test_wide_crop_is_not_wrapping(photos):
    assert not is_wrapping(photos["coffee"][:, :200])


def test_mirrored_image_is_wrapping(photos):
    assert is_wrapping(torch.cat([photos["coffee"], photos["coffee"].flip(-1)], -1))


def test_close_seam_equalises_first_and_last_column():
    source = torch.full((3, 20, 50), 0.4)
    edited = source + torch.linspace(0, 0.2, 50)
    close_seam(edited, source, None)
    assert torch.allclose(edited[..., 0], edited[..., -1], atol=1e-5)
