"""The DETR object detector (Carion et al.) with its ResNet-50 backbone."""

import math
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from .attention import apply_attention_layer
from .weights import Network, WeightTree

_RESNET_PATH = "model.backbone.conv_encoder.model"
_RESNET_STAGE_COUNT = 4
_NORM_EPSILON = 1e-5  # of the published batch norms and layer norms
_POSITION_TEMPERATURE = 10_000  # the frequency base of the published sine embedding


class Detr(Network):
    """DETR for inference, with the class names in `config.id2label`."""

    def __init__(self, directory: Path, dtype: torch.dtype) -> None:
        super().__init__(directory, dtype)
        self.config.id2label = {int(label): name for label, name in self.config.id2label.items()}

    def preprocess_tensors(self, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
        """Fold each batch norm in `tensors` into the convolution that precedes it."""
        for norm in [name.removesuffix("running_var") for name in tensors if "running_var" in name]:
            gain, shift, mean, variance = (
                tensors.pop(norm + suffix)
                for suffix in ("weight", "bias", "running_mean", "running_var")
            )
            tensors.pop(norm + "num_batches_tracked", None)
            convolution = norm.replace(".bn", ".conv").replace("downsample.1", "downsample.0")
            gain = gain * (variance + _NORM_EPSILON).rsqrt()
            kernel = tensors[convolution + "weight"]
            tensors[convolution + "weight"] = kernel * gain.view(-1, 1, 1, 1)
            tensors[convolution + "bias"] = shift - mean * gain
        return tensors

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """Detect objects in the normalised `pixels` [B, 3, H, W].

        Return the class logits [B, Q, K] and the boxes [B, Q, 4] of the Q object queries. A box is
        its centre and size in 0..1.
        """
        features = _apply_resnet(self[_RESNET_PATH], pixels)
        features = _apply_convolution(self["model.input_projection"], features)
        memory = features.flatten(2).mT
        positions = _compute_position_embeddings(*features.shape[1:]).to(memory)
        for layer in self["model.encoder.layers"]:
            memory = self._apply_attention(layer, "self_attn", memory, positions, memory, positions)
            memory = _apply_feed_forward(layer, memory)
        queries = self["model.query_position_embeddings"].weight
        hidden = memory.new_zeros(len(memory), *queries.shape)
        for layer in self["model.decoder.layers"]:
            hidden = self._apply_attention(layer, "self_attn", hidden, queries, hidden, queries)
            hidden = self._apply_attention(
                layer, "encoder_attn", hidden, queries, memory, positions
            )
            hidden = _apply_feed_forward(layer, hidden)
        hidden = self["model.decoder.layernorm"].apply_layer_norm(hidden, _NORM_EPSILON)
        *hidden_layers, output_layer = self["bbox_predictor.layers"]
        box_features = hidden
        for layer in hidden_layers:
            box_features = layer.apply_linear(box_features).relu_()
        boxes = output_layer.apply_linear(box_features).sigmoid()
        return self["class_labels_classifier"].apply_linear(hidden), boxes

    def _apply_attention(
        self,
        layer: WeightTree,
        name: str,
        tokens: Tensor,
        positions: Tensor,
        context: Tensor,
        context_positions: Tensor,
    ) -> Tensor:
        """Apply the attention block `name` from `tokens` [B, N, C] to `context` [B, M, C]."""
        head_count = self.config.encoder_attention_heads
        residual = apply_attention_layer(
            layer[name], tokens + positions, context + context_positions, context, head_count
        )
        return layer[f"{name}_layer_norm"].apply_layer_norm(tokens + residual, _NORM_EPSILON)


def _apply_feed_forward(layer: WeightTree, tokens: Tensor) -> Tensor:
    residual = layer["fc2"].apply_linear(layer["fc1"].apply_linear(tokens).relu_())
    return layer["final_layer_norm"].apply_layer_norm(tokens + residual, _NORM_EPSILON)


def _compute_position_embeddings(channel_count: int, height: int, width: int) -> Tensor:
    """Return the sine embedding of each cell's y and x, as [height * width, channel_count]."""
    y, x = (torch.arange(1, size + 1) / size for size in (height, width))
    frequency_count = channel_count // 4  # a sine and a cosine for each of two axes
    exponents = torch.arange(frequency_count) / frequency_count
    frequencies = 2 * math.pi / _POSITION_TEMPERATURE**exponents
    angles = torch.cartesian_prod(y, x)[..., None] * frequencies
    return torch.stack([angles.sin(), angles.cos()], -1).flatten(1)


def _apply_resnet(resnet: WeightTree, pixels: Tensor) -> Tensor:
    """Return the last feature map [B, 2048, H / 32, W / 32] for `pixels` [B, 3, H, W]."""
    features = _apply_convolution(resnet["conv1"], pixels, stride=2)
    features = functional.max_pool2d(features, kernel_size=3, stride=2, padding=1).relu_()
    for stage in range(1, _RESNET_STAGE_COUNT + 1):
        for block_index, block in enumerate(resnet[f"layer{stage}"]):
            stride = 2 if stage > 1 and block_index == 0 else 1
            bottleneck = _apply_convolution(block["conv1"], features).relu_()
            bottleneck = _apply_convolution(block["conv2"], bottleneck, stride).relu_()
            if block_index == 0:
                features = _apply_convolution(block["downsample.0"], features, stride)
            features = _apply_convolution(block["conv3"], bottleneck).add_(features).relu_()
    return features


def _apply_convolution(layer: WeightTree, features: Tensor, stride: int = 1) -> Tensor:
    padding = layer.weight.shape[-1] // 2
    return functional.conv2d(features, layer.weight, layer.bias, stride, padding)
