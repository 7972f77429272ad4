"""The decoder from DINO's attention-weighted features to an emotion heat map (eq. 2)."""

from torch import Tensor, nn

from ..backbones import REGION_GRID, Features

DINO_WIDTH = 384
TOKEN_SCALE = 0.5  # input gain on DINO's tokens, with which all dense heads are trained

_HIDDEN_WIDTH = 48
_DROPOUT = 0.1
_ATTENTION_EXPONENT = 0.25  # flattens the attention, nearly all of which is on a few patches


class RegionDecoder(nn.Module):
    """Predicts each patch's contribution to the emotion. Attribute names are safetensors keys."""

    def __init__(self) -> None:
        super().__init__()
        self.read = nn.Sequential(
            nn.Dropout(_DROPOUT), nn.Linear(DINO_WIDTH, _HIDDEN_WIDTH), nn.GELU()
        )
        self.context = nn.Linear(_HIDDEN_WIDTH, _HIDDEN_WIDTH)
        self.decode = nn.Sequential(
            nn.Conv2d(_HIDDEN_WIDTH, _HIDDEN_WIDTH, 3, padding=1),
            nn.GELU(),
            nn.Conv2d(_HIDDEN_WIDTH, 1, 3, padding=2, dilation=2),
        )

    def forward(self, features: Features) -> Tensor:
        """Return heat maps [B, REGION_GRID, REGION_GRID] in 0..1 for DINO's `features`."""
        hidden = self.read(compute_focused_features(features))
        # A patch's salience depends on the rest of the image.
        hidden = hidden + self.context(hidden.mean(1, keepdim=True))
        return self.decode(to_feature_map(hidden))[:, 0].sigmoid()


def compute_focused_features(features: Features) -> Tensor:
    """Return the `tokens` [B, patches, D] of `features`, weighted by their `attention` (eq. 1)."""
    attention = features["attention"]
    weight = (attention / attention.mean(-1, keepdim=True)) ** _ATTENTION_EXPONENT
    return features["tokens"].float() * (TOKEN_SCALE * weight[..., None])


def to_feature_map(tokens: Tensor) -> Tensor:
    """Reshape `tokens` [B, patches, C] to [B, C, REGION_GRID, REGION_GRID]."""
    return tokens.unflatten(1, (REGION_GRID, REGION_GRID)).permute(0, 3, 1, 2)


def normalise_min_max(values: Tensor) -> Tensor:
    """Scale `values` linearly to span 0..1. A constant tensor becomes 0."""
    return (values - values.min()) / (values.max() - values.min()).clamp(min=1e-6)
