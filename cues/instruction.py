"""Composing the edit and preservation instructions for an instruction-based editor."""

import re
from collections.abc import Mapping, Sequence

from ..core.grammar import (
    add_article,
    attach_modifiers,
    contains_noun,
    join_with_and,
    partition_modifiers,
    pluralise_noun,
)
from ..core.scene import SceneObject
from ..perception.region.description import RegionDescription
from .composer import group_cues_by_object, list_global_cues
from .cue import Cue

_MAX_PRESERVED_OBJECTS = 2  # unedited objects that the instruction names
_LIGHTING_PATTERN = "with .* (rim|side) light"


def compose_instruction(
    description: RegionDescription, cues: Sequence[Cue], replacement_nouns: Mapping[str, str]
) -> str:
    """Return the instruction that applies `cues` to the scene of `description`.

    It has one command per edited object, one for the global cues, and a final "Keep" sentence.
    """
    texts_by_object, global_texts = group_cues_by_object(cues), list_global_cues(cues)
    objects = {
        scene_object.name: scene_object for scene_object in reversed(description.scene.objects)
    }
    names = [scene_object.name for scene_object in description.scene.objects]
    nouns = {
        name: pluralise_noun(name) if names.count(name) > 1 and scene_object.countable else name
        for name, scene_object in objects.items()
    }
    edited_names = list(dict.fromkeys([*texts_by_object, *replacement_nouns]))
    commands = [
        _compose_object_command(
            objects[name], nouns[name], texts_by_object.get(name, []), replacement_nouns.get(name)
        )
        for name in edited_names
    ]
    if global_texts:
        commands.append(f"Add {join_with_and(global_texts)}.")

    animate_names = [name for name in edited_names if "animate" in objects[name].traits]
    preserved = [_describe_preserved_pose(objects[name], nouns[name]) for name in animate_names]
    inanimate_phrases = [
        f"the {nouns[name]}"
        for name in edited_names
        if name not in animate_names and name not in replacement_nouns
    ]
    if not animate_names:
        preserved.append("every shape")
    elif inanimate_phrases:
        preserved.append(f"the shape of {join_with_and(inanimate_phrases)}")
    preserved += [
        f"the {nouns[name]}"
        for name in dict.fromkeys(names)
        if not (name in edited_names or objects[name].is_environment)
        and contains_noun(description.crop_caption, name)
    ][:_MAX_PRESERVED_OBJECTS]
    if edited_names and not global_texts:  # new light or weather also changes the background
        preserved.append("the background")
    return " ".join([*commands, f"Keep {join_with_and([*preserved, 'the framing'])} as they are."])


def _compose_object_command(
    scene_object: SceneObject, noun: str, texts: Sequence[str], replacement_noun: str | None
) -> str:
    """Return the command that applies the cue `texts` to `scene_object`, called `noun`."""
    if replacement_noun:
        return f"Turn the {noun} into {add_article(attach_modifiers(replacement_noun, texts))}."
    is_singular = noun == scene_object.name
    noun_phrase = " ".join(filter(None, ["the", scene_object.colour * is_singular, noun]))
    recipient = noun_phrase if is_singular else f"each {scene_object.name}"
    if lighting := next((text for text in texts if re.fullmatch(_LIGHTING_PATTERN, text)), None):
        if other_texts := [text for text in texts if text != lighting]:
            command = _compose_object_command(scene_object, noun, other_texts, None)
            return f"{command} Add {lighting.removeprefix('with ')}."
        return f"Light {recipient} {lighting}."
    adjectives, postmodifier = partition_modifiers(texts)
    if adjectives:
        modifiers = ", ".join(filter(None, [join_with_and(adjectives), postmodifier]))
        return f"Make {noun_phrase} {modifiers}."
    if not postmodifier.startswith("with "):
        return f"Show {noun_phrase} {postmodifier}."
    return f"Give {recipient} {postmodifier.removeprefix('with ')}."


def _describe_preserved_pose(scene_object: SceneObject, noun: str) -> str:
    """Return a phrase such as "the cat's pose" or "each person's identity and pose"."""
    possessive = f"the {noun}'s" if noun == scene_object.name else f"each {scene_object.name}'s"
    return f"{possessive} {'identity and pose' if scene_object.category == 'person' else 'pose'}"
