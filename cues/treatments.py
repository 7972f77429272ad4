"""Selecting each emotion's treatment (a group of atmosphere cues) by the photo's scene tags."""

from statistics import fmean
from typing import NamedTuple

from torch import Tensor

from ..kg.graph import KnowledgeGraph
from ..kg.schema import ATTRIBUTE, EMOTION, Node
from .catalogue import CueDefinition, Treatment, load_treatments
from .ranking import compute_cue_score
from .scene_tags import MISSING_TAG_REASONS, PHOTO_CATEGORIES

_CATEGORY_BONUS = 2  # matching the photo's category counts as this many further tags
_MIN_ALTERNATIVES = 2  # so that another seed always selects another treatment


class SceneContext(NamedTuple):
    """The scene properties by which atmosphere cues are selected."""

    treatment_tags: frozenset[str]  # select the treatment; shared by a matched set
    photo_tags: frozenset[str]  # decide which cues are supported in this photo
    embedding: Tensor  # [D], unit length; shared by a matched set

    @property
    def category(self) -> str:
        """The photo's category, such as "portrait" or "street"."""
        [category] = self.treatment_tags & {*PHOTO_CATEGORIES}
        return category

    def find_missing_requirement(self, definition: CueDefinition) -> str | None:
        """Return why the photo does not support `definition`, or None if it does."""
        missing_tags = (tag for tag in definition.required_tags if tag not in self.photo_tags)
        return next((MISSING_TAG_REASONS[tag] for tag in missing_tags), None)


def select_treatment(
    graph: KnowledgeGraph, emotion: str, context: SceneContext, seed: int
) -> Treatment:
    """Return the treatment of `emotion` at index `seed`, modulo the number of alternatives.

    Treatments are ranked by their matching tags in `context`, then by mean cue score (eq. 7).
    """

    def compute_rank(treatment: Treatment) -> tuple[int, float]:
        matches = [tags for tags in treatment.tag_sets if tags <= context.treatment_tags]
        specificities = (
            len(tags) + _CATEGORY_BONUS * len(tags & {*PHOTO_CATEGORIES}) for tags in matches
        )
        scores = (score_definition(graph, cue, emotion, context) for cue in treatment.cues)
        return max(specificities, default=0), fmean(scores)

    ranks = {treatment: compute_rank(treatment) for treatment in load_treatments(emotion)}
    ranked = sorted(ranks, key=ranks.__getitem__, reverse=True)
    matching_count = sum(specificity > 0 for specificity, _ in ranks.values())
    return ranked[seed % max(_MIN_ALTERNATIVES, matching_count)]


def score_definition(
    graph: KnowledgeGraph, definition: CueDefinition, emotion: str, context: SceneContext
) -> float:
    """Return the cue score (eq. 7) of `definition`, or 0 if `graph` has no edge to `emotion`."""
    edge = graph.network.get_edge_data(Node(ATTRIBUTE, definition.text), Node(EMOTION, emotion))
    if not edge:
        return 0.0
    [similarity] = graph.compute_similarity([definition.text], context.embedding)
    return compute_cue_score(similarity, edge["weight"])
