"""Convert 8-bit and 16-bit samples between ICC profiles with libvips."""

import tempfile
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyvips
import torch
from torch import Tensor

from ..imaging.buffers import IntegerImage, dequantise_samples
from ..imaging.layout import to_channels_last

_COLOUR_SPACE_FIELD = slice(16, 20)  # of an ICC profile's header
_PROBE_LEVELS = 40, 128, 220  # a shadow, a midtone and a highlight, in 8 bits
_SRGB_TOLERANCE = 1.5 / 255  # allows for rounding differences between sRGB profiles


def to_vips_image(samples: np.ndarray, profile: bytes | None = None) -> pyvips.Image:
    """Wrap uint8 or uint16 `samples` [H, W, C] in a libvips image with the ICC `profile`."""
    interpretation = "rgb16" if samples.dtype == np.uint16 else "srgb"
    image: Any = pyvips.Image.new_from_array(samples, interpretation=interpretation).copy()
    if profile:
        image.set_type(pyvips.GValue.blob_type, "icc-profile-data", profile)
    return image


@cache
def load_profile(name: str) -> bytes:
    """Return the bundled profile `name`: "adobe-rgb", or "p3" or "rec2020" with the sRGB curve."""
    return Path(__file__).with_name(f"{name}.icc").read_bytes()


def get_colour_space(profile: bytes) -> bytes:
    """Return the colour space signature of `profile`, such as b"RGB " or b"CMYK"."""
    return profile[_COLOUR_SPACE_FIELD]


def filter_rgb_profile(profile: bytes | None) -> bytes | None:
    """Return `profile` if its colour space is RGB, or else None."""
    return profile if profile and get_colour_space(profile) == b"RGB " else None


def to_srgb(samples: np.ndarray, profile: bytes) -> IntegerImage:
    """Convert integer `samples` [H, W, 3] from the colour space of `profile` to 16-bit sRGB."""
    image: Any = to_vips_image(samples, profile)
    return IntegerImage(image.icc_transform("srgb", embedded=True, depth=16).numpy())


def from_srgb(pixels: Tensor, profile: bytes) -> Tensor:
    """Convert `pixels` [3, H, W] in 0..1 from sRGB to the colour space of `profile`."""
    samples = to_channels_last(pixels).mul(np.iinfo(np.uint16).max).round_().to(torch.uint16)
    image = to_vips_image(samples.numpy())
    with tempfile.TemporaryDirectory() as directory:  # libvips reads a target profile from a file
        profile_path = Path(directory, "profile.icc")
        profile_path.write_bytes(profile)
        return dequantise_samples(
            image.icc_transform(str(profile_path), input_profile="srgb", depth=16).numpy()
        )


def is_srgb(profile: bytes) -> bool:
    """Return whether `profile` maps colours as sRGB does. Its name is not a reliable indicator."""
    levels = np.array(_PROBE_LEVELS, np.uint8)
    lattice = np.stack(np.meshgrid(levels, levels, levels), -1).reshape(len(levels), -1, 3)
    error = to_srgb(lattice, profile)[:] - dequantise_samples(lattice)
    return bool(error.abs().max() < _SRGB_TOLERANCE)
