"""EmoKGEdit: edit a photo to evoke a target emotion while preserving its structure."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .core.errors import EmoKGEditError

if TYPE_CHECKING:
    from .atmosphere.look import Look
    from .pipeline.analysis import Analysis
    from .pipeline.editor import Editor
    from .pipeline.plan import Plan
    from .pipeline.result import Result
    from .pipeline.stitching import stitch

__version__ = "0.8.0"
__all__ = ["Analysis", "Editor", "EmoKGEditError", "Look", "Plan", "Result", "stitch"]

WEB_DIRECTORY = "js"

_LAZY_EXPORT_MODULES = {
    "Analysis": "pipeline.analysis",
    "Editor": "pipeline.editor",
    "Look": "atmosphere.look",
    "Plan": "pipeline.plan",
    "Result": "pipeline.result",
    "stitch": "pipeline.stitching",
}


def __getattr__(name: str) -> Any:
    """Import the public `name` on first use, so that `import emokgedit` does not import torch."""
    if name not in _LAZY_EXPORT_MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_LAZY_EXPORT_MODULES[name]}", __name__), name)


def comfy_entrypoint() -> object:
    """Return the extension that registers the nodes. ComfyUI calls this function."""
    from .nodes import EmoKGEditExtension

    return EmoKGEditExtension()
