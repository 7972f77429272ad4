"""The Emotion Pick node."""

from comfy_api.latest import io
from torch import Tensor

from ..core.errors import EmoKGEditError
from ..pipeline.plan import Plan
from ..pipeline.ranking import find_best_index, format_rating_table, rate_edit
from .conversions import (
    broadcast_items,
    broadcast_optional_masks,
    flatten_image_batches,
    parse_target,
)
from .inputs import create_recogniser_input, create_target_inputs
from .link_types import CUES
from .models import create_editor
from .schema import create_schema
from .ui_payloads import create_ratings_entry, create_ui_payload


class EmotionPick(io.ComfyNode):
    """Scores the candidate edits of one photo, and outputs the highest-ranked candidate."""

    @classmethod
    def define_schema(cls) -> io.Schema:
        return create_schema(
            "EmotionPick",
            "Emotion Pick",
            "Ranks edits by emotion gained, structure kept and region respected, and takes the best.",
            inputs=[
                io.Image.Input("source", tooltip="The unedited photo."),
                io.Image.Input("candidates", tooltip="Its edits, as a batch or a list."),
                *create_target_inputs(),
                io.Mask.Input(
                    "mask", optional=True, tooltip="The region that was meant to change."
                ),
                create_recogniser_input(),
                CUES.Input(
                    "cues", optional=True, tooltip="From Cue Transfer, to show the winner's prompt."
                ),
            ],
            outputs=[io.Image.Output(display_name="best"), io.String.Output(display_name="table")],
            is_input_list=True,
        )

    @classmethod
    def execute(
        cls,
        source: list[Tensor],
        candidates: list[Tensor],
        emotion: list[str],
        blend: list[str] | None = None,
        mask: list[Tensor] | None = None,
        recogniser: list[str] | None = None,
        cues: list[Plan] | None = None,
    ) -> io.NodeOutput:
        sources, edits = flatten_image_batches(source), flatten_image_batches(candidates)
        if len(sources) != 1 or not edits:
            raise EmoKGEditError(
                "Emotion Pick requires one `source` image and at least one in `candidates`, "
                f"got {len(sources)} and {len(edits)}."
            )
        target = parse_target(emotion[0], blend[0] if blend else "")
        perceiver = create_editor().perceiver
        recogniser_name = recogniser[0] if recogniser else "small"
        [region_mask] = broadcast_optional_masks(1, mask[0] if mask else None)
        ratings = [
            rate_edit(perceiver, recogniser_name, sources[0], edit, target, region_mask)
            for edit in edits
        ]
        best_index, entry = find_best_index(ratings), create_ratings_entry(ratings)
        if cues:
            plans = broadcast_items(cues, len(edits), "sets of cues")
            entry["local_prompt"] = plans[best_index].local_prompt
        best_image = [image for batch in candidates for image in batch.split(1)][best_index]
        table = f"{format_rating_table(ratings)}\n{perceiver.describe_fallback(recogniser_name)}"
        return io.NodeOutput(best_image, table.rstrip(), ui=create_ui_payload(dict, [entry]))
