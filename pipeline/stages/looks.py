"""Building a plan's looks from reference photo statistics or from the atmosphere cues."""

import random
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import torch

from ...atmosphere.colour_transfer import ToneStatistics, fit_look_to_tones
from ...atmosphere.look import Look
from ...atmosphere.look_builder import build_look, merge_looks
from ...cues.cue import ATMOSPHERE, MEASURED, Cue
from ...cues.scene_selection import SelectedCue
from ...cues.scene_tags import compute_scene_tags
from ...perception.region.region import Region
from ..request import Request

_TONE_TOLERANCE = 1e-4  # rounding error of a set's mean tone


class BaseLook(NamedTuple):
    """The part of the atmosphere that does not depend on the emotion."""

    look: Look
    tone_match_look: Look = Look()
    cues: tuple[Cue, ...] = ()  # describe the fitted look; not used in prompts
    note: str = ""


def measure_base_look(request: Request, region: Region) -> BaseLook:
    """Combine `request.saved_look` with a look fitted to the `like` or `match` tone statistics."""
    match, look = request.options.match, request.saved_look or Look()

    def create_cues(*texts: str) -> tuple[Cue, ...]:
        scene_name = region.detected_scene.place.name
        return tuple(
            Cue(text, "tone", scene_name, "", 1.0, (MEASURED, text), ATMOSPHERE) for text in texts
        )

    if request.reference_tones:
        reference_look = fit_look_to_tones(region.layers, request.reference_tones)
        cues = create_cues("the reference's light", "the reference's sky")
        look = _protect_faces(merge_looks(reference_look, look), get_photo_tags(request, region))
        return BaseLook(look, cues=cues if reference_look.effects else cues[:1])
    if not (match and match.tone_statistics):
        return BaseLook(look)
    if torch.allclose(
        ToneStatistics.from_layers(region.layers).land,
        match.tone_statistics.land,
        atol=_TONE_TOLERANCE,
    ):
        return BaseLook(look, note="`match` changed nothing: this photo has the set's tone.")
    tone_match_look = fit_look_to_tones(region.layers, match.tone_statistics)
    return BaseLook(look, tone_match_look, create_cues("the set's common tone"))


def build_cue_look(
    request: Request,
    region: Region,
    base: BaseLook,
    cues: Sequence[SelectedCue],
    photo_tags: frozenset[str],
) -> Look:
    """Return `base.look` with the parameters of `cues` added, adapted to `region.layers`.

    Faces are protected if `photo_tags` contains "people".
    """
    if not cues:
        return base.look
    # The texture seed varies by photo, except in a matched set such as a clip's frames.
    photo_key = "" if request.options.match else region.detected_scene.caption
    texture_seed = random.Random(f"{request.cue_options.seed}{photo_key}").random()
    definitions = [(cue.definition, cue.weight) for cue in cues]
    look = build_look(definitions, region.layers, base.tone_match_look, texture_seed)
    return _protect_faces(merge_looks(base.look, look), photo_tags)


def finalise_look(request: Request, look: Look) -> Look:
    """Apply the options of `request` that modify `look`. Every `Plan.look` is computed here."""
    return look.scale_amounts(request.options.strength)


def get_photo_tags(request: Request, region: Region) -> frozenset[str]:
    """Return the scene tags of `region`, or for a video clip the shared tags of `match`.

    Shared tags prevent flicker between frames.
    """
    match = request.options.match
    return match.scene_tags if match and match.is_video_clip else compute_scene_tags(region.layers)


def _protect_faces(look: Look, tags: frozenset[str]) -> Look:
    return replace(look, keep_faces=1.0) if "people" in tags else look
