"""Convert parsed arguments to an `Editor` and its keyword arguments."""

from argparse import Namespace
from typing import Any

from ..atmosphere.look import Look
from ..diffusion.repaint import Repainter
from ..photos.masks import open_mask
from ..photos.reading import read_photo
from ..pipeline.editor import Editor
from ..pipeline.option_types import LookOption, MaskOption, PhotoOption
from ..pipeline.options import OPTIONS

_EDITOR_ARGUMENTS = (
    "checkpoint",
    "precision",
    "device",
    "graph",
    "cues",
    "heads",
    "recogniser",
    "language_model",
)


def get_argument_values(arguments: Namespace, *names: str) -> dict[str, Any]:
    """Return the values of `names` in `arguments`, omitting those that are absent or None."""
    return {name: value for name in names if (value := getattr(arguments, name, None)) is not None}


def create_editor(arguments: Namespace, caches_inversion: bool = False) -> Editor:
    """Return an `Editor` for the model flags in `arguments`."""
    # Only these two flags need `transformers`, which is slow to import.
    if get_argument_values(arguments, "checkpoint", "language_model"):
        disable_transformers_progress_bars()
    keywords = get_argument_values(arguments, *_EDITOR_ARGUMENTS)
    return Editor(**keywords, repainter=Repainter(caches_inversion))


def disable_transformers_progress_bars() -> None:
    """Disable the weight-loading progress bars, and enable the download progress bars."""
    import transformers
    from huggingface_hub.utils.tqdm import enable_progress_bars

    transformers.logging.disable_progress_bar()
    enable_progress_bars()


def read_edit_options(arguments: Namespace) -> dict[str, Any]:
    """Convert `arguments` to `Editor.plan` or `Editor.analyze` keywords, loading any files."""
    keywords = get_argument_values(arguments, *OPTIONS)
    for name, value in keywords.items():
        match OPTIONS[name]:
            case MaskOption():
                keywords[name] = open_mask(value, name)
            case PhotoOption():
                keywords[name] = read_photo(value)
            case LookOption():
                keywords[name] = Look.from_file(value)
    return keywords
