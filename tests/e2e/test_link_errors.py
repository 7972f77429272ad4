"""The errors that a ComfyUI server reports for incorrect links between the stage nodes."""

import pytest
from skimage import data
from support.server import create_node, find_node_inputs, find_output_link

CROP_MASK_REMEDY = "Emotion Crop's image, and connect its mask"
STITCH_REMEDY = "Connect Emotion Stitch's image"


@pytest.fixture
def prompt(server):
    return server.load_released_workflow("Basic edit", DSEEInvert={"steps": 1})


@pytest.mark.parametrize(
    ("node_type", "input_name", "origin", "remedy"),
    [
        ("DSEESampler", "mask", ("EmotionRegion", 0), CROP_MASK_REMEDY),
        ("DSEESampler", "mask", ("LoadImage", 1), CROP_MASK_REMEDY),
        ("DSEESampler", "mask", ("InvertMask", 0), CROP_MASK_REMEDY),
        ("VAEEncode", "pixels", ("EmotionRegion", 5), "Encode Emotion Crop's image"),
        ("EmotionStitch", "image", ("LoadImage", 0), "from VAE Decode"),
        ("EmotionAtmosphere", "image", ("EmotionRegion", 5), STITCH_REMEDY),
        ("EmotionAtmosphere", "image", ("LoadImage", 0), STITCH_REMEDY),
        ("EmotionAtmosphere", "image", ("VAEDecode", 0), STITCH_REMEDY),
        ("EmotionAtmosphere", "protect", ("EmotionCrop", 1), "mask of the whole photo"),
        ("EmotionCrop", "image", ("EmotionRegion", 1), "that is named image"),
        ("KGRetrieve", "scene", ("EmotionRegion", 4), "Connect Emotion Crop's scene"),
    ],
)
def test_incorrect_link_error_includes_remedy(
    server, prompt, node_type, input_name, origin, remedy
):
    prompt["inverted"] = create_node("InvertMask", mask=find_output_link(prompt, "EmotionRegion"))
    find_node_inputs(prompt, node_type)[input_name] = find_output_link(prompt, *origin)
    assert remedy in server.run_prompt(prompt).error


def test_swapped_conditionings_are_rejected(server, prompt):
    inputs = find_node_inputs(prompt, "DSEESampler")
    inputs["source"], inputs["positive"] = inputs["positive"], inputs["source"]
    assert "swapped" in server.run_prompt(prompt).error


def test_crop_accepts_image_directly_from_loader(server, prompt):
    find_node_inputs(prompt, "EmotionCrop")["image"] = find_output_link(prompt, "LoadImage")
    assert server.run_prompt(prompt).error is None


def test_sampler_accepts_region_mask_with_whole_frame(server):
    prompt = server.load_released_workflow("Paper settings", DSEEInvert={"steps": 1})
    find_node_inputs(prompt, "DSEESampler")["mask"] = find_output_link(prompt, "EmotionRegion")
    [image] = server.run_prompt(prompt).download_images()
    assert image.shape == data.chelsea().shape and image.std() > 10
