"""Semantic calibration: rejecting cues that duplicate or contradict the detected attributes."""

from ..core.grammar import add_article, split_words
from ..kg.retrieval import ReasoningPath, StartNode
from ..kg.schema import SCENE
from .critic import find_contradiction

_TIMES_OF_DAY = ("day", "night", "sunset")  # a grade cannot convert one into another
_HIDDEN_FACE_ATTRIBUTES = {"distant", "turned"}
_ENVIRONMENTS = ("indoor", "outdoor", "unknown")
_MATERIAL_WORDS = {
    "fabric": {"wicker", "linen", "wool", "cotton", "cashmere", "cloth", "canvas", "carpeting"},
    "wood": {"wooden", "oak", "pine", "birch", "cedar", "timber"},
    "metal": {"metal", "steel", "iron", "chrome", "tin", "aluminium", "titanium", "lead", "mesh"},
    "stone": {
        "stone",
        "marble",
        "granite",
        "sandstone",
        "concrete",
        "alabaster",
        "slate",
        "brick",
        "plaster",
        "jade",
        "onyx",
        "quartz",
    },
    "glass": {"glass", "crystal"},
}


def find_calibration_conflict(path: ReasoningPath, start: StartNode) -> str | None:
    """Return why the cue of `path` does not apply to the object or scene `start`, or None."""
    cue_words, name = set(split_words(path.text)), start.replacement_noun or start.name
    is_object = start.node.type != SCENE
    if is_object and len(cue_words) == 1 and path.text.startswith(name.removesuffix("s")):
        return "it only repeats its noun"
    if cue_words <= start.detected_attributes:
        return f"the {name} is {path.text} already"
    if time_of_day := find_contradiction(
        path.text, start.detected_attributes.intersection(_TIMES_OF_DAY)
    ):
        return f"the photo was taken at another time of day ({time_of_day})"
    if environment := find_contradiction(path.text, start.tags.intersection(_ENVIRONMENTS)):
        return f"it does not suit the setting ({environment})"
    if path.type == "pose" and ("close-up" in start.detected_attributes or "baby" in start.tags):
        return f"this {name} cannot be seen to take a pose"
    if path.from_user:
        return None
    if path.type == "expression" and start.detected_attributes & _HIDDEN_FACE_ATTRIBUTES:
        return "no face can be made out"
    return _find_material_conflict(cue_words, start) if path.type == "material" else None


def _find_material_conflict(cue_words: set[str], start: StartNode) -> str | None:
    """Return why the material in `cue_words` is impossible for the object `start`, or None."""
    cue_materials = {material for material, names in _MATERIAL_WORDS.items() if cue_words & names}
    if cue_materials and not cue_materials & start.tags:
        return f"{add_article(start.node.name)} is not made of {min(cue_materials)}"
    detected_materials = start.detected_attributes & _MATERIAL_WORDS.keys()
    if detected_materials and not cue_materials & detected_materials:
        return f"the {start.node.name} is {min(detected_materials)}"
    return None
