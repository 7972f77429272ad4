"""Full-resolution image buffers that store integer source samples in 8 or 16 bits."""

from dataclasses import dataclass
from types import EllipsisType

import numpy as np
import torch
from torch import Tensor

from .layout import to_channels_first, to_channels_last

type Area = tuple[slice, slice]  # rows and columns

CPU = torch.device("cpu")


@dataclass(frozen=True, eq=False)
class IntegerImage:
    """8-bit or 16-bit sRGB that is sliced like a float tensor [3, H, W] in 0..1.

    Only the requested slice is converted to floats.
    """

    samples: np.ndarray  # [H, W, 3], as codecs store them

    @property
    def shape(self) -> torch.Size:
        height, width, channel_count = self.samples.shape
        return torch.Size((channel_count, height, width))

    def __getitem__(self, index: slice | tuple[slice | EllipsisType, ...]) -> Tensor:
        return dequantise_samples(self.samples.transpose(2, 0, 1)[index].transpose(1, 2, 0))


type ImageBuffer = Tensor | IntegerImage  # [3, H, W]


def dequantise_samples(samples: np.ndarray, device: torch.device = CPU) -> Tensor:
    """Convert integer `samples` [H, W, C] or [H, W] to floats [C, H, W] or [H, W] in 0..1."""
    values = torch.from_numpy(samples).to(device).float().div_(np.iinfo(samples.dtype).max)
    return to_channels_first(values) if samples.ndim == 3 else values


def write_samples(values: Tensor, samples: np.ndarray) -> None:
    """Quantise `values` [C, H, W] or [H, W] in 0..1 into integer `samples` [H, W, C] or [H, W]."""
    max_level, target = np.iinfo(samples.dtype).max, torch.from_numpy(samples)
    values = to_channels_last(values) if samples.ndim == 3 else values
    target.copy_(values.mul(max_level).round_().clamp_(0, max_level).to(target.dtype))


def to_tensor(image: ImageBuffer) -> Tensor:
    """Return `image` as floats [3, H, W] (12 MB per megapixel). A tensor is not copied."""
    return image if isinstance(image, Tensor) else image[:]


def view_area(image: ImageBuffer, area: Area) -> ImageBuffer:
    """Return a view of `area` of `image`, without copying."""
    return image[..., *area] if isinstance(image, Tensor) else IntegerImage(image.samples[area])


def copy_with_high_precision(image: ImageBuffer) -> ImageBuffer:
    """Return a float or 16-bit copy of `image`, to limit the rounding error of later edits."""
    if isinstance(image, Tensor):
        return image.clone()
    factor = np.iinfo(np.uint16).max // np.iinfo(image.samples.dtype).max
    return IntegerImage(np.multiply(image.samples, factor, dtype=np.uint16))


def allocate_like(image: ImageBuffer) -> ImageBuffer:
    """Return an uninitialised image with the shape and the sample type of `image`."""
    if isinstance(image, Tensor):
        # Interleaved in memory, so that the IMAGE that ComfyUI receives is contiguous.
        return to_channels_first(torch.empty(to_channels_last(image).shape))
    return IntegerImage(np.empty(image.samples.shape, image.samples.dtype))
