"""Preview images of a scene, each [3, H, W] in 0..1: its heat map, and labelled object boxes."""

from collections.abc import Sequence

import torch
from PIL import ImageDraw, ImageFont
from torch import Tensor

from ..core.box import Box
from ..core.scene import Scene
from ..imaging.colour import compute_luminance
from ..imaging.conversion import from_pillow, to_pillow
from ..imaging.resampling import resize
from .emotion.attribution import Cause

Rectangle = tuple[int, int, int, int]  # left, top, right and bottom, in pixels

_COLD_BLUE = 0.4  # the blue channel at zero heat
_PHOTO_OPACITY = 0.45  # of the greyscale photo over the heat map
_MIN_FONT_SIZE = 11  # pixels
_FONT_SIZE_DIVISOR = 42  # from the longer side to the font size
_MAX_EXTRA_LINE_WIDTH = 4  # pixels, at a weight of 1
_LABEL_PADDING = 8  # pixels added to the text's width and height
_TEXT_OFFSET_X, _TEXT_OFFSET_Y = 4, 2  # pixels from the label's top left corner


def draw_heat_map(scene: Scene, heat: Tensor) -> Tensor:
    """Overlay `heat` [h, w] on the greyscale photo, from blue (0) through red to yellow (1)."""
    heat = resize(heat, *scene.pixels.shape[-2:])
    colours = torch.stack([2 * heat, 2 * heat - 1, _COLD_BLUE - heat]).clamp(0, 1)
    return colours.lerp(compute_luminance(scene.pixels), _PHOTO_OPACITY)


def draw_attention(scene: Scene) -> Tensor:
    """Draw the box of each object in `scene` with its attention weight, as SOLVER's paper does."""
    annotations = [
        (
            f"{scene_object.name} {scene_object.attention:.2f}",
            scene_object.box,
            scene_object.attention,
        )
        for scene_object in sorted(scene.objects, key=lambda scene_object: -scene_object.attention)
    ]
    return _draw_boxes(scene, annotations)


def draw_causes(scene: Scene, causes: Sequence[Cause]) -> Tensor:
    """Draw the box of each of `causes` on `scene`, labelled with its contribution."""
    annotations = [
        (f"{cause.name} {cause.contribution:+.0%}", cause.box, abs(cause.contribution))
        for cause in causes
    ]
    return _draw_boxes(scene, annotations)


def arrange_labels(labels: Sequence[Rectangle], width: int, height: int) -> list[Rectangle]:
    """Clamp `labels` to `width` and `height`, and shift each vertically to avoid overlaps."""
    arranged: list[Rectangle] = []
    for left, top, right, bottom in labels:
        label_width, label_height = right - left, bottom - top
        left = max(0, min(left, width - label_width))
        right = left + label_width
        candidates = sorted(range(max(1, height - label_height)), key=lambda y: abs(y - top))
        occupied = [(y0, y1) for x0, y0, x1, y1 in arranged if x0 < right and left < x1]
        free = (
            y for y in candidates if all(y + label_height <= y0 or y1 <= y for y0, y1 in occupied)
        )
        top = next(free, candidates[0])
        arranged.append((left, top, right, top + label_height))
    return arranged


def _draw_boxes(scene: Scene, annotations: Sequence[tuple[str, Box, float]]) -> Tensor:
    """Draw each (text, box, weight) of `annotations`. The line width increases with the weight."""
    image = to_pillow(scene.pixels)
    font_size = max(_MIN_FONT_SIZE, max(image.size) // _FONT_SIZE_DIVISOR)
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(font_size)
    labels = []
    for text, box, weight in annotations:
        edges = left, top, *_ = box.to_pixels(image.height, image.width)
        draw.rectangle(edges, outline="gold", width=1 + round(_MAX_EXTRA_LINE_WIDTH * weight))
        right = left + round(font.getlength(text)) + _LABEL_PADDING
        labels.append((left, top, right, top + font_size + _LABEL_PADDING))
    for (text, *_), label in zip(annotations, arrange_labels(labels, *image.size), strict=True):
        draw.rectangle(label, fill="black")
        draw.text((label[0] + _TEXT_OFFSET_X, label[1] + _TEXT_OFFSET_Y), text, "white", font)
    return from_pillow(image)
