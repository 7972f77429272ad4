"""`Canvas`: the low-resolution land, subject and sky colour transforms that effects modify."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor

from ..imaging.colour import compute_luminance
from ..imaging.filters import gaussian_blur, smoothstep
from ..imaging.resampling import make_coordinate_grid
from ..perception.layers.layers import Layers
from .parameters import Parameters

LAND, SUBJECT, SKY = range(3)  # plane indices
LAND_ONE_HOT, SUBJECT_ONE_HOT, SKY_ONE_HOT = torch.eye(3).view(3, 3, 1, 1, 1)
ALL_PLANES, NON_SKY_PLANES = slice(None), slice(SKY)

_SKY_PURITY_EXPONENT = 4  # applied to the sky opacity, so that edge pixels use the estimated colour
_SUBJECT_BLUR = 0.06  # fraction of the longer side over which the subject weight fades
_SUBJECT_SATURATION = 0.75  # blurred opacity at which the subject weight is full
_SHARP_EDGE_FRACTION = 0.25  # fraction of the subject weight taken from the unblurred matte
_SHARP_EDGE_COVERAGE = 0.01, 0.12  # subject coverage over which `_SHARP_EDGE_FRACTION` fades in


class Overlay(NamedTuple):
    """A full-resolution texture layer: `colour`, blended with opacity `texture` * `mask`."""

    texture: Tensor  # [1, S, S] in 0..1, tiled over the image
    mask: Tensor  # [1, H, W] in 0..1
    colour: Tensor  # [3, 1, 1]


class Sprite(NamedTuple):
    """A particle, such as a raindrop or a spark, that is drawn at full resolution."""

    y: float  # centre coordinate, as a fraction of the image height
    x: float  # centre coordinate, as a fraction of the image width
    size: float  # sprite height, as a fraction of the image's longer side
    colour: Tensor  # [3, h, w] or [3, 1, 1]
    opacity: Tensor  # [1, h, w]
    visibility: Tensor  # [1, H, W] over the image; 0 where the sprite is occluded
    is_emissive: bool = False  # screen-blended, so it occludes nothing


class Canvas:
    """Per-pixel transforms: scale the chroma by `saturation`, multiply by `gain`, add `offset`.

    Each field is [3 planes, C, H, W] at the layers' resolution. Every plane is extrapolated behind
    the others, so that the edges between them can be drawn at full resolution.
    """

    def __init__(self, layers: Layers, apply_grade: Callable[[Tensor], Tensor]) -> None:
        self.layers, self.apply_grade = layers, apply_grade
        sky, subject, colours = layers.sky, layers.subject, layers.colours
        self.height, self.width = colours.shape[1:]
        self.y, self.x = make_coordinate_grid(self.height, self.width)
        land_colours = colours.lerp(subject.background, subject.opacity)
        land_colours.lerp_(sky.background, sky.opacity)
        sky_colours = sky.foreground.lerp(colours, sky.opacity**_SKY_PURITY_EXPONENT)
        self.colours = torch.stack([land_colours, colours, sky_colours])
        self.depth = torch.cat([layers.layer_depths, torch.zeros_like(layers.layer_depths[:1])])
        self.gain, self.offset = torch.ones_like(self.colours), torch.zeros_like(self.colours)
        self.saturation = torch.ones_like(self.depth)
        self.overlays: list[Overlay] = []
        self.sprites: list[Sprite] = []

    @cached_property
    def subject_weight(self) -> Tensor:
        """The subject's weight [3, 1, H, W] in 0..1, blurred to reduce matte artefacts."""
        opacity = self.layers.subject.opacity
        soft_weight = smoothstep(0, _SUBJECT_SATURATION, gaussian_blur(opacity, _SUBJECT_BLUR))
        size_weight = smoothstep(*_SHARP_EDGE_COVERAGE, opacity.mean())
        sharp_weight = _SHARP_EDGE_FRACTION * size_weight * SUBJECT_ONE_HOT
        return ((1 - _SHARP_EDGE_FRACTION) * soft_weight).add(sharp_weight)

    def desaturate(self, amount: Tensor, plane: int | slice = ALL_PLANES) -> None:
        """Desaturate the source colours of `plane` by `amount`. A negative `amount` saturates.

        Colours that effects have blended in are unaffected.
        """
        self.saturation[plane].mul_(1 - amount)

    def apply_gain(self, gain: Tensor, plane: int | slice = ALL_PLANES) -> None:
        """Multiply the current colours of `plane` by `gain`."""
        self.gain[plane].mul_(gain)
        self.offset[plane].mul_(gain)

    def blend_colour(self, colour: Tensor, amount: Tensor, plane: int | slice = ALL_PLANES) -> None:
        """Blend `colour` over `plane` with the opacity `amount` in 0..1."""
        self.gain[plane].mul_(1 - amount)
        self.offset[plane].lerp_(colour, amount)

    def screen_light(self, light: Tensor, plane: int | slice = ALL_PLANES) -> None:
        """Screen-blend `light`, clamped to 0..1, over `plane`."""
        self.blend_colour(torch.ones(()), light.clamp(0, 1), plane)

    def compute_colours(
        self, plane: int | slice = ALL_PLANES, colours: Tensor | None = None
    ) -> Tensor:
        """Apply the transform of `plane` to `colours`, or by default to its source colours."""
        colours = self.colours[plane] if colours is None else colours
        desaturated = compute_luminance(colours).lerp(colours, self.saturation[plane])
        return torch.addcmul(self.offset[plane], desaturated, self.gain[plane])

    def composite_planes(self, planes: Tensor) -> Tensor:
        """Composite `planes` [3, C, H, W] into [C, H, W] with the sky and subject mattes."""
        background = planes[LAND].lerp(planes[SKY], self.layers.sky.opacity)
        return background.lerp_(planes[SUBJECT], self.layers.subject.opacity)

    def compute_offsets(self, y: float, x: float) -> tuple[Tensor, Tensor]:
        """Return each pixel's (dy, dx) from (`y`, `x`) in 0..1, as fractions of the longer side."""
        longer_side = max(self.height, self.width)
        return (self.y - y) * self.height / longer_side, (self.x - x) * self.width / longer_side


@dataclass(frozen=True)
class Effect(Parameters):
    """The base class of the scene-aware effects. A subclass's field names are stored JSON keys."""

    def apply_to_canvas(self, canvas: Canvas) -> None:
        """Modify `canvas` in place."""
        raise NotImplementedError
