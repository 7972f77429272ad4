"""Rendering a look at full resolution, one tile at a time."""

from collections.abc import Callable

import torch
from torch import Tensor

from ..imaging.buffers import CPU, Area, ImageBuffer, IntegerImage, allocate_like
from ..imaging.resampling import TiledUpsampler, downscale, resize
from ..imaging.tiles import map_tiles, select_tile_device
from ..perception.layers.layers import Layers
from .canvas import Canvas
from .compositing import Compositor
from .look import Look
from .lut import ColourLut, apply_8bit_lut
from .skin import protect_skin
from .spatial_effects import FIELD_SIDE, compute_spatial_fields

_NOISE_PERIOD = 397  # rows after which the noise repeats, too far apart to be visible
_MAX_GRAIN_COUNT = 2000  # along the longer side; a larger image gets larger grains
_GRAIN_DEVIATION = 0.035  # of the noise at `grain` of 1
_MIN_DITHERING_GRAIN = 0.1  # at or above this `grain`, no separate dither is needed
_MAX_HEADROOM = 0.2  # range above white, for the light that effects add
_MIN_8BIT_LUT_PIXELS = 8_000_000  # above this, grading every 8-bit colour once is faster

# Maps a tile [3, h, w] and its area to a new tile: the input of the colour grade.
type TileShader = Callable[[Tensor, Area], Tensor]


def apply_look(
    image: ImageBuffer,
    look: Look,
    subject: Tensor | None = None,
    protect: Tensor | None = None,
    layers: Layers | None = None,
    device: torch.device = CPU,
) -> ImageBuffer:
    """Apply `look` to `image` [3, H, W] and return it with the same sample type.

    `subject` is a mask of any size for the spatial effects. `protect` [H, W] is the weight of the
    source in the result. `layers` is required if `look.needs_layers`. Low-resolution fields are
    computed on the CPU, and full-resolution tiles on `device`.
    """
    if look.is_neutral:
        return image
    (height, width), device = image.shape[-2:], select_tile_device(device)
    is_grade_only = protect is None and not (look.needs_layers or look.has_spatial_effects)
    is_large = height * width > _MIN_8BIT_LUT_PIXELS and device == CPU
    if (
        is_grade_only
        and is_large
        and isinstance(image, IntegerImage)
        and image.samples.itemsize == 1
    ):
        return apply_8bit_lut(image.samples, look)
    headroom = _MAX_HEADROOM * min(1, max([0, *(effect.max_amount for effect in look.effects)]))
    lut, noise = ColourLut(look, headroom), _create_noise(look, height, width)
    noise = None if noise is None else noise.to(device)

    def grade_colours(colours: Tensor) -> Tensor:
        return lut((colours / (1 + headroom)).clamp_(0, 1))

    if look.needs_layers:
        assert layers, "`layers` is required, because `look.needs_layers` is True"
        canvas = Canvas(layers.replace_image(image), grade_colours)
        _apply_effects(canvas, look, subject)
        shade_tile = Compositor(canvas, 1 / (1 + headroom), device)
    elif look.has_spatial_effects:
        shade_tile = _create_spatial_shader(image, look, subject, device)
    else:
        shade_tile = _copy_tile

    def render_tile(pixels: Tensor, area: Area) -> Tensor:
        tile = shade_tile(pixels.contiguous(), area)
        if noise is not None:
            tile += noise[torch.arange(area[0].start, area[0].stop) % len(noise), area[1]]
        tile = lut(tile.clamp_(0, 1))
        return tile if protect is None else pixels.lerp(tile, 1 - protect[area].to(device))

    return map_tiles(render_tile, image, allocate_like(image), device)


def _copy_tile(pixels: Tensor, area: Area) -> Tensor:
    return pixels.clone()


def _apply_effects(canvas: Canvas, look: Look, subject: Tensor | None) -> None:
    """Apply the scene-aware effects, the spatial effects and the skin protection to `canvas`."""
    for effect in look.effects:
        if effect.max_amount:
            effect.apply_to_canvas(canvas)
    if look.has_spatial_effects:
        thumbnail = downscale(canvas.composite_planes(canvas.compute_colours()), FIELD_SIDE)
        gain, offset, exposure = compute_spatial_fields(thumbnail.clamp(0, 1), look, subject)
        canvas.apply_gain(resize(gain * exposure, canvas.height, canvas.width))
        canvas.offset += resize(offset * exposure, canvas.height, canvas.width)
    if look.keep_faces:
        protect_skin(canvas, look.keep_faces, look.saturation)


def _create_spatial_shader(
    image: ImageBuffer, look: Look, subject: Tensor | None, device: torch.device
) -> TileShader:
    """Return the shader that applies only the spatial effects of `look`, without layers."""
    fields = compute_spatial_fields(downscale(image, FIELD_SIDE).clamp(0, 1), look, subject)
    channels = torch.cat([fields.gain.expand_as(fields.offset), fields.offset, fields.exposure])
    upsampler = TiledUpsampler(channels.to(device), image.shape[-2], image.shape[-1])

    def shade_tile(pixels: Tensor, area: Area) -> Tensor:
        gain, offset, exposure = upsampler[area].split(3)
        tile = offset.addcmul_(pixels, gain).clamp_(0, 1)
        # An exposure above 1 rolls off toward white instead of clipping.
        return (tile * exposure).div_((exposure - 1).clamp_(min=0).mul(tile).add_(1))

    return shade_tile


def _create_noise(look: Look, height: int, width: int) -> Tensor | None:
    """Return grain and dither [rows, `width`], or None if `look` can create no banding.

    The seed is fixed, so all frames of a clip get the same noise.
    """
    if not (look.has_spatial_effects or look.effects):
        return None
    grain_size = max(1.0, max(height, width) / _MAX_GRAIN_COUNT)
    row_count, generator = min(height, _NOISE_PERIOD), torch.Generator()
    shape = max(1, round(row_count / grain_size)), max(1, round(width / grain_size))
    noise = resize(torch.randn(shape, generator=generator.manual_seed(0)), row_count, width)
    noise = noise * look.grain * _GRAIN_DEVIATION
    if look.grain < _MIN_DITHERING_GRAIN:
        noise += (torch.rand(row_count, width, generator=generator.manual_seed(0)) - 0.5) / 255
    return noise
