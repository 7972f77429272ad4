"""Per-item execution of the nodes that receive their inputs as lists."""

from collections.abc import Callable
from typing import Any

from comfy_api.latest import io

from .conversions import to_photos
from .models import create_editor
from .ui_payloads import UI_KEY


def map_over_lists(
    execute_item: Callable[..., io.NodeOutput], inputs: dict[str, list[Any]]
) -> io.NodeOutput:
    """Call `execute_item` once per index of `inputs`, and concatenate its list outputs.

    A shorter input list repeats its last item, as in ComfyUI.
    """
    outputs = [
        execute_item(**{name: items[min(index, len(items) - 1)] for name, items in inputs.items()})
        for index in range(max(map(len, inputs.values())))
    ]
    columns = zip(*(output.args for output in outputs), strict=True)
    entries = [
        entry for output in outputs if isinstance(output.ui, dict) for entry in output.ui[UI_KEY]
    ]
    return io.NodeOutput(
        *([item for items in column for item in items] for column in columns),
        ui={UI_KEY: entries} if entries else {},
    )


def resolve_match(inputs: dict[str, list[Any]]) -> dict[str, list[Any]]:
    """Replace each true `match` flag with the `Match` of all photos in the `image` list."""
    flags, match = inputs.get("match", [False]), None
    if any(flags):
        photos = (photo for batch in inputs["image"] for photo in to_photos(batch))
        match = create_editor(inputs.get("graph", [None])[0]).match(photos)
    return inputs | {"match": [match if flag else None for flag in flags]}
