"""Conversion of arrays to a `Photo`."""

import numpy as np
import pytest

from emokgedit.core.errors import EmoKGEditError
from emokgedit.photos.loading import open_photo


def test_greyscale_float_array_becomes_16_bit_rgb():
    assert open_photo(np.array([[0.0, 1.0]])).samples.tolist() == [[[0] * 3, [65535] * 3]]


def test_array_is_copied():
    photo = open_photo(array := np.zeros((2, 2, 3), np.uint8))
    array.fill(255)
    assert not photo.pixels.any()


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.zeros((3, 8, 8)), r"shape \(3, 8, 8\).*channels last"),
        (np.zeros((2, 2), complex), "real numbers, got complex128"),
        (np.full((2, 2), np.nan), "NaN"),
        (np.array([[0.0, 255.0]]), r"must lie in 0\.\.1, got 0\.\.255"),
    ],
)
def test_invalid_array_is_rejected_with_reason(array, message):
    with pytest.raises(EmoKGEditError, match=message):
        open_photo(array)
