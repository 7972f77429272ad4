"""`Look`: the parameters of a colour grade and its effects, and their JSON form."""

from __future__ import annotations

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from ..core.errors import EmoKGEditError
from ..core.text_files import read_text
from .canvas import Effect
from .effects import EFFECTS
from .migrations import FORMAT_VERSION, migrate_look
from .parameters import Parameters, declare_amount, declare_number

_EFFECT_NAMES = {effect_class: name for name, effect_class in EFFECTS.items()}
_FIRST_SPATIAL_AMOUNT = "clarity"
_MAX_FILE_MEGABYTES = 1  # a saved look has a few kilobytes


@dataclass(frozen=True)
class Look(Parameters):
    """All parameters of the atmosphere. The field names are the keys of a saved look.

    Each warmth runs from blue to amber, and each tint from green to magenta.
    """

    # The colour grade.
    exposure: float = declare_amount(-2, 2)  # stops
    contrast: float = declare_amount(-1, 1)
    pivot: float = declare_number(0.55, 0.2, 0.8)  # the lightness that `contrast` preserves
    midtones: float = declare_amount(-1, 1)  # preserves black and white
    shadows: float = declare_amount(-1, 1)
    highlights: float = declare_amount(-1, 1)
    fade: float = declare_amount(0, 0.25)  # the output black level
    dim: float = declare_amount(0, 0.4)  # 1 minus the output white level
    warmth: float = declare_amount(-1, 1)
    tint: float = declare_amount(-1, 1)
    saturation: float = declare_amount(-1, 1)
    vibrance: float = declare_amount(-1, 1)  # saturation of low-chroma colours
    reds: float = declare_amount(-1, 1)  # saturation by hue
    yellows: float = declare_amount(-1, 1)
    greens: float = declare_amount(-1, 1)
    blues: float = declare_amount(-1, 1)
    green_hue: float = declare_amount(-1, 1)  # from yellow to teal
    blue_hue: float = declare_amount(-1, 1)  # from teal to violet
    shadow_warmth: float = declare_amount(-1, 1)
    shadow_tint: float = declare_amount(-1, 1)
    highlight_warmth: float = declare_amount(-1, 1)
    highlight_tint: float = declare_amount(-1, 1)
    keep_skin: float = declare_number(0.0)  # protects skin-like colours from the colour casts
    dark_skin: float = declare_number(1.0)  # extends `keep_skin` to the darkest skin tones

    # Spatial effects. They depend on a pixel's coordinates, so a LUT cannot store them.
    clarity: float = declare_amount(-1, 1)
    vignette: float = declare_amount()
    bloom: float = declare_amount()
    haze: float = declare_amount(0, 0.7)
    haze_lightness: float = declare_number(0.8)
    haze_warmth: float = declare_number(0.0, -1, 1)
    haze_tint: float = declare_number(0.0, -1, 1)
    horizon: float = declare_number(0.4)  # fraction of the height, from the top
    sky: float = declare_amount(-1.5, 1)  # stops of a graduated filter that ends at `horizon`
    light: float = declare_amount()
    light_x: float = declare_number(0.25)
    light_y: float = declare_number(0.0, -0.5, 1)  # negative is above the frame
    light_warmth: float = declare_number(0.5, -1, 1)
    light_tint: float = declare_number(0.0, -1, 1)
    rays: float = declare_number(0.0)  # contrast of the shafts in `light`
    subject: float = declare_amount(-1, 1)  # stops
    surroundings: float = declare_amount(-1.5, 1)  # stops
    grain: float = declare_amount()
    softness: float = declare_amount()  # defocus blur of the background
    streaks: float = declare_amount()  # zoom blur of the background, centred on the subject
    leaks: float = declare_amount()  # coloured light leaks at the frame's corners

    # `keep_faces` and `effects` require the photo's `Layers`.
    keep_faces: float = declare_number(0.0)  # protects the colour and lightness of detected skin
    effects: tuple[Effect, ...] = ()

    def scale_amounts(self, strength: float) -> Self:
        """Return a copy with all amounts, including the effects', multiplied by `strength`."""
        effects = tuple(effect.scale_amounts(strength) for effect in self.effects)
        return replace(super().scale_amounts(strength), effects=effects)

    @property
    def is_neutral(self) -> bool:
        """Whether every amount is 0, so that the look changes no pixel."""
        return not (self.max_amount or any(effect.max_amount for effect in self.effects))

    @property
    def needs_layers(self) -> bool:
        """Whether rendering requires the photo's `Layers`."""
        return bool(self.effects or self.keep_faces)

    @property
    def has_spatial_effects(self) -> bool:
        """Whether any amount that depends on a pixel's coordinates is nonzero."""
        names = self.get_amount_names()
        return any(getattr(self, name) for name in names[names.index(_FIRST_SPATIAL_AMOUNT) :])

    def to_json(self) -> str:
        """Serialise the look in the current format version."""
        effects = {_EFFECT_NAMES[type(effect)]: effect.to_dict() for effect in self.effects}
        document = {"version": FORMAT_VERSION, **self.to_dict(), "effects": effects}
        return json.dumps(document, indent=2)

    @classmethod
    def from_file(cls, path: Path) -> Look:
        """Load the saved look at `path`."""
        return cls.from_json(read_text(path, max_megabytes=_MAX_FILE_MEGABYTES))

    @classmethod
    def from_json(cls, text: str) -> Look:
        """Parse and validate the JSON `text` of a look of any format version.

        Omitted keys get their defaults. Raise `EmoKGEditError` if `text` is not a valid look.
        """
        try:
            document = json.loads(text.lstrip("\ufeff"))
        except (ValueError, RecursionError) as error:
            raise EmoKGEditError(f"The look is not valid JSON: {error}") from error
        if not isinstance(document, dict) or "version" not in document:
            raise EmoKGEditError('The look must be a JSON object with a "version" key.')
        values = migrate_look(document)
        effects = _parse_effects(values.pop("effects", {}))
        return replace(cls.create_validated(values, "look"), effects=effects)


def _parse_effects(entries: Any) -> tuple[Effect, ...]:
    """Return the effects of `entries`, the JSON value of "effects", in application order.

    Raise `EmoKGEditError` for a malformed value, an unknown effect or an invalid parameter.
    """
    if not (
        isinstance(entries, dict) and all(isinstance(values, dict) for values in entries.values())
    ):
        raise EmoKGEditError(
            'The look\'s "effects" must be a JSON object with an object for each effect.'
        )
    if unknown_names := entries.keys() - EFFECTS.keys():
        raise EmoKGEditError(
            f"The look has an unknown effect, {min(unknown_names)!r}. "
            f"Choose from {', '.join(EFFECTS)}."
        )
    return tuple(
        effect_class.create_validated(entries[name], f"{name} effect")
        for name, effect_class in EFFECTS.items()
        if name in entries
    )
