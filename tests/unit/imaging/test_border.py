"""Detection of letterbox bars, frames and caption strips."""

import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageOps
from skimage import data

from emokgedit.core.box import Box
from emokgedit.imaging.border import find_content_box
from emokgedit.imaging.buffers import IntegerImage

CAT = Image.fromarray(data.chelsea())


def find_pixel_box(image):
    return find_content_box(IntegerImage(np.array(image))).to_pixels(image.height, image.width)


@given(
    st.sampled_from(["letterbox", "pillarbox", "frame", "instant print"]),
    st.integers(8, 60),
    st.sampled_from(["black", "white", "ivory", "navy"]),
    st.sampled_from(["PNG", "JPEG"]),
)
def test_content_box_is_pixel_exact(layout, size, colour, file_format):
    left, top, right, bottom = margins = {
        "letterbox": (0, size, 0, size),
        "pillarbox": (size, 0, size, 0),
        "frame": (size, size, size, size),
        "instant print": (size, size, size, 2 * size),
    }[layout]
    image = ImageOps.expand(CAT, margins, colour)
    if file_format == "JPEG":  # PNG is lossless, so it needs no round trip
        image.save(file := io.BytesIO(), file_format, quality=95)
        image = Image.open(file)
    assert find_pixel_box(image) == (left, top, image.width - right, image.height - bottom)


def test_nested_borders_with_subtitle_are_excluded():
    letterboxed = ImageOps.expand(CAT, (0, 50, 0, 50))
    ImageDraw.Draw(letterboxed).text((150, 365), "A subtitle", "white", font_size=20)
    assert find_pixel_box(ImageOps.expand(letterboxed, 10, "white")) == (10, 60, 461, 360)


def test_blank_bottom_strip_is_excluded():
    assert find_pixel_box(ImageOps.expand(CAT, (0, 0, 0, 60), "white")) == (0, 0, 451, 300)


def test_top_strip_with_caption_is_excluded():
    image = ImageOps.expand(CAT, (0, 60, 0, 0), "white")
    ImageDraw.Draw(image).text((100, 20), "A caption above the photo", "black", font_size=20)
    assert find_pixel_box(image) == (0, 60, 451, 360)


def test_wide_equal_margins_are_excluded():
    assert find_pixel_box(ImageOps.expand(CAT, 200, "white")) == (200, 200, 651, 500)


def test_background_of_rectangular_object_is_not_a_border():
    image = Image.new("RGB", (400, 300), "white")
    image.paste(CAT.resize((120, 200)), (140, 50))
    assert find_pixel_box(image) == (0, 0, *image.size)


def test_background_of_round_object_is_not_a_border():
    image = Image.new("RGB", (400, 400), "white")
    ImageDraw.Draw(image).ellipse((20, 20, 380, 380), "teal")
    assert find_pixel_box(image) == (0, 0, *image.size)


def test_clipped_sky_is_not_a_border():
    image = CAT.copy()
    image.paste("white", (0, 0, 451, 100))
    assert find_pixel_box(image) == (0, 0, *image.size)


@pytest.mark.parametrize("name", ["astronaut", "chelsea", "coffee", "rocket"])
def test_sample_photo_has_no_border(photos, name):
    assert find_content_box(photos[name]) == Box()
