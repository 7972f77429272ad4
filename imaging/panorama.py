"""Preserve continuity between the left and right edges of an edited 360-degree panorama."""

import math

import torch
from torch import Tensor

from .buffers import Area, ImageBuffer, view_area
from .filters import smoothstep
from .resampling import resize
from .tiles import map_tiles

_MIN_ASPECT_RATIO = 1.9  # an equirectangular panorama has 2
_MIN_WIDTH = 16  # pixels
_MAX_SEAM_RATIO = 2.0  # of the step across the seam to the step between other adjacent columns
_SEAM_NOISE = 1 / 255  # one 8-bit level
_COMPARED_ROWS = 128  # the ends are downscaled to this height, which averages out noise
_COMPARED_COLUMNS = 4  # at each end
_BLEND_WIDTH = 0.12  # fraction of the width, at each end


def is_wrapping(image: ImageBuffer) -> bool:
    """Return whether `image` is a panorama whose left and right edges are continuous."""
    height, width = image.shape[-2:]
    if width < max(_MIN_ASPECT_RATIO * height, _MIN_WIDTH):
        return False
    joined = torch.cat([image[..., -_COMPARED_COLUMNS:], image[..., :_COMPARED_COLUMNS]], -1)
    joined = resize(joined, min(height, _COMPARED_ROWS), 2 * _COMPARED_COLUMNS)
    steps = joined.diff(dim=-1).abs().mean((0, 1))
    return bool(steps[_COMPARED_COLUMNS - 1] <= _MAX_SEAM_RATIO * steps.median() + _SEAM_NOISE)


def close_seam(edited: ImageBuffer, source: ImageBuffer, protect: Tensor | None) -> None:
    """Remove, in place, the discontinuity that `edited` adds between the two ends of `source`.

    Each end gets half of the correction. Each vertical frequency decays over its wavelength (a
    harmonic extension), so that fine detail causes no streaks. `protect` is as in `apply_look`.
    """
    height, width = source.shape[-2:]
    left_change, right_change = (
        edited[..., column] - source[..., column] for column in (slice(1), slice(-1, None))
    )
    step = (right_change - left_change)[..., 0] / 2
    spectrum = torch.fft.rfft(torch.cat([step, step.flip(-1)], -1))
    distance = torch.arange(blend_width := math.ceil(_BLEND_WIDTH * width))
    decay = torch.exp(-2 * math.pi * torch.fft.rfftfreq(2 * height)[:, None] * distance)
    decay *= smoothstep(blend_width, 0, distance)
    correction = torch.stack(
        [torch.fft.irfft(channel[:, None] * decay, dim=0)[:height] for channel in spectrum]
    )
    ends = (slice(blend_width), correction), (slice(-blend_width, None), -correction.flip(-1))
    for columns, offset in ends:
        if protect is not None:
            offset = offset * (1 - protect[:, columns])
        _add_offset(view_area(edited, (slice(None), columns)), offset)


def _add_offset(image: ImageBuffer, offset: Tensor) -> None:
    """Add `offset` [3, H, W] to `image` in place, and clamp the sum to 0..1."""

    def add_to_tile(tile: Tensor, area: Area) -> Tensor:
        return (tile + offset[:, *area]).clamp_(0, 1)

    map_tiles(add_to_tile, image, image)
