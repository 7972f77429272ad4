"""Loading a checkpoint from a safetensors file, a diffusers directory or a hub id."""

from collections.abc import Generator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch

from ...core.errors import EmoKGEditError
from ...networks.downloads import clamp_hub_timeout
from ...networks.models import select_compute_dtype
from .instruction import InstructionBackend, is_instruction_pipeline
from .sdxl import DiffusersBackend
from .sdxl_loading import load_pretrained_sdxl, load_single_file_sdxl

PRECISIONS = {"fp16": torch.float16, "bf16": torch.bfloat16, "fp32": torch.float32}

_SDXL_COMPONENTS = ("unet", "text_encoder", "text_encoder_2")


def is_instruction_checkpoint(checkpoint: str) -> bool:
    """Return True if `checkpoint` is an instruction editor, and False if it is SDXL.

    No weights are read. Raise `EmoKGEditError` for any other pipeline.
    """
    if _is_single_file(checkpoint):
        return False
    with _wrap_loading_errors(checkpoint):
        import diffusers

        model_index: Any = diffusers.DiffusionPipeline.load_config(_expand_path(checkpoint))
        class_name = model_index.get("_class_name", "pipeline of an unknown class")
        pipeline_class = (
            getattr(diffusers, class_name, None) if isinstance(class_name, str) else None
        )
        if is_instruction_pipeline(pipeline_class):
            return True
    if all(model_index.get(component, [None])[0] for component in _SDXL_COMPONENTS):
        return False
    raise EmoKGEditError(
        f"{checkpoint} is not an SDXL checkpoint or an editor that takes an image and an "
        f"instruction: it contains a {class_name}."
    )


def load_checkpoint(
    checkpoint: str, device: torch.device, precision: str | None = None
) -> DiffusersBackend | InstructionBackend:
    """Return the backend for `checkpoint`. Its weights move to `device` only while in use."""
    uses_instruction, location = is_instruction_checkpoint(checkpoint), _expand_path(checkpoint)
    training_dtype = torch.bfloat16 if uses_instruction else torch.float16
    default_dtype = select_compute_dtype(device) if device.type == "cpu" else training_dtype
    dtype = PRECISIONS[precision] if precision else default_dtype
    with _wrap_loading_errors(checkpoint):
        if uses_instruction:
            return InstructionBackend.from_pretrained(location, dtype, device)
        load_sdxl = load_single_file_sdxl if _is_single_file(checkpoint) else load_pretrained_sdxl
        return DiffusersBackend(load_sdxl(location, dtype), device)


def _expand_path(checkpoint: str) -> str:
    """Return `checkpoint` with `~` expanded if it is a local path, and a hub id unchanged."""
    path = Path(checkpoint).expanduser()
    return str(path) if path.is_dir() or _is_single_file(checkpoint) else checkpoint


def _is_single_file(checkpoint: str) -> bool:
    path = Path(checkpoint).expanduser()
    return not path.is_dir() and (
        path.is_file() or path.suffix.lower() in (".safetensors", ".ckpt")
    )


@contextmanager
def _wrap_loading_errors(checkpoint: str) -> Generator[None]:
    """Require diffusers, clamp the hub timeout, and re-raise any error as `EmoKGEditError`."""
    if not find_spec("diffusers"):
        raise EmoKGEditError("A checkpoint needs diffusers: pip install diffusers accelerate")
    clamp_hub_timeout()
    try:
        yield
    except EmoKGEditError:
        raise
    except Exception as error:  # the hub client also propagates the errors of its HTTP library
        reason = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise EmoKGEditError(f"Cannot load the checkpoint {checkpoint}: {reason}") from error
