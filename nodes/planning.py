"""Batch planning shared by the Emotion Edit and Emotion Plan nodes."""

from collections.abc import Iterator
from typing import Any

from torch import Tensor

from ..atmosphere.match import is_video_clip
from ..pipeline.editor import Editor
from ..pipeline.plan import Plan
from .conversions import iterate_photos, parse_target, split_image_batch, to_photos
from .option_inputs import convert_inputs


def plan_batch(
    editor: Editor,
    image: Tensor,
    emotion: str,
    has_treatment: bool = True,
    blend: str = "",
    **inputs: Any,
) -> Iterator[Plan]:
    """Yield a `Plan` for each photo of `image` [B, H, W, C].

    If `has_treatment` is true, the frames of a video clip share one set of atmosphere effects.
    """
    keywords, mask_batches = convert_inputs(inputs)
    if has_treatment and not keywords.get("match") and is_video_clip(split_image_batch(image)):
        # Planning the effects separately for each frame would cause flicker.
        keywords["match"] = editor.match(to_photos(image))._replace(tone_statistics=None)
    for photo, masks in iterate_photos(editor, image, **mask_batches):
        yield editor.plan(photo, parse_target(emotion, blend), **masks, **keywords)
