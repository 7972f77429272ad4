"""Attach inversions to node outputs, so that ComfyUI's cache manages their memory."""

from typing import Self
from weakref import WeakValueDictionary

from torch import Tensor

from ..diffusion.inversion import Inversion
from ..diffusion.repaint import Repainter

_repainters = WeakValueDictionary[str, Repainter]()


class CachedInversion(Inversion):
    """An `Inversion` that reports its tensors to ComfyUI's RAM-pressure cache."""

    def _comfy_cache_tensors(self) -> list[Tensor]:
        return self.list_tensors()


class RepainterOwner(str):
    """A STRING output that holds a strong reference to a `Repainter`.

    Emotion Edit outputs only built-in types, so no other output can hold the reference.
    """

    repainter: Repainter

    @classmethod
    def from_text(cls, text: str, repainter: Repainter) -> Self:
        """Return `text` as a string that holds a reference to `repainter`."""
        owner = cls(text)
        owner.repainter = repainter
        return owner

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        """Copy and pickle as a plain string, so that the inversion is not duplicated."""
        return str, (str(self),)

    def _comfy_cache_tensors(self) -> list[Tensor]:
        inversion = self.repainter.inversion
        return inversion.list_tensors() if inversion else []


def get_shared_repainter() -> Repainter:
    """Return the `Repainter` that a cached node output references, or create one."""
    return _repainters.setdefault("shared", Repainter())
