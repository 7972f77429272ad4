"""A small network that predicts class masks and depth from DINO's tokens and the image.

The attribute names of its modules are keys of layers.safetensors.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..backbones import REGION_GRID
from ..region.decoder import DINO_WIDTH, TOKEN_SCALE
from ..region.mask_refiner import centre_input

MASK_CLASSES: tuple[str, ...] = (
    "sky",
    "ground",
    "water",
    "foliage",
    "wall",
    "food",
    "flowers",
    "lamps",
    "people",
    "subject",
)

_WIDTH, _FINE_WIDTH, _HEAD_COUNT = 96, 16, 3
_KEY_STRIDE = 4  # patches on each side that are pooled into one attention key
_DROPOUT = 0.1


class _TransformerBlock(nn.Module):
    """A depthwise convolution, attention to the pooled feature map, and an MLP, each residual."""

    def __init__(self) -> None:
        super().__init__()
        self.near = nn.Conv2d(_WIDTH, _WIDTH, 5, padding=2, groups=_WIDTH)
        self.norm = nn.LayerNorm(_WIDTH)
        self.query, self.pairs = nn.Linear(_WIDTH, _WIDTH), nn.Linear(_WIDTH, 2 * _WIDTH)
        self.mix = nn.Sequential(
            nn.LayerNorm(_WIDTH), nn.Linear(_WIDTH, _WIDTH), nn.GELU(), nn.Linear(_WIDTH, _WIDTH)
        )

    def forward(self, hidden: Tensor) -> Tensor:
        """Transform `hidden` [B, h, w, C], keeping its shape."""
        hidden = hidden + self.near(hidden.movedim(-1, 1)).movedim(1, -1)
        normalised = self.norm(hidden)
        pooled = functional.avg_pool2d(normalised.movedim(-1, 1), _KEY_STRIDE).movedim(1, -1)
        query, key, value = (
            projection.flatten(1, 2).unflatten(-1, (_HEAD_COUNT, -1)).transpose(1, 2)
            for projection in (self.query(normalised), *self.pairs(pooled).chunk(2, -1))
        )
        attended = functional.scaled_dot_product_attention(query, key, value)
        hidden = hidden + attended.transpose(1, 2).reshape(hidden.shape)
        return hidden + self.mix(hidden)


class SegmentationHead(nn.Module):
    """Predicts mask and depth logits on DINO's grid, plus a colour residual at 2x resolution."""

    def __init__(self) -> None:
        super().__init__()
        self.read = nn.Sequential(nn.Dropout(_DROPOUT), nn.Linear(DINO_WIDTH, _WIDTH))
        self.read_place = nn.Linear(2, _WIDTH)
        self.blocks = nn.Sequential(_TransformerBlock(), _TransformerBlock(), nn.LayerNorm(_WIDTH))
        self.enlarge = nn.Linear(_WIDTH, 4 * _FINE_WIDTH)
        self.coarse = nn.Linear(_WIDTH, len(MASK_CLASSES) + 1)
        self.read_colours = nn.Conv2d(3, _FINE_WIDTH, 4, 2, 1, padding_mode="replicate")
        self.fine = nn.Conv2d(_FINE_WIDTH, _FINE_WIDTH, 3, padding=1, padding_mode="replicate")
        self.change = nn.Conv2d(_FINE_WIDTH, len(MASK_CLASSES) + 1, 1)

    def forward(self, tokens: Tensor, colours: Tensor) -> Tensor:
        """Return logits [B, C, REFINER_GRID, REFINER_GRID]: each of `MASK_CLASSES`, then depth.

        `tokens` [B, patches, D] are DINO's, and `colours` is from `create_colour_input`.
        """
        coordinates = torch.linspace(-1, 1, REGION_GRID)
        positions = torch.cartesian_prod(coordinates, coordinates.abs())  # symmetric in x
        hidden = self.read(TOKEN_SCALE * tokens.float()) + self.read_place(positions)
        hidden = self.blocks(hidden.unflatten(1, (REGION_GRID, REGION_GRID)))
        fine = functional.pixel_shuffle(self.enlarge(hidden).movedim(-1, 1), 2)
        fine = functional.gelu(fine + self.read_colours(centre_input(colours.float())))
        coarse = self.coarse(hidden).movedim(-1, 1).float()
        coarse = functional.interpolate(coarse, scale_factor=2, mode="bilinear")
        return coarse + self.change(functional.gelu(self.fine(fine))).float()
