"""Sample images, reference colour conversions and file writers for the photo format tests."""

from functools import cache

import numpy as np
import torch
from PIL import Image
from skimage import data

from emokgedit.imaging.buffers import IntegerImage
from emokgedit.imaging.layout import to_channels_last
from emokgedit.photos.reading import read_photo
from emokgedit.photos.writing import encode_photo

SRGB_TO_REC2020 = np.array(
    [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.088, 0.8956]]
)

_load_cat = cache(data.chelsea)


def create_sample_image():
    """Return a new 128 x 96 RGB image with part of a photo."""
    return Image.fromarray(_load_cat()[60:156, 120:248])


def create_noise_image(height, width, dtype=np.uint8):
    """Return an `IntegerImage` of seeded uniform noise over the full range of `dtype`."""
    level_count = np.iinfo(dtype).max + 1
    return IntegerImage(
        np.random.default_rng(0).integers(0, level_count, (height, width, 3), dtype)
    )


def compute_mean_error(pixels, image):
    """Return the mean absolute error in 8-bit levels of `pixels` [3, H, W] against a PIL `image`."""
    expected = torch.from_numpy(np.array(image.convert("RGB")))
    return float((to_channels_last(pixels) * 255 - expected).abs().mean())


def copy_photo(source_path, output_path, gain=1, record=""):
    """Write the photo at `source_path`, times `gain`, to `output_path`. Return the source photo."""
    photo = read_photo(source_path)
    output_path.write_bytes(encode_photo(output_path, gain * photo.pixels, photo, record).content)
    return photo


def decode_srgb(srgb):
    """Convert the array `srgb` in 0..1 to linear light, independently of the code under test."""
    return np.where(srgb > 0.04045, ((srgb + 0.055) / 1.055) ** 2.4, srgb / 12.92)


def encode_pq(linear):
    """Apply the PQ transfer function to the array `linear`, in which 1 is 203 nits."""
    power = (linear * 203 / 10_000) ** 0.1593017578125
    return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375
