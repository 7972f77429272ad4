"""Emotion Plan and Emotion Finish on a ComfyUI server, with a small FLUX.2 klein or stock nodes."""

import json
import re
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import ImageOps
from skimage import data
from support.editor_files import (
    KLEIN_TEMPLATE,
    QWEN_TEMPLATE,
    install_editor_models,
    list_model_downloads,
)
from support.server import (
    SHIPPED_WORKFLOWS,
    add_preview,
    create_node,
    find_node_inputs,
    find_output_link,
)

from emokgedit import EmoKGEditError
from emokgedit.nodes.link_validation import LinkValidator

CAT = data.chelsea().astype(int)
PROTECTED_INDEX = np.s_[100:200, 150:300]
PHOTO_LINK, PLAN_LINK, CROP_LINK = ["photo", 0], ["plan", 0], ["plan", 1]
LOW_RESOLUTION = {"resolution": 64}
CROP_REMEDY = "Give the editor Emotion Plan's image"
MAX_NODE_X, MAX_NODE_Y = 1765, 1010  # the canvas area that a template must fit


@pytest.fixture(scope="module", autouse=True)
def server_files(server):
    assert (server.base_directory / "custom_nodes" / "small_klein").is_dir()
    install_editor_models(server)
    server.save_masked_input("patch.png", CAT, PROTECTED_INDEX)


@pytest.fixture(scope="module")
def klein_result(server, server_files):
    return run_klein_template(server)


def run_klein_template(server, **plan_inputs):
    """Run the klein template with a preview of the editor's raw output."""
    prompt = server.load_workflow(KLEIN_TEMPLATE, EmotionPlan=LOW_RESOLUTION | plan_inputs)
    return server.run_prompt(add_preview(prompt, "VAEDecode"))


def create_prompt(editor_node=None, **plan_inputs):
    """Return Emotion Plan, `editor_node` and Emotion Finish. The default editor inverts colours."""
    defaults = {"image": PHOTO_LINK, "emotion": "fear", "strength": 1, "seed": 0} | LOW_RESOLUTION
    return {
        "photo": create_node("LoadImage", image="example.png"),
        "patch": create_node("LoadImage", image="patch.png"),
        "plan": create_node("EmotionPlan", **defaults | plan_inputs),
        "editor": editor_node or create_node("ImageInvert", image=CROP_LINK),
        "finish": create_node("EmotionFinish", plan=PLAN_LINK, image=["editor", 0]),
        "preview": create_node("PreviewImage", images=["finish", 0]),
    }


def create_klein_prompt_with_photo(server):
    """Return the klein template whose VAE Encode takes a downscaled photo, not the crop."""
    prompt = server.load_workflow(
        KLEIN_TEMPLATE, EmotionPlan=LOW_RESOLUTION, Flux2Scheduler={"steps": 1}
    )
    prompt["downscaled"] = create_scale_node(find_output_link(prompt, "LoadImage"), 0.2)
    find_node_inputs(prompt, "VAEEncode")["pixels"] = ["downscaled", 0]
    return prompt


def create_scale_node(image_link, factor):
    return create_node("ImageScaleBy", image=image_link, upscale_method="bicubic", scale_by=factor)


def create_blend_node(first_link, second_link, factor):
    return create_node(
        "ImageBlend",
        image1=first_link,
        image2=second_link,
        blend_factor=factor,
        blend_mode="normal",
    )


def create_finish_validator(prompt):
    node_id, _ = find_output_link(prompt, "EmotionFinish")
    return LinkValidator(SimpleNamespace(hidden=SimpleNamespace(prompt=prompt, unique_id=node_id)))


def download_previews(result):
    return result.download_images("PreviewImage")


def read_template_nodes(template):
    return json.loads((SHIPPED_WORKFLOWS / f"{template}.json").read_text("utf-8"))["nodes"]


def test_klein_template_edits_photo(klein_result):
    [image] = klein_result.download_images()
    assert image.shape == CAT.shape and np.abs(image - CAT).mean() > 10


