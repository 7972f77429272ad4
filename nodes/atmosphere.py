"""The Emotion Atmosphere node."""

from dataclasses import replace
from typing import Any

import torch
from comfy_api.latest import io
from torch import Tensor

from ..atmosphere.look import Look
from ..core.errors import EmoKGEditError
from ..imaging.buffers import to_tensor
from ..perception.region.region import MASK_ROLES
from ..photos.photo import Photo
from ..pipeline.editor import Editor
from ..pipeline.modes import EditMode
from ..pipeline.option_types import OptionGroup
from ..pipeline.options import EditOptions
from ..pipeline.plan import Plan
from ..pipeline.request import create_request
from ..pipeline.stages.atmosphere import apply_atmosphere
from ..pipeline.stages.planning import plan_look
from .conversions import split_masks_by_photo, to_image_batch, to_photos, to_single_photo
from .link_types import CUES
from .link_validation import LinkValidator
from .lists import map_over_lists, resolve_match
from .models import create_editor
from .option_inputs import convert_inputs, create_inputs, create_option_input
from .schema import create_schema


class EmotionAtmosphere(io.ComfyNode):
    """Applies a look from `cues`, a JSON string or a reference photo, at full resolution."""

    @classmethod
    def define_schema(cls) -> io.Schema:
        return create_schema(
            "EmotionAtmosphere",
            "Emotion Atmosphere",
            "Gives the photo the light, colour and weather of its cues, of a look or of another photo, at full size. Needs no checkpoint.",
            inputs=create_inputs(
                [
                    io.Image.Input(
                        "image",
                        tooltip="From Emotion Stitch after a repaint, or else the photo. With a look and no cues, a whole shoot or clip.",
                    ),
                    create_option_input("strength", tooltip="0 returns the photo exactly."),
                    CUES.Input(
                        "cues",
                        optional=True,
                        tooltip="From Cue Transfer. They bring the photo's region and protect mask with them.",
                    ),
                    io.String.Input(
                        "look",
                        optional=True,
                        force_input=True,
                        tooltip="A look as JSON, used instead of designing one.",
                    ),
                    create_option_input(
                        "mask", tooltip="The subject, to light against its surroundings."
                    ),
                    create_option_input("protect", tooltip="Further pixels that must not change."),
                    "like",
                    "match",
                    "depth",
                    "sky",
                ],
                appended_groups=[OptionGroup.RENDER],
                excluded_options=["candidates"],
            ),
            outputs=[
                io.Image.Output(display_name="image", is_output_list=True),
                io.String.Output(
                    display_name="look",
                    is_output_list=True,
                    tooltip="The look as it was applied, as JSON.",
                ),
            ],
            is_input_list=True,
            hidden=LinkValidator.HIDDEN_INPUTS,
        )

    @classmethod
    def execute(cls, **inputs: list[Any]) -> io.NodeOutput:
        return map_over_lists(cls.execute_item, resolve_match(inputs))

    @classmethod
    def execute_item(
        cls, image: Tensor, cues: Plan | None = None, look: str = "", **inputs: Any
    ) -> io.NodeOutput:
        """Apply the atmosphere to the batch `image` [B, H, W, C] of one list item."""
        validator = LinkValidator(cls)
        validator.check_same_frame("image", "cues", "Connect Emotion Stitch's image.")
        for role in MASK_ROLES:
            validator.check_same_frame(role, "image", "Connect a mask of the whole photo.")
        validator.check_stitch_connected()
        keywords, mask_batches = convert_inputs(inputs)
        if look.strip():
            keywords["look"] = Look.from_json(look)
        elif cues and not keywords.get("like"):
            keywords["look"] = cues.look
        if not any(map(keywords.get, ("look", "like", "match"))):
            raise EmoKGEditError(
                "Emotion Atmosphere requires `cues` from Cue Transfer, `look`, `like` or `match`."
            )
        editor = create_editor()
        photos = [to_single_photo(image, "EmotionAtmosphere")] if cues else to_photos(image)
        images, looks = [], []
        for photo, masks in zip(
            photos, split_masks_by_photo(len(photos), **mask_batches), strict=True
        ):
            plan = _plan_look(editor, photo, cues, keywords | masks)
            edited = apply_atmosphere(plan, plan.request.photo.content, editor.models.device)
            images.append(to_image_batch(to_tensor(edited), photo.opacity))
            looks.append(plan.look)
        return io.NodeOutput(
            [images[0] if len(images) == 1 else torch.cat(images)], [looks[0].to_json()]
        )


def _plan_look(editor: Editor, photo: Photo, cues: Plan | None, keywords: dict[str, Any]) -> Plan:
    """Return the `Plan` that applies a look to `photo`.

    If `cues` has a region, it is reused, because `photo` may already be repainted.
    """
    if not (cues and cues.region and cues.description):
        return editor.plan(photo, **keywords)
    photo = replace(photo, known_content_box=cues.region.photo.content_box)
    options = EditOptions(**keywords)
    request = create_request(photo, options, EditMode.ATMOSPHERE_ONLY, lambda: editor.perceiver)
    region = cues.region.replace_photo(photo, request.region_options)
    return plan_look(request, region, cues.description)
