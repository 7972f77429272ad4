"""The SigLIP (Zhai et al.) text and image encoders, in the base and large variants."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from .attention import apply_attention_layer
from .weights import Network, WeightTree

_HEAD_WIDTH = 64  # channels of one attention head, in both sizes
_MIN_MASK_LOGIT = -1e4  # finite, so that the softmax over an empty mask is not NaN


class ImageEncoding(NamedTuple):
    """The output of `ImageTower`."""

    patches: Tensor  # patch tokens [B, N, C]
    embedding: Tensor  # [B, C], of unit length


class TextTower(Network):
    """SigLIP's text encoder."""

    prefix = "text_model."

    def forward(self, token_ids: Tensor) -> Tensor:
        """Return a unit embedding [B, C] for each row of `token_ids` [B, N]."""
        tokens = _apply_encoder(self, self["embeddings.token_embedding"].weight[token_ids])
        last_tokens = self["final_layer_norm"].apply_layer_norm(tokens[:, -1])
        return functional.normalize(self["head"].apply_linear(last_tokens).float(), dim=-1)


class ImageTower(Network):
    """SigLIP's image encoder, whose attention pooling can be restricted to a mask."""

    prefix = "vision_model."

    def forward(self, pixels: Tensor) -> ImageEncoding:
        """Return the patch tokens and the embedding of the normalised `pixels` [B, 3, S, S]."""
        tokens = _apply_encoder(self, self["embeddings.patch_embedding"].embed_patches(pixels))
        patches = self["post_layernorm"].apply_layer_norm(tokens)
        full_mask = torch.ones_like(patches[:, None, :, 0])
        return ImageEncoding(patches, self.pool_patches(patches, full_mask)[:, 0])

    def pool_patches(self, patches: Tensor, patch_masks: Tensor | None) -> Tensor:
        """Pool `patches` [B, N, C] within each of `patch_masks` [B, M, N] in 0..1.

        Return unit embeddings [B, M, C], or one for each patch if `patch_masks` is None.
        """
        head, head_count = self["head"], patches.shape[-1] // _HEAD_WIDTH
        projections = head.get_parameter("attention.in_proj_weight")
        query_weight, key_weight, value_weight = projections.chunk(3)
        query_bias, _, value_bias = head.get_parameter("attention.in_proj_bias").chunk(3)
        if patch_masks is None:
            values = functional.linear(patches, value_weight, value_bias)
        else:
            # The query is a constant, so it is folded into the key projection.
            query = functional.linear(head.get_parameter("probe")[0, 0], query_weight, query_bias)
            logit_weight = query.view(head_count, 1, -1) @ key_weight.unflatten(0, (head_count, -1))
            logits = (logit_weight[:, 0] @ patches.mT).float() / _HEAD_WIDTH**0.5
            mask_logits = patch_masks.to(logits).log().clamp(min=_MIN_MASK_LOGIT)
            attention = (logits[:, None] + mask_logits[:, :, None]).softmax(-1).to(patches)
            # There are fewer masks than patches, so averaging precedes the value projection.
            averages = torch.einsum("bphn,bnw->bphw", attention, patches)
            value_weight = value_weight.unflatten(0, (head_count, -1))
            values = torch.einsum("bphw,hcw->bphc", averages, value_weight).flatten(2) + value_bias
        pooled = head["attention.out_proj"].apply_linear(values)
        pooled = pooled + _apply_mlp(head["mlp"], head["layernorm"].apply_layer_norm(pooled))
        return functional.normalize(pooled.float(), dim=-1)


def _apply_encoder(tower: WeightTree, tokens: Tensor) -> Tensor:
    """Add position embeddings to `tokens` [B, N, C] and apply the transformer layers of `tower`."""
    tokens = tokens + tower["embeddings.position_embedding"].weight
    head_count = tokens.shape[-1] // _HEAD_WIDTH
    for layer in tower["encoder.layers"]:
        hidden = layer["layer_norm1"].apply_layer_norm(tokens)
        tokens += apply_attention_layer(layer["self_attn"], hidden, hidden, hidden, head_count)
        tokens += _apply_mlp(layer["mlp"], layer["layer_norm2"].apply_layer_norm(tokens))
    return tokens


def _apply_mlp(mlp: WeightTree, tokens: Tensor) -> Tensor:
    hidden = functional.gelu(mlp["fc1"].apply_linear(tokens), approximate="tanh")
    return mlp["fc2"].apply_linear(hidden)
