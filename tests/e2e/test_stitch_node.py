"""Emotion Stitch on a ComfyUI server: the `harmonise_radius` link, alignment and the note."""

import numpy as np
import pytest
from skimage import data
from support.server import (
    SHIPPED_WORKFLOWS,
    WORKFLOWS_0_7_0,
    add_preview,
    create_node,
    find_node_inputs,
    find_output_link,
    remove_nodes,
)

PHOTO = data.chelsea().astype(int)
MASK_INDEX = np.s_[100:200, 150:300]
DEFAULT_RADIUS, WIDE_RADIUS = 3, 6


@pytest.fixture(scope="module", autouse=True)
def masked_input(server):
    server.save_masked_input("stitch.png", PHOTO, MASK_INDEX)


def create_prompt(server, directory=WORKFLOWS_0_7_0, **sampler_inputs):
    """Return "Stage by stage" of `directory` with a painted mask, ending at Emotion Stitch."""
    prompt = server.load_workflow(
        "Stage by stage",
        directory,
        LoadImage={"image": "stitch.png"},
        EmotionCrop={"resolution": 256},
        DSEEInvert={"steps": 1},
        DSEESampler=sampler_inputs,
    )
    find_node_inputs(prompt, "EmotionRegion")["mask"] = find_output_link(prompt, "LoadImage", 1)
    return add_preview(remove_nodes(prompt, "EmotionAtmosphere", "SaveImage"), "EmotionStitch")


def run_stitch(server, prompt):
    [image] = server.run_prompt(prompt).download_images("PreviewImage")
    return image


def test_stitched_area_grows_with_harmonise_radius(server):
    def count_changed_columns(radius):
        image = run_stitch(server, create_prompt(server, harmonise_radius=radius))
        return (image != PHOTO).any((0, 2)).sum()

    assert count_changed_columns(DEFAULT_RADIUS) + 10 < count_changed_columns(WIDE_RADIUS)


def test_released_workflow_without_radius_link_matches_linked_workflow(server):
    released = create_prompt(server, harmonise_radius=WIDE_RADIUS)
    linked = create_prompt(server, SHIPPED_WORKFLOWS, harmonise_radius=WIDE_RADIUS)
    assert "harmonise_radius" not in find_node_inputs(released, "EmotionStitch")
    radius_link = find_output_link(linked, "DSEESampler", 1)
    assert find_node_inputs(linked, "EmotionStitch")["harmonise_radius"] == radius_link
    assert np.array_equal(run_stitch(server, released), run_stitch(server, linked))


def test_shifted_crop_is_aligned_only_without_dsee_sampler(server):
    prompt = create_prompt(server)
    crop_link = find_output_link(prompt, "EmotionCrop")
    prompt["shifted"] = create_node(
        "ImageCompositeMasked",
        destination=crop_link,
        source=crop_link,
        x=5,
        y=4,
        resize_source=False,
    )
    stitch_inputs = find_node_inputs(prompt, "EmotionStitch")
    stitch_inputs["image"] = ["shifted", 0]
    aligned_error = np.abs(run_stitch(server, prompt) - PHOTO)[MASK_INDEX].mean()
    stitch_inputs["harmonise_radius"] = find_output_link(prompt, "DSEESampler", 1)
    unaligned_error = np.abs(run_stitch(server, prompt) - PHOTO)[MASK_INDEX].mean()
    assert aligned_error < 2 and unaligned_error > 10


def test_unchanged_crop_sends_note_to_client(server):
    prompt = create_prompt(server)
    find_node_inputs(prompt, "EmotionStitch")["image"] = find_output_link(prompt, "EmotionCrop")
    prompt_id = server.queue_and_wait_for_message(
        prompt, lambda message_type, body: message_type == "binary" and b"nearly unchanged" in body
    )
    assert server.wait_for_prompt(prompt_id).error is None
