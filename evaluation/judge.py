"""The emotion judge: a linear classifier on ResNet-50, a backbone that the editor never uses."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..core.emotions import EMOTIONS
from ..networks.models import Models
from ..perception.backbones import Features, preprocess_images
from ..perception.heads import load_head_file
from .networks import RESNET, RESNET_INPUT_SIZE

SHIPPED_JUDGE_PATH = Path(__file__).with_name("weights") / "judge.safetensors"

_FEATURE_WIDTH = 2048  # of ResNet-50's pooled output


def extract_resnet_features(models: Models, images: Sequence[Tensor]) -> Features:
    """Return ResNet-50's "pooled" features [B, 2048] for `images`, each [3, H, W] in 0..1."""
    backbone = models.get_network(RESNET).resnet
    pooled = backbone(preprocess_images(models, images, RESNET_INPUT_SIZE)).pooler_output
    return {"pooled": pooled.flatten(1).float().cpu()}


class JudgeHead(nn.Module):
    """A linear layer from L2-normalised ResNet-50 features to emotion logits."""

    def __init__(self) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(len(EMOTIONS), _FEATURE_WIDTH))
        self.bias = nn.Parameter(torch.zeros(len(EMOTIONS)))

    @classmethod
    def from_file(cls, path: Path = SHIPPED_JUDGE_PATH) -> JudgeHead:
        """Load a head from the safetensors file `path`."""
        return load_head_file(cls(), path, RESNET)

    def forward(self, features: Features) -> Tensor:
        """Return the logits [B, 8] for `features` from `extract_resnet_features`."""
        normalised = functional.normalize(features["pooled"], dim=-1)
        return functional.linear(normalised, self.weight, self.bias)

    def predict_probabilities(self, models: Models, images: Sequence[Tensor]) -> Tensor:
        """Return the emotion probabilities [B, 8] for `images`, each [3, H, W] in 0..1."""
        return self(extract_resnet_features(models, images)).softmax(-1)
