"""End-to-end tests of the front-end extension in Chromium, in both of ComfyUI's node renderers."""

import base64
import json
import re
import time

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect
from skimage import data
from support.browser import UNIQUE_IDS, find_inputs, open_tab
from support.editor_files import KLEIN_TEMPLATE, QWEN_TEMPLATE, install_editor_models
from support.server import RELEASED_WORKFLOW_PATHS, REPOSITORY_ROOT, WORKFLOWS_0_4_0, create_node

TEMPLATE_NAMES = sorted(path.stem for path in (REPOSITORY_ROOT / "workflows").glob("*.json"))
EMPTY_WORKFLOW = {"nodes": [], "links": [], "version": 0.4}
MIN_TEXT_ZOOM = 0.6  # the canvas renderer draws no text below this zoom
RENDERER_SETTINGS = {
    "canvas, dark": {"Comfy.VueNodes.Enabled": False, "Comfy.ColorPalette": "dark"},
    "vue, light": {"Comfy.VueNodes.Enabled": True, "Comfy.ColorPalette": "light"},
}
both_renderers = pytest.mark.parametrize("tab", list(RENDERER_SETTINGS), indirect=True)
canvas_renderer = pytest.mark.parametrize("tab", list(RENDERER_SETTINGS)[:1], indirect=True)


@pytest.fixture(scope="module")
def tab(request, server):
    install_editor_models(server)
    with open_tab(server, RENDERER_SETTINGS[request.param]) as browser_tab:
        yield browser_tab


@pytest.fixture(autouse=True)
def check_console_errors(tab):
    tab.errors.clear()
    yield
    assert tab.errors == []


@pytest.fixture(autouse=True)
def close_previous_toasts(tab):
    tab.close_toasts()


def read_saved_photos(server, run):
    """Return the pixels of each file that Save Photo wrote during `run`."""
    paths = (
        server.base_directory / "output" / entry["name"]
        for entry in run.get_panel_entries("EmotionSavePhoto")
    )
    return [np.array(Image.open(path)) for path in paths]


@canvas_renderer
@pytest.mark.parametrize("name", TEMPLATE_NAMES)
def test_template_loads_and_executes(tab, name):
    tab.open_template(name)
    assert tab.page.evaluate("app.canvas.ds.scale") > MIN_TEXT_ZOOM
    [inputs] = find_inputs(tab.serialize_prompt(), ["EmotionEdit", "EmotionRegion", "EmotionPlan"])
    assert inputs["mask"] == [inputs["image"][0], 1]
    assert name in tab.server.request_json("/workflow_templates")["ComfyUI-EmoKGEdit"]
    assert (REPOSITORY_ROOT / "workflows" / f"{name}.jpg").is_file()
    run = tab.run_workflow()
    if name == QWEN_TEMPLATE:
        # The Qwen model files are empty placeholders, so the run fails in a loader.
        assert run.messages["execution_error"]["node_type"].endswith("Loader")
        return
    images = run.download_images("PreviewImage") + run.download_images()
    if name.startswith("One look"):
        images = read_saved_photos(tab.server, run)
    assert images
    for image in images:
        assert image.std() > 10
        assert image.shape[1] == (4 * 457 + 6 if name.startswith("All eight") else 451)


@canvas_renderer
@pytest.mark.parametrize(
    "path", RELEASED_WORKFLOW_PATHS, ids=lambda path: f"{path.parent.name}/{path.stem}"
)
def test_released_workflow_retains_widget_values_and_links(tab, path):
    tab.load_workflow(json.loads(path.read_text("utf-8")))
    prompt = tab.serialize_prompt()
    full_size = {name: {"resolution": 1024} for name in ("EmotionCrop", "EmotionEdit")}
    for node_id, expected in tab.server.load_workflow(path.stem, path.parent, **full_size).items():
        assert prompt[node_id]["inputs"].items() >= expected["inputs"].items()


@canvas_renderer
def test_lora_and_controlnet_change_stage_workflow_output(tab):
    tab.open_template("Stage by stage")
    baseline = tab.run_workflow().download_images()[0]
    tab.page.evaluate("app.graph.nodes.forEach(node => { node.mode = 0 })")
    run = tab.run_workflow()
    assert {"LoraLoader", "ControlNetApplyAdvanced"} <= run.executed_node_types
    assert not np.array_equal(run.download_images()[0], baseline)


