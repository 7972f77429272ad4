"""A lightweight network that makes a heat map uniform within objects and sharp at their edges."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...imaging.resampling import resize
from ..backbones import REGION_GRID
from .decoder import DINO_WIDTH, TOKEN_SCALE, normalise_min_max, to_feature_map

REFINER_GRID = 2 * REGION_GRID  # the side of the output, in pixels

_HIDDEN_WIDTH, _KEY_WIDTH, _FINE_WIDTH = 48, 32, 8
_DROPOUT = 0.05
_SIMILARITY_SCALE, _PROXIMITY_SCALE = 12.0, 1.7  # of the two terms of an attention logit
_MAX_POSITION_ANGLE = 3  # radians; below pi, so that proximity falls monotonically with distance
_RESIDUAL_SCALE = 0.3  # of the predicted correction to the input map
_DECODER_MAP_WEIGHT = 0.25  # ranks the pixels within an object, for a coverage smaller than it


class MaskRefiner(nn.Module):
    """Predicts a residual on an upsampled heat map. Attribute names are safetensors keys."""

    def __init__(self) -> None:
        super().__init__()
        self.read = nn.Sequential(
            nn.Dropout(_DROPOUT), nn.Linear(DINO_WIDTH, _HIDDEN_WIDTH + _KEY_WIDTH)
        )
        self.read_heat = nn.Conv2d(1, _HIDDEN_WIDTH, 3, padding=1, padding_mode="replicate")
        self.near = nn.Conv2d(_HIDDEN_WIDTH, _HIDDEN_WIDTH, 3, padding=1)
        self.key = nn.Linear(_HIDDEN_WIDTH, _KEY_WIDTH)
        self.gather = nn.Linear(_HIDDEN_WIDTH, _HIDDEN_WIDTH)
        self.far = nn.Conv2d(_HIDDEN_WIDTH, _HIDDEN_WIDTH, 3, padding=2, dilation=2)
        self.enlarge = nn.Sequential(
            nn.Conv2d(_HIDDEN_WIDTH, 4 * _FINE_WIDTH, 3, padding=1), nn.PixelShuffle(2)
        )
        self.read_colours = nn.Conv2d(3, _FINE_WIDTH, 4, 2, 1, padding_mode="replicate")
        self.fine = nn.Conv2d(_FINE_WIDTH, _FINE_WIDTH, 3, padding=1)
        self.change = nn.Conv2d(_FINE_WIDTH, 1, 3, padding=1)

    def forward(self, tokens: Tensor, heat: Tensor, colours: Tensor) -> Tensor:
        """Refine `heat` [B, h, w] in 0..1 to [B, REFINER_GRID, REFINER_GRID].

        `tokens` [B, patches, D] are DINO's, and `colours` is from `create_colour_input`.
        """
        projected = self.read(TOKEN_SCALE * tokens.float())
        hidden, keys = projected.split([_HIDDEN_WIDTH, _KEY_WIDTH], -1)
        hidden = functional.gelu(
            to_feature_map(hidden) + self.read_heat(centre_input(heat[:, None]))
        )
        hidden = hidden + functional.gelu(self.near(hidden))
        values = hidden.flatten(2).mT
        attended = _apply_self_attention(values, keys + self.key(values))
        hidden = hidden + to_feature_map(self.gather(attended))
        hidden = hidden + functional.gelu(self.far(hidden))
        hidden = self.enlarge(hidden) + self.read_colours(centre_input(colours.float()))
        hidden = functional.gelu(hidden)
        hidden = hidden + functional.gelu(self.fine(hidden))
        return upsample_heat_maps(heat) + _RESIDUAL_SCALE * self.change(hidden)[:, 0].float()

    def refine_heat_maps(
        self, heat_maps: Tensor, tokens: Tensor, images: Sequence[Tensor]
    ) -> list[Tensor]:
        """Refine the decoder's `heat_maps` of `images`, and normalise each result to 0..1."""
        heat_maps = torch.stack(list(map(normalise_min_max, heat_maps)))
        refined = self(tokens, heat_maps, create_colour_input(images))
        refined = refined + _DECODER_MAP_WEIGHT * upsample_heat_maps(heat_maps)
        return list(map(normalise_min_max, refined))


def create_colour_input(images: Sequence[Tensor]) -> Tensor:
    """Resize `images`, each [3, H, W], into a square batch of side 2 * `REFINER_GRID`."""
    size = 2 * REFINER_GRID
    batch = torch.stack([resize(image, size, size) for image in images])
    return batch.contiguous(memory_format=torch.channels_last)  # faster to convolve


def centre_input(values: Tensor) -> Tensor:
    """Map `values` from 0..1 to -2..2, the input range of the dense heads' convolutions."""
    return 4 * values - 2


def upsample_heat_maps(heat_maps: Tensor) -> Tensor:
    """Upsample `heat_maps` [B, h, w] bilinearly to [B, REFINER_GRID, REFINER_GRID]."""
    return functional.interpolate(heat_maps[:, None], REFINER_GRID, mode="bilinear")[:, 0]


def _apply_self_attention(values: Tensor, keys: Tensor) -> Tensor:
    """Average `values` [B, patches, C] over patches that are nearby and have similar `keys`."""
    angles = torch.cartesian_prod(*[torch.linspace(0, _MAX_POSITION_ANGLE, REGION_GRID)] * 2)
    positions = torch.cat([angles.sin(), angles.cos()], 1).expand(len(keys), -1, -1)
    keys = _SIMILARITY_SCALE**0.5 * functional.normalize(keys, dim=-1)
    keys = torch.cat([keys, _PROXIMITY_SCALE**0.5 * positions], -1)
    # The fused kernel needs keys as wide as the values.
    keys = functional.pad(keys, (0, _HIDDEN_WIDTH - keys.shape[-1])).to(values.dtype)[:, None]
    return functional.scaled_dot_product_attention(keys, keys, values[:, None], scale=1)[:, 0]
