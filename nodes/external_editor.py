"""The Emotion Plan and Emotion Finish nodes, which run before and after any image editor."""

from itertools import groupby
from typing import Any

from comfy_api.latest import io
from torch import Tensor

from ..imaging.layout import to_channels_last
from ..kg.graph import KnowledgeGraph
from ..networks.language_model import LanguageModel
from ..photos.photo import Photo
from ..pipeline.handover import Handover
from ..pipeline.option_types import OptionGroup
from .conversions import broadcast_items, escape_prompt, split_image_batch
from .inputs import (
    create_graph_input,
    create_language_model_input,
    create_resolution_input,
    create_target_inputs,
)
from .link_types import PLAN
from .link_validation import LinkValidator
from .lists import map_over_lists, resolve_match
from .models import create_editor
from .option_inputs import create_inputs, create_option_input
from .planning import plan_batch
from .results import convert_results, create_list_output, create_result_outputs
from .schema import create_schema
from .ui_payloads import create_candidate_plans_entry, create_ui_payload


class EmotionPlan(io.ComfyNode):
    """Plans an edit, and outputs the image, mask and instruction for an external editor."""

    @classmethod
    def define_schema(cls) -> io.Schema:
        emotion, blend = create_target_inputs()
        return create_schema(
            "EmotionPlan",
            "Emotion Plan (any editor)",
            "Decides what to change for an emotion, and gives any editor its picture and instruction. Emotion Finish goes after the editor.",
            inputs=create_inputs(
                [
                    io.Image.Input("image", tooltip="One photo or a batch, of any size."),
                    emotion,
                    "strength",
                    create_option_input("seed", tooltip="Another seed selects other cues."),
                    "mask",
                    "protect",
                    blend,
                    "whole_frame",
                    "candidates",
                    "ban",
                    "pin",
                    create_language_model_input(),
                    "spare_people",
                    "caption",
                    "coverage",
                    create_resolution_input(),
                    create_graph_input(),
                    "like",
                    "match",
                    "depth",
                    "sky",
                    "prompt",
                    "feather",
                ],
                appended_groups=[OptionGroup.REGION, OptionGroup.CUES, OptionGroup.RENDER],
                excluded_options=["look", "mode"],
            ),
            outputs=[
                create_list_output(PLAN, "plan", "For Emotion Finish."),
                create_list_output(io.Image, "image", "For the editor."),
                create_list_output(
                    io.Mask, "mask", "Where its edit will be taken; for one that inpaints."
                ),
                create_list_output(
                    io.String, "instruction", "For FLUX.2, Qwen-Image-Edit or Kontext."
                ),
                create_list_output(
                    io.String, "prompt", "For a model that takes a description instead."
                ),
            ],
            is_input_list=True,
        )

    @classmethod
    def execute(cls, **inputs: list[Any]) -> io.NodeOutput:
        return map_over_lists(cls.execute_item, resolve_match(inputs))

    @classmethod
    def execute_item(
        cls,
        image: Tensor,
        emotion: str,
        candidates: int = 1,
        resolution: int = 1024,
        language_model: LanguageModel | None = None,
        graph: KnowledgeGraph | None = None,
        **inputs: Any,
    ) -> io.NodeOutput:
        """Plan `candidates` edits of each photo of the batch `image` [B, H, W, C]."""
        editor = create_editor(graph, language_model=language_model)
        initial_plans = plan_batch(editor, image, emotion, instruct=True, **inputs)
        plans_by_photo = [list(editor.candidates(plan, candidates)) for plan in initial_plans]
        plans = [plan for photo_plans in plans_by_photo for plan in photo_plans]
        handovers = [editor.hand_over(plan, resolution) for plan in plans]
        return io.NodeOutput(
            handovers,
            [to_channels_last(handover.placement.crop)[None] for handover in handovers],
            [handover.placement.mask[None] for handover in handovers],
            [escape_prompt(plan.instruction) for plan in plans],
            [escape_prompt(plan.local_prompt) for plan in plans],
            ui=create_ui_payload(create_candidate_plans_entry, plans_by_photo),
        )


class EmotionFinish(io.ComfyNode):
    """Stitches an external editor's results, applies the look and selects the best candidate."""

    @classmethod
    def define_schema(cls) -> io.Schema:
        return create_schema(
            "EmotionFinish",
            "Emotion Finish (any editor)",
            "Aligns an editor's result, puts it back into the photo at full size, and adds the atmosphere. Of several it keeps the best.",
            inputs=[
                PLAN.Input("plan", tooltip="From Emotion Plan."),
                io.Image.Input("image", tooltip="The editor's result, or a batch of candidates."),
            ],
            outputs=create_result_outputs(),
            is_input_list=True,
            is_output_node=True,
            hidden=[
                *LinkValidator.HIDDEN_INPUTS
            ],  # a copy, because ComfyUI mutates it for an output node
        )

    @classmethod
    def execute(cls, plan: list[Handover], image: list[Tensor]) -> io.NodeOutput:
        LinkValidator(cls).check_editor_received_crop()
        editor, results = create_editor(), []
        pairs = zip(broadcast_items(plan, len(image), "plans"), image, strict=True)
        for _, photo_pairs in groupby(pairs, lambda pair: pair[0].plan.request.photo):
            edits = [
                (handover, crop)
                for handover, batch in photo_pairs
                for crop in split_image_batch(batch)
            ]
            candidates = (editor.finish(handover, Photo(crop)) for handover, crop in edits)
            results.append(editor.best(candidates) if len(edits) > 1 else next(candidates))
        return convert_results(results, editor.repainter)
