"""An LRU cache of mattes, the most expensive step when the same photo is planned again."""

from dataclasses import dataclass, field
from functools import lru_cache

from torch import Tensor

from ...imaging.conversion import compute_fingerprint
from .matte import Matte, compute_matte

_CACHE_SIZE = 4  # the sky and the subject, of a photo and of its repaint or reference


@dataclass(frozen=True)
class _MatteKey:
    """A cache key that compares the arguments of `compute_matte` by content, not by identity."""

    fingerprint: bytes
    radius: float
    image: Tensor = field(compare=False)
    logits: Tensor = field(compare=False)


def get_or_compute_matte(image: Tensor, logits: Tensor, radius: float) -> Matte:
    """Return the cached `compute_matte(image, logits, radius)`, computing it on a cache miss."""
    fingerprint = compute_fingerprint(image) + compute_fingerprint(logits)
    return _compute_cached_matte(_MatteKey(fingerprint, radius, image, logits))


@lru_cache(_CACHE_SIZE)
def _compute_cached_matte(key: _MatteKey) -> Matte:
    return compute_matte(key.image, key.logits, key.radius)