def test_finish_panel_reports_planned_instruction(klein_result):
    [plan_entry] = klein_result.get_panel_entries("EmotionPlan")
    [finish_entry] = klein_result.get_panel_entries("EmotionFinish")
    assert finish_entry["repaint_prompt"] == plan_entry["instruction"]


def test_klein_output_depends_on_instruction(server, klein_result):
    custom_result = run_klein_template(server, prompt="Give the cat a hat.")
    [default_image], [custom_image] = map(download_previews, (klein_result, custom_result))
    assert not np.array_equal(default_image, custom_image)


@pytest.mark.usefixtures("klein_result")
def test_klein_weights_load_without_missing_keys(server):
    assert not re.search("(clip|unet) (missing|unexpected)|Missing VAE keys.*bn", server.log)


def test_qwen_template_passes_validation_and_runs_until_model_loader(server):
    result = server.run_prompt(server.load_workflow(QWEN_TEMPLATE, EmotionPlan=LOW_RESOLUTION))
    assert result.messages["execution_error"]["node_type"].endswith("Loader")  # its files are empty


def test_qwen_template_passes_link_validation(server):
    create_finish_validator(server.load_workflow(QWEN_TEMPLATE)).check_editor_received_crop()


def test_qwen_template_with_photo_instead_of_crop_is_rejected(server):
    prompt = server.load_workflow(QWEN_TEMPLATE)
    for node in prompt.values():
        for input_name in {"pixels", "image1"} & node["inputs"].keys():
            node["inputs"][input_name] = find_output_link(prompt, "LoadImage")
    with pytest.raises(EmoKGEditError, match=CROP_REMEDY):
        create_finish_validator(prompt).check_editor_received_crop()


@pytest.mark.parametrize("template", [KLEIN_TEMPLATE, QWEN_TEMPLATE])
def test_template_lists_download_url_for_each_loader(template):
    nodes = read_template_nodes(template)
    [note] = (node["widgets_values"][0] for node in nodes if node["type"] == "MarkdownNote")
    loaders = [node for node in nodes if node["type"].endswith("Loader")]
    for loader, download in zip(loaders, list_model_downloads(template), strict=True):
        assert download["url"].endswith(f"/{loader['widgets_values'][0]}")
        assert download["url"] in note


@pytest.mark.parametrize("template", [KLEIN_TEMPLATE, QWEN_TEMPLATE])
def test_template_nodes_fit_canvas(template):
    for node in read_template_nodes(template):
        (x, y), (width, height) = node["pos"], node["size"]
        assert x + width <= MAX_NODE_X and y + height <= MAX_NODE_Y


@pytest.mark.parametrize("whole_frame", [False, True])
def test_nodes_match_python_api_with_protect_mask(server, editor, whole_frame):
    options = {"strength": 0.8, "seed": 3, "whole_frame": whole_frame}
    result = server.run_prompt(create_prompt(protect=["patch", 1], banned="fog", **options))
    protect = np.zeros(CAT.shape[:2], bool)
    protect[PROTECTED_INDEX] = True
    plan = editor.plan(data.chelsea(), "fear", instruct=True, protect=protect, ban="fog", **options)
    handover = editor.hand_over(plan, **LOW_RESOLUTION)
    expected = np.array(editor.finish(handover, ImageOps.invert(handover.image)).image)
    [image], [entry] = download_previews(result), result.get_panel_entries("EmotionPlan")
    assert entry["instruction"] == plan.instruction
    assert ({cue["by"] for cue in entry["chosen"]} == {"repaint"}) == whole_frame
    assert np.abs(image - expected).mean() < 1  # ComfyUI truncates to 8 bits when it saves
    assert np.array_equal(image[PROTECTED_INDEX], CAT[PROTECTED_INDEX])
    assert np.abs(image - CAT).mean() > 10


