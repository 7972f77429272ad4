"""Self-attention transfer from the source to the edit (eq. 10), with no explicit attention map."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

import torch
from torch import Tensor

UnetBlock = tuple[str, int]  # a block's name in the original checkpoint, such as ("output", 3)
AttentionLayer = tuple[str, int, int]  # a `UnetBlock`, and the transformer's index in that block
# The host's attention, from the query, key and value to the output. Each is [B, N, C].
AttentionFunction = Callable[[Tensor, Tensor, Tensor], Tensor]


class AttentionHook(Protocol):
    """A replacement for the self-attention of some UNet blocks."""

    @property
    def blocks(self) -> frozenset[UnetBlock]:
        """The blocks whose self-attention layers call this hook."""
        ...

    def __call__(
        self,
        layer: AttentionLayer,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        prompt_count: int,
        compute_attention: AttentionFunction,
    ) -> Tensor:
        """Return the self-attention output of `layer`. All tensors are [prompt_count * B, N, C]."""
        ...


@dataclass(frozen=True)
class SourceAttention:
    """An `AttentionHook` that records the queries and keys of one UNet evaluation."""

    blocks: frozenset[UnetBlock]
    # Also keyed by shape, because area conditioning sends parts of the latent through a layer.
    recorded: dict[tuple[AttentionLayer, torch.Size], tuple[Tensor, Tensor]] = field(
        default_factory=dict
    )

    def __call__(
        self,
        layer: AttentionLayer,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        prompt_count: int,
        compute_attention: AttentionFunction,
    ) -> Tensor:
        """Record the last prompt's `query` and `key`, and return the unmodified attention."""
        source_query, source_key = query.chunk(prompt_count)[-1], key.chunk(prompt_count)[-1]
        self.recorded[layer, source_query.shape] = source_query, source_key
        return compute_attention(query, key, value)

    @property
    def byte_count(self) -> int:
        """The total size of the recorded queries and keys, in bytes."""
        return sum(query.nbytes + key.nbytes for query, key in self.recorded.values())

    def to_cpu(self) -> SourceAttention:
        """Return a copy whose queries and keys are on the CPU."""
        recorded = {name: (query.cpu(), key.cpu()) for name, (query, key) in self.recorded.items()}
        return SourceAttention(self.blocks, recorded)


@dataclass(frozen=True)
class AttentionTransfer:
    """An `AttentionHook` for eq. 10: (F + lambda * A_source V) / (1 + lambda).

    `weight` is lambda. The division preserves the scale of the features F.
    """

    source: SourceAttention
    blocks: frozenset[UnetBlock]
    weight: float

    def __call__(
        self,
        layer: AttentionLayer,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        prompt_count: int,
        compute_attention: AttentionFunction,
    ) -> Tensor:
        """Blend the attention output of `layer` with that of the recorded source query and key."""
        recorded = self.source.recorded.get((layer, query.chunk(prompt_count)[0].shape))
        if recorded is None:
            return compute_attention(query, key, value)
        source_query, source_key = (
            tensor.to(query).repeat(prompt_count, 1, 1) for tensor in recorded
        )
        transferred = compute_attention(source_query, source_key, value)
        source_weight = self.weight / (1 + self.weight)
        return compute_attention(query, key, value).lerp(transferred, source_weight)
