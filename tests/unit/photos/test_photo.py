"""The thumbnail of a `Photo`, and the mapping between the photo and its content area."""

import torch
from support.photo_files import create_noise_image

from emokgedit.core.box import Box
from emokgedit.photos.photo import Photo

IMAGE = create_noise_image(40, 80)
BORDERED_PHOTO = Photo(IMAGE, known_content_box=Box(0.25, 0.25, 0.75, 1))


def test_transparent_pixels_are_white_in_thumbnail():
    opacity = torch.ones(40, 80)
    opacity[:20] = 0
    assert Photo(IMAGE, opacity).thumbnail[:, :20].min() == 1


def test_crop_mask_inverts_pad_mask():
    mask = IMAGE[:][0, :30, :40]
    assert BORDERED_PHOTO.crop_mask(BORDERED_PHOTO.pad_mask(mask)).equal(mask)


def test_pixel_box_is_offset_by_border():
    assert BORDERED_PHOTO.get_pixel_box(Box(0, 0, 0.5, 0.5)) == (20, 10, 40, 25)


def test_restore_border_replaces_only_content():
    expected = IMAGE[:]
    expected[:, 10:, 20:60] = 0
    assert BORDERED_PHOTO.restore_border(torch.zeros(3, 30, 40)).equal(expected)
