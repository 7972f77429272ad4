"""Emotion classification from one image embedding.

Kernel regression over the training photos is most accurate on in-distribution images. A zero-shot
term from the emotions' text embeddings needs no training data, so it generalises to other images.
"""

from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...core.emotions import EMOTIONS

_KERNEL_GAMMA = 1.5  # the kernel's decay with cosine distance
_KERNEL_LOGIT_SCALE = 3.9  # from the regression's output to logits


class SceneClassifier(nn.Module):
    """Kernel regression plus a zero-shot linear term, on embeddings of `width` dimensions."""

    centre: Tensor  # [D], subtracted before the projection
    projection: Tensor  # [D, d]
    exemplars: Tensor  # [N, d], the projected training embeddings as int8
    votes: Tensor  # [N, 8], the regression's dual coefficients
    words: Tensor  # [D, 8], the zero-shot weights
    bias: Tensor  # [8]
    temperature: Tensor  # calibrates the softmax

    def __init__(self, width: int) -> None:
        super().__init__()
        self.centre = nn.Buffer(torch.zeros(width))
        self.projection = nn.Buffer(torch.zeros(width, 0))
        self.exemplars = nn.Buffer(torch.zeros(0, 0, dtype=torch.int8))
        self.votes = nn.Buffer(torch.zeros(0, len(EMOTIONS)))
        self.words = nn.Buffer(torch.zeros(width, len(EMOTIONS)))
        self.bias = nn.Buffer(torch.zeros(len(EMOTIONS)))
        self.temperature = nn.Buffer(torch.ones(()))
        self.register_load_state_dict_pre_hook(_resize_buffers)

    @property
    def is_trained(self) -> bool:
        """Whether the regression has any training exemplars."""
        return len(self.votes) > 0

    def compute_scene_logits(self, embeddings: Tensor) -> Tensor:
        """Return emotion logits [..., 8] for `embeddings` [..., D] of images or of any regions."""
        kernel = compute_rbf_kernel(self.project_embeddings(embeddings), self.unit_exemplars)
        return _KERNEL_LOGIT_SCALE * (kernel @ self.votes) + embeddings @ self.words + self.bias

    @cached_property
    def unit_exemplars(self) -> Tensor:
        """`exemplars` as floats of unit length."""
        return functional.normalize(self.exemplars.float(), dim=-1)

    def project_embeddings(self, embeddings: Tensor) -> Tensor:
        """Project `embeddings` [..., D] to unit vectors [..., d] in the space of `exemplars`."""
        return functional.normalize((embeddings - self.centre) @ self.projection, dim=-1)


def compute_rbf_kernel(first: Tensor, second: Tensor) -> Tensor:
    """Return the Gaussian kernel [N, M] of the unit vectors `first` [N, d] and `second` [M, d]."""
    return (first @ second.T).sub_(1).mul_(_KERNEL_GAMMA).exp_()


def _resize_buffers(module: nn.Module, state: dict[str, Tensor], prefix: str, *_: Any) -> None:
    """Resize the dataset-dependent buffers of `module` to their shapes in `state`."""
    for name in ("projection", "exemplars", "votes"):
        if prefix + name in state:
            module.get_buffer(name).resize_(state[prefix + name].shape)
