"""Factories for the inputs that several nodes share."""

from typing import Any

from comfy_api.latest import io

from ..core.emotions import EMOTIONS
from .link_types import GRAPH, LANGUAGE_MODEL


def mark_advanced(node_input: Any) -> Any:
    """Make `node_input` optional, hide it until the user shows advanced inputs, and return it."""
    node_input.advanced = node_input.optional = True
    return node_input


def create_advanced_number_input(
    name: str, *, default: float, maximum: float, step: float, tooltip: str
) -> io.Input:
    """Return an advanced input with the range 0..`maximum`. It is an INT if `step` is 1."""
    input_type: Any = io.Int if step == 1 else io.Float
    return mark_advanced(
        input_type.Input(name, default=default, min=0, max=maximum, step=step, tooltip=tooltip)
    )


def create_text_input(name: str, tooltip: str, **settings: Any) -> io.Input:
    """Return an optional STRING input that is empty by default."""
    return io.String.Input(name, default="", optional=True, tooltip=tooltip, **settings)


def create_target_inputs() -> list[io.Input]:
    """Return the `emotion` and `blend` inputs, whose values `parse_target` combines."""
    return [
        io.Combo.Input(
            "emotion", list(EMOTIONS), default="awe", tooltip="How the photo should feel."
        ),
        create_text_input(
            "blend",
            "A mood in your own words, or several emotions with weights. If filled in, it replaces the emotion above.",
            placeholder="a lonely winter evening, or: awe, fear:0.5",
        ),
    ]


def create_recogniser_input() -> io.Input:
    """Return the input that selects the small or the large emotion recogniser."""
    return io.Combo.Input(
        "recogniser",
        ["small", "large"],
        default="small",
        optional=True,
        tooltip="The large one is a little more accurate, and downloads 3.5 GB once. The small one needs no more than an edit does.",
    )


def create_language_model_input() -> io.Input:
    """Return the optional input for the language model that rewrites the prompt."""
    return LANGUAGE_MODEL.Input(
        "language_model",
        optional=True,
        tooltip="From Emotion Language Model. It rewrites the repaint's prompt; a rewrite that fails its checks is not used.",
    )


def create_graph_input() -> io.Input:
    """Return the optional input for a custom knowledge graph."""
    return GRAPH.Input("graph", optional=True, tooltip="Your own graph or cues, from KG Loader.")


def create_resolution_input() -> io.Input:
    """Return the input that sets the crop's area to about `resolution` squared pixels."""
    tooltip = "What the repaint is shown has about this many pixels squared."
    return mark_advanced(
        io.Int.Input("resolution", default=1024, min=64, max=2048, step=32, tooltip=tooltip)
    )