def test_zero_strength_returns_source_photo_without_warning(server):
    result = server.run_prompt(create_prompt(strength=0))
    assert np.array_equal(download_previews(result)[0], CAT)
    assert "unchanged" not in result.get_panel_entries("EmotionFinish")[0]["note"]


def test_best_candidate_is_selected_per_photo_of_batch(server):
    prompt = create_prompt(image=["batch", 0], candidates=2)
    prompt["coffee"] = create_node("LoadImage", image="coffee.png")
    prompt["batch"] = create_node("ImageBatch", image1=PHOTO_LINK, image2=["coffee", 0])
    result = server.run_prompt(prompt)
    assert [image.shape for image in download_previews(result)] == [CAT.shape] * 2
    plan_entries, finish_entries = map(result.get_panel_entries, ("EmotionPlan", "EmotionFinish"))
    instructions = [entry["repaint_prompt"] for entry in finish_entries]
    assert [bool(re.search(r"\bcat\b", text)) for text in instructions] == [True, False]
    for plan_entry, finish_entry in zip(plan_entries, finish_entries, strict=True):
        best_flags = [candidate["best"] for candidate in finish_entry["candidates"]]
        assert sorted(best_flags) == [False, True]
        best_plan = plan_entry["plans"][best_flags.index(True)]
        assert finish_entry["repaint_prompt"] == best_plan["instruction"]


def test_editor_batch_is_ranked_as_candidates(server):
    prompt = create_prompt(create_node("ImageBatch", image1=CROP_LINK, image2=["inverted", 0]))
    prompt["inverted"] = create_node("ImageInvert", image=CROP_LINK)
    result = server.run_prompt(prompt)
    assert len(download_previews(result)) == 1
    assert len(result.get_panel_entries("EmotionFinish")[0]["candidates"]) == 2


def test_upscaled_crop_is_accepted_and_reported_as_unchanged(server):
    result = server.run_prompt(create_prompt(create_scale_node(CROP_LINK, 1.5), resolution=256))
    assert download_previews(result)[0].shape == CAT.shape
    assert "nearly unchanged" in result.get_panel_entries("EmotionFinish")[0]["note"]


def test_edited_photo_is_rejected_for_crop_plan(server):
    assert CROP_REMEDY in server.run_prompt(create_prompt(create_scale_node(PHOTO_LINK, 0.2))).error


def test_edited_photo_is_accepted_for_whole_frame_plan(server):
    prompt = create_prompt(create_scale_node(PHOTO_LINK, 0.2), whole_frame=True, resolution=384)
    assert server.run_prompt(prompt).error is None


def test_editor_with_only_instruction_and_size_from_plan_is_rejected(server):
    assert CROP_REMEDY in server.run_prompt(create_klein_prompt_with_photo(server)).error


def test_photo_is_accepted_as_second_reference(server):
    prompt = create_klein_prompt_with_photo(server)
    crop_link = find_output_link(prompt, "EmotionPlan", 1)
    prompt["blended"] = create_blend_node(crop_link, ["downscaled", 0], 0.5)
    find_node_inputs(prompt, "VAEEncode")["pixels"] = ["blended", 0]
    assert server.run_prompt(prompt).error is None


def test_list_valued_widget_upstream_passes_link_validation(server):
    box = {"x": 10, "y": 10, "width": 100, "height": 80}
    widgets = {"editor_state": {"__value__": [box]}, "last_incoming": {"__value__": []}}
    prompt = create_prompt(create_blend_node(CROP_LINK, ["boxes", 0], 0.2), whole_frame=False)
    prompt["boxes"] = create_node("CreateBoundingBoxes", width=64, height=64, **widgets)
    prompt["graded"] = create_node(
        "EmotionAtmosphere", image=PHOTO_LINK, look=["finish", 3], strength=1
    )
    result = server.run_prompt(add_preview(prompt, "EmotionAtmosphere"))
    assert [image.shape for image in download_previews(result)] == [CAT.shape]
