"""Assigning each cue to the atmosphere or to the repaint. No other module makes that decision."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ..core.grammar import contains_phrase
from ..kg.retrieval import Subgraph, is_cue_applicable
from ..kg.schema import OBJECT_CUE_TYPES
from ..networks.models import Models
from .catalogue import (
    CueDefinition,
    Treatment,
    find_definition_by_embedding,
    find_definition_by_words,
    load_catalogue,
    load_treatments,
)
from .cue import ATMOSPHERE, REPAINT, Cue, CueOptions, CueRouting
from .ranking import CuePool, create_cue
from .treatments import SceneContext, score_definition, select_treatment

_NEEDS_REPAINT = "it needs a repaint"
_REPLACED_BY_PROMPT = "your prompt replaces ours"


class Route(NamedTuple):
    """The routing result for one cue, whose `by` names the stage."""

    cue: Cue
    definition: CueDefinition | None = None  # the catalogue entry that implements the cue, if any
    rejection_reason: str = ""  # set if no stage can apply the cue

    @property
    def is_prompt_text(self) -> bool:
        """Whether the cue is sent to the repaint as text (no `definition` and no rejection)."""
        return not (self.definition or self.rejection_reason)


@dataclass(frozen=True, eq=False)
class CueRouter:
    """Routes the cues of one plan according to `options.routing`."""

    subgraph: Subgraph
    options: CueOptions
    context: SceneContext
    models: Models
    repaint_pools: Sequence[CuePool]

    @cached_property
    def treatments(self) -> dict[str, Treatment]:
        """The selected treatment of each target emotion."""
        return {
            emotion: select_treatment(self.subgraph.graph, emotion, self.context, self.options.seed)
            for emotion in self.subgraph.target.weights
        }

    def route_pin(self, phrase: str) -> Route:
        """Return the `Route` of the pinned `phrase`, using the first matching rule below.

        1. A cue that the graph has for an object in the region.
        2. A catalogue entry that the photo supports.
        3. A candidate of the repaint that contains the phrase, or else the phrase as prompt text.
        """
        routing, literal_cue = self.options.routing, create_pinned_cue(phrase, self.subgraph)
        if routing is not CueRouting.ATMOSPHERE_ONLY and (cue := self._find_object_cue(phrase)):
            return self._route_to_repaint(cue)
        if routing is CueRouting.PAPER:
            route = self._route_to_repaint(literal_cue)
        else:
            route = self.route_user_cue(literal_cue)
        if not route.is_prompt_text:
            return route
        candidates = (cue for pool in self.repaint_pools for cue in pool.cues)
        return Route(
            next((cue for cue in candidates if contains_phrase(cue.text, phrase)), literal_cue)
        )

    def route_user_cue(self, cue: Cue) -> Route:
        """Route the user's scene `cue` to its nearest catalogue entry, or else to the repaint."""
        route = self._route_to_definition(cue, self._find_definition(cue))
        if route.rejection_reason and self.options.routing is not CueRouting.ATMOSPHERE_ONLY:
            return self._route_to_repaint(cue)
        return route

    def route_graph_cue(self, cue: Cue) -> Route:
        """Route the graph's scene `cue` to a catalogue entry in a treatment of `cue.emotion`."""
        definition = self._find_definition(cue)
        if not any(definition in treatment.cues for treatment in load_treatments(cue.emotion)):
            # "Glacial colours" evoke awe, and their nearest entry, "faded colours", does not.
            entries = self.treatments[cue.emotion].cues
            definition = next(
                (candidate for candidate in entries if candidate.type == cue.type), None
            )
        return self._route_to_definition(cue, definition)

    def route_definition(self, definition: CueDefinition, emotion: str, origin: str) -> Route:
        """Route `definition` for `emotion`. `origin` is the mood or category that selected it."""
        score = score_definition(self.subgraph.graph, definition, emotion, self.context)
        scene_name, text = self.subgraph.description.scene.place.name, definition.text
        path = origin, text, emotion
        cue = Cue(text, definition.type, scene_name, emotion, score, path, ATMOSPHERE)
        return self._route_to_definition(cue, definition)

    def _route_to_definition(self, cue: Cue, definition: CueDefinition | None) -> Route:
        if not definition:
            return Route(cue, rejection_reason=_NEEDS_REPAINT)
        if reason := self.context.find_missing_requirement(definition):
            return Route(cue, rejection_reason=reason)
        alias = () if definition.text == cue.text else (f'as "{definition.text}"',)
        path = (*cue.path[:-1], *alias, cue.path[-1])
        stage = REPAINT if self.options.routing is CueRouting.REPAINT_ONLY else ATMOSPHERE
        return Route(cue._replace(type=definition.type, path=path, by=stage), definition)

    def _route_to_repaint(self, cue: Cue) -> Route:
        return Route(cue, rejection_reason=_REPLACED_BY_PROMPT if self.options.user_prompt else "")

    def _find_definition(self, cue: Cue) -> CueDefinition | None:
        """Return the catalogue entry that matches `cue` exactly, by words, or by embedding."""
        noun_embeddings = self.subgraph.graph.vocabulary.noun_embeddings
        return (
            load_catalogue().get(cue.text)
            or find_definition_by_words(cue.text, self.treatments[cue.emotion].cues)
            or find_definition_by_embedding(cue.text, cue.type, self.models, noun_embeddings)
        )

    def _find_object_cue(self, phrase: str) -> Cue | None:
        """Return `phrase` as a cue of an object in the region, for any emotion, or None."""
        graph, object_branches = self.subgraph.graph, self.subgraph.branches[:-1]
        for start, paths in object_branches:
            if path := next((path for path in paths if path.text == phrase), None):
                return create_cue(start, path, 1.0)
        attribute = graph.attributes.get(phrase)
        if attribute and attribute.type in OBJECT_CUE_TYPES:
            for start, _ in object_branches:
                if is_cue_applicable(graph, phrase, start):
                    cue = create_pinned_cue(phrase, self.subgraph)
                    return cue._replace(type=attribute.type, on=start.name)
        return None


def create_pinned_cue(phrase: str, subgraph: Subgraph) -> Cue:
    """Return `phrase` as a literal cue of the whole scene."""
    scene_name, emotion = subgraph.description.scene.place.name, subgraph.target.dominant_emotion
    return Cue(phrase, "effect", scene_name, emotion, 1.0, ("pinned", phrase, emotion), REPAINT)


def add_region_lighting(cues: Sequence[Cue]) -> list[Cue]:
    """Return `cues`, plus repaint copies of the tone and lighting cues if the repaint has none.

    The repaint has no cue if, for example, no object was detected.
    """
    if any(cue.by == REPAINT for cue in cues):
        return [*cues]
    lighting_cues = (cue for cue in cues if cue.type in ("tone", "lighting"))
    return [*cues, *(cue._replace(on="the region", by=REPAINT) for cue in lighting_cues)]
