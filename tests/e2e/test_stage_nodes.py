"""The stage nodes as the workflows of 0.4.0 link them, on a ComfyUI server with real perception."""

import re

import numpy as np
import pytest
from PIL import Image
from skimage import data
from support import SMALL_CLIP
from support.server import (
    add_preview,
    create_node,
    find_node_inputs,
    find_output_link,
    remove_nodes,
)

from emokgedit.atmosphere.look import Look
from emokgedit.evaluation.networks import CLIP, OpenClip
from emokgedit.networks.models import Models

CAT = data.chelsea().astype(int)
ONE_STEP = {"steps": 1}
MASK_INDEX = np.s_[100:160, 20:80]
OUTSIDE_INDEX = np.s_[:, 130:]  # beyond the dilation of `MASK_INDEX`


@pytest.fixture(scope="module")
def masked_edit(server):
    """The result of "Basic edit" with a mask at `MASK_INDEX`, and a preview of the stitch."""
    server.save_masked_input("painted.png", CAT, MASK_INDEX)
    prompt = server.load_released_workflow(
        "Basic edit",
        LoadImage={"image": "painted.png"},
        EmotionCrop={"resolution": 256},
        DSEEInvert={"steps": 2},
    )
    find_node_inputs(prompt, "EmotionRegion")["mask"] = find_output_link(prompt, "LoadImage", 1)
    return server.run_prompt(add_preview(prompt, "EmotionStitch"))


@pytest.fixture(scope="module")
def awe_and_fear_results(server):
    """The results of two consecutive runs that differ only in the emotion."""
    prompts = [
        server.load_released_workflow(
            "Basic edit", DSEEInvert={"steps": 3}, KGRetrieve={"emotion": emotion}
        )
        for emotion in ("awe", "fear")
    ]
    return [server.run_prompt(add_preview(prompt, "VAEDecode")) for prompt in prompts]


@pytest.fixture(scope="module")
def shared_look_result(server):
    name = "One look across a shoot"
    return server.run_prompt(server.load_released_workflow(name, KGRetrieve={"emotion": "anger"}))


def assert_has_content(image):
    assert image.shape == CAT.shape and image.std() > 10


def test_repaint_changes_only_masked_region(masked_edit):
    [stitched] = masked_edit.download_images("PreviewImage")
    assert stitched.shape == CAT.shape
    assert np.abs(stitched - CAT)[MASK_INDEX].mean() > 2
    assert np.array_equal(stitched[OUTSIDE_INDEX], CAT[OUTSIDE_INDEX])


def test_atmosphere_changes_colour_and_preserves_structure_outside_mask(masked_edit):
    [image] = masked_edit.download_images()
    assert_has_content(image)
    edited, source = image[OUTSIDE_INDEX], CAT[OUTSIDE_INDEX]
    assert 3 < np.abs(edited - source).mean() < 60
    assert np.corrcoef(edited.sum(-1).ravel(), source.sum(-1).ravel())[0, 1] > 0.7


def test_local_prompt_describes_mask_linked_to_crop(server):
    photo = np.hstack([CAT, Image.fromarray(data.coffee()).resize((451, 300))])
    server.save_masked_input("cup.png", photo, np.s_[50:250, 570:820])
    server.save_masked_input("cat.png", photo, np.s_[50:250, 80:330])
    prompt = server.load_released_workflow("Basic edit", LoadImage={"image": "cat.png"})
    find_node_inputs(prompt, "EmotionRegion")["mask"] = find_output_link(prompt, "LoadImage", 1)
    prompt["cup"] = create_node("LoadImage", image="cup.png")
    find_node_inputs(prompt, "EmotionCrop")["mask"] = ["cup", 1]
    prompt["text"] = create_node("PreviewAny", source=find_output_link(prompt, "CueTransfer"))
    [entry] = server.run_prompt(remove_nodes(prompt, "SaveImage")).get_panel_entries("CueTransfer")
    assert re.search("cup|espresso|coffee", entry["local_prompt"])
    assert not re.search(r"\bcat\b", entry["local_prompt"])


