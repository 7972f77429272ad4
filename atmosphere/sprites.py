"""Drawing particle sprites on full-resolution tiles."""

from typing import NamedTuple

import torch
from torch import Tensor

from ..imaging.buffers import Area
from ..imaging.resampling import resize, sample_bilinear
from .canvas import Sprite


class _SpriteBounds(NamedTuple):
    """A sprite's rectangle in image pixels. It may extend beyond the image."""

    top: int
    left: int
    height: int
    width: int


class _RasterisedSprite(NamedTuple):
    """A sprite at full resolution."""

    bounds: _SpriteBounds
    is_emissive: bool
    pixels: Tensor  # [3 or 4, h, w]: premultiplied colour, and opacity unless emissive


class SpriteDrawer:
    """Draws sprites on tiles in top-to-bottom order, with their colours multiplied by `scale`.

    A sprite is held at full resolution only while the tiles overlap its rows.
    """

    def __init__(self, sprites: list[Sprite], height: int, width: int, scale: float) -> None:
        self._height, self._width, self._scale = height, width, scale
        entries = ((self._compute_bounds(sprite), sprite) for sprite in sprites)
        self._pending = sorted(
            entries, key=lambda placed_sprite: -placed_sprite[0].top
        )  # the topmost is last
        self._active: list[_RasterisedSprite] = []

    def draw_sprites(self, tile: Tensor, area: Area) -> None:
        """Blend the sprites that overlap `area` into `tile` [3, h, w] in place."""
        rows, columns = area
        self._active = [
            sprite
            for sprite in self._active
            if sprite.bounds.top + sprite.bounds.height > rows.start
        ]
        while self._pending and self._pending[-1][0].top < rows.stop:
            bounds, sprite = self._pending.pop()
            self._active.append(self._rasterise_sprite(sprite, bounds, tile.device))
        for bounds, is_emissive, pixels in self._active:
            if bounds.left < columns.stop and bounds.left + bounds.width > columns.start:
                dy, dx = bounds.top - rows.start, bounds.left - columns.start
                target = tile[:, max(dy, 0) :, max(dx, 0) :]
                source = pixels[:, max(-dy, 0) :, max(-dx, 0) :]
                source = source[:, : target.shape[1], : target.shape[2]]
                target = target[:, : source.shape[1], : source.shape[2]]
                opacity = source[:3] if is_emissive else source[3:]
                target.addcmul_(target, opacity, value=-1).add_(source[:3])

    def _compute_bounds(self, sprite: Sprite) -> _SpriteBounds:
        height = max(1, round(sprite.size * max(self._height, self._width)))
        width = max(1, round(height * sprite.opacity.shape[2] / sprite.opacity.shape[1]))
        top, left = sprite.y * self._height - height / 2, sprite.x * self._width - width / 2
        return _SpriteBounds(round(top), round(left), height, width)

    def _rasterise_sprite(
        self, sprite: Sprite, bounds: _SpriteBounds, device: torch.device
    ) -> _RasterisedSprite:
        """Multiply `sprite` by its visibility within `bounds`, and resize it to `bounds`."""
        top, left, height, width = bounds
        row_count, column_count = sprite.opacity.shape[1:]
        y = torch.linspace(top / self._height, (top + height) / self._height, row_count)
        x = torch.linspace(left / self._width, (left + width) / self._width, column_count)
        visibility = sample_bilinear(sprite.visibility, y[None, :, None], x[None, None])
        opacity = sprite.opacity * visibility
        colour = sprite.colour * (self._scale * opacity)
        channels = colour if sprite.is_emissive else torch.cat([colour, opacity])
        pixels = resize(channels.to(device), height, width)
        return _RasterisedSprite(bounds, sprite.is_emissive, pixels)
