"""Load a checkpoint into a module tree that mirrors its tensor names, and apply its layers."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace

import torch
from safetensors import safe_open
from torch import Tensor, nn
from torch.nn import functional

_LAYER_NORM_EPSILON = 1e-6  # that of SigLIP and DINOv2


class WeightTree(nn.Module):
    """A node of a checkpoint's module tree, whose methods apply its parameters as a layer."""

    weight: Tensor
    bias: Tensor

    def __getitem__(self, path: str) -> WeightTree:
        """Return the submodule at the dot-separated `path`."""
        submodule = self.get_submodule(path)
        assert isinstance(submodule, WeightTree)
        return submodule

    def __iter__(self) -> Iterator[WeightTree]:
        """Iterate over the submodules named "0", "1" and so on, in numeric order."""
        return (self[str(index)] for index in range(len(self._modules)))

    def apply_linear(self, tokens: Tensor) -> Tensor:
        """Apply `weight` and `bias` as a linear layer to `tokens` [..., C]."""
        return functional.linear(tokens, self.weight, self.bias)

    def apply_layer_norm(self, tokens: Tensor, epsilon: float = _LAYER_NORM_EPSILON) -> Tensor:
        """Apply `weight` and `bias` as a layer norm to `tokens` [..., C]."""
        return functional.layer_norm(tokens, self.weight.shape, self.weight, self.bias, epsilon)

    def embed_patches(self, pixels: Tensor) -> Tensor:
        """Return one token for each square patch of `pixels` [B, 3, H, W], as [B, N, C]."""
        stride = self.weight.shape[-1]
        features = functional.conv2d(pixels.to(self.weight.dtype), self.weight, self.bias, stride)
        return features.flatten(2).mT


class Network(WeightTree):
    """A module tree, loaded from `config.json` and `model.safetensors` in `directory`."""

    prefix = ""  # only the tensors whose names have this prefix are loaded

    def __init__(self, directory: Path, dtype: torch.dtype) -> None:
        super().__init__()
        self.config = SimpleNamespace(**json.loads((directory / "config.json").read_bytes()))
        with safe_open(directory / "model.safetensors", "pt") as file:
            names = (name for name in file.keys() if name.startswith(self.prefix))  # noqa: SIM118
            tensors = {name.removeprefix(self.prefix): file.get_tensor(name) for name in names}
        for name, tensor in self.preprocess_tensors(tensors).items():
            *module_names, parameter_name = name.split(".")
            module = self
            for module_name in module_names:
                if not hasattr(module, module_name):
                    module.add_module(module_name, WeightTree())
                module = module[module_name]
            parameter = nn.Parameter(tensor.to(dtype), requires_grad=False)
            module.register_parameter(parameter_name, parameter)

    def preprocess_tensors(self, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
        """Return `tensors`. A subclass can transform them here, before the cast to `dtype`."""
        return tensors
