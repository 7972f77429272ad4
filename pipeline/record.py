"""Building the edit record that is stored in a saved photo's XMP metadata.

Saved photos may be published, so the record contains only allow-listed values: numbers and strings
that ship with the package. It contains no user-supplied text and no file name.
"""

import json
from dataclasses import fields
from typing import Any

from .. import __version__
from ..cues.catalogue import load_catalogue
from ..cues.cue import MEASURED, Cue
from ..kg.storage import load_shipped_graph
from ..perception.region.region import MASK_ROLES
from .option_types import BooleanOption, ChoiceOption, NumberOption
from .options import OPTIONS
from .plan import Plan

_PROMPT_KEYS = ("prompt", "local_prompt", "instruction", "repaint_prompt")
_RECORDED_TYPES = NumberOption, BooleanOption, ChoiceOption  # none of them can hold a user's text


def build_record(plan: Plan) -> dict[str, Any]:
    """Return the XMP record of `plan`, without any cue or prompt that may hold the user's text."""
    options, record = plan.request.options, plan.to_dict()
    cues = [cue for cue in plan.cues if _is_shipped(cue)]
    record["cues"] = [cue._asdict() for cue in cues]
    has_user_text = options.caption or options.prompt or plan.is_rewritten
    if has_user_text or len(cues) < len(plan.cues):
        record |= dict.fromkeys(_PROMPT_KEYS)
    if plan.emotion and plan.emotion.text:
        record["emotion"] = ", ".join(mood.name for mood, _ in plan.emotion.moods)
    return {"release": __version__} | record | _collect_settings(plan)


def _is_shipped(cue: Cue) -> bool:
    """Return whether `cue.text` is a built-in string, as opposed to user-supplied text."""
    is_measured = cue.path[0] == MEASURED
    return (
        is_measured or cue.text in load_catalogue() or cue.text in load_shipped_graph().attributes
    )


def _collect_settings(plan: Plan) -> dict[str, Any]:
    request, sampler = plan.request, plan.request.sampler_settings
    settings: dict[str, Any] = {
        name: getattr(request.options, name)
        for name, option in OPTIONS.items()
        if isinstance(option, _RECORDED_TYPES) and option.is_recorded
    }
    settings |= {
        "masks": [role for role in MASK_ROLES if getattr(request.region_options, role) is not None],
        "cue_seed": request.cue_options.seed,
        "look": json.loads(plan.look.to_json()),
    }
    if not plan.tone_match_look.is_neutral:
        settings["evening"] = json.loads(plan.tone_match_look.to_json())  # a released key
    if request.mode.uses_instruction:
        settings["editor"] = {
            "whole_frame": request.options.whole_frame,
            "steps": sampler.steps,
            "guidance": sampler.guidance,
        }
    elif request.mode.has_repaint:
        names = [field.name for field in fields(sampler) if not field.name.endswith("_class")]
        settings["sampler"] = {name: getattr(sampler, name) for name in names}
    return settings
