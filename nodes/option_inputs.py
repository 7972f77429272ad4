"""Node inputs derived from `EditOptions`, and their conversion back to its keywords."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from comfy_api.latest import io
from torch import Tensor

from ..pipeline.option_types import (
    BooleanOption,
    ChoiceOption,
    DepthOption,
    MaskOption,
    MatchOption,
    NumberOption,
    OptionGroup,
    PhotoOption,
    PhrasesOption,
    TextOption,
)
from ..pipeline.options import OPTIONS, EditOptions, list_options
from .conversions import to_reference_photo

_INPUT_NAMES = {"ban": "banned", "pin": "pinned"}  # released names that differ from the option's
_OPTION_NAMES = {input_name: name for name, input_name in _INPUT_NAMES.items()}

_WIDGET_SETTINGS: dict[str, dict[str, Any]] = {
    "strength": {"optional": False},
    # A fixed seed lets another emotion reuse the inversion.
    "seed": {"optional": False, "control_after_generate": "fixed"},
    "mask": {
        "tooltip": "Your own region, such as Load Image's MASK once you have painted on the photo. An empty one is ignored."
    },
    "caption": {
        "tooltip": "What the photo shows, if the generated caption is wrong. After a run, correct it in the panel. It is cleared when you load another photo.",
        "placeholder": "written for you",
    },
}


def create_option_input(name: str, **overrides: Any) -> io.Input:
    """Return the input for the option `name`.

    `overrides` replace arguments of ComfyUI's `Input`, such as `tooltip`.
    """
    option, default = OPTIONS[name], getattr(EditOptions, name)
    settings: dict[str, Any] = {"optional": True, "tooltip": option.help}
    if option.is_advanced:
        settings["advanced"] = True
    input_type: Any
    match option:
        case NumberOption(minimum=minimum, maximum=maximum, step=step):
            input_type = io.Int if option.number_type is int else io.Float
            settings |= {"default": default, "min": minimum, "max": maximum, "step": step}
        case BooleanOption() | MatchOption():
            input_type, settings["default"] = io.Boolean, False
        case ChoiceOption(choices=choices):
            input_type = io.Combo
            settings |= {"options": list(choices), "default": default}
        case TextOption() | PhrasesOption():
            input_type, settings["default"] = io.String, default or ""
        case DepthOption() | PhotoOption():
            input_type = io.Image
        case MaskOption():
            input_type = io.Mask
        case _:
            raise TypeError(f"Option {name!r} has no input type; list it in `excluded_options`.")
    settings |= _WIDGET_SETTINGS.get(name, {}) | overrides
    return input_type.Input(_INPUT_NAMES.get(name, name), **settings)


def create_inputs(
    released_inputs: Sequence[str | io.Input],
    *,
    appended_groups: Iterable[OptionGroup],
    excluded_options: Iterable[str] = (),
) -> list[io.Input]:
    """Return `released_inputs`, then an input for every other option of `appended_groups`.

    A string in `released_inputs` names an option. Workflows store values by index, so its order
    is fixed, and a new option is appended without a change to the node.
    """
    inputs = [
        create_option_input(entry) if isinstance(entry, str) else entry for entry in released_inputs
    ]
    skipped_names = {
        *excluded_options,
        *(_OPTION_NAMES.get(entry.id, entry.id) for entry in inputs),
    }
    new_names = [name for name in list_options(*appended_groups) if name not in skipped_names]
    return [*inputs, *map(create_option_input, new_names)]


def convert_inputs(inputs: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Tensor | None]]:
    """Split node `inputs` into `EditOptions` keywords for all photos, and batches of masks."""
    keywords, mask_batches = {}, {}
    for input_name, value in inputs.items():
        name = _OPTION_NAMES.get(input_name, input_name)
        match OPTIONS[name]:
            case MaskOption():
                mask_batches[name] = value
            case PhotoOption():
                keywords[name] = to_reference_photo(value, name)
            case _:
                keywords[name] = value
    return keywords, mask_batches
