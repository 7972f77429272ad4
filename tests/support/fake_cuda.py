"""A fake CUDA device. Its tensors are in CPU memory, but mixing them with CPU tensors fails."""

import weakref

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

CUDA_DEVICE = torch.device("cuda", 0)

# PyTorch accepts arguments on different devices in these functions.
_CROSS_DEVICE_FUNCTIONS = {
    "copy_",
    "__set__",
    "_has_compatible_shallow_copy_type",
    "view_as",
    "expand_as",
}


class FakeCudaMode(TorchFunctionMode):
    """A context that tracks which storages are on `CUDA_DEVICE`, and enforces CUDA's device rules."""

    def __init__(self):
        super().__init__()
        self.gpu_storages = weakref.WeakSet()

    def is_on_gpu(self, tensor):
        """Return whether the storage of `tensor` is on the fake device."""
        with torch._C.DisableTorchFunction():
            return tensor.untyped_storage() in self.gpu_storages

    def __torch_function__(self, function, types, arguments=(), options=None):
        options, name = dict(options or {}), function.__name__
        tensors = _list_tensors((arguments, options))
        uses_gpu = any(map(self.is_on_gpu, tensors))
        if name == "__get__" and function.__self__.__name__ == "device" and uses_gpu:
            return CUDA_DEVICE
        if name == "_parse_to":
            return function(*arguments, **options)
        if name in ("to", "cpu"):
            target = ["cpu"] if name == "cpu" else arguments[1:]
            return self._move_tensor(arguments[0], *target, **options)
        if name in ("numpy", "__array__") and uses_gpu and not options.get("force"):
            raise TypeError("A CUDA tensor cannot be converted to a NumPy array.")
        if name in ("__getitem__", "__setitem__"):  # a CUDA tensor accepts a CPU index
            uses_gpu = self.is_on_gpu(arguments[0])
            assert uses_gpu or not any(map(self.is_on_gpu, tensors)), (
                "A CPU tensor is indexed with a CUDA tensor."
            )
        elif uses_gpu and name not in _CROSS_DEVICE_FUNCTIONS:
            assert all(self.is_on_gpu(tensor) or tensor.ndim == 0 for tensor in tensors), (
                f"{name} mixes CPU and CUDA tensors."
            )
        if options.get("device") is not None:
            uses_gpu = torch.device(options["device"]).type == "cuda"
            options["device"] = "cpu" if uses_gpu else options["device"]
        result = function(*arguments, **options)
        if uses_gpu and name not in _CROSS_DEVICE_FUNCTIONS:
            self.gpu_storages.update(tensor.untyped_storage() for tensor in _list_tensors(result))
        return result

    def _move_tensor(self, tensor, *arguments, **options):
        """Emulate `Tensor.to`, which copies `tensor` if its device changes."""
        options.pop("copy", None)
        if arguments and isinstance(arguments[0], Tensor):
            arguments = CUDA_DEVICE if self.is_on_gpu(arguments[0]) else "cpu", arguments[0].dtype
        device, dtype, _, memory_format = torch._C._nn._parse_to(*arguments, **options)
        is_target_gpu = self.is_on_gpu(tensor) if device is None else device.type == "cuda"
        result = tensor.to(
            dtype=dtype or tensor.dtype,
            memory_format=memory_format or torch.preserve_format,
            copy=is_target_gpu != self.is_on_gpu(tensor),
        )
        if is_target_gpu:
            self.gpu_storages.add(result.untyped_storage())
        return result


def _list_tensors(tree):
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, Tensor)]
