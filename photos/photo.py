"""A decoded photo: its sRGB pixels, and the source data that is preserved on output."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from ..core.box import Box
from ..imaging.border import find_content_box
from ..imaging.buffers import (
    Area,
    ImageBuffer,
    allocate_like,
    copy_with_high_precision,
    to_tensor,
    view_area,
)
from ..imaging.resampling import downscale, resize
from ..imaging.tiles import map_tiles, paste_area

if TYPE_CHECKING:
    from .metadata import Metadata

_MIN_VISIBLE_OPACITY = 0.01  # a pixel with lower opacity is treated as fully transparent


@dataclass(frozen=True, eq=False)
class Photo:
    """An upright sRGB image with the alpha, samples, profile and metadata of its source."""

    buffer: ImageBuffer  # upright sRGB [3, H, W] in 0..1
    opacity: Tensor | None = None  # [H, W] in 0..1
    samples: np.ndarray | None = None  # upright uint8 or uint16 [H, W, 3], in `profile`'s space
    profile: bytes | None = None
    wide_gamut: bool = False  # whether `samples` differ from sRGB
    metadata: Metadata | None = None
    path: Path | None = None
    digest: str = ""  # SHA-256 of the source file
    bits_per_pixel: float = 24.0  # of the source file
    known_content_box: Box | None = None  # overrides border detection; set from the source photo

    @property
    def pixels(self) -> Tensor:
        """The image as floats [3, H, W] in 0..1, which take 12 MB per megapixel."""
        return to_tensor(self.buffer)

    @cached_property
    def content_box(self) -> Box:
        """The box inside any uniform border. Only this part is analysed and edited."""
        return self.known_content_box or find_content_box(self._visible_buffer)

    @cached_property
    def content(self) -> ImageBuffer:
        """The pixels [3, h, w] inside `content_box`."""
        return (
            view_area(self._visible_buffer, self._content_area)
            if self._has_border
            else self._visible_buffer
        )

    @cached_property
    def thumbnail(self) -> Tensor:
        """`content` [3, h, w] downscaled for analysis, and composited on white if it has alpha."""
        if self.opacity is None:
            return downscale(self.content)
        opacity, composite = (
            self.opacity[self._content_area],
            copy_with_high_precision(self.content),
        )
        map_tiles(lambda tile, area: composite_on_white(tile, opacity[area]), composite, composite)
        return downscale(composite)

    def crop_mask(self, mask: Tensor) -> Tensor:
        """Crop `mask` [H, W], which covers the whole photo at any resolution, to `content_box`."""
        if not self._has_border:
            return mask
        return resize(mask, *self.buffer.shape[-2:])[self._content_area]

    def pad_mask(self, mask: Tensor) -> Tensor:
        """Pad `mask` [h, w], which has the size of `content`, with 0 to the size of the photo."""
        if not self._has_border:
            return mask
        padded = mask.new_zeros(self.buffer.shape[-2:])
        padded[self._content_area] = mask
        return padded

    def get_pixel_box(self, box: Box) -> tuple[int, int, int, int]:
        """Convert `box` within `content` to (left, top, right, bottom) in pixels of the photo."""
        rows, columns = self._content_area
        left, top, right, bottom = box.to_pixels(*self.content.shape[-2:])
        return left + columns.start, top + rows.start, right + columns.start, bottom + rows.start

    def restore_border(self, edited: ImageBuffer) -> ImageBuffer:
        """Return the whole photo [3, H, W], with `edited` [3, h, w] replacing `content`."""
        if edited is self.content:
            return self.buffer
        return (
            paste_area(edited, self._visible_buffer, self._content_area)
            if self._has_border
            else edited
        )

    @property
    def _has_border(self) -> bool:
        return self.content_box != Box()

    @property
    def _content_area(self) -> Area:
        return self.content_box.get_slices(*self.buffer.shape[-2:])

    @cached_property
    def _visible_buffer(self) -> ImageBuffer:
        """`buffer` with fully transparent pixels set to white, so that they affect no result."""
        if self.opacity is None or self.opacity.min() >= _MIN_VISIBLE_OPACITY:
            return self.buffer
        is_erased = self.opacity < _MIN_VISIBLE_OPACITY
        return map_tiles(
            lambda tile, area: tile.masked_fill(is_erased[area], 1),
            self.buffer,
            allocate_like(self.buffer),
        )


def composite_on_white(pixels: Tensor, opacity: Tensor) -> Tensor:
    """Blend `pixels` [3, H, W] over a white background with `opacity` [H, W], both in 0..1."""
    return torch.lerp(torch.ones(()), pixels, opacity)
