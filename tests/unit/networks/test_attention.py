"""Multi-head attention against its definition."""

import torch

from emokgedit.networks.attention import compute_attention


def test_each_head_attends_over_its_own_channel_slice():
    generator = torch.Generator().manual_seed(0)
    queries, keys, values = (torch.randn(2, count, 8, generator=generator) for count in (3, 5, 5))
    head_inputs = zip(*(tokens.chunk(2, -1) for tokens in (queries, keys, values)), strict=True)
    expected = [(query @ key.mT / 4**0.5).softmax(-1) @ value for query, key, value in head_inputs]
    actual = compute_attention(queries, keys, values, head_count=2)
    assert torch.allclose(actual, torch.cat(expected, -1), atol=1e-5)
