"""Attention transfer, compared with a direct implementation of eq. 10."""

import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.functional import scaled_dot_product_attention

from emokgedit.diffusion.attention import AttentionTransfer, SourceAttention

LAYER = ("output", 3, 0)


def compute_attention_map(query, key):
    return (query @ key.mT / query.shape[-1] ** 0.5).softmax(-1)


@given(st.floats(0, 10), st.integers(1, 3), st.integers(1, 2))
def test_transfer_equals_blend_of_explicit_attention_maps(weight, prompt_count, batch_size):
    generator = torch.Generator().manual_seed(0)
    source = torch.randn(3, batch_size, 12, 8, generator=generator)
    query, key, value = torch.randn(3, prompt_count * batch_size, 12, 8, generator=generator)
    recorder = SourceAttention(frozenset({LAYER[:2]}))
    recorder(LAYER, *source, 1, scaled_dot_product_attention)
    source_map = compute_attention_map(source[0], source[1]).repeat(prompt_count, 1, 1)
    expected = (compute_attention_map(query, key) + weight * source_map) @ value / (1 + weight)
    transfer = AttentionTransfer(recorder, recorder.blocks, weight)
    output = transfer(LAYER, query, key, value, prompt_count, scaled_dot_product_attention)
    assert torch.allclose(output, expected, atol=1e-5)
