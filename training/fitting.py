"""The training loop and the helper functions that are common to all trained heads."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn
from tqdm import trange

from ..networks.models import select_compute_dtype

FLIP_PROBABILITY = 0.5  # of mirroring a batch horizontally, as augmentation

_MIN_STEP_COUNT = 150  # a small dataset gets extra epochs to reach this many optimiser steps
_WEIGHT_DECAY = 0.1  # AdamW's regularisation strength
_MIN_STD = 1e-6  # avoids division by zero for a constant tensor


def enable_cpu_autocast() -> torch.autocast:
    """Return an autocast context that is enabled if the CPU's compute dtype is bfloat16."""
    is_supported = select_compute_dtype(torch.device("cpu")) == torch.bfloat16
    return torch.autocast("cpu", enabled=is_supported)


def standardise_tensor(values: Tensor) -> Tensor:
    """Shift and scale `values`, of any shape, to mean 0 and standard deviation 1."""
    return (values - values.mean()) / values.std().clamp(min=_MIN_STD)


@torch.enable_grad()
def fit_head(
    head: nn.Module,
    compute_loss: Callable[[Tensor], Tensor],
    sample_count: int,
    epoch_count: int,
    batch_size: int,
    learning_rate: float,
) -> None:
    """Train `head` in place with AdamW and a one-cycle schedule, then freeze it.

    `compute_loss` maps the sample indices [B] of a batch to a scalar loss.
    """
    batch_count = math.ceil(sample_count / batch_size)
    epoch_count = max(epoch_count, math.ceil(_MIN_STEP_COUNT / batch_count))
    optimiser = torch.optim.AdamW(
        head.parameters(), learning_rate, weight_decay=_WEIGHT_DECAY, fused=True
    )
    scheduler = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, learning_rate, total_steps=epoch_count * batch_count
    )
    head.train()
    for _ in trange(epoch_count, desc="training", disable=None, leave=False):
        for indices in torch.randperm(sample_count).tensor_split(batch_count):
            optimiser.zero_grad()
            compute_loss(indices).backward()
            optimiser.step()
            scheduler.step()
    head.eval().requires_grad_(False)
