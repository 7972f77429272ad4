"""Composing the text for an instruction-based editor."""

from support.synthetic_scene import create_description, create_object, create_scene

from emokgedit.cues.cue import REPAINT, Cue
from emokgedit.cues.instruction import compose_instruction

DOG, BENCH = create_object("dog", "animal", {"animate"}), create_object("bench", "furniture")
DESCRIPTION = create_description(create_scene(DOG, BENCH))


def test_object_cue_preserves_pose_other_objects_and_background():
    cue = Cue("with wet fur", "texture", "dog", "sadness", 1, (), REPAINT)
    assert compose_instruction(DESCRIPTION, [cue], {}) == (
        "Give the dog wet fur. "
        "Keep the dog's pose, the bench, the background and the framing as they are."
    )


def test_global_cue_does_not_preserve_the_background():
    cue = Cue("thick fog", "weather", "park", "sadness", 1, (), REPAINT)
    assert compose_instruction(DESCRIPTION, [cue], {}) == (
        "Add thick fog. Keep every shape, the dog, the bench and the framing as they are."
    )