@canvas_renderer
@pytest.mark.parametrize("query", ["emotion", "mood", "EmoKGEdit"])
def test_node_search_lists_emotion_edit(tab, query):
    tab.load_workflow(EMPTY_WORKFLOW)
    # A double click also opens the search box, but only if its clicks are processed within 300 ms.
    tab.page.evaluate("app.extensionManager.command.execute('Workspace.SearchBox.Toggle')")
    dialog = tab.page.get_by_role("dialog")
    dialog.get_by_role("combobox").first.fill(query)
    expect(dialog.get_by_role("option").filter(has_text="Emotion Edit").first).to_be_in_viewport()
    tab.page.keyboard.press("Escape")
    expect(dialog).to_have_count(0)


@canvas_renderer
def test_template_browser_and_run_button_produce_an_image(tab):
    page = tab.page
    tab.load_workflow(EMPTY_WORKFLOW)
    page.get_by_role("button", name="Templates").first.click()
    page.get_by_role("dialog").get_by_text("ComfyUI-EmoKGEdit").first.click()
    thumbnail = page.get_by_role("dialog").get_by_role("img", name="Atmosphere only")
    expect(thumbnail).to_be_visible()
    expect(thumbnail).not_to_have_js_property("naturalWidth", 0)
    thumbnail.click()
    page.wait_for_function("app.graph.nodes.some(node => node.type === 'EmotionEdit')")
    expect(page.get_by_role("dialog")).to_have_count(0)
    with page.expect_response("**/prompt") as response:
        page.get_by_test_id("queue-button").click()
    [image] = tab.wait_for_run(response.value.json()["prompt_id"]).download_images()
    assert image.shape == (300, 451, 3)


@both_renderers
def test_wheel_selection_matches_serialized_inputs(tab):
    tab.open_template("Atmosphere only", EmotionEdit={"blend": "anger, awe"})
    tab.expect_selected_emotions("awe", "anger")
    tab.find_sector("fear").click()
    assert tab.get_inputs().items() >= {"emotion": "fear", "blend": ""}.items()
    tab.expect_selected_emotions("fear")
    for key in ("ArrowRight", "Shift+Enter", "Shift+Enter"):
        tab.page.keyboard.press(key)
    expect(tab.find_sector("sadness")).to_contain_text("33%")
    assert tab.get_inputs()["blend"] == "fear, sadness:0.5"
    assert "panel" not in tab.get_inputs()
    tab.set_values_by_type(EmotionEdit={"emotion": "disgust"})
    assert tab.get_inputs()["blend"] == ""
    tab.expect_selected_emotions("disgust")


@both_renderers
def test_wheel_controls_the_restored_node_after_undo(tab):
    tab.open_template("Atmosphere only")
    for emotion in ("sadness", "fear"):
        tab.find_sector(emotion).click()
    tab.press_undo()
    tab.expect_selected_emotions("sadness")
    tab.find_sector("anger").click()
    assert tab.get_inputs()["emotion"] == "anger"
    tab.expect_selected_emotions("anger")


@both_renderers
def test_wheel_is_disabled_when_its_input_is_linked(tab):
    tab.open_template("All eight emotions")
    expect(tab.page.get_by_role("group", name="Emotion")).to_contain_text("its wire")
    tab.find_sector("fear").click(force=True)
    assert tab.get_inputs()["emotion"] == "awe"
    tab.expect_selected_emotions()


@both_renderers
def test_result_panel_escapes_html_and_scrolls_without_zooming(tab):
    caption = 'a cat <img src=x onerror="window.injected=1">'
    tab.open_template("Basic edit", EmotionEdit={"caption": caption, "candidates": 2})
    [entry] = tab.run_workflow().get_panel_entries("EmotionEdit")
    page, content = tab.page, tab.page.locator(".emokgedit .content")
    expect(page.get_by_label("Caption", exact=True)).to_have_value(caption)
    expect(page.locator(".emokgedit .prompt")).to_have_text(entry["repaint_prompt"])
    expect(page.locator(".emokgedit figure")).to_have_count(2)
    page.get_by_label("Before and after", exact=True).fill("20")
    expect(page.locator(".emokgedit .before")).to_have_css("clip-path", "inset(0px 80% 0px 0px)")
    page.get_by_role("button", name="region", exact=True).click()
    expect(page.locator(".emokgedit .box:visible").first).to_have_text("cat")
    assert page.evaluate("window.injected") is None

    zoom = page.evaluate("app.canvas.ds.scale")
    page.locator(".emokgedit .prompt").hover()
    page.mouse.wheel(0, 2000)
    expect(content.locator(".cue").last).to_be_in_viewport()
    expect(content).not_to_have_js_property("scrollTop", 0)
    assert page.evaluate("app.canvas.ds.scale") == zoom


