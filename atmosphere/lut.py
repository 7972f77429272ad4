"""A look's colour grade as a 3-D lookup table (LUT), for fast rendering and `.cube` export."""

from dataclasses import replace
from functools import lru_cache
from itertools import permutations

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..imaging.buffers import CPU, IntegerImage
from ..imaging.layout import to_channels_first, to_channels_last
from ..imaging.tiles import iterate_strips, map_tiles
from .colour import apply_grade
from .look import Look

LUT_SIZE = 33  # lattice points per axis, a size that other programs commonly read

_CELL_COUNT = LUT_SIZE - 1  # per axis
_MAX_COORDINATE = _CELL_COUNT - 1e-5  # keeps a channel value of 1 inside the last cell
_CHANNEL_PAIRS = ((0, 1), (1, 2), (0, 2))  # comparing these identifies a cell's six tetrahedra
_FACE_TO_SKIN_SCALE = 0.8  # the `keep_skin` that substitutes for `keep_faces` of 1
_STRIP_PIXEL_COUNT = 60_000  # bounds the size of the index arrays of an 8-bit lookup


def compute_lattice(look: Look, headroom: float = 0) -> Tensor:
    """Return the graded colours [N, N, N, 3], indexed by [blue, green, red]. N is `LUT_SIZE`.

    The inputs span 0..1 + `headroom`, and roll off smoothly to white at the top of that range.
    """
    colours = _create_identity_lattice() * (1 + headroom)
    if headroom:
        colours -= (colours - 1 + headroom).clamp(min=0) ** 2 / (4 * headroom)
    return to_channels_last(apply_grade(to_channels_first(colours), look))


def format_cube_file(look: Look) -> str:
    """Return the colour grade of `look` as the text of a `.cube` file.

    A LUT has no masks, so `keep_faces` is approximated by the colour-based `keep_skin`.
    """
    look = replace(look, keep_skin=max(look.keep_skin, _FACE_TO_SKIN_SCALE * look.keep_faces))
    colours = compute_lattice(look).reshape(-1, 3).tolist()
    lines = (f"{red:.6f} {green:.6f} {blue:.6f}" for red, green, blue in colours)
    return "\n".join(['TITLE "EmoKGEdit look"', f"LUT_3D_SIZE {LUT_SIZE}", *lines, ""])


class ColourLut:
    """A LUT with tetrahedral interpolation, stored as one affine map for each tetrahedron.

    A pixel then costs one fused lookup at float precision, which is faster than `grid_sample` on
    a CPU.
    """

    def __init__(self, look: Look, headroom: float = 0) -> None:
        affine_maps = _compute_affine_maps(compute_lattice(look, headroom))
        self._rows_by_device = {CPU: affine_maps.view(-1, 3)}

    def __call__(self, pixels: Tensor) -> Tensor:
        """Return the graded `pixels` [3, H, W] in 0..1."""
        channels, device = pixels.reshape(3, -1), pixels.device
        if device not in self._rows_by_device:
            self._rows_by_device[device] = self._rows_by_device[CPU].to(device)
        # `out` forces planar storage, because arithmetic on interleaved channels is not vectorised.
        fraction = torch.mul(channels, _MAX_COORDINATE, out=channels.new_empty(channels.shape))
        red, green, blue = cell = fraction.floor()
        fraction -= cell
        map_index = red.add_(green, alpha=_CELL_COUNT).add_(blue, alpha=_CELL_COUNT**2)
        for bit, (a, b) in enumerate(_CHANNEL_PAIRS):
            map_index.add_((fraction[a] - fraction[b]).gt_(0), alpha=2**bit * _CELL_COUNT**3)
        first_row = map_index.mul_(4).int()  # a map has three slopes and an offset
        row_indices = torch.stack([first_row + row for row in range(4)], -1)
        weights = torch.stack([*channels, channels.new_ones(len(first_row))], -1)
        graded = functional.embedding_bag(
            row_indices, self._rows_by_device[device], mode="sum", per_sample_weights=weights
        )
        return to_channels_first(graded.clamp_(0, 1).view(*pixels.shape[1:], 3))


def apply_8bit_lut(samples: np.ndarray, look: Look) -> IntegerImage:
    """Grade uint8 `samples` [H, W, 3] with `look`, using a table of all 2 ** 24 colours.

    This is faster than interpolation for a large image.
    """
    table, graded = _compute_8bit_table(look), np.empty(samples.shape, np.uint8)
    for rows in iterate_strips(len(samples), samples.shape[1], _STRIP_PIXEL_COUNT):
        red, green, blue = (samples[rows, :, channel].astype(np.int32) for channel in range(3))
        colours = table.take(red << 16 | green << 8 | blue, axis=0)
        for channel in range(3):
            graded[rows, :, channel] = colours[..., channel]
    return IntegerImage(graded)


def _compute_affine_maps(lattice: Tensor) -> Tensor:
    """Return the affine map of each tetrahedron of `lattice`, as [8, cells, cells, cells, 4, 3].

    The first index is the bitmask of the `_CHANNEL_PAIRS` comparisons.
    """
    origins = _create_identity_lattice()[:-1, :-1, :-1]

    def get_cell_corners(steps: list[int]) -> Tensor:
        red, green, blue = (slice(step, step + _CELL_COUNT) for step in steps)
        return lattice[blue, green, red]

    maps = torch.empty(8, _CELL_COUNT, _CELL_COUNT, _CELL_COUNT, 4, 3)
    # Each channel order is one tetrahedron: a path from a cell's darkest corner to its lightest.
    for order in permutations(range(3)):
        steps, slopes = [0, 0, 0], {}
        for channel in order:
            previous_corners = get_cell_corners(steps)
            steps[channel] = 1
            slopes[channel] = (get_cell_corners(steps) - previous_corners) * _CELL_COUNT
        offset = get_cell_corners([0, 0, 0]) - sum(
            slopes[channel] * origins[..., channel, None] for channel in order
        )
        bits = sum(
            2**bit for bit, (a, b) in enumerate(_CHANNEL_PAIRS) if order.index(a) < order.index(b)
        )
        torch.stack([slopes[0], slopes[1], slopes[2], offset], -2, out=maps[bits])
    maps[3], maps[4] = maps[7], maps[0]  # cyclic comparisons, which only rounding can produce
    return maps


@lru_cache(1)
def _compute_8bit_table(look: Look) -> np.ndarray:
    """Return every 8-bit colour graded with `look`, as uint8 [2 ** 24, 4].

    The fourth byte is padding, which doubles the copy speed.
    """
    lut, colours = ColourLut(look), np.zeros((256, 256, 256, 4), np.uint8)
    for channel, levels in enumerate(np.indices((256, 256, 256), sparse=True)):
        colours[..., channel] = levels
    image = IntegerImage(colours.reshape(-1, 256, 4)[..., :3])
    map_tiles(lambda tile, _: lut(tile), image, image)
    return colours.reshape(-1, 4)


def _create_identity_lattice() -> Tensor:
    """Return the RGB input colour of each lattice point, indexed by [blue, green, red]."""
    levels = torch.linspace(0, 1, LUT_SIZE)
    return torch.stack(torch.meshgrid(levels, levels, levels, indexing="ij")[::-1], -1)
