"""Selecting the cues that the repaint receives as prompt text."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import takewhile

from ..kg.retrieval import Subgraph
from ..kg.schema import GLOBAL_CUE_TYPES, OBJECT_CUE_TYPES
from .composer import TOKEN_LIMIT
from .critic import check_forbidden_content, find_contradiction
from .cue import REPAINT, Cue, CueOptions, CueRouting, Rejection
from .prompts import PromptSet
from .ranking import CuePool
from .routing import create_pinned_cue

type TokenCounter = Callable[[str], int]

_MAX_CUES_PER_OBJECT = 2
_MAX_EDITED_OBJECTS = 2  # with more, SDXL attaches cues to the wrong object
_TYPE_PRIORITY = ("expression", "state", None, None)  # None accepts any type


class PromptCueSelector:
    """Adds consistent cues to `fixed_cues`, keeping each emotion near its target weight.

    `pools` holds one pool for each object of the region, and last the pool of the scene.
    """

    def __init__(
        self,
        subgraph: Subgraph,
        options: CueOptions,
        pools: Sequence[CuePool],
        fixed_cues: Sequence[Cue],
    ) -> None:
        self.subgraph, self.options, self.pools = subgraph, options, pools
        self.cues = [*fixed_cues]
        self.rejected = [rejection for pool in pools for rejection in pool.rejected]
        self.replacement_nouns = {
            pool.start.name: pool.start.replacement_noun
            for pool in pools
            if pool.start.replacement_noun
        }
        self._required_count = len(fixed_cues) + 1  # the first cues, which are never truncated

    def add_pin(self, phrase: str, cue: Cue) -> None:
        """Add `cue`, resolved from the pinned `phrase`, or reject it if banned or forbidden."""
        objects = self.subgraph.description.scene.objects
        people = {
            scene_object.name for scene_object in objects if scene_object.category == "person"
        }
        is_literal = cue == create_pinned_cue(phrase, self.subgraph)
        describes_people = cue.on in people or (is_literal and bool(people))
        reason = (
            "banned"
            if self.options.is_banned(phrase)
            else check_forbidden_content(phrase, describes_people)
        )
        if reason:
            self.rejected.append(Rejection(phrase, cue.on, reason))
        elif all(other.text != cue.text for other in self.cues):
            self.cues.append(cue)
            self._required_count = len(self.cues)

    def add_graph_cues(self) -> None:
        """Add cues from `pools` in descending priority, because truncation starts at the end."""
        *object_pools, scene_pool = self.pools
        is_paper = self.options.routing is CueRouting.PAPER
        user_texts = {cue.text for cue in self.subgraph.graph.user_cues}
        usable_pools = [pool for pool in object_pools if pool.cues]
        visible_pools = [
            pool for pool in usable_pools if "tiny" not in pool.start.detected_attributes
        ]
        for start, cues, _ in visible_pools[:_MAX_EDITED_OBJECTS] or usable_pools[:1]:
            self._add_best_cue(list(takewhile(lambda cue: cue.text in user_texts, cues)))
            # For a person, more than an expression would change the clothes or the lighting.
            self._add_object_cues(cues, stop_at_expression="person" in start.tags and not is_paper)
        if is_paper:
            for cue_type in GLOBAL_CUE_TYPES:
                self._add_best_cue(scene_pool.cues, cue_type)
            self._add_best_cue(self.pools[0].cues, "pose")

    def truncate_to_token_limit(self, count_tokens: TokenCounter) -> None:
        """Reject the last optional cues until the local prompt fits in `TOKEN_LIMIT`."""
        while len(self.cues) > self._required_count:
            prompts = PromptSet(self.subgraph.description, (*self.cues,), self.replacement_nouns)
            if count_tokens(prompts.local_prompt) <= TOKEN_LIMIT:
                return
            cue = self.cues.pop()
            self.rejected.append(Rejection(cue.text, cue.on, "the prompt has no room for it"))

    def _add_object_cues(self, candidates: list[Cue], stop_at_expression: bool) -> None:
        for cue_type in _TYPE_PRIORITY:
            types = [cue.type for cue in self._get_object_cues(candidates[0].on)]
            if len(types) >= _MAX_CUES_PER_OBJECT or (stop_at_expression and "expression" in types):
                return
            self._add_best_cue(candidates, cue_type)

    def _add_best_cue(self, candidates: list[Cue], cue_type: str | None = None) -> None:
        """Add the highest-priority cue in `candidates` of `cue_type` that has no contradiction."""
        available = [
            cue for cue in candidates if cue_type in (None, cue.type) and self._is_slot_free(cue)
        ]
        if not available:
            return
        # Prefer the object's existing emotion, so that a blend does not give it opposing cues.
        object_emotions = {cue.emotion for cue in self._get_object_cues(available[0].on)}
        deficits = self._compute_emotion_deficits()
        available.sort(key=lambda cue: (cue.emotion not in object_emotions, -deficits[cue.emotion]))
        for cue in available:
            texts = [
                other.text for other in self.cues if other.on == cue.on or other.type == "weather"
            ]
            if not (conflict := find_contradiction(cue.text, texts)):
                self.cues.append(cue)
                return
            self.rejected.append(Rejection(cue.text, cue.on, f'it contradicts "{conflict}"'))

    def _compute_emotion_deficits(self) -> dict[str, float]:
        """Return each emotion's expected cue count (by target weight) minus its actual count."""
        target = self.subgraph.target
        if target.text:  # for a named mood, object cues use the dominant emotion
            return target.weights
        counts = Counter(cue.emotion for cue in self.cues if cue.by == REPAINT)
        return {
            emotion: weight * (counts.total() + 1) - counts[emotion]
            for emotion, weight in target.weights.items()
        }

    def _get_object_cues(self, object_name: str) -> list[Cue]:
        return [cue for cue in self.cues if cue.on == object_name and cue.type in OBJECT_CUE_TYPES]

    def _is_slot_free(self, cue: Cue) -> bool:
        """Return whether the object of `cue` has no cue of the same type or text."""
        return not any(
            other.on == cue.on and (other.type == cue.type or other.text == cue.text)
            for other in self.cues
        )