@canvas_renderer
def test_stage_nodes_render_result_panels(tab):
    tab.open_template("Atmosphere only", WORKFLOWS_0_4_0)
    tab.run_workflow()
    expect(tab.page.locator(".emokgedit .box:visible")).to_have_text("cat")
    expect(tab.page.get_by_role("img", name="Reasoning paths")).to_contain_text("awe")
    expect(tab.page.locator(".emokgedit tr")).to_have_count(9)
    expect(tab.page.locator(".emokgedit .prompt")).to_have_count(3)
    expect(tab.page.locator(".emokgedit .shift")).to_contain_text("toward")
    expect(tab.page.locator(".emokgedit .causes li").first).to_contain_text("cat")


@canvas_renderer
def test_free_text_mood_displays_parsed_terms(tab):
    tab.open_template("Atmosphere only", EmotionEdit={"blend": "a lonely winter evening"})
    tab.run_workflow()
    expect(tab.page.locator(".emokgedit .content")).to_contain_text("read as lonely, winter and")
    expect(tab.page.locator(".emokgedit .wheel")).to_contain_text("your words")


@both_renderers
def test_panel_state_persists_across_cached_run_paste_and_reload(tab):
    page, prompts = tab.page, tab.page.locator(".emokgedit .prompt")
    for _ in range(2):
        tab.open_template("Atmosphere only", EmotionEdit={"emotion": "sadness"})
        [entry] = (run := tab.run_workflow()).get_panel_entries("EmotionEdit")
        expect(prompts).to_have_text([entry["prompt"]])
    assert "EmotionEdit" not in run.executed_node_types
    assert "data:image" not in json.dumps(page.evaluate("app.graph.serialize()"))
    page.evaluate("""() => {
        app.canvas.copyToClipboard([app.graph.nodes.find(node => node.type === "EmotionEdit")]);
        app.canvas.pasteFromClipboard({ position: [0, 900] }) }""")
    expect(prompts).to_have_text([entry["prompt"]] * 2)
    page.evaluate("app.graph.remove(app.graph.nodes.at(-1))")
    expect(prompts).to_have_count(1)

    cue = entry["chosen"][1]["text"]
    page.get_by_role("button", name=f"ban {cue}", exact=True).click()
    tab.reload_page()
    assert tab.get_inputs()["banned"] == cue
    expect(prompts).to_have_text([entry["prompt"]])
    expect(page.get_by_text("Run again.")).to_be_visible()
    tab.run_workflow()
    expect(prompts).not_to_contain_text(cue)
    expect(page.locator(".emokgedit .cue", has_text="banned").first).to_be_attached()
    tab.find_sector("anger").click()
    assert tab.get_inputs()["emotion"] == "anger"
    tab.wait_until("isDraftSaved")


@both_renderers
def test_edited_caption_applies_until_the_photo_changes(tab):
    caption_field = tab.page.get_by_label("Caption", exact=True)
    tab.open_template("Atmosphere only")
    tab.run_workflow()
    expect(caption_field).to_have_value("a photo of a tabby cat")
    caption_field.fill("a photo of a lynx")
    assert "lynx" in tab.run_workflow().get_panel_entries("EmotionEdit")[0]["prompt"]
    painted_path = tab.server.base_directory / "input" / "clipspace-painted-masked-1.png"
    painted_path.write_bytes(painted_path.with_name("example.png").read_bytes())
    tab.set_values_by_type(LoadImage={"image": painted_path.name})
    assert "lynx" in tab.run_workflow().get_panel_entries("EmotionEdit")[0]["prompt"]
    tab.set_values_by_type(LoadImage={"image": "coffee.png"})
    assert "lynx" not in tab.run_workflow().get_panel_entries("EmotionEdit")[0]["prompt"]
    expect(tab.find_toasts("The caption was for another photo")).to_be_visible()
    expect(caption_field).to_have_value(re.compile("cup|espresso|coffee"))


