"""Scoring (eq. 7) and filtering (eq. 8) the paths of one object or scene into a `CuePool`."""

from collections import Counter
from typing import NamedTuple

from ..kg.graph import KnowledgeGraph
from ..kg.retrieval import ReasoningPath, StartNode
from ..kg.schema import SCENE
from .calibration import find_calibration_conflict
from .critic import check_demeaning_content, check_forbidden_content, check_plausibility
from .cue import REPAINT, Cue, CueOptions, CueRouting, Rejection

TOP_CUES = 15  # K
SIMILARITY_WEIGHT = 0.3  # lambda of eq. 7
MIN_INTENSITY = 0.15  # tau of eq. 8

_STRUCTURAL_TYPES = ("pose", "camera")  # a structure-preserving edit cannot apply these
_USER_CUE_BONUS = 2  # times the weight of a user's cue; above 0.5 it outranks every graph cue


class CuePool(NamedTuple):
    """The candidate cues of one object or scene."""

    start: StartNode
    cues: list[Cue]  # in the order in which to try them
    rejected: list[Rejection]


def compute_cue_score(similarity: float, intensity: float) -> float:
    """Return the weighted sum of `similarity` and `intensity` (eq. 7). All are in 0..1."""
    return SIMILARITY_WEIGHT * similarity + (1 - SIMILARITY_WEIGHT) * intensity


def build_cue_pool(
    graph: KnowledgeGraph, start: StartNode, paths: tuple[ReasoningPath, ...], options: CueOptions
) -> CuePool:
    """Rank `paths`, keep the `TOP_CUES` of each emotion, and reject those that fail a check."""
    is_paper = options.routing is CueRouting.PAPER
    graph_texts = [path.text for path in paths if not path.from_user]
    similarities = dict(
        zip(graph_texts, graph.compute_similarity(graph_texts, start.image_embedding), strict=True)
    )
    scores = {
        path: compute_cue_score(similarities.get(path.text, 1.0), path.intensity) for path in paths
    }
    ranked_paths = sorted(
        paths, key=lambda path: -scores[path] - _USER_CUE_BONUS * path.from_user * path.intensity
    )
    leading_user_cues, other_cues, rejected, counts = [], [], [], Counter[str]()
    for path in ranked_paths:
        if options.is_banned(path.text):
            rejected.append(Rejection(path.text, start.name, "banned"))
        elif is_paper or path.from_user or path.type not in _STRUCTURAL_TYPES:
            counts[path.emotion] += 1
            if counts[path.emotion] > TOP_CUES:
                continue
            if reason := find_calibration_conflict(path, start) or _find_failed_check(path, start):
                rejected.append(Rejection(path.text, start.name, reason))
            else:
                cues = leading_user_cues if path.from_user and not other_cues else other_cues
                cues.append(create_cue(start, path, scores[path]))
    if not is_paper:
        other_cues = _rotate_by_seed(other_cues, options.seed)
    return CuePool(start, leading_user_cues + other_cues, rejected)


def create_cue(start: StartNode, path: ReasoningPath, score: float) -> Cue:
    """Convert `path` to a cue for the repaint. The router may assign it to the atmosphere."""
    node_names = tuple(node.name for node in path.nodes)
    return Cue(path.text, path.type, start.name, path.emotion, score, node_names, REPAINT)


def _rotate_by_seed(ranked_cues: list[Cue], seed: int) -> list[Cue]:
    """Rotate each group of cues with equal emotion and type by `seed` positions."""
    groups: dict[tuple[str, str], list[Cue]] = {}
    for cue in ranked_cues:
        groups.setdefault((cue.emotion, cue.type), []).append(cue)
    return [
        group[(group.index(cue) + seed) % len(group)]
        for cue in ranked_cues
        for group in [groups[cue.emotion, cue.type]]
    ]


def _find_failed_check(path: ReasoningPath, start: StartNode) -> str | None:
    """Return why `path` fails the intensity check or the critic of eq. 8, or None."""
    if path.intensity < MIN_INTENSITY:
        return f"it evokes {path.emotion} too weakly ({path.intensity:.2f})"
    if reason := check_forbidden_content(
        path.text, "person" in start.tags
    ) or check_demeaning_content(path.text, start.tags):
        return reason
    return (
        None
        if start.node.type == SCENE
        else check_plausibility(path.text, start.node.name, start.tags)
    )
