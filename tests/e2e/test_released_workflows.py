"""The workflows of earlier releases, queued on a ComfyUI server."""

import pytest
from skimage import data
from support.editor_files import install_editor_models
from support.server import RELEASED_WORKFLOW_PATHS, WORKFLOWS_0_4_0, WORKFLOWS_0_7_0, remove_nodes

PHOTO_WIDTH = data.chelsea().shape[1]
CONTACT_SHEET_WIDTH = 4 * (PHOTO_WIDTH + 6) + 6  # four columns with 6 px margins


@pytest.fixture(scope="module")
def load_prompt(server, language_model_directory):
    """Return a function that loads a workflow with the small models and one sampling step."""
    overrides = {
        "DSEEInvert": {"steps": 1},
        "EmotionEdit": {"steps": 1},
        "EmotionPlan": {"resolution": 64},
        "EmotionSeries": {"count": 2},
        "EmotionScore": {"recogniser": "small"},
        "LoraLoader": {"lora_name": "small.safetensors"},
        "ControlNetLoader": {"control_net_name": "small.safetensors"},
        "EmotionLanguageModel": {"name": str(language_model_directory)},
    }
    return lambda name, directory: server.load_workflow(name, directory, **overrides)


@pytest.fixture(scope="module")
def validation_responses(server, load_prompt):
    """The response of /prompt to each released workflow by path. The prompts are then cancelled."""
    install_editor_models(server)
    try:
        return {
            path: server.request_json("/prompt", {"prompt": load_prompt(path.stem, path.parent)})
            for path in RELEASED_WORKFLOW_PATHS
        }
    finally:
        server.cancel_all_prompts()


def assert_images_have_content(images, width=PHOTO_WIDTH):
    assert images
    for image in images:
        assert image.std() > 10
        assert image.shape[1] == width


@pytest.mark.parametrize(
    "path", RELEASED_WORKFLOW_PATHS, ids=lambda path: f"{path.parent.name}/{path.stem}"
)
def test_released_workflow_passes_validation(validation_responses, path):
    assert validation_responses[path]["node_errors"] == {}


# test_stage_nodes.py and test_stitch_node.py run the other workflows of 0.4.0, and 0.7.0's stages.
@pytest.mark.parametrize(
    ("directory", "name", "output_node_type", "width"),
    [
        (WORKFLOWS_0_4_0, "All eight emotions", "SaveImage", CONTACT_SHEET_WIDTH),
        (WORKFLOWS_0_4_0, "Analysis with SOLVER", "PreviewImage", PHOTO_WIDTH),
        (WORKFLOWS_0_4_0, "Blend of emotions", "SaveImage", PHOTO_WIDTH),
        (WORKFLOWS_0_4_0, "LoRA and ControlNet", "SaveImage", PHOTO_WIDTH),
        (WORKFLOWS_0_7_0, "Basic edit", "SaveImage", PHOTO_WIDTH),
    ],
    ids=lambda value: getattr(value, "name", None),
)
def test_released_workflow_outputs_images(
    server, load_prompt, directory, name, output_node_type, width
):
    result = server.run_prompt(load_prompt(name, directory))
    assert_images_have_content(result.download_images(output_node_type), width)


def test_rewriting_workflow_falls_back_to_composed_prompt(server, load_prompt):
    prompt = load_prompt("Rewriting with a language model", WORKFLOWS_0_4_0)
    result = server.run_prompt(remove_nodes(prompt, "EmotionScore"))
    [entry] = result.get_panel_entries("CueTransfer")
    # The rewrite of the 256M model fails validation.
    assert "The composer's prompt is used: the rewrite" in entry["note"]
    assert_images_have_content(result.download_images())
