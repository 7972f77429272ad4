"""Composing a prompt from a caption and cues."""

from emokgedit.cues.composer import append_cues, append_global_cues, insert_cues
from emokgedit.cues.cue import REPAINT, Cue
from emokgedit.perception.objects.caption import Caption, Mention


def create_cue(text, cue_type, object_name):
    return Cue(text, cue_type, object_name, "fear", 1, (), REPAINT)


def test_inserted_cues_form_a_grammatical_sentence():
    cues = [
        create_cue("ash-grey", "colour", "dog"),
        create_cue("with glowing eyes and bared teeth", "expression", "dog"),
        create_cue("with wet fur", "texture", "dog"),
        create_cue("with a frown", "expression", "person"),
    ]
    subjects = [
        Mention("dog", "a", "dog", colour="brown"),
        Mention("person", "two", "people"),
        Mention("litter", "a", "litter"),
    ]
    caption = Caption(subjects, "in a park", "trees in the background")
    assert insert_cues(caption, cues, {"litter": "urn"}) == (
        "a photo of an ash-grey dog with glowing eyes, bared teeth and wet fur, two people, "
        "each with a frown, and an urn, in a park, trees in the background"
    )


def test_appended_cues_name_their_object_only_among_several_subjects():
    cues = [create_cue("wet", "state", "dog")]
    assert append_cues("Rex.", cues, {}, has_one_subject=True) == "Rex, wet"
    assert append_cues("Rex.", cues, {}, has_one_subject=False) == "Rex, the wet dog"


def test_global_cues_are_appended_once_in_type_order():
    fog, light = create_cue("fog", "weather", "park"), create_cue("dim light", "lighting", "park")
    assert append_global_cues("a dog.", [fog, light, fog]) == "a dog, dim light, fog"
