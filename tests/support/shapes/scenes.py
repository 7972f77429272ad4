"""Generates images of one coloured shape on grey, and classifies their attributes from pixels."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

IMAGE_SIZE = 32
ATTRIBUTE_VALUES = {
    "shape": ("ellipse", "rectangle", "triangle"),
    "colour": ("red", "yellow", "green", "blue"),
    "texture": ("plain", "striped", "ribbed"),
    "light": ("dim", "bright"),
}
EDITABLE_ATTRIBUTES = ("colour", "texture", "light")

_COLOURS = torch.tensor([[1.0, 0.1, 0.1], [1.0, 1.0, 0.1], [0.1, 1.0, 0.1], [0.1, 0.1, 1.0]])
_BRIGHTNESS_LEVELS = torch.tensor([0.45, 0.8])
_TEXTURE_FREQUENCY = 2 * math.pi / 4  # horizontal stripes or vertical ribs, 4 pixels apart
_TEXTURE_AMPLITUDE = 0.25  # relative to the shape's brightness
_CENTRE_RANGE = (9, 22)  # pixels
_MAJOR_RADIUS_RANGE, _MINOR_RADIUS_RANGE = (6, 10), (4.5, 7.5)  # pixels
_ANGLE_RANGE = (0, 2 * math.pi)
_BACKGROUND_RANGE, _BACKGROUND_GRADIENT_RANGE = (0.3, 0.6), (-0.15, 0.15)
# The outlines, in units of the two radii.
_RECTANGLE_HALF_SIDE = 0.85
_TRIANGLE_BASE, _TRIANGLE_APEX, _TRIANGLE_SLOPE = -0.8, 1.3, 1.5
_MIN_CHROMA = 0.15  # separates the shape from the grey background
_MIN_SHAPE_AREA = 10  # pixels; a smaller shape is not classified
_Y, _X = torch.meshgrid(torch.arange(IMAGE_SIZE), torch.arange(IMAGE_SIZE), indexing="ij")


class ShapeScenes(NamedTuple):
    """A batch of generated images with their ground truth."""

    images: Tensor  # [B, 3, 32, 32] in 0..1
    silhouettes: Tensor  # [B, 32, 32], boolean
    labels: Tensor  # [B, 4]: an index into each entry of ATTRIBUTE_VALUES


def generate_scenes(count: int, generator: torch.Generator) -> ShapeScenes:
    """Return `count` random scenes.

    No label encodes a shape's position, size, aspect ratio or angle, so an edit can take those
    only from the source image.
    """

    def sample_uniform(bounds: tuple[float, float]) -> Tensor:
        low, high = bounds
        return low + (high - low) * torch.rand(count, 1, 1, generator=generator)

    value_counts = map(len, ATTRIBUTE_VALUES.values())
    labels = torch.stack([torch.randint(n, (count,), generator=generator) for n in value_counts], 1)
    shape, colour, texture, light = labels[..., None, None].unbind(1)
    dx, dy = _X - sample_uniform(_CENTRE_RANGE), _Y - sample_uniform(_CENTRE_RANGE)
    angle = sample_uniform(_ANGLE_RANGE)
    u = (dx * angle.cos() + dy * angle.sin()) / sample_uniform(_MAJOR_RADIUS_RANGE)
    v = (dy * angle.cos() - dx * angle.sin()) / sample_uniform(_MINOR_RADIUS_RANGE)
    shape_masks = [
        u**2 + v**2 < 1,
        u.abs().maximum(v.abs()) < _RECTANGLE_HALF_SIDE,
        (u > _TRIANGLE_BASE) & (u + _TRIANGLE_SLOPE * v.abs() < _TRIANGLE_APEX),
    ]
    silhouettes = torch.stack(shape_masks, 1).take_along_dim(shape[:, None], 1)[:, 0]
    phase = _TEXTURE_FREQUENCY * torch.where(texture == 1, _Y, _X) + sample_uniform(_ANGLE_RANGE)
    brightness = _BRIGHTNESS_LEVELS[light] * (1 + _TEXTURE_AMPLITUDE * phase.sin() * (texture > 0))
    foreground = _COLOURS[colour.flatten(), :, None, None] * brightness[:, None]
    grey, gradient = sample_uniform(_BACKGROUND_RANGE), sample_uniform(_BACKGROUND_GRADIENT_RANGE)
    background = grey + gradient * (_Y / IMAGE_SIZE - 0.5)
    images = torch.where(silhouettes[:, None], foreground, background[:, None])
    return ShapeScenes(images, silhouettes, labels)


def segment_shapes(images: Tensor) -> Tensor:
    """Return the boolean silhouettes [B, H, W] of the shapes in `images` [B, 3, H, W]."""
    images = images.clamp(0, 1)
    return images.amax(1) - images.amin(1) > _MIN_CHROMA


def classify_attributes(images: Tensor) -> Tensor:
    """Return the labels [B, 3] of `EDITABLE_ATTRIBUTES`, or -1 for an image without a shape."""
    images = images.clamp(0, 1)
    silhouettes = segment_shapes(images)
    areas = silhouettes.sum((1, 2))[:, None]

    def average_over_shape(values: Tensor) -> Tensor:
        return (values * silhouettes[:, None]).sum((2, 3)) / areas.clamp(min=1)

    mean_colour = average_over_shape(images)
    colour = torch.cosine_similarity(mean_colour[:, None], _COLOURS, dim=-1).argmax(1)
    brightness = images.amax(1, keepdim=True)
    mean_brightness = average_over_shape(brightness)
    fourier_basis = torch.exp(1j * _TEXTURE_FREQUENCY * torch.stack([_Y, _X]))
    spectrum = average_over_shape((brightness - mean_brightness[..., None, None]) * fourier_basis)
    amplitude = 2 * spectrum.abs() / mean_brightness.clamp(min=1e-6)
    texture = torch.where(amplitude.amax(1) > _TEXTURE_AMPLITUDE / 2, 1 + amplitude.argmax(1), 0)
    light = (mean_brightness - _BRIGHTNESS_LEVELS).abs().argmin(1)
    return torch.stack([colour, texture, light], 1).masked_fill(areas < _MIN_SHAPE_AREA, -1)
