"""The UI payloads that the nodes send to the browser. The panels in js/ read their keys."""

from collections.abc import Callable, Sequence
from typing import Any

from torch import Tensor

from ..core.emotions import Target
from ..core.scene import Scene
from ..imaging.conversion import encode_data_uri
from ..imaging.resampling import resize
from ..kg.retrieval import Subgraph
from ..perception.emotion.attribution import Cause
from ..perception.emotion.scores import Scores, describe_shift, format_scores, get_top_emotion
from ..perception.region.description import RegionDescription
from ..perception.region.region import Region
from ..perception.visualisation import draw_heat_map
from ..pipeline.plan import Plan
from ..pipeline.ranking import Rating, find_best_index
from ..pipeline.result import Result

PanelEntry = dict[str, Any]

UI_KEY = "emokgedit"

_MAX_ENTRIES = 8  # per batch; limits the size of the payload
_MAX_PATHS_PER_START = 4  # per start node, divided among the target's emotions
_PREVIEW_SIZE = 512  # the longer side of a preview, in pixels
_CANDIDATE_PREVIEW_SIZE = 192  # smaller, because a panel shows many candidates
_OUTSIDE_REGION_BRIGHTNESS = 0.25  # dims the region preview outside the mask


def create_ui_payload[Item](
    create_entry: Callable[[Item], PanelEntry], items: Sequence[Item]
) -> dict[str, list[PanelEntry]]:
    """Return a payload with `create_entry(item)` for the first `_MAX_ENTRIES` of `items`."""
    return {UI_KEY: [create_entry(item) for item in items[:_MAX_ENTRIES]]}


def create_region_entry(region: Region, description: RegionDescription) -> PanelEntry:
    """Return the region and heat map previews, the detected objects and the caption."""
    scene = description.scene
    mask = resize(region.small_mask, scene.pixels.shape[-2], scene.pixels.shape[-1])
    brightness = _OUTSIDE_REGION_BRIGHTNESS + (1 - _OUTSIDE_REGION_BRIGHTNESS) * mask
    return {
        "layers": {
            "region": _encode_preview(scene.pixels * brightness),
            "heat": _encode_preview(draw_heat_map(scene, region.heat)),
        },
        "objects": [
            {
                "name": detection.name,
                "box": detection.box,
                "in_region": detection in description.objects,
            }
            for detection in scene.objects
        ],
        "caption": description.caption,
        "note": description.warning,
    }


def create_paths_entry(subgraph: Subgraph) -> PanelEntry:
    """Return the highest-intensity paths per start node of `subgraph`, and the path count."""
    paths_per_emotion = max(1, _MAX_PATHS_PER_START // len(subgraph.target.weights))
    rows = []
    for start, paths in subgraph.branches:
        for emotion in subgraph.target.weights:
            emotion_paths = [path for path in paths if path.emotion == emotion]
            emotion_paths.sort(key=lambda path: -path.intensity)
            rows += [
                {
                    "start": start.node.name,
                    "cue": path.text,
                    "emotion": emotion,
                    "weight": path.intensity,
                }
                for path in emotion_paths[:paths_per_emotion]
            ]
    path_count = sum(len(paths) for _, paths in subgraph.branches)
    return {"scene": subgraph.description.scene.place.name, "paths": rows, "total": path_count}


def create_cues_entry(plan: Plan) -> PanelEntry:
    """Return the prompts of `plan`, and its selected and rejected cues."""
    return {
        "prompt": plan.prompt,
        "local_prompt": plan.local_prompt,
        "note": plan.note,
        "instruction": plan.instruction,
        "chosen": [cue._asdict() for cue in plan.cues],
        "rejected": [rejection._asdict() for rejection in plan.rejected],
    }


def create_plan_entry(plan: Plan) -> PanelEntry:
    """Return the cues entry of `plan`, merged with its region entry if it has a region."""
    if not (plan.region and plan.description):
        return create_cues_entry(plan)
    return create_region_entry(plan.region, plan.description) | create_cues_entry(plan)


def create_candidate_plans_entry(plans: Sequence[Plan]) -> PanelEntry:
    """Return the panel entry of `plans[0]`, with the cues entry of each plan under "plans"."""
    return create_plan_entry(plans[0]) | {"plans": list(map(create_cues_entry, plans))}


def create_result_entry(result: Result) -> PanelEntry:
    """Return the plan entry of `result`, with before and after previews and the ratings."""
    plan = result.plan
    return {
        **create_plan_entry(plan),
        "note": result.note,
        "before": _encode_preview(plan.request.photo.thumbnail),
        "after": _encode_preview(result.photo.thumbnail),
        "repaint_prompt": plan.repaint_prompt,
        "evaluations": result.evaluations,
        **create_ratings_entry(result.ratings),
    }


def create_ratings_entry(ratings: Sequence[Rating]) -> PanelEntry:
    """Return a preview, the emotion gain and a "best" flag for each item of `ratings`."""
    best_rating = ratings and ratings[find_best_index(ratings)]
    return {
        "candidates": [
            {
                "picture": encode_data_uri(rating.thumbnail, _CANDIDATE_PREVIEW_SIZE),
                "gain": rating.gain,
                "best": rating is best_rating,
            }
            for rating in ratings
        ]
    }


def create_scores_entry(
    after: tuple[Scene, Scores],
    before: tuple[Scene, Scores] | None,
    causes: Sequence[Cause],
    target: Target | None,
    note: str,
) -> PanelEntry:
    """Return the panel entry for `after` and `causes`, with the score change from any `before`."""
    _, scores = after
    entry = {
        "emotion": get_top_emotion(scores),
        "causes": [{"name": cause.name, "adds": cause.contribution} for cause in causes],
        "shift": describe_shift(before[1], scores, target) if before else "",
        "after": _create_scored_scene_entry(*after, note),
    }
    if before:
        entry["before"] = _create_scored_scene_entry(*before, note)
    return entry


def create_saved_photo_entry(image: Tensor, name: str, note: str) -> PanelEntry:
    """Return a preview of `image` [3, H, W] in 0..1, with its file `name` and encoder `note`."""
    return {"picture": _encode_preview(image), "name": name, "note": note}


def create_text_entry(text: str) -> PanelEntry:
    """Return an entry that displays `text`."""
    return {"text": text}


def _create_scored_scene_entry(scene: Scene, scores: Scores, note: str) -> PanelEntry:
    summary = f"{format_scores(scores)} {note}".strip()
    return {"picture": _encode_preview(scene.pixels), "scores": scores, "summary": summary}


def _encode_preview(image: Tensor) -> str:
    """Return `image` as a data URI, because the history outlives ComfyUI's temporary files."""
    return encode_data_uri(image, _PREVIEW_SIZE)
