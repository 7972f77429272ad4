"""The DINOv2 vision transformer (Oquab et al.)."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from .attention import compute_attention, split_heads
from .weights import Network


class Dino(Network):
    """DINOv2 for inference on square images."""

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """Encode the normalised `pixels` [B, 3, S, S].

        Return the patch tokens [B, N, C], and the class token's attention weights over the patches
        in each of the L layers [B, L, N].
        """
        tokens, head_count = self._embed_pixels(pixels), self.config.num_attention_heads
        class_attention = []
        for layer in self["encoder.layer"]:
            normalised = layer["norm1"].apply_layer_norm(tokens)
            queries, keys, values = (
                layer[f"attention.attention.{name}"].apply_linear(normalised)
                for name in ("query", "key", "value")
            )
            class_attention.append(_compute_class_attention(queries, keys, head_count))
            attention_output = compute_attention(queries, keys, values, head_count)
            residual = layer["attention.output.dense"].apply_linear(attention_output)
            tokens.addcmul_(residual, layer.get_parameter("layer_scale1.lambda1"))
            normalised = layer["norm2"].apply_layer_norm(tokens)
            hidden = functional.gelu(layer["mlp.fc1"].apply_linear(normalised))
            residual = layer["mlp.fc2"].apply_linear(hidden)
            tokens.addcmul_(residual, layer.get_parameter("layer_scale2.lambda1"))
        patch_tokens = self["layernorm"].apply_layer_norm(tokens)[:, 1:]
        return patch_tokens, torch.stack(class_attention, 1)[..., 1:]

    def _embed_pixels(self, pixels: Tensor) -> Tensor:
        """Return the class and patch tokens [B, 1 + N, C], with resized position embeddings."""
        patches = self["embeddings.patch_embeddings.projection"].embed_patches(pixels)
        positions = self.get_parameter("embeddings.position_embeddings")
        class_token = self.get_parameter("embeddings.cls_token") + positions[:, :1]
        trained_size, grid_size = math.isqrt(positions.shape[1]), math.isqrt(patches.shape[1])
        grid = positions[:, 1:].float().unflatten(1, (trained_size, trained_size)).movedim(-1, 1)
        patches += functional.interpolate(grid, grid_size, mode="bicubic").flatten(2).mT
        return torch.cat([class_token.expand(len(patches), -1, -1), patches], 1)


def _compute_class_attention(queries: Tensor, keys: Tensor, head_count: int) -> Tensor:
    """Return the class token's attention weights [B, 1 + N], averaged over the heads.

    Computing only this row of the attention matrix lets the layer use fused attention.
    """
    query = split_heads(queries[:, :1], head_count).float()
    keys = split_heads(keys, head_count).float()
    return (query @ keys.mT / query.shape[-1] ** 0.5).softmax(-1).mean((1, 2))
