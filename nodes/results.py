"""The outputs that Emotion Edit and Emotion Finish share."""

from typing import Any

from comfy_api.latest import io

from ..diffusion.repaint import Repainter
from ..imaging.buffers import to_tensor
from ..pipeline.result import Result
from .conversions import escape_prompt, to_image_batch
from .inversion_cache import RepainterOwner
from .ui_payloads import create_result_entry, create_ui_payload


def create_list_output(output_type: Any, name: str, tooltip: str | None = None) -> Any:
    """Return a list output of `output_type` that is displayed as `name`."""
    return output_type.Output(display_name=name, is_output_list=True, tooltip=tooltip)


def create_result_outputs() -> list[Any]:
    """Return the output schemas that correspond to the values of `convert_results`."""
    return [
        create_list_output(io.Image, "image", "Finished, at the photo's size."),
        create_list_output(io.Mask, "region"),
        create_list_output(
            io.String, "prompt", "What the repaint got, or else the atmosphere in words."
        ),
        create_list_output(
            io.String, "look", "For Save Look, or for Emotion Atmosphere on other photos."
        ),
        create_list_output(
            io.String, "record", "The plan and its settings as JSON, for Save Photo."
        ),
    ]


def convert_results(results: list[Result], repainter: Repainter) -> io.NodeOutput:
    """Return `results` as node outputs. Each `record` output holds a reference to `repainter`."""
    plans = [result.plan for result in results]
    return io.NodeOutput(
        [
            to_image_batch(to_tensor(result.buffer), result.plan.request.photo.opacity)
            for result in results
        ],
        [plan.region.compute_photo_mask()[None] for plan in plans if plan.region],
        [escape_prompt(plan.repaint_prompt or plan.prompt) for plan in plans],
        [plan.look.to_json() for plan in plans],
        [RepainterOwner.from_text(result.serialize_record(), repainter) for result in results],
        ui=create_ui_payload(create_result_entry, results),
    )
