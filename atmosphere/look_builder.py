"""Building a look from the parameters of its cues, adapted to the photo's tones and colours."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from ..cues.catalogue import LOOK_GROUP, CueDefinition
from ..imaging.colour import linear_to_oklab, srgb_to_linear
from ..imaging.filters import compute_weighted_mean, smoothstep
from ..imaging.resampling import downscale
from ..perception.layers.layers import Layers
from .colour import apply_grade, compute_cast_direction
from .effects import EFFECTS
from .look import Look

_SAMPLE_SIDE = 96  # pixels of the thumbnail on which the photo is measured

# Each pair holds the measurements at which a weight is 0 and 1. Lightness and chroma are Oklab's.
_DAYLIGHT_LIGHTNESS = 0.2, 0.6  # mean lightness, from a night photo to one that can be darkened
_HIGH_KEY_LIGHTNESS = 0.55, 0.85  # median lightness
_NEAR_CLIPPING_COVERAGE = 0.01, 0.06  # fraction of pixels that are nearly clipped and not white
_HIGH_CONTRAST_RANGE = 0.45, 0.8  # lightness between the outer `_LIGHTNESS_QUANTILES`
_DARK_SUBJECT_LIGHTNESS = 0.6, 0.3
_SUBJECT_COVERAGE = 0.02, 0.1  # a smaller subject is ignored
_PORTRAIT_SKIN_COVERAGE = 0.01, 0.08  # enough skin to limit the whole look
_VISIBLE_SKIN_COVERAGE = 0.002, 0.02  # enough skin to enable `keep_skin`
_COLOURFUL_CHROMA = 0.03, 0.12  # mean chroma
_EXISTING_CAST_CHROMA = 0.01, 0.09  # mean chroma in the direction of the requested cast

# The fraction of an amount that is removed when the named weight is 1.
_HIGH_KEY_BRIGHTENING_REDUCTION = 0.9
_CLIPPING_BRIGHTENING_REDUCTION, _CLIPPING_CONTRAST_REDUCTION = 0.8, 0.6
_HIGH_CONTRAST_REDUCTION = 0.5
_DARK_SUBJECT_DARKENING_REDUCTION = 0.7
_SUBJECT_CONTRAST_REDUCTION = 0.4  # for a dark subject or a portrait
_PORTRAIT_CLARITY_REDUCTION = 0.75
_PORTRAIT_SATURATION_REDUCTION, _PORTRAIT_VIBRANCE_REDUCTION = 0.5, 0.4
_COLOURFUL_SATURATION_REDUCTION = 0.75
_EXISTING_CAST_REDUCTION = 0.6

_NIGHT_BRIGHTENING_SCALE = 0.3  # for a night photo, whose blacks would turn grey
_NIGHT_CONTRAST_SCALE = 0.4  # scales contrast, vignette and grain for a night photo
_LIGHTNESS_QUANTILES = 0.1, 0.5, 0.9  # shadows, median and highlights
_CLIPPING_CHANNEL_VALUE = 0.92  # a pixel with a higher sRGB channel is nearly clipped
_WHITE_LIGHTNESS = 0.88  # a lighter pixel counts as white, and not as nearly clipped
_MAX_PIVOT = 0.6  # in a bright photo, a higher contrast pivot would darken the subject
_MIN_AMOUNTS = {"exposure": -0.35, "midtones": -0.55}  # limits the summed darkening of all cues
_COLD_CAST_KEEP_SKIN = 0.45  # `keep_skin` under a blue or green cast


def build_look(
    weighted_cues: Iterable[tuple[CueDefinition, float]],
    layers: Layers,
    tone_match_look: Look,
    seed: float,
) -> Look:
    """Return the weighted sum of the cues' parameters, adapted to the photo of `layers`.

    The photo is measured after `tone_match_look`. `seed` positions clouds, stains and particles.
    """
    groups = _sum_cue_parameters(weighted_cues)
    values = Look().to_dict() | groups[LOOK_GROUP]
    thumbnail = apply_grade(downscale(layers.colours, _SAMPLE_SIDE), tone_match_look)
    lab = linear_to_oklab(srgb_to_linear(thumbnail))
    _adapt_to_tones(values, lab[0], thumbnail.amax(0))
    _adapt_to_subject(values, lab[0], layers)
    _adapt_to_colours(values, lab[1:])
    effects = tuple(
        effect_class.create_clamped(
            groups[name] | ({"seed": seed} if "seed" in effect_class.get_fields() else {})
        )
        for name, effect_class in EFFECTS.items()
        if name in groups
    )
    return replace(Look.create_clamped(values), effects=effects)


def merge_looks(base: Look, override: Look) -> Look:
    """Return a look whose amounts are the sums of those of `base` and `override`.

    The effects and other non-default values of `override` take precedence.
    """
    defaults = Look().to_dict()
    values = base.to_dict()
    values |= {name: value for name, value in override.to_dict().items() if value != defaults[name]}
    for name in Look.get_amount_names():
        values[name] = getattr(base, name) + getattr(override, name)
    effects = {type(effect): effect for effect in (*base.effects, *override.effects)}
    ordered_effects = tuple(effects[cls] for cls in EFFECTS.values() if cls in effects)
    return replace(Look.create_clamped(values), effects=ordered_effects)


def _sum_cue_parameters(
    weighted_cues: Iterable[tuple[CueDefinition, float]],
) -> defaultdict[str, dict[str, Any]]:
    """Return the parameters of `weighted_cues` by group, with amounts as weighted sums.

    Any other parameter takes its value from the first cue that sets it.
    """
    groups: defaultdict[str, dict[str, Any]] = defaultdict(dict)
    for definition, weight in weighted_cues:
        for (group, name), value in definition.parameters.items():
            if name in EFFECTS.get(group, Look).get_amount_names():
                groups[group][name] = groups[group].get(name, 0) + weight * value
            else:
                groups[group].setdefault(name, value)
    return groups


def _compute_weight(edges: tuple[float, float], measurement: float | Tensor) -> float:
    """Return a weight that rises smoothly from 0 at `edges[0]` to 1 at `edges[1]`."""
    return float(smoothstep(*edges, torch.as_tensor(measurement)))


def _adapt_to_tones(values: dict[str, float], lightness: Tensor, max_channel: Tensor) -> None:
    """Scale down the darkening in `values` for a dark photo, and brightening for a light one."""
    shadow, median, highlight = lightness.quantile(torch.tensor(_LIGHTNESS_QUANTILES)).tolist()
    daylight = _compute_weight(_DAYLIGHT_LIGHTNESS, lightness.mean())
    high_key = _compute_weight(_HIGH_KEY_LIGHTNESS, median)
    for name, min_amount in _MIN_AMOUNTS.items():
        scale = daylight if values[name] < 0 else 1 - _HIGH_KEY_BRIGHTENING_REDUCTION * high_key
        values[name] = max(values[name] * scale, min_amount)

    # Brightening desaturates a colour that already has a channel near 1.
    is_near_clipping = (max_channel > _CLIPPING_CHANNEL_VALUE) & (lightness < _WHITE_LIGHTNESS)
    clipping = _compute_weight(_NEAR_CLIPPING_COVERAGE, is_near_clipping.float().mean())
    brightening_scale = _NIGHT_BRIGHTENING_SCALE + (1 - _NIGHT_BRIGHTENING_SCALE) * daylight
    for name in ("exposure", "midtones", "shadows"):
        if values[name] >= 0:
            values[name] *= (1 - _CLIPPING_BRIGHTENING_REDUCTION * clipping) * brightening_scale
    for name in ("contrast", "highlights"):
        values[name] *= 1 - _CLIPPING_CONTRAST_REDUCTION * clipping * (values["saturation"] >= 0)

    contrast_scale = _NIGHT_CONTRAST_SCALE + (1 - _NIGHT_CONTRAST_SCALE) * daylight
    for name in ("vignette", "grain"):
        values[name] *= contrast_scale
    values["pivot"] = min(median, _MAX_PIVOT)
    if values["contrast"] > 0:
        high_contrast = _compute_weight(_HIGH_CONTRAST_RANGE, highlight - shadow)
        values["contrast"] *= (1 - _HIGH_CONTRAST_REDUCTION * high_contrast) * contrast_scale


def _adapt_to_subject(values: dict[str, float], lightness: Tensor, layers: Layers) -> None:
    """Reduce the amounts in `values` that darken a dark subject or exaggerate skin texture."""
    subject = downscale(layers.subject.opacity, _SAMPLE_SIDE)[0]
    darkness = _compute_weight(_DARK_SUBJECT_LIGHTNESS, compute_weighted_mean(lightness, subject))
    darkness *= _compute_weight(_SUBJECT_COVERAGE, subject.mean())
    skin_coverage = layers.skin_mask.mean()
    portrait = _compute_weight(_PORTRAIT_SKIN_COVERAGE, skin_coverage)
    values["midtones"] *= 1 - _DARK_SUBJECT_DARKENING_REDUCTION * darkness * (
        values["midtones"] < 0
    )
    values["contrast"] *= 1 - _SUBJECT_CONTRAST_REDUCTION * max(darkness, portrait)
    values["clarity"] *= 1 - _PORTRAIT_CLARITY_REDUCTION * portrait * (values["clarity"] > 0)
    values["saturation"] *= 1 - _PORTRAIT_SATURATION_REDUCTION * portrait * (
        values["saturation"] > 0
    )
    values["vibrance"] *= 1 - _PORTRAIT_VIBRANCE_REDUCTION * portrait
    has_cold_cast = min(values["tint"], values["warmth"]) < 0  # a warm cast looks natural on skin
    skin_visibility = _compute_weight(_VISIBLE_SKIN_COVERAGE, skin_coverage)
    values["keep_skin"] = _COLD_CAST_KEEP_SKIN * has_cold_cast * skin_visibility


def _adapt_to_colours(values: dict[str, float], chroma: Tensor) -> None:
    """Reduce the saturation and colour cast in `values` by the photo's existing `chroma`.

    `chroma` is [2, H, W] in Oklab.
    """
    colourfulness = _compute_weight(_COLOURFUL_CHROMA, chroma.norm(dim=0).mean())
    for name in ("saturation", "vibrance"):
        if values[name] > 0:
            values[name] *= 1 - _COLOURFUL_SATURATION_REDUCTION * colourfulness
    direction = compute_cast_direction(values["warmth"], values["tint"]).flatten()
    projection = chroma.mean((1, 2)) @ direction / direction.norm().clamp(min=1e-6)
    existing_cast = _compute_weight(_EXISTING_CAST_CHROMA, projection)
    for name in ("warmth", "tint"):
        values[name] *= 1 - _EXISTING_CAST_REDUCTION * existing_cast
