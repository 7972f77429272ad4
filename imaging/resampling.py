"""Image resizing, bilinear sampling at coordinates, and tiled upsampling."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

import torch
from torch import Tensor
from torch.nn import functional

from .buffers import Area, ImageBuffer, IntegerImage, to_tensor
from .layout import to_channels_first, to_channels_last
from .tiles import iterate_strips

WORKING_SIZE = 768  # maximum longer side for analysis, so that its cost is bounded for any photo

_CUBIC_COEFFICIENT = -0.75  # `a` of Keys' kernel, as in torch's bicubic mode


def resize(image: ImageBuffer, height: int, width: int, *, mode: str = "bilinear") -> Tensor:
    """Resize `image` [..., H, W], with antialiasing if either side shrinks.

    A tensor of the target size is not copied. The "bicubic" `mode` can overshoot the input range.
    """
    source_height, source_width = image.shape[-2:]
    if (source_height, source_width) == (height, width):
        return to_tensor(image)
    antialias = height < source_height or width < source_width
    if isinstance(image, IntegerImage):
        # torch resizes the width first too, and that pass needs only one strip of floats at a time.
        width_resized = to_channels_first(torch.empty(source_height, width, 3))
        for rows in iterate_strips(source_height, source_width):
            strip = image[:, rows]
            width_resized[:, rows] = _interpolate(strip, strip.shape[-2], width, mode, antialias)
        image = width_resized
    return _interpolate(image, height, width, mode, antialias)


def _interpolate(image: Tensor, height: int, width: int, mode: str, antialias: bool) -> Tensor:
    # torch copies an interleaved image unless the batch axis has the stride that this order gives.
    batch = to_channels_first(to_channels_last(image.reshape(-1, *image.shape[-2:]))[None])
    resized = functional.interpolate(batch, (height, width), mode=mode, antialias=antialias)
    return resized.reshape(*image.shape[:-2], height, width)


def downscale(image: ImageBuffer, max_size: int = WORKING_SIZE) -> Tensor:
    """Resize `image` [..., H, W] proportionally so that no side exceeds `max_size`."""
    height, width = image.shape[-2:]
    scale = min(1.0, max_size / max(height, width))
    return resize(image, max(1, round(height * scale)), max(1, round(width * scale)))


def make_coordinate_grid(height: int, width: int) -> tuple[Tensor, Tensor]:
    """Return the y [1, H, 1] and x [1, 1, W] coordinates of the pixel centres, in 0..1."""
    y, x = ((torch.arange(size) + 0.5) / size for size in (height, width))
    return y.view(1, -1, 1), x.view(1, 1, -1)


def sample_bilinear(image: Tensor, y: Tensor, x: Tensor, padding_mode: str = "border") -> Tensor:
    """Sample `image` [C, H, W] at `y` and `x` in 0..1, which broadcast to [1, h, w]."""
    grid = 2 * torch.stack(torch.broadcast_tensors(x, y), -1) - 1
    return functional.grid_sample(image[None], grid, "bilinear", padding_mode, False)[0]


class TiledUpsampler:
    """`source` [C, h, w] upsampled to `height` and `width`, computed only for the indexed area.

    Interpolation is bilinear, or bicubic if `cubic`. If `periodic`, the result repeats beyond its
    size.
    """

    def __init__(
        self,
        source: Tensor,
        height: float,
        width: float,
        periodic: bool = False,
        cubic: bool = False,
    ) -> None:
        self.source, self.size, self.periodic, self.cubic = source, (height, width), periodic, cubic

    def __getitem__(self, area: Area) -> Tensor:
        """Return the upsampled pixels of `area` as a new tensor [C, rows, columns]."""
        (rows, columns), source = self._get_taps(area), self.get_source(area)
        # Gathering rows of the transpose is much faster than gathering strided columns.
        transposed = source.reshape(-1, source.shape[2]).T.contiguous()
        indices, weights = columns.indices.to(source.device), columns.weights.to(source.device)
        width_upsampled = functional.embedding_bag(
            indices, transposed, mode="sum", per_sample_weights=weights
        )
        return rows.matrix.to(source.device) @ width_upsampled.T.contiguous().view(
            *source.shape[:2], -1
        )

    def get_source(self, area: Area) -> Tensor:
        """Return the part of `source` that `area` is interpolated from."""
        rows, columns = self._get_taps(area)
        return self.source[:, rows.support][:, :, columns.support]

    def _get_taps(self, area: Area) -> Iterator[_Taps]:
        for span, length, size in zip(area, self.source.shape[-2:], self.size, strict=True):
            yield _compute_taps(span.start, span.stop, length, size, self.periodic, self.cubic)


@dataclass
class _Taps:
    """The interpolation indices and weights of N output pixels along one axis."""

    support: slice | Tensor  # the source indices that the N pixels read
    indices: Tensor  # [N, 2 or 4], into the support
    weights: Tensor  # [N, 2 or 4]

    @cached_property
    def matrix(self) -> Tensor:
        with torch.inference_mode(False):  # the cache outlives a node's execution
            matrix = torch.zeros(len(self.indices), int(self.indices.max()) + 1)
            return matrix.scatter_add_(1, self.indices, self.weights)


@lru_cache(256)
def _compute_taps(
    start: int, stop: int, source_size: int, target_size: float, periodic: bool, cubic: bool
) -> _Taps:
    """Return the filter taps of pixels `start` to `stop` for resizing to `target_size`."""
    with torch.inference_mode(False):
        centres = torch.arange(start, stop, dtype=torch.double)[:, None] + 0.5
        positions = centres * source_size / target_size - 0.5
        indices = positions.floor() + (torch.arange(-1, 3) if cubic else torch.arange(2))
        distance = (positions - indices).abs().float()
        weights = _evaluate_cubic_kernel(distance) if cubic else 1 - distance
        indices = (indices if periodic else indices.clamp(0, source_size - 1)).long()
        first, last = int(indices[0, 0]), int(indices[-1, -1])
        start, length = first % source_size, last - first + 1
        if start + length > source_size:
            return _Taps(torch.arange(first, last + 1) % source_size, indices - first, weights)
        return _Taps(slice(start, start + length), indices - first, weights)


def _evaluate_cubic_kernel(distance: Tensor) -> Tensor:
    """Return the weights of Keys' cubic kernel at `distance` in 0..2."""
    inner = ((_CUBIC_COEFFICIENT + 2) * distance - _CUBIC_COEFFICIENT - 3) * distance**2 + 1
    return inner.where(distance <= 1, _CUBIC_COEFFICIENT * (distance - 1) * (distance - 2) ** 2)
