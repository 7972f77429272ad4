"""Convert between the internal channels-first layout and the external channels-last layout.

Codecs, Pillow, ComfyUI's IMAGE, LUTs and the public Python API use channels-last. The results are
views, so an image may be non-contiguous: call `reshape` on it, not `view`.
"""

from torch import Tensor


def to_channels_first(image: Tensor) -> Tensor:
    """Return a [..., C, H, W] view of `image` [..., H, W, C]."""
    return image.movedim(-1, -3)


def to_channels_last(image: Tensor) -> Tensor:
    """Return a [..., H, W, C] view of `image` [..., C, H, W]."""
    return image.movedim(-3, -1)