@both_renderers
def test_plan_and_finish_panels_render_and_persist_across_reload(tab):
    plan, finish = (tab.page.locator(f".emokgedit.Emotion{name}") for name in ("Plan", "Finish"))
    tab.open_template(KLEIN_TEMPLATE, EmotionPlan={"candidates": 2}, Flux2Scheduler={"steps": 1})
    plan.get_by_role("checkbox", name="fear").click()
    run = tab.run_workflow()
    [plan_entry], [finish_entry] = (
        run.get_panel_entries("EmotionPlan"),
        run.get_panel_entries("EmotionFinish"),
    )
    expect(plan.get_by_label("Caption", exact=True)).to_have_value(plan_entry["caption"])
    expect(finish.locator("figure")).to_have_count(2)
    plan.get_by_role("button", name="2", exact=True).click()
    expect(plan.locator(".prompt")).to_have_text(plan_entry["plans"][1]["instruction"])
    cue = plan.locator(".cue", has_text="by the editor").first
    cue_text = cue.locator("b").inner_text()
    cue.get_by_role("button", name="ban").click()
    tab.reload_page()
    assert tab.get_inputs("EmotionPlan").items() >= {"emotion": "fear", "banned": cue_text}.items()
    expect(plan.locator(".prompt")).to_have_text(plan_entry["instruction"])
    expect(finish.locator(".prompt")).to_have_text(finish_entry["repaint_prompt"])
    expect(finish.get_by_text("Run again.")).to_be_visible()
    tab.run_workflow()
    expect(finish.locator(".prompt")).not_to_contain_text(cue_text)


@canvas_renderer
def test_results_are_isolated_by_workflow_tab_and_photo(tab):
    page, caption_field = tab.page, tab.page.get_by_label("Caption", exact=True)
    tab.open_template("Basic edit", LoadImage={"image": "rocket.png"}, EmotionEdit={"seed": 41})
    first_run = tab.run_workflow_after(
        lambda: tab.open_template(
            "Basic edit", LoadImage={"image": "coffee.png"}, EmotionEdit={"seed": 42}
        )
    )
    [rocket_entry] = first_run.get_panel_entries("EmotionEdit")
    expect(page.locator(".emokgedit .content")).to_have_text("Run to see the result.")
    tab.run_workflow()
    expect(caption_field).to_have_value(re.compile("cup|espresso|coffee"))
    page.locator(".workflow-tab").nth(-2).click()
    expect(caption_field).to_have_value(rocket_entry["caption"])

    tab.set_values_by_type(LoadImage={"image": "example.png"})
    tab.run_workflow()
    expect(caption_field).to_have_value("a photo of a tabby cat")
    page.evaluate(
        "png => app.handleFile(new File([Uint8Array.from(atob(png), c => c.charCodeAt(0))], 'a.png', { type: 'image/png' }))",
        base64.b64encode(first_run.download_files()[0]).decode(),
    )
    expect(caption_field).to_have_value(rocket_entry["caption"])
    tab.server.request_json("/free", {"free_memory": True, "unload_models": True})
    second_run = tab.run_workflow()
    assert "EmotionEdit" in second_run.executed_node_types
    assert np.array_equal(first_run.download_images()[0], second_run.download_images()[0])


