"""The planning stage: building a `Plan` from a request and its retrieved subgraph."""

from collections.abc import Iterator

from ...cues.catalogue import is_atmosphere_insufficient
from ...cues.composer import estimate_token_count
from ...cues.cue import Rejection
from ...cues.prompt_selection import TokenCounter
from ...cues.prompts import PromptSet
from ...cues.rewriting import rewrite_prompt
from ...cues.selection import CueSelection, select_cues
from ...cues.treatments import SceneContext
from ...kg.retrieval import Subgraph
from ...networks.language_model import LanguageModel
from ...networks.models import Models
from ...perception.region.description import RegionDescription
from ...perception.region.region import Region
from ..plan import Plan
from ..request import Request
from .looks import build_cue_look, finalise_look, get_photo_tags, measure_base_look

_MIN_EDIT_WEIGHT = 0.02  # a lower mask value is a residue of resampling


def plan_edit(
    request: Request,
    region: Region,
    subgraph: Subgraph,
    models: Models,
    language_model: LanguageModel | None = None,
    count_tokens: TokenCounter = estimate_token_count,
) -> Plan:
    """Return the `Plan` for `request`: cues selected from `subgraph`, prompts and a look."""
    mode, cue_options, description = request.mode, request.cue_options, subgraph.description
    context, base = _create_scene_context(request, region), measure_base_look(request, region)
    selection = select_cues(subgraph, cue_options, context, models, count_tokens)
    notes = [subgraph.target.interpretation, description.warning, base.note]
    notes += _describe_atmosphere_cues(request, subgraph, context, selection)

    skip_reason = _find_skip_reason(request, region)
    if skip_reason:
        notes.append(f"Nothing was repainted: {skip_reason}.")
        selection = selection.reject_repaint_cues("nothing is repainted")
    is_repainted, user_prompt = mode.has_repaint and not skip_reason, cue_options.user_prompt
    prompts = PromptSet(description, selection.cues, selection.replacement_nouns)
    if is_repainted and language_model and not user_prompt:
        prompts, note = rewrite_prompt(prompts, language_model, subgraph, models, cue_options)
        notes.append(note)
    rejected = _list_rejections(selection)
    notes += _describe_unused_inputs(request, language_model, rejected)

    look = build_cue_look(request, region, base, selection.atmosphere_cues, context.photo_tags)
    return Plan(
        request,
        finalise_look(request, look),
        region,
        description,
        subgraph.target,
        selection.cues + base.cues,
        rejected,
        prompt=user_prompt or prompts.prompt,
        local_prompt=user_prompt or prompts.local_prompt,
        instruction=user_prompt or (prompts.instruction if mode.has_repaint else ""),
        note=" ".join(filter(None, notes)),
        tone_match_look=base.tone_match_look.scale_amounts(request.options.strength),
        is_repaint_skipped=bool(skip_reason),
        is_rewritten=bool(prompts.rewritten_prompt),
    )


def plan_look(request: Request, region: Region, description: RegionDescription) -> Plan:
    """Return the `Plan` for a `request` with a saved look, `like` or `match` and no emotion."""
    base, strength = measure_base_look(request, region), request.options.strength
    return Plan(
        request,
        finalise_look(request, base.look),
        region,
        description,
        cues=base.cues,
        note=base.note,
        tone_match_look=base.tone_match_look.scale_amounts(strength),
    )


def plan_without_perception(request: Request) -> Plan | None:
    """Return the plan if `request` is only a saved look that needs no layers, or else None."""
    look, options = request.saved_look, request.options
    if not look or look.needs_layers or options.emotion or options.match or request.reference_tones:
        return None
    return Plan(request, finalise_look(request, look))


def _create_scene_context(request: Request, region: Region) -> SceneContext:
    photo_tags = get_photo_tags(request, region)
    if match := request.options.match:
        return SceneContext(match.scene_tags, photo_tags, match.embedding)
    return SceneContext(photo_tags, photo_tags, region.detected_scene.embedding)


def _find_skip_reason(request: Request, region: Region) -> str:
    """Return the reason why the repaint of `request` would change no pixel, or "" if none."""
    options = region.options
    if not request.mode.has_repaint:
        return ""
    if request.options.strength == 0:
        return "the strength is 0"
    if not request.mode.masks_repaint:
        is_covered = options.protect is not None and options.protect.min() >= 0.5
        return "the protect mask covers the whole photo" if is_covered else ""
    if region.small_mask.max() >= _MIN_EDIT_WEIGHT:
        return ""
    causes = {"spare_people": options.spare_people, "protect": options.protect is not None}
    names = " or ".join(name for name, is_set in causes.items() if is_set)
    return f"all of the region is excluded by {names}" if names else "the region is empty"


def _list_rejections(selection: CueSelection) -> tuple[Rejection, ...]:
    """Return the distinct rejections of `selection`, excluding texts that are also selected."""
    selected_texts = {cue.text for cue in selection.cues}
    rejections = dict.fromkeys(selection.rejected)
    return tuple(rejection for rejection in rejections if rejection.text not in selected_texts)


def _describe_atmosphere_cues(
    request: Request, subgraph: Subgraph, context: SceneContext, selection: CueSelection
) -> Iterator[str]:
    """Yield a note if the target needs a repaint, and one for each cue with a substitute text."""
    emotion = subgraph.target.dominant_emotion
    is_treatment_only = not (
        request.mode.has_repaint or request.cue_options.has_fixed_look or subgraph.target.text
    )
    if is_treatment_only and is_atmosphere_insufficient(emotion, context.photo_tags):
        yield f"Light and colour can only hint at {emotion} here: a repaint would do more."
    for cue, definition, _ in selection.atmosphere_cues:
        if cue.text != definition.text:
            yield f'"{cue.text}" acts as "{definition.text}".'


def _describe_unused_inputs(
    request: Request, language_model: LanguageModel | None, rejected: tuple[Rejection, ...]
) -> Iterator[str]:
    """Yield a note for each input and each pin that had no effect."""
    if not request.mode.has_repaint:
        repaint_inputs = {"language model": language_model, "prompt": request.options.prompt}
        for name, value in repaint_inputs.items():
            if value:
                yield f"The {name} is not used, since nothing is repainted."
    for text, _, reason in rejected:
        if text in request.cue_options.pinned:
            yield f'The pinned "{text}" is not used: {reason}.'
