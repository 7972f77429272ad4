"""Convert images to and from Pillow, and compute their data URIs and content hashes."""

import base64
import hashlib
import io

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from .buffers import ImageBuffer, write_samples
from .layout import to_channels_first, to_channels_last
from .resampling import downscale
from .tiles import iterate_strips

_PREVIEW_JPEG_QUALITY = 85


def to_pillow(image: ImageBuffer) -> Image.Image:
    """Convert `image` [C, H, W] or [H, W] in 0..1 to an 8-bit Pillow image."""
    *channels, height, width = image.shape
    samples = np.empty((height, width, *channels), np.uint8)
    for rows in iterate_strips(height, width):
        write_samples(image[..., rows, :], samples[rows])
    return Image.fromarray(samples)


def from_pillow(image: Image.Image) -> Tensor:
    """Convert the 8-bit `image` to floats in 0..1: [C, H, W], or [H, W] if it has one band."""
    values = torch.from_numpy(np.array(image)) / 255
    return to_channels_first(values) if values.ndim == 3 else values


def encode_data_uri(image: ImageBuffer, max_size: int) -> str:
    """Return `image` as a JPEG data URI whose longer side is at most `max_size` pixels."""
    file = io.BytesIO()
    to_pillow(downscale(image, max_size)).save(file, "JPEG", quality=_PREVIEW_JPEG_QUALITY)
    return f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"


def compute_fingerprint(image: ImageBuffer) -> bytes:
    """Return the SHA-256 of the floats of `image` [C, H, W] or [H, W], followed by its shape.

    Saved files store this hash, so the values and the shape must remain in channels-last order.
    """
    *channels, height, width = image.shape
    digest = hashlib.sha256()
    for rows in iterate_strips(height, width):
        strip = image[..., rows, :]
        digest.update((to_channels_last(strip) if channels else strip).contiguous().numpy().data)
    return digest.digest() + str(torch.Size((height, width, *channels))).encode()
