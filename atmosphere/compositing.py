"""Applying a canvas at full resolution, with upsampled fields and per-pixel matte edges."""

import math

import torch
from torch import Tensor

from ..imaging.buffers import Area
from ..imaging.colour import compute_luminance
from ..imaging.filters import apply_normalised_convolution, gaussian_blur, smoothstep
from ..imaging.resampling import TiledUpsampler, resize
from ..perception.layers.matte import evaluate_opacity
from .canvas import LAND, SKY, SUBJECT, Canvas
from .sprites import SpriteDrawer
from .textures import TEXTURE_REPEAT_COUNT

_MIN_VISIBLE_OPACITY = 0.004  # one 8-bit level; a fainter overlay is skipped
_SKY_EDGE_BLUR = 0.004  # fraction of the longer side that counts as the sky's edge
_SKY_EDGE_OPACITY = 0.02, 0.2  # blurred sky opacity over which a pixel becomes part of that edge
_FULL_OPACITY = 1.001  # slightly above 1, so that weights stay positive inside the sky
# The channels of a plane's upsampled fields. Saturation is omitted if no effect changed it.
_GAIN, _OFFSET, _SATURATION = slice(0, 3), slice(3, 6), 6


class Compositor:
    """Applies `canvas` to tiles in top-to-bottom order, and multiplies the result by `scale`."""

    def __init__(self, canvas: Canvas, scale: float, device: torch.device) -> None:
        layers = canvas.layers
        height, width = layers.image.shape[-2:]
        _extend_subject_into_sky(canvas)
        fields = [scale * canvas.gain[:SKY], scale * canvas.offset[:SKY]]
        if (canvas.saturation[:SKY] != 1).any():
            fields.append(canvas.saturation[:SKY])
        self._planes = [
            TiledUpsampler(plane, height, width) for plane in torch.cat(fields, 1).to(device)
        ]
        self._sky_matte, self._subject_matte = (
            _MatteUpsampler(matte.coefficients.to(device), height, width)
            for matte in (layers.sky, layers.subject)
        )
        # An edge pixel contains a fraction of the source sky, and only that fraction is replaced.
        sky_delta = canvas.compute_colours(SKY) - canvas.compute_colours(LAND, canvas.colours[SKY])
        sky_delta *= scale * layers.sky_openness
        self._sky_delta = TiledUpsampler(sky_delta.to(device), height, width)
        self._overlays = [
            (
                _create_texture_sampler(overlay.texture.to(device), max(height, width)),
                TiledUpsampler(overlay.mask.to(device), height, width),
                scale * overlay.colour.to(device),
            )
            for overlay in canvas.overlays
        ]
        self._sprite_drawer = SpriteDrawer(canvas.sprites, height, width, scale)

    def __call__(self, pixels: Tensor, area: Area) -> Tensor:
        """Return the tile `pixels` [3, h, w], located at `area`, with all effects applied."""
        sky = self._sky_matte.compute_opacity(pixels, area)
        subject = self._subject_matte.compute_opacity(pixels, area)
        if isinstance(subject, Tensor):
            land_tile, subject_tile = (
                self._apply_plane(pixels, area, plane) for plane in (LAND, SUBJECT)
            )
            tile = land_tile.lerp_(subject_tile, subject.clamp_(max=1 - sky))
        else:
            tile = self._apply_plane(pixels, area, SUBJECT if subject else LAND)
        if isinstance(sky, Tensor):
            tile.addcmul_(self._sky_delta[area], sky)
        elif sky:
            tile += self._sky_delta[area]
        for texture, mask, colour in self._overlays:
            if mask.get_source(area).max() > _MIN_VISIBLE_OPACITY:
                tile.lerp_(colour, mask[area].mul_(texture[area]))
        self._sprite_drawer.draw_sprites(tile, area)
        return tile

    def _apply_plane(self, pixels: Tensor, area: Area, plane: int) -> Tensor:
        """Apply the saturation, gain and offset of `plane` to the tile `pixels`."""
        fields = self._planes[plane][area]
        if len(fields) > _SATURATION:
            pixels = compute_luminance(pixels).lerp(pixels, fields[_SATURATION])
        return fields[_OFFSET].addcmul_(fields[_GAIN], pixels)


class _MatteUpsampler(TiledUpsampler):
    """Evaluates a matte's coefficients (three colour weights and a bias) at full resolution."""

    def compute_opacity(self, pixels: Tensor, area: Area) -> Tensor | int:
        """Return the opacity [1, h, w] of the tile `pixels`, or 0 or 1 if it contains no edge."""
        coefficients = self.get_source(area)
        if not coefficients[:3].any():
            min_bias, max_bias = coefficients[3].aminmax()
            if max_bias <= 0 or min_bias >= 1:
                return int(min_bias >= 1)
        return evaluate_opacity(self[area], pixels)


def _extend_subject_into_sky(canvas: Canvas) -> None:
    """Copy the subject's fields to the land plane where the subject borders the sky directly."""
    sky, subject = canvas.layers.sky.opacity, canvas.layers.subject.opacity
    weight = apply_normalised_convolution(subject, _FULL_OPACITY - sky, _SKY_EDGE_BLUR)
    weight *= smoothstep(*_SKY_EDGE_OPACITY, gaussian_blur(sky, _SKY_EDGE_BLUR))
    for field in (canvas.gain, canvas.offset, canvas.saturation):
        field[LAND].lerp_(field[SUBJECT], weight)


def _create_texture_sampler(texture: Tensor, longer_side: int) -> TiledUpsampler:
    """Return a sampler that repeats `texture` `TEXTURE_REPEAT_COUNT` times along `longer_side`."""
    period = max(1.0, longer_side / TEXTURE_REPEAT_COUNT)
    texture_side = min(texture.shape[1], math.ceil(period))
    resized = resize(texture, texture_side, texture_side)
    return TiledUpsampler(resized, period, period, periodic=True)