def test_pick_panel_lists_candidates_and_best_prompt(server):
    prompt = server.load_released_workflow(
        "Best of several", DSEEInvert=ONE_STEP, EmotionSeries={"count": 3}
    )
    find_node_inputs(prompt, "EmotionPick")["cues"] = find_output_link(prompt, "CueTransfer", 2)
    result = server.run_prompt(prompt)
    [pick_entry] = result.get_panel_entries("EmotionPick")
    local_prompts = [entry["local_prompt"] for entry in result.get_panel_entries("CueTransfer")]
    best_flags = [candidate["best"] for candidate in pick_entry["candidates"]]
    assert sorted(best_flags) == [False, False, True]
    # A cat has two expression cues for awe, and consecutive seeds alternate between them.
    assert local_prompts[0] != local_prompts[1] and len(set(local_prompts)) == 2
    assert pick_entry["local_prompt"] == local_prompts[best_flags.index(True)]
    assert_has_content(*result.download_images())


def test_emotion_changes_repaint_and_atmosphere(awe_and_fear_results):
    awe, fear = awe_and_fear_results
    assert "cat" in fear.get_panel_entries("CueTransfer")[0]["prompt"]
    [awe_crop], [fear_crop] = (result.download_images("PreviewImage") for result in (awe, fear))
    assert not np.array_equal(awe_crop, fear_crop)
    assert fear.download_images()[0].mean() < awe.download_images()[0].mean()


def test_emotion_change_executes_only_dependent_nodes(server, awe_and_fear_results):
    executed_types = awe_and_fear_results[1].executed_node_types
    assert {"KGRetrieve", "DSEESampler"} <= executed_types
    assert not {"EmotionRegion", "EmotionCrop", "VAEEncode", "DSEEInvert"} & executed_types
    assert "being made again" not in server.log


def test_zero_strength_returns_source_photo(server):
    prompt = server.load_released_workflow("Basic edit", PrimitiveFloat={"value": 0})
    [image] = server.run_prompt(prompt).download_images()
    assert np.array_equal(image, CAT)


def test_zero_strength_skips_inversion(server):
    prompt = server.load_released_workflow("Paper settings", PrimitiveFloat={"value": 0})
    invert_inputs = find_node_inputs(prompt, "DSEEInvert")
    prompt["flow"] = create_node("ModelSamplingSD3", model=invert_inputs["model"], shift=3)
    invert_inputs["model"] = ["flow", 0]  # DSEE Invert would reject this model if it ran
    assert np.array_equal(server.run_prompt(prompt).download_images()[0], CAT)


def test_linked_strength_out_of_range_is_rejected(server):
    prompt = server.load_released_workflow("Basic edit", PrimitiveFloat={"value": 2})
    assert "from 0 to 1" in server.run_prompt(prompt).error


def test_protect_mask_preserves_pixels_with_feathered_edge(server):
    protected_index = np.s_[90:200, 150:330]
    server.save_masked_input("protect.png", CAT, protected_index)
    name = "Painted mask, protected product"
    prompt = server.load_released_workflow(name, DSEEInvert={"steps": 2})
    loader_id, _ = find_node_inputs(prompt, "EmotionRegion")["protect"]
    prompt[loader_id]["inputs"]["image"] = "protect.png"
    [image] = server.run_prompt(prompt).download_images()
    assert_has_content(image)
    assert np.array_equal(image[protected_index], CAT[protected_index])
    difference = np.abs(image - CAT)
    assert difference[90:200, 149].mean() < difference[90:200, 135].mean()


@pytest.mark.parametrize("size", [(520, 520), (1023, 681), (2400, 200), (5, 3)])
def test_output_size_equals_input_size(server, size):
    Image.fromarray(data.rocket()).resize(size).save(server.base_directory / "input" / "sized.png")
    prompt = server.load_released_workflow(
        "Basic edit", LoadImage={"image": "sized.png"}, DSEEInvert=ONE_STEP
    )
    [image] = server.run_prompt(prompt).download_images()
    assert image.shape[1::-1] == size


def test_batch_photos_get_separate_masks_and_prompts(server):
    prompt = server.load_released_workflow("Basic edit", DSEEInvert=ONE_STEP)
    cat_link = find_output_link(prompt, "LoadImage")
    prompt["coffee"] = create_node("LoadImage", image="coffee.png")
    prompt["batch"] = create_node("ImageBatch", image1=cat_link, image2=["coffee", 0])
    find_node_inputs(prompt, "EmotionRegion")["image"] = ["batch", 0]
    result = server.run_prompt(prompt)
    cat_text, coffee_text = (entry["prompt"] for entry in result.get_panel_entries("CueTransfer"))
    assert re.search(r"\bcat\b", cat_text) and not re.search(r"\bcat\b", coffee_text)
    region_entries = result.get_panel_entries("EmotionRegion")
    assert len({entry["layers"]["region"] for entry in region_entries}) == 2
    assert [image.shape for image in result.download_images()] == [CAT.shape] * 2