@canvas_renderer
def test_saved_look_is_listed_and_applied_to_uploaded_photos(tab):
    page, input_directory = tab.page, tab.server.base_directory / "input"
    tab.open_template("One look across a shoot", EmotionEdit={"emotion": "fear"})
    page.evaluate("void app.graph.add(window.loader = LiteGraph.createNode('EmotionLoadLook'))")
    look_name = tab.run_workflow().get_panel_entries("EmotionSaveLook")[0]["saved"]
    expect(page.locator(".emokgedit.EmotionSaveLook")).to_contain_text(look_name)
    page.wait_for_function("name => loader.widgets[0].options.values.includes(name)", arg=look_name)
    page.evaluate("""() => {
        const atmosphere = app.graph.nodes.find(node => node.type === "EmotionAtmosphere");
        loader.connect(0, atmosphere, atmosphere.findInputSlot("look")) }""")
    tab.set_values_by_type(EmotionLoadLook={"file": look_name})
    with page.expect_file_chooser() as chooser:
        page.evaluate(
            "app.graph.nodes.find(node => node.type === 'EmotionLoadPhoto').widgets[1].callback()"
        )
    chooser.value.set_files([input_directory / "coffee.png", input_directory / "rocket.png"])
    expect(page.locator("textarea:visible").last).to_have_value("coffee.png\nrocket.png")
    coffee, rocket = read_saved_photos(tab.server, tab.run_workflow())
    assert (coffee.shape, rocket.shape) == ((400, 600, 3), (427, 640, 3))
    assert coffee.mean() < 0.9 * data.coffee().mean()


def create_plan_prompt(**inputs):
    """Return an API prompt in which Emotion Plan feeds no output node, so a run loads no model."""
    return {
        "photo": create_node("LoadImage", image="example.png"),
        "plan": create_node("EmotionPlan", image=["photo", 0], **inputs),
        "preview": create_node("PreviewImage", images=["photo", 0]),
    }


def write_painted_copy(server, name):
    """Write the files that the mask editor saves for the photo `name`, and return the widget value."""
    directory, timestamp = server.base_directory / "input", next(UNIQUE_IDS)
    pixels = np.array(Image.open(directory / name).convert("RGBA"))
    pixels[50:250, 50:350, 3] = 0
    Image.fromarray(pixels).save(directory / f"clipspace-mask-{timestamp}.png")
    pixels[:100, :, :3] = (255, 0, 0)  # a colour stroke
    Image.fromarray(pixels).save(directory / f"clipspace-painted-masked-{timestamp}.png")
    return f"clipspace-painted-masked-{timestamp}.png [input]"


@canvas_renderer
def test_photo_change_is_detected_across_mask_editor_and_reload(tab):
    texts = {"caption": "a <b>lynx</b>", "prompt": "a lynx in snow"}
    tab.load_prompt(create_plan_prompt(mask=["photo", 1], **texts))
    tab.wait_until("isPreviewLoaded", "photo")
    tab.call_tool("openMaskEditor", "photo")
    dialog = tab.page.get_by_role("dialog")
    dialog.get_by_test_id("pointer-zone").click()  # rendered once the editor is initialized
    dialog.get_by_role("button", name="Save").click()
    expect(dialog).to_have_count(0)
    assert "clipspace" in tab.get_inputs("LoadImage")["image"]
    assert tab.run_and_get_inputs().items() >= texts.items()
    tab.expect_notices()
    tab.set_value("photo", "image", "coffee.png")
    painted_name = write_painted_copy(tab.server, "coffee.png")
    tab.call_tool("commitValue", "photo", "image", painted_name)
    tab.reload_page()
    assert tab.get_inputs("LoadImage")["image"] == painted_name
    tab.expect_notices("caption", "prompt")
    assert not re.search("example.png|coffee.png|data:image", tab.serialize_workflow())
    assert tab.run_and_get_inputs().items() >= (texts | {"caption": ""}).items()
    expect(tab.find_toasts("was cleared")).to_contain_text(texts["caption"])
    expect(tab.find_toasts("The prompt was set for another photo")).to_be_visible()
    tab.expect_notices("prompt")
    tab.close_toasts()  # they can cover the button
    tab.page.get_by_role("button", name="keep the prompt").click()
    tab.expect_notices()
    tab.set_value("photo", "image", "rocket.png")
    tab.expect_notices("prompt")


