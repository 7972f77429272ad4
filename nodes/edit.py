"""The Emotion Edit node."""

from typing import Any

from comfy_api.latest import io
from torch import Tensor

from ..core.errors import EmoKGEditError
from ..kg.graph import KnowledgeGraph
from ..networks.language_model import LanguageModel
from ..pipeline.option_types import OptionGroup
from .backend import ComfyBackend
from .inputs import (
    create_graph_input,
    create_language_model_input,
    create_resolution_input,
    create_target_inputs,
)
from .inversion_cache import get_shared_repainter
from .lists import map_over_lists, resolve_match
from .models import create_editor
from .option_inputs import create_inputs
from .planning import plan_batch
from .results import convert_results, create_result_outputs
from .schema import create_schema


class EmotionEdit(io.ComfyNode):
    """Runs the whole pipeline, with a repaint if a checkpoint is connected."""

    @classmethod
    def define_schema(cls) -> io.Schema:
        emotion, blend = create_target_inputs()
        return create_schema(
            "EmotionEdit",
            "Emotion Edit (mood)",  # ComfyUI ranks a search by names, and not by aliases
            "Gives a photo an emotion or mood: the whole edit in one node. With no checkpoint it sets the light, colour and weather alone.",
            inputs=create_inputs(
                [
                    io.Image.Input("image", tooltip="One photo or a batch, of any size."),
                    emotion,
                    "strength",
                    "seed",
                    "mask",
                    "protect",
                    io.Model.Input(
                        "model",
                        optional=True,
                        tooltip="An SDXL checkpoint, with or without LoRAs, to repaint the region. Connect clip and vae too.",
                    ),
                    io.Clip.Input("clip", optional=True, tooltip="The checkpoint's."),
                    io.Vae.Input("vae", optional=True, tooltip="The checkpoint's."),
                    blend,
                    "mode",
                    "candidates",
                    "ban",
                    "pin",
                    create_language_model_input(),
                    "spare_people",
                    "caption",
                    "coverage",
                    "negative",
                    "steps",
                    "guidance",
                    create_resolution_input(),
                    create_graph_input(),
                    "like",
                    "match",
                    "depth",
                    "sky",
                    "prompt",
                    "feather",
                ],
                appended_groups=OptionGroup,
                excluded_options=["look", "whole_frame"],
            ),
            outputs=create_result_outputs(),
            is_input_list=True,
            is_output_node=True,
        )

    @classmethod
    def execute(cls, **inputs: list[Any]) -> io.NodeOutput:
        return map_over_lists(cls.execute_item, resolve_match(inputs))

    @classmethod
    def execute_item(
        cls,
        image: Tensor,
        emotion: str,
        resolution: int = 1024,
        language_model: LanguageModel | None = None,
        graph: KnowledgeGraph | None = None,
        **inputs: Any,
    ) -> io.NodeOutput:
        """Edit each photo of the batch `image` [B, H, W, C] of one list item."""
        components = {name: inputs.pop(name, None) for name in ("model", "clip", "vae")}
        missing_names = [name for name, component in components.items() if component is None]
        if 0 < len(missing_names) < len(components):
            raise EmoKGEditError(
                f"Connect the checkpoint's {' and '.join(missing_names)} too, or disconnect "
                "`model`, `clip` and `vae` to apply only the atmosphere."
            )
        backend = None if missing_names else ComfyBackend(**components, resolution=resolution)
        repainter = get_shared_repainter() if backend else None
        editor = create_editor(graph, backend, language_model, repainter)
        has_treatment = not (backend and inputs.get("mode") == "paper")
        plans = plan_batch(editor, image, emotion, has_treatment, **inputs)
        return convert_results([editor.render(plan) for plan in plans], editor.repainter)