def test_reapplied_look_approximates_original_edit(shared_look_result):
    original, reapplied = shared_look_result.download_images()
    assert_has_content(original)
    assert_has_content(reapplied)
    assert np.abs(original - reapplied).mean() < 12


def test_save_look_writes_lut_next_to_json(server, shared_look_result):
    [entry] = shared_look_result.get_panel_entries("EmotionSaveLook")
    json_path = server.base_directory / "output" / entry["saved"].removesuffix(" [output]")
    assert json_path.with_suffix(".cube").read_text().count("\n") == 33**3 + 2


def test_look_from_input_directory_is_applied(server):
    (server.base_directory / "input" / "look.json").write_text(Look(saturation=-1).to_json())
    prompt = {
        "photo": create_node("LoadImage", image="example.png"),
        "look": create_node("EmotionLoadLook", file="look.json"),
        "graded": create_node(
            "EmotionAtmosphere", image=["photo", 0], look=["look", 0], strength=1
        ),
    }
    result = server.run_prompt(add_preview(prompt, "EmotionAtmosphere"))
    [image] = result.download_images("PreviewImage")
    assert np.ptp(image, axis=-1).max() <= 1


def test_cue_csv_is_reloaded_after_modification(server):
    prompt = server.load_released_workflow("Atmosphere only")
    prompt["loader"] = create_node("KGLoader", graph="shipped", cues="custom.csv")
    find_node_inputs(prompt, "KGRetrieve")["graph"] = ["loader", 0]
    csv_path = server.base_directory / "input" / "custom.csv"
    for cue in ("moth-dusted", "star-speckled"):
        csv_path.write_text(f"cue,emotion,type,for\n{cue},awe,texture,cats\n")
        assert cue in server.run_prompt(prompt).get_panel_entries("CueTransfer")[0]["prompt"]


def test_interrupt_stops_sampling_and_next_prompt_succeeds(server):
    prompt = server.load_released_workflow("Paper settings", DSEEInvert={"steps": 200})
    sampling_ids = [find_output_link(prompt, name)[0] for name in ("DSEEInvert", "DSEESampler")]
    prompt_id = server.queue_and_wait_for_message(
        prompt,
        lambda message_type, body: message_type == "progress" and body["node"] in sampling_ids,
    )
    server.request_json("/interrupt", {})
    interruption = server.wait_for_prompt(prompt_id).messages["execution_interrupted"]
    assert interruption["node_id"] in sampling_ids
    next_result = server.run_prompt(server.load_released_workflow("Atmosphere only"))
    assert_has_content(*next_result.download_images())


def test_metrics_node_scores_eight_edits(server, comfyui_models_directory):
    # A smaller CLIP, installed as a local copy. The evaluation tests run the default one.
    (pack_models := comfyui_models_directory / "emokgedit").mkdir(exist_ok=True)
    small_clip_directory = Models().locate_model(OpenClip(SMALL_CLIP))
    (pack_models / CLIP.repo.split("/")[-1]).symlink_to(small_clip_directory)
    prompt = server.load_released_workflow("Atmosphere only")
    prompt["series"] = create_node("EmotionSeries", seed=0, count=1)
    find_node_inputs(prompt, "KGRetrieve")["blend"] = ["series", 0]
    photo_link = find_output_link(prompt, "LoadImage")
    mask_link = find_output_link(prompt, "EmotionRegion")
    inputs = {"source": photo_link, "emotion": "awe", "blend": ["series", 0], "mask": mask_link}
    prompt["copies"] = create_node("RepeatImageBatch", image=photo_link, amount=8)
    prompt["unedited"] = create_node("EmotionMetrics", **inputs, edited=["copies", 0])
    prompt["edited"] = create_node(
        "EmotionMetrics", **inputs, edited=find_output_link(prompt, "EmotionAtmosphere")
    )
    outputs = server.run_prompt(prompt).get_ui_outputs("EmotionMetrics")
    unedited, edited = (output["emokgedit"][0]["text"] for output in outputs)
    assert re.search(r"(?s)Edits +8.*SSIM +1.000.*Acc8 +12.5%.*TEA +0.125 +stand-in", unedited)
    assert re.search(r"(?s)Edits +8.*SSIM +0.[6-9].*outside the mask +\d\d\.", edited)
