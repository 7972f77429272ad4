"""Selecting the whole-scene cues: lighting, weather and tone."""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple

from .catalogue import CueDefinition, load_catalogue
from .critic import find_contradiction
from .cue import Cue, Rejection
from .ranking import build_cue_pool
from .routing import CueRouter, Route


class SelectedCue(NamedTuple):
    """A selected cue with the catalogue entry that implements it."""

    cue: Cue
    definition: CueDefinition
    weight: float  # 0..1; scales the entry's amounts


class SceneCueSelector:
    """Accumulates scene cues in order of priority, and rejects banned or contradictory ones."""

    def __init__(self, router: CueRouter) -> None:
        self.router, self.subgraph, self.options = router, router.subgraph, router.options
        self.selected: list[SelectedCue] = []
        self.prompt_cues: list[Cue] = []  # the user's cues that were routed to the repaint as text
        self.rejected: list[Rejection] = []
        self._filled_slots: set[tuple[str, str]] = set()  # (emotion, cue type)

    def add_route(self, route: Route, weight: float = 1.0) -> bool:
        """Record `route`, and return whether its catalogue entry is now selected."""
        cue, definition, reason = route
        if route.is_prompt_text:
            self.prompt_cues.append(cue)
            return False
        for index, selected in enumerate(self.selected):
            if selected.definition is definition:  # two emotions of a blend may share a cue
                self.selected[index] = selected._replace(weight=min(1.0, selected.weight + weight))
                return True
        if definition and not (reason := self._find_conflict(cue, definition)):
            self.selected.append(SelectedCue(cue, definition, weight))
            return True
        self.rejected.append(Rejection(cue.text, cue.on, reason))
        return False

    def add_mood_cues(self) -> None:
        """Add the cues of the target's moods. Season and time-of-day modifiers take precedence."""
        moods = sorted(
            self.subgraph.target.moods, key=lambda weighted_mood: not weighted_mood[0].is_modifier
        )
        for mood, weight in moods:
            emotion = max(mood.blend, key=mood.blend.__getitem__)
            for text in mood.cues:
                route = self.router.route_definition(load_catalogue()[text], emotion, mood.name)
                if route.definition or mood.is_modifier:  # only a season or time is reported
                    self.add_route(route, math.sqrt(weight))

    def add_emotion_cues(self) -> None:
        """Add the scene cues from the user's cue sheet, then each target emotion's treatment."""
        graph, (start, paths) = self.subgraph.graph, self.subgraph.branches[-1]
        pool = build_cue_pool(graph, start, paths, self.options)
        user_texts = {path.text for path in paths if path.from_user}
        self.rejected += [
            rejection
            for rejection in pool.rejected
            if rejection.text in user_texts or not graph.has_treatments
        ]
        user_cues = (cue for cue in pool.cues if cue.text in user_texts)
        self._fill_slots(user_cues, self.router.route_user_cue)
        weights = self._compute_treatment_weights()
        if graph.has_treatments:
            for emotion, weight in weights.items():
                self._add_treatment(emotion, weight)
        else:
            graph_cues = (
                cue
                for cue in pool.cues
                if cue.text not in user_texts and cue.emotion in weights and cue.type != "mood"
            )
            self._fill_slots(graph_cues, self.router.route_graph_cue)

    def _fill_slots(self, cues: Iterable[Cue], route_cue: Callable[[Cue], Route]) -> None:
        """Select at most one of `cues` for each emotion and cue type."""
        weights = self.subgraph.target.weights
        norm = math.hypot(*weights.values())
        for cue in cues:
            is_free = (cue.emotion, cue.type) not in self._filled_slots
            if is_free and self.add_route(route_cue(cue), weights[cue.emotion] / norm):
                self._filled_slots.add((cue.emotion, cue.type))

    def _compute_treatment_weights(self) -> dict[str, float]:
        """Return each emotion's treatment weight, excluding moods that define their own cues."""
        target, weights = self.subgraph.target, Counter[str]()
        for mood, mood_weight in target.moods:
            if not mood.cues:
                weights.update({name: mood_weight * part for name, part in mood.blend.items()})
        norm = math.hypot(*target.weights.values())
        return {name: min(1.0, weights[name] / norm) for name in target.weights if name in weights}

    def _add_treatment(self, emotion: str, weight: float) -> None:
        user_cues, category = self.subgraph.graph.user_cues, self.router.context.category
        disabled_texts = {
            cue.text for cue in user_cues if cue.emotion == emotion and not cue.weight
        }
        for definition in self.router.treatments[emotion].cues:
            # A user's tone cue replaces the treatment's. Cues of other types are added to it.
            is_replaced = definition.type == "tone" and (emotion, "tone") in self._filled_slots
            route = self.router.route_definition(definition, emotion, category)
            if route.definition and not is_replaced and definition.text not in disabled_texts:
                self.add_route(route, weight)

    def _find_conflict(self, cue: Cue, definition: CueDefinition) -> str:
        """Return a rejection reason if `cue` is banned or contradicts a selected cue, or ""."""
        if self.options.is_banned(cue.text) or any(
            map(definition.matches_phrase, self.options.banned)
        ):
            return "banned"
        for other in self.selected:
            is_same_treatment = other.cue.path[::2] == cue.path[::2]  # origin and emotion
            if not is_same_treatment and (
                definition.conflicts_with(other.definition)
                or find_contradiction(definition.text, [other.definition.text])
            ):
                return f'it contradicts "{other.cue.text}"'
        return ""
