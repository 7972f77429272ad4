"""Process a full-resolution image in tiles, to avoid full-resolution intermediate tensors."""

import math
from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import Tensor

from .buffers import (
    CPU,
    Area,
    ImageBuffer,
    IntegerImage,
    dequantise_samples,
    to_tensor,
    write_samples,
)

# Pixel count and maximum width. A CPU tile fits in the cache; a GPU tile amortises kernel launches.
_CPU_TILE, _GPU_TILE = (60_000, 750), (1_000_000, 2000)
_STRIP_PIXEL_COUNT = 250_000  # 3 MB as RGB floats


def iterate_strips(
    height: int, width: int, pixel_count: int = _STRIP_PIXEL_COUNT
) -> Iterator[slice]:
    """Yield consecutive row ranges of about `pixel_count` pixels each."""
    row_count = max(1, pixel_count // width)
    return (slice(top, min(top + row_count, height)) for top in range(0, height, row_count))


def iterate_tiles(height: int, width: int, device: torch.device = CPU) -> Iterator[Area]:
    """Yield the tiles of a `height` x `width` image, with the tile size for `device`."""
    pixel_count, max_width = _CPU_TILE if device.type == "cpu" else _GPU_TILE
    tile_width = math.ceil(width / math.ceil(width / max_width))
    for rows in iterate_strips(height, tile_width, pixel_count):
        for left in range(0, width, tile_width):
            yield rows, slice(left, min(left + tile_width, width))


def select_tile_device(device: torch.device) -> torch.device:
    """Return `device` if it is CUDA, else the CPU: other backends may lack `embedding_bag`."""
    return device if device.type == "cuda" else CPU


def map_tiles(
    tile_function: Callable[[Tensor, Area], Tensor],
    source: ImageBuffer,
    target: ImageBuffer,
    device: torch.device = CPU,
) -> ImageBuffer:
    """Apply `tile_function` to each tile of `source` and write to `target`, which may alias it.

    `tile_function` takes and returns floats [3, h, w] on `device`.
    """
    height, width = source.shape[-2:]
    for area in iterate_tiles(height, width, device):
        if isinstance(source, Tensor):
            tile = tile_function(source[:, *area].to(device), area)
        else:
            tile = tile_function(dequantise_samples(source.samples[area], device), area)
        if isinstance(target, Tensor):
            target[:, *area].copy_(tile)
        else:
            write_samples(tile, target.samples[area])
    return target


def paste_area(patch: ImageBuffer, image: ImageBuffer, area: Area) -> ImageBuffer:
    """Return a copy of `image`, in the sample type of `patch`, with `patch` in `area`."""
    if isinstance(patch, Tensor):
        pasted = to_tensor(image).clone()
        pasted[:, *area] = patch
        return pasted
    pasted = IntegerImage(np.empty((*image.shape[-2:], 3), patch.samples.dtype))
    map_tiles(lambda tile, _: tile, image, pasted)
    pasted.samples[area] = patch.samples
    return pasted
