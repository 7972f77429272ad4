"""Conversion to Pillow images and content hashes."""

import hashlib

import torch
from support.photo_files import create_noise_image

from emokgedit.imaging.conversion import compute_fingerprint, from_pillow, to_pillow


def test_fingerprint_hashes_channels_last_floats_and_shape():
    image = create_noise_image(700, 500)
    values = torch.from_numpy(image.samples) / 255
    expected = hashlib.sha256(values.numpy()).digest() + b"torch.Size([700, 500, 3])"
    assert compute_fingerprint(image) == compute_fingerprint(image[:].contiguous()) == expected


def test_image_and_mask_round_trip_through_pillow():
    image = create_noise_image(20, 30)[:]
    for values in (image, image[0]):
        assert from_pillow(to_pillow(values)).equal(values)
