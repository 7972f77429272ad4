"""Link validation on prompts whose input values are not all links."""

from types import SimpleNamespace

import pytest
from support.server import create_node

from emokgedit import EmoKGEditError
from emokgedit.nodes.link_validation import LinkValidator

BOX = {"x": 10, "y": 10, "width": 100, "height": 80}
NON_LINKS = [[], [BOX], [BOX, BOX], [1, 2], [[0, 1], 0], ["a", "b", "c"], ["absent", 0], BOX, "", 3]


def create_validator(filler, **inputs):
    """Return the validator of a node with `inputs`. Other nodes' unlinked inputs are `filler`."""
    prompt = {
        "photo": create_node("LoadImage", image=filler),
        "region": create_node("EmotionRegion", image=filler),
        "plan": create_node("EmotionPlan", image=["photo", 0]),
        "linked_plan": create_node("EmotionPlan", image=["photo", 0], whole_frame=["photo", 1]),
        "cues": create_node("CueTransfer", subgraph=filler),
        "stitch": create_node("EmotionStitch", placement=["cues", 0], image=filler),
        "editor": create_node("DSEESampler", latent=filler, image=["photo", 0]),
        "text": create_node("CLIPTextEncode", text=["cues", 0], clip=filler),
        "validated": create_node("Validated", **inputs),
    }
    hidden = SimpleNamespace(prompt=prompt, unique_id="validated")
    return LinkValidator(SimpleNamespace(hidden=hidden))


@pytest.mark.parametrize("value", NON_LINKS, ids=repr)
def test_non_link_inputs_count_as_unconnected(value):
    input_names = ("image", "plan", "cues", "source", "positive", "latent")
    validator = create_validator(value, **dict.fromkeys(input_names, value))
    validator.check_same_frame("image", "plan", "")
    validator.check_editor_received_crop()
    validator.check_stitch_connected()
    validator.check_conditioning_links()


@pytest.mark.parametrize("value", NON_LINKS, ids=repr)
def test_invalid_links_are_detected_among_non_link_values(value):
    links = {"image": ["editor", 0], "plan": ["plan", 0], "cues": ["cues", 0]}
    validator = create_validator(value, source=["text", 0], positive=["editor", 0], **links)
    for check, message in [
        (lambda: validator.check_same_frame("image", "plan", ""), "derives from the whole photo"),
        (validator.check_editor_received_crop, "got the whole photo"),
        (validator.check_stitch_connected, "would be discarded"),
        (validator.check_conditioning_links, "swapped"),
    ]:
        with pytest.raises(EmoKGEditError, match=message):
            check()


def test_linked_whole_frame_matches_only_photo_and_crop():
    links = {"photo": ["photo", 0], "crop": ["plan", 1], "heat_map": ["region", 1]}
    validator = create_validator("", plan=["linked_plan", 0], **links)
    validator.check_same_frame("photo", "plan", "")
    validator.check_same_frame("crop", "plan", "")
    with pytest.raises(EmoKGEditError, match="a heat map"):
        validator.check_same_frame("heat_map", "plan", "")
