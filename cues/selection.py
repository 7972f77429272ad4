"""The entry point of cue selection. `select_cues` runs once for each plan."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

from ..kg.retrieval import Subgraph
from ..networks.models import Models
from .catalogue import load_catalogue
from .composer import estimate_token_count
from .cue import ATMOSPHERE, REPAINT, Cue, CueOptions, CueRouting, Rejection
from .prompt_selection import PromptCueSelector, TokenCounter
from .ranking import CuePool, build_cue_pool
from .routing import CueRouter, add_region_lighting
from .scene_selection import SceneCueSelector, SelectedCue
from .treatments import SceneContext


@dataclass(frozen=True)
class CueSelection:
    """The selected and the rejected cues of one plan."""

    cues: tuple[Cue, ...]
    rejected: tuple[Rejection, ...]
    atmosphere_cues: tuple[SelectedCue, ...]  # from which the look is built
    replacement_nouns: Mapping[str, str]

    def reject_repaint_cues(self, reason: str) -> Self:
        """Return a copy in which each cue of the repaint is rejected with `reason`."""
        rejected = (Rejection(cue.text, cue.on, reason) for cue in self.cues if cue.by == REPAINT)
        cues = tuple(cue for cue in self.cues if cue.by != REPAINT)
        return replace(self, cues=cues, rejected=(*self.rejected, *rejected), replacement_nouns={})


def select_cues(
    subgraph: Subgraph,
    options: CueOptions,
    context: SceneContext,
    models: Models,
    count_tokens: TokenCounter = estimate_token_count,
) -> CueSelection:
    """Select and route the cues of `subgraph`: pinned phrases, scene cues, then object cues."""
    has_prompt = options.routing is not CueRouting.ATMOSPHERE_ONLY and not options.user_prompt
    pools = _build_repaint_pools(subgraph, options, context) if has_prompt else []
    router = CueRouter(subgraph, options, context, models, pools)
    pin_routes = {phrase: router.route_pin(phrase) for phrase in options.pinned}

    scene = SceneCueSelector(router)
    for route in pin_routes.values():
        if not route.is_prompt_text:
            scene.add_route(route)
    if options.routing is not CueRouting.PAPER and not options.has_fixed_look:
        scene.add_mood_cues()
        scene.add_emotion_cues()
    cues = [selected.cue for selected in scene.selected]
    atmosphere_cues = tuple(
        selected for selected in scene.selected if selected.cue.by == ATMOSPHERE
    )
    if not has_prompt:
        rejected_by_text = {rejection.text: rejection for rejection in scene.rejected}
        return CueSelection(tuple(cues), tuple(rejected_by_text.values()), atmosphere_cues, {})

    cues += [cue for cue in scene.prompt_cues if cue.text not in pin_routes]
    if options.routing is CueRouting.PAPER:
        cues += _create_paper_mood_cues(subgraph, options, context)
    prompt = PromptCueSelector(subgraph, options, pools, cues)
    for phrase, route in pin_routes.items():
        if route.is_prompt_text:
            prompt.add_pin(phrase, route.cue)
    prompt.add_graph_cues()
    prompt.truncate_to_token_limit(count_tokens)
    return CueSelection(
        tuple(add_region_lighting(prompt.cues)),
        (*scene.rejected, *prompt.rejected),
        atmosphere_cues,
        prompt.replacement_nouns,
    )


def _build_repaint_pools(
    subgraph: Subgraph, options: CueOptions, context: SceneContext
) -> list[CuePool]:
    """Return one pool per object of `subgraph`, and a scene pool that only paper mode fills."""
    *object_branches, (scene_start, scene_paths) = subgraph.branches
    is_paper = options.routing is CueRouting.PAPER
    scene_paths = tuple(
        path for path in scene_paths if is_paper and _is_supported(path.text, context)
    )
    return [
        build_cue_pool(subgraph.graph, start, paths, options)
        for start, paths in (*object_branches, (scene_start, scene_paths))
    ]


def _create_paper_mood_cues(
    subgraph: Subgraph, options: CueOptions, context: SceneContext
) -> list[Cue]:
    """Return the target moods' cues for the repaint, excluding banned and unsupported cues."""
    scene_name, emotion = subgraph.description.scene.place.name, subgraph.target.dominant_emotion
    mood_names = {text: mood.name for mood, _ in subgraph.target.moods for text in mood.cues}
    return [
        Cue(
            text,
            load_catalogue()[text].type,
            scene_name,
            emotion,
            1.0,
            (mood, text, emotion),
            REPAINT,
        )
        for text, mood in mood_names.items()
        if _is_supported(text, context) and not options.is_banned(text)
    ]


def _is_supported(text: str, context: SceneContext) -> bool:
    return text not in load_catalogue() or not context.find_missing_requirement(
        load_catalogue()[text]
    )