@canvas_renderer
def test_masks_from_another_loader_are_reported_until_replaced(tab):
    prompt = create_plan_prompt(
        mask=["computed", 0], protect=["inverted", 0], sky=["sky", 0], depth=["depth", 0]
    )
    tab.load_prompt(
        prompt
        | {
            "computed": create_node("ImageToMask", image=["photo", 0], channel="red"),
            "painted": create_node("LoadImage", image="example.png"),
            "inverted": create_node("InvertMask", mask=["painted", 1]),
            "sky": create_node("LoadImageMask", image="rocket.png", channel="blue"),
            "depth": create_node("LoadImage", image="rocket.png"),
        }
    )
    tab.set_value("painted", "image", write_painted_copy(tab.server, "example.png"))
    tab.run_workflow()
    tab.expect_notices()
    tab.set_value("photo", "image", "coffee.png")
    tab.expect_notices("protect mask", "sky mask", "depth map")
    assert tab.run_and_get_inputs().keys() >= {"protect", "sky", "depth"}
    expect(tab.find_toasts("was set for another photo")).to_have_count(3)
    tab.set_value("painted", "image", write_painted_copy(tab.server, "rocket.png"))
    tab.set_value("sky", "image", "example.png")
    tab.expect_notices("protect mask", "depth map")
    tab.set_value("painted", "image", write_painted_copy(tab.server, "coffee.png"))
    tab.expect_notices("depth map")
    # The sky mask was replaced after the last run, so it is rebound to the next photo.
    tab.set_value("photo", "image", "rocket.png")
    tab.expect_notices("protect mask")


@canvas_renderer
def test_stage_nodes_report_a_linked_prompt_and_a_mask_once(tab):
    tab.load_prompt(
        {
            "photo": create_node("LoadImage", image="example.png"),
            "other": create_node("LoadImage", image="rocket.png"),
            "text": create_node("PrimitiveString", value="a lynx"),
            "region": create_node("EmotionRegion", image=["photo", 0], protect=["other", 1]),
            "paths": create_node("KGRetrieve", scene=["region", 4]),
            "cues": create_node("CueTransfer", subgraph=["paths", 0], prompt=["text", 0]),
            "grade": create_node("EmotionAtmosphere", image=["region", 5], sky=["other", 1]),
            "preview": create_node("PreviewImage", images=["photo", 0]),
        }
    )
    tab.set_value("other", "image", "example.png")
    tab.run_workflow()
    tab.expect_notices()
    tab.set_value("photo", "image", "coffee.png")
    for _ in range(2):
        tab.run_workflow()
    expect(tab.find_toasts("was set for another photo")).to_have_count(3)
    for text in ("protect mask.*region", "prompt.*cues", "sky mask.*grade"):
        expect(tab.find_toasts(re.compile(text))).to_have_count(1)


@canvas_renderer
@pytest.mark.parametrize("contents", [["plan"], ["plan", "photo"]], ids=["outside", "inside"])
def test_promoted_text_widgets_in_nested_subgraphs_are_bound_to_the_photo(tab, contents):
    tab.load_prompt(create_plan_prompt())
    tab.call_tool("createSubgraph", "inner", contents)
    tab.call_tool("createSubgraph", "outer", ["inner"])
    for name in ("caption", "prompt"):
        tab.call_tool("promoteWidget", "inner", "plan", name)
        tab.call_tool("promoteWidget", "outer", "inner", name)
        tab.set_value("outer", name, "a lynx")
    tab.set_value("photo", "image", write_painted_copy(tab.server, "example.png"))
    assert tab.run_and_get_inputs().items() >= {"caption": "a lynx", "prompt": "a lynx"}.items()
    tab.set_value("photo", "image", write_painted_copy(tab.server, "coffee.png"))
    assert tab.run_and_get_inputs().items() >= {"caption": "", "prompt": "a lynx"}.items()
    expect(tab.find_toasts("was cleared")).to_be_visible()
    expect(tab.find_toasts("The prompt")).to_contain_text(re.compile("outer.*inner.*plan"))
    tab.open_subgraph("outer", "inner")
    tab.expect_notices("prompt")


@canvas_renderer
def test_caption_property_of_a_released_workflow_is_migrated(tab):
    tab.load_prompt(create_plan_prompt(caption="a lynx"))
    workflow = json.loads(tab.serialize_workflow())
    [plan] = (entry for entry in workflow["nodes"] if entry["type"] == "EmotionPlan")
    plan["properties"] = {"emokgedit_caption": {"text": "a lynx", "photo": "rocket.png"}}
    tab.load_workflow(workflow)
    tab.expect_notices("caption")
    assert "rocket.png" not in tab.serialize_workflow()
    assert tab.run_and_get_inputs()["caption"] == ""


