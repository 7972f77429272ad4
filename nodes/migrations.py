"""Migrate workflows saved by earlier releases when they are queued."""

from collections import deque
from typing import Any

from comfy_execution.graph_utils import is_link

_RADIUS_OUTPUT_INDEX = 1  # of DSEE Sampler


def migrate_request(request: dict[str, Any]) -> dict[str, Any]:
    """Link `harmonise_radius` from the sampler to each Emotion Stitch that lacks the link.

    Workflows saved before 0.8.0 have no such link. `request` is the body of a POST to /prompt.
    """
    nodes = request.get("prompt", {})
    for node_id, node in nodes.items():
        is_stitch = node.get("class_type") == "EmotionStitch"
        if is_stitch and (sampler_id := _find_upstream_sampler(nodes, node_id)):
            node["inputs"].setdefault("harmonise_radius", [sampler_id, _RADIUS_OUTPUT_INDEX])
    return request


def _find_upstream_sampler(nodes: dict[str, Any], stitch_id: str) -> str | None:
    """Return the id of the nearest DSEE Sampler upstream of the stitch's `image`, or None."""
    links, visited = deque([nodes[stitch_id].get("inputs", {}).get("image")]), set[str]()
    while links:
        link = links.popleft()
        if not is_link(link) or link[0] in visited or link[0] not in nodes:
            continue
        visited.add(node_id := link[0])
        if nodes[node_id].get("class_type") == "DSEESampler":
            return node_id
        links += nodes[node_id].get("inputs", {}).values()
    return None
