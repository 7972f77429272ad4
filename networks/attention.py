"""Multi-head attention for the backbones."""

from torch import Tensor
from torch.nn import functional

from .weights import WeightTree


def split_heads(tokens: Tensor, head_count: int) -> Tensor:
    """Reshape `tokens` [B, N, C] to [B, head_count, N, C / head_count]."""
    return tokens.unflatten(-1, (head_count, -1)).transpose(1, 2)


def compute_attention(queries: Tensor, keys: Tensor, values: Tensor, head_count: int) -> Tensor:
    """Return the attention [B, N, C] of `queries` [B, N, C], `keys` and `values` [B, M, C]."""
    output = functional.scaled_dot_product_attention(
        split_heads(queries, head_count),
        split_heads(keys, head_count),
        split_heads(values, head_count),
    )
    return output.transpose(1, 2).flatten(2)


def apply_attention_layer(
    layer: WeightTree, query_input: Tensor, key_input: Tensor, value_input: Tensor, head_count: int
) -> Tensor:
    """Apply multi-head attention with the projection weights of `layer` to inputs [B, N, C]."""
    queries = layer["q_proj"].apply_linear(query_input)
    keys = layer["k_proj"].apply_linear(key_input)
    values = layer["v_proj"].apply_linear(value_input)
    return layer["out_proj"].apply_linear(compute_attention(queries, keys, values, head_count))
