"""Arrange images in a labelled grid."""

import math
from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont
from torch import Tensor

from .conversion import from_pillow, to_pillow
from .resampling import downscale

BACKGROUND_COLOUR, TEXT_COLOUR = "#181818", "#dddddd"

_GAP = 6  # pixels between cells
_LABEL_MARGIN = 2  # pixels between an image and its label
_MIN_FONT_SIZE = 12  # pixels
_LINES_PER_CELL = 22  # a cell's size divided by the font size


def make_contact_sheet(
    images: Sequence[Tensor], labels: Sequence[str], column_count: int, max_size: int = 512
) -> Tensor:
    """Return a grid [3, H, W] of `images` [3, h, w], each downscaled to `max_size`."""
    tiles = [to_pillow(downscale(image, max_size)) for image in images]
    text_size = max(_MIN_FONT_SIZE, max_size // _LINES_PER_CELL)
    width = max(tile.width for tile in tiles) + _GAP
    height = max(tile.height for tile in tiles) + _GAP + bool(labels) * (text_size + _GAP)
    column_count = min(column_count, len(tiles))
    sheet = Image.new(
        "RGB",
        (column_count * width + _GAP, math.ceil(len(tiles) / column_count) * height + _GAP),
        BACKGROUND_COLOUR,
    )
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(text_size)
    for index, tile in enumerate(tiles):
        left, top = _GAP + index % column_count * width, _GAP + index // column_count * height
        sheet.paste(tile, (left, top))
        if index < len(labels):
            draw.text((left, top + tile.height + _LABEL_MARGIN), labels[index], TEXT_COLOUR, font)
    return from_pillow(sheet)
