"""The Emotion Language Model node, and its adapter for ComfyUI's text encoders."""

from typing import Any

import comfy.model_management
from comfy_api.latest import io
from torch import Tensor

from ..core.errors import EmoKGEditError
from ..imaging.layout import to_channels_last
from ..networks.language_model import TransformersLanguageModel
from .conversions import escape_prompt
from .link_types import LANGUAGE_MODEL
from .models import get_shared_models
from .schema import create_schema


class EmotionLanguageModel(io.ComfyNode):
    """Creates the language model that rewrites prompts, from a model name or a CLIP."""

    @classmethod
    def define_schema(cls) -> io.Schema:
        return create_schema(
            "EmotionLanguageModel",
            "Emotion Language Model",
            "A vision-language model for Emotion Edit or Cue Transfer.",
            inputs=[
                io.String.Input(
                    "name",
                    default="Qwen/Qwen3-VL-2B-Instruct",
                    tooltip="A Hugging Face id, which is downloaded once, or the name of a folder in models/emokgedit.",
                ),
                io.Clip.Input(
                    "clip",
                    optional=True,
                    tooltip="A text-generating CLIP such as Qwen3-VL or Gemma, used instead of the name.",
                ),
            ],
            outputs=[LANGUAGE_MODEL.Output(display_name="language_model")],
        )

    @classmethod
    def execute(cls, name: str, clip: Any = None) -> io.NodeOutput:
        check_interrupt = comfy.model_management.throw_exception_if_processing_interrupted
        return io.NodeOutput(
            ClipLanguageModel(clip)
            if clip
            else TransformersLanguageModel(name.strip(), get_shared_models(), check_interrupt)
        )


class ClipLanguageModel:
    """A `LanguageModel` that runs a text-generating CLIP loaded by ComfyUI."""

    name = "ComfyUI's text encoder"

    def __init__(self, clip: Any) -> None:
        if not hasattr(clip, "generate") or not hasattr(clip.cond_stage_model, "generate"):
            raise EmoKGEditError(
                "`clip` cannot generate text. Load a text encoder such as Qwen3-VL or Gemma."
            )
        self.clip = clip

    def generate_reply(self, instruction: str, request: str, image: Tensor, max_tokens: int) -> str:
        """Return the greedily decoded reply to `request` about `image` [3, H, W] in 0..1."""
        text = escape_prompt(f"{instruction}\n\n{request}")
        tokens = self.clip.tokenize(
            text,
            image=to_channels_last(image)[None],
            skip_template=False,
            min_length=1,
            thinking=False,
        )
        return self.clip.decode(self.clip.generate(tokens, do_sample=False, max_length=max_tokens))
