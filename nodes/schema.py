"""The schema fields shared by all EmoKGEdit nodes."""

from typing import Any

from comfy_api.latest import io

from ..core.emotions import EMOTIONS

_CATEGORY = "EmoKGEdit"
# Non-output nodes with a panel. ComfyUI must resend their UI payload on a cache hit.
_PANEL_NODE_IDS = ("EmotionRegion", "KGRetrieve", "CueTransfer", "EmotionPick", "EmotionPlan")


def create_schema(node_id: str, display_name: str, description: str, **fields: Any) -> io.Schema:
    """Return the schema of `node_id` with `fields`, the shared category and search aliases."""
    aliases = [_CATEGORY, "emotion", "mood", "feeling"]
    return io.Schema(
        node_id,
        display_name,
        _CATEGORY,
        description=description,
        search_aliases=[*aliases, *EMOTIONS] if node_id == "EmotionEdit" else aliases,
        has_intermediate_output=node_id in _PANEL_NODE_IDS,
        **fields,
    )