@canvas_renderer
def test_prompt_edit_is_one_undo_step(tab):
    prompt = create_plan_prompt()
    # ComfyUI's undo adds `widgets_values` to a Preview Image node, which counts as a change.
    del prompt["preview"]
    tab.load_prompt(prompt)
    tab.wait_until("isPreviewLoaded", "photo")
    tab.find_sector("fear").click()
    tab.call_tool("commitValue", "plan", "prompt", "a lynx")
    tab.find_sector("anger").click()
    for emotion, text in (("fear", "a lynx"), ("fear", ""), ("awe", "")):
        tab.press_undo()
        assert tab.get_inputs("EmotionPlan").items() >= {"emotion": emotion, "prompt": text}.items()
        tab.expect_selected_emotions(emotion)
        assert not tab.call_tool("hasUnrecordedChanges")


@canvas_renderer
def test_adding_a_node_is_one_undo_step(tab):
    tab.load_workflow(EMPTY_WORKFLOW)
    tab.call_tool("addNode", "EmotionPlan", "plan")
    expect(tab.page.locator(".emokgedit .content")).to_have_text("Run to see the result.")
    assert not tab.call_tool("hasUnrecordedChanges")
    tab.press_undo()
    assert tab.serialize_prompt() == {}


@both_renderers
def test_subgraph_instances_have_separate_results_and_stale_warnings(tab):
    def expect_result(path, name, is_stale):
        tab.open_subgraph(*path)
        panel = tab.page.locator(".emokgedit:visible")
        expect(panel).to_contain_text(f"{name}/photo_")
        expect(panel.get_by_text("Run again.")).to_be_visible(visible=is_stale)

    tab.load_prompt(
        {
            "first": create_node("EmptyImage", width=32, height=32, color=1),
            "second": create_node("EmptyImage", width=32, height=32, color=2),
            "save": create_node("EmotionSavePhoto", image=["first", 0]),
        }
    )
    tab.call_tool("createSubgraph", "a", ["save"])
    tab.call_tool("promoteWidget", "a", "save", "filename_prefix")
    tab.call_tool("duplicateNode", "a", "b", "second")
    tab.call_tool("createSubgraph", "outer", ["b"])
    tab.set_value("a", "filename_prefix", "left/")
    tab.set_value("b", "filename_prefix", "right/")
    first_id, second_id = (key.rpartition(":")[2] for key in tab.run_workflow().outputs)
    assert first_id == second_id
    expect_result(["a"], "left", is_stale=False)
    expect_result(["outer", "b"], "right", is_stale=False)
    tab.set_value("second", "color", 3)
    expect_result(["a"], "left", is_stale=False)
    expect_result(["outer", "b"], "right", is_stale=True)
    tab.set_value("second", "color", 2)
    tab.set_value("a", "filename_prefix", "other/")
    expect_result(["a"], "left", is_stale=True)
    expect_result(["outer", "b"], "right", is_stale=False)


@both_renderers
def test_saved_photo_has_expanded_tokens_one_preview_and_an_asset(tab):
    prefix = f"%date:yyyy%/{next(UNIQUE_IDS)}-%canvas.color%-%width%x%height%-"
    tab.load_prompt(
        {
            "canvas": create_node("EmptyImage", width=48, height=32, color=255),
            "save": create_node("EmotionSavePhoto", image=["canvas", 0], filename_prefix=prefix),
        }
    )
    [entry] = tab.run_workflow().get_ui_outputs("EmotionSavePhoto")[0]["images"]
    assert entry["subfolder"] == time.strftime("%Y")
    assert entry["filename"].endswith("-255-48x32-photo_00001_.png")
    expect(tab.page.get_by_role("img", name="The saved photo")).to_be_visible()
    assets_button = tab.page.get_by_role("button", name=re.compile("^Assets"))
    assets_button.click()
    expect(tab.page.get_by_role("img", name=entry["filename"]).first).to_be_visible()
    assets_button.click()
    assert tab.page.evaluate("graphTools.findNode('save').imgs?.length ?? 0") == 0
    vue_node = tab.page.locator("[data-node-id]:has(.EmotionSavePhoto)")
    expect(vue_node.locator("img[src*='/view']")).to_have_count(0)
