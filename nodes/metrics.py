"""The Emotion Metrics node."""

import json

from comfy_api.latest import io
from torch import Tensor

from ..evaluation.scorer import SCORING_BATCH_SIZE, EditPair, Scorer
from ..evaluation.summary import summarise_scores
from ..imaging.conversion import compute_fingerprint
from ..imaging.masks import validate_mask
from ..imaging.resampling import downscale
from .conversions import (
    broadcast_items,
    broadcast_optional_masks,
    flatten_image_batches,
    parse_target,
)
from .inputs import create_target_inputs
from .models import get_shared_models
from .schema import create_schema
from .ui_payloads import create_text_entry, create_ui_payload

_FINGERPRINT_SIZE = 64  # a thumbnail of this size identifies the edits of one source photo


class EmotionMetrics(io.ComfyNode):
    """Scores edits with the paper's metrics, and summarises them as a table and as JSON."""

    @classmethod
    def define_schema(cls) -> io.Schema:
        return create_schema(
            "EmotionMetrics",
            "Emotion Metrics",
            "Scores edits by the paper's metrics, with models that the edit never consults.",
            inputs=[
                io.Image.Input("source", tooltip="The unedited photo, or one for each edit."),
                io.Image.Input("edited", tooltip="The edits, as a batch or a list."),
                *create_target_inputs(),
                io.Mask.Input("mask", optional=True, tooltip="The region, for PSNR outside it."),
            ],
            outputs=[
                io.String.Output(display_name="table"),
                io.String.Output(display_name="json"),
            ],
            is_input_list=True,
            is_output_node=True,
        )

    @classmethod
    def execute(
        cls,
        source: list[Tensor],
        edited: list[Tensor],
        emotion: list[str],
        blend: list[str] | None = None,
        mask: list[Tensor] | None = None,
    ) -> io.NodeOutput:
        edited_images = flatten_image_batches(edited)
        edit_count = len(edited_images)
        emotions = broadcast_items(emotion, edit_count, "emotions")
        blends = broadcast_items(blend or [""], edit_count, "blends")
        sources = broadcast_items(flatten_image_batches(source), edit_count, "sources")
        masks = map(validate_mask, broadcast_optional_masks(edit_count, *mask or []), sources)
        targets = map(parse_target, emotions, blends)
        pairs = list(map(EditPair, sources, edited_images, targets, masks))
        scorer = Scorer(get_shared_models())
        scores = [
            score
            for start in range(0, edit_count, SCORING_BATCH_SIZE)
            for score in scorer(pairs[start : start + SCORING_BATCH_SIZE])
        ]
        fingerprints = (
            compute_fingerprint(downscale(image, _FINGERPRINT_SIZE)) for image in sources
        )
        summary = summarise_scores(zip(fingerprints, scores, strict=True), scorer.describe_models())
        table = summary.format_table()
        return io.NodeOutput(
            table, json.dumps(summary.to_dict()), ui=create_ui_payload(create_text_entry, [table])
        )
