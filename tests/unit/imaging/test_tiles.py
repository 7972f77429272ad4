"""Partitioning of an image into tiles."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from support.photo_files import create_noise_image

from emokgedit.imaging.buffers import allocate_like
from emokgedit.imaging.tiles import iterate_tiles, map_tiles


@given(st.integers(1, 400), st.integers(1, 2000))
def test_tiles_cover_each_pixel_once(height, width):
    counts = np.zeros((height, width), np.uint8)
    for area in iterate_tiles(height, width):
        counts[area] += 1
    assert (counts == 1).all()


def test_map_tiles_applies_function_to_every_tile():
    image = create_noise_image(4, 800)
    inverted = map_tiles(lambda tile, _: 1 - tile, image, allocate_like(image))
    assert np.array_equal(inverted.samples, 255 - image.samples)
