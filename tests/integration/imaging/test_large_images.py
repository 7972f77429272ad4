"""Processing by strips and tiles equals processing the whole image."""

import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st
from support.photo_files import create_noise_image

from emokgedit import Look
from emokgedit.atmosphere.render import apply_look
from emokgedit.imaging.buffers import IntegerImage, copy_with_high_precision
from emokgedit.imaging.conversion import compute_fingerprint
from emokgedit.imaging.layout import to_channels_last
from emokgedit.imaging.resampling import TiledUpsampler, resize
from emokgedit.imaging.tiles import iterate_tiles

SIZES = st.integers(1, 900)
INTEGER_IMAGES = st.builds(create_noise_image, SIZES, SIZES, st.sampled_from([np.uint8, np.uint16]))


@given(INTEGER_IMAGES, SIZES, SIZES)
def test_integer_image_resizes_like_float_tensor(image, height, width):
    assert torch.allclose(resize(image, height, width), resize(image[:], height, width), atol=1e-5)


@given(INTEGER_IMAGES)
def test_integer_image_has_fingerprint_of_float_tensor(image):
    assert compute_fingerprint(image) == compute_fingerprint(image[:])


@given(INTEGER_IMAGES)
def test_high_precision_copy_has_equal_values(image):
    assert copy_with_high_precision(image)[:].equal(image[:])


@given(SIZES, SIZES, st.sampled_from(["bilinear", "bicubic"]))
def test_tiled_upsampling_equals_resize(height, width, mode):
    source = create_noise_image(1 + height // 3, 1 + width // 4)[:]
    upsampler = TiledUpsampler(source, height, width, cubic=mode == "bicubic")
    upsampled = torch.full((3, height, width), torch.nan)
    for area in iterate_tiles(height, width):
        upsampled[:, *area] = upsampler[area]
    assert torch.allclose(upsampled, resize(source, height, width, mode=mode), atol=1e-3)


def test_interleaved_memory_layout_is_preserved():
    image = create_noise_image(60, 90)[:]
    for result in (image, resize(image, 20, 30), apply_look(image, Look(warmth=0.5))):
        assert to_channels_last(result).is_contiguous()


def test_colour_grade_is_independent_of_image_size():
    look, image = Look(saturation=-0.4, warmth=0.5, contrast=0.3), create_noise_image(3000, 3000)
    graded_crop = apply_look(IntegerImage(image.samples[:200]), look).samples
    assert np.array_equal(apply_look(image, look).samples[:200], graded_crop)
    assert np.abs(graded_crop.astype(int) - image.samples[:200]).mean() > 5
