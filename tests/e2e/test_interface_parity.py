"""The nodes, the command line and the Python API produce the same edit."""

import json
import re
import shutil
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from huggingface_hub import snapshot_download
from PIL import Image
from skimage import data
from support.server import create_node, find_node_inputs

from emokgedit import Editor, EmoKGEditError
from emokgedit.kg.storage import SHIPPED_GRAPH_DIRECTORY
from emokgedit.networks.downloads import clamp_hub_timeout

PHOTO = data.astronaut()[:340]
PHOTO_SIZE = 512, 340
DARK_PHOTO = (PHOTO[:, ::-1] * [0.6, 0.65, 0.75]).astype(np.uint8)
RESOLUTION = 64  # the minimum, because the real VAE is slow on a CPU


class EditOutput(NamedTuple):
    """An edited image [H, W, 3] in 0..255, and the texts of its cues."""

    image: np.ndarray
    cue_texts: list[str]


class Interfaces:
    """Edits `photo.png` through each of the three interfaces."""

    def __init__(self, server, run_cli, perceiver):
        self.server, self.run_cli, self.perceiver = server, run_cli, perceiver
        self.save_input("photo.png", Image.fromarray(PHOTO))

    def save_input(self, filename, image):
        """Save `image` in the working directory and in the server's input directory."""
        image.save(filename)
        shutil.copy(filename, self.server.base_directory / "input")

    def create_prompt(self, template="Atmosphere only", mask_names=(), **inputs):
        """Return `template` with `inputs` on Emotion Edit, and `<name>.png` for each mask name."""
        prompt = self.server.load_workflow(
            template, LoadImage={"image": "photo.png"}, EmotionEdit=inputs
        )
        for name in mask_names:
            link_mask_file(prompt, "EmotionEdit", name)
        return prompt

    def create_stage_prompt(self, template, **overrides):
        """Return the 0.4.0 workflow `template`, which uses the stage nodes, for `photo.png`."""
        return self.server.load_released_workflow(
            template, LoadImage={"image": "photo.png"}, **overrides
        )

    def edit_with_nodes(self, prompt, panel_node_type="EmotionEdit"):
        result = self.server.run_prompt(prompt)
        cues = result.get_panel_entries(panel_node_type)[0]["chosen"]
        return EditOutput(result.download_images()[0], [cue["text"] for cue in cues])

    def edit_with_cli(self, flags, *arguments):
        _, [record], _ = self.run_cli(f"edit photo.png -o out.png --json {flags}", *arguments)
        return EditOutput(read_image("out.png"), [cue["text"] for cue in record["cues"]])

    def edit_with_python(self, emotion, editor=None, **options):
        result = (editor or Editor(perceiver=self.perceiver)).edit("photo.png", emotion, **options)
        return EditOutput(np.array(result.image, int), [cue.text for cue in result.plan.cues])


@pytest.fixture
def interfaces(server, run_cli, perceiver):
    return Interfaces(server, run_cli, perceiver)


@pytest.fixture
def matched_edit(interfaces):
    """The Python API's edit of `photo.png`, matched with the `dark.png` that this saves."""
    interfaces.save_input("dark.png", Image.fromarray(DARK_PHOTO))
    match = Editor(perceiver=interfaces.perceiver).match(["photo.png", "dark.png"])
    return interfaces.edit_with_python("sadness", match=match)


@pytest.fixture(scope="module")
def real_vae_checkpoint(diffusers_directory, comfyui_models_directory, tmp_path_factory):
    """The small diffusers SDXL with the real VAE, which is also installed for ComfyUI."""
    weights_name = "diffusion_pytorch_model.safetensors"
    clamp_hub_timeout()
    vae_directory = Path(
        snapshot_download("stabilityai/sdxl-vae", allow_patterns=["config.json", weights_name])
    )
    directory = tmp_path_factory.mktemp("real_vae") / "sdxl"
    shutil.copytree(diffusers_directory, directory, ignore=shutil.ignore_patterns("vae"))
    (directory / "vae").symlink_to(vae_directory)
    config_path = directory / "unet" / "config.json"
    config = json.loads(config_path.read_text()) | {"sample_size": RESOLUTION // 8}
    config_path.write_text(json.dumps(config))
    (comfyui_vae_directory := comfyui_models_directory / "vae").mkdir(exist_ok=True)
    (comfyui_vae_directory / "sdxl.safetensors").symlink_to(vae_directory / weights_name)
    return directory


@pytest.fixture(scope="module")
def checkpoint_editor(real_vae_checkpoint, perceiver):
    """An editor in fp32, which ComfyUI uses on a CPU."""
    return Editor(real_vae_checkpoint, precision="fp32", perceiver=perceiver)


def read_image(path):
    return np.array(Image.open(path), int)


def create_box_mask(box, size=PHOTO_SIZE):
    mask = Image.new("L", size)
    mask.paste(255, box)
    return mask


def link_mask_file(prompt, node_type, input_name):
    """Load `<input_name>.png` as a mask, and link it to that input of the `node_type` node."""
    prompt[input_name] = create_node("LoadImageMask", image=f"{input_name}.png", channel="red")
    find_node_inputs(prompt, node_type)[input_name] = [input_name, 0]


def assert_edits_match(expected, *outputs, tolerance=1):
    """Assert that `expected` changes the photo, and `outputs` match it within `tolerance`."""
    assert np.abs(expected.image - PHOTO).mean() > 3
    for output in outputs:
        assert output.cue_texts == expected.cue_texts
        assert np.abs(output.image - expected.image).max() <= tolerance


def test_interfaces_match_without_checkpoint(interfaces):
    protect = create_box_mask((180, 60, 280, 180))
    interfaces.save_input("protect.png", protect)
    options = {"seed": 3, "strength": 0.8}
    prompt = interfaces.create_prompt(
        mask_names=["protect"], blend="fear, awe:0.5", pinned="fog", banned="grain", **options
    )
    expected = interfaces.edit_with_python(
        "fear, awe:0.5", protect=protect, pin=["fog"], ban="grain", **options
    )
    cli_output = interfaces.edit_with_cli(
        "-e fear,awe:0.5 --protect protect.png --pin fog --ban grain --seed 3 --strength 0.8"
    )
    assert_edits_match(expected, cli_output, interfaces.edit_with_nodes(prompt))
    assert np.array_equal(expected.image[60:180, 180:280], PHOTO[60:180, 180:280])


def test_interfaces_match_with_reference_sky_and_depth(interfaces):
    interfaces.save_input("sky.png", create_box_mask((330, 0, 512, 120)))
    interfaces.save_input("like.png", Image.fromarray(data.rocket()))
    interfaces.save_input("depth.png", Image.linear_gradient("L").resize(PHOTO_SIZE))
    prompt = interfaces.create_prompt(mask_names=["sky"], emotion="awe", pinned="fog")
    for name in ("like", "depth"):
        prompt[name] = create_node("LoadImage", image=f"{name}.png")
        find_node_inputs(prompt, "EmotionEdit")[name] = [name, 0]
    expected = interfaces.edit_with_python(
        "awe", pin="fog", like="like.png", sky="sky.png", depth="depth.png"
    )
    cli_output = interfaces.edit_with_cli(
        "-e awe --pin fog --like like.png --sky sky.png --depth depth.png"
    )
    assert_edits_match(expected, cli_output, interfaces.edit_with_nodes(prompt))
    assert expected.cue_texts == ["fog", "the reference's light", "the reference's sky"]


def test_cli_does_not_overwrite_reference_photo(run_cli):
    Image.fromarray(data.rocket()).save("like.png")
    _, _, stderr = run_cli("edit in/cat.png --like like.png -o like.png --overwrite")
    assert "like.png" in stderr


def test_cli_match_equals_python_and_depends_on_photo_set(matched_edit, run_cli):
    Path("invalid.png").write_text("not an image")
    status, _, stderr = run_cli("edit photo.png dark.png invalid.png --match -e sadness -o out")
    assert status == 1 and stderr.count("invalid.png") == 1
    assert_edits_match(matched_edit, matched_edit._replace(image=read_image("out/photo.png")))
    status, _, _ = run_cli("edit photo.png --match -e sadness -o out")
    assert status == 1  # another set gives another result, which may not overwrite the first


def test_node_match_equals_python_for_batch_and_list(interfaces, matched_edit):
    prompt = interfaces.create_prompt(emotion="sadness", match=True)
    inputs = find_node_inputs(prompt, "EmotionEdit")
    prompt["dark"] = create_node("LoadImage", image="dark.png")
    prompt["photos"] = create_node("ImageBatch", image1=inputs["image"], image2=["dark", 0])
    inputs["image"] = ["photos", 0]
    batch_output = interfaces.edit_with_nodes(prompt)
    prompt["photos"] = create_node("EmotionLoadPhoto", photos="photo.png\ndark.png")
    assert_edits_match(matched_edit, batch_output, interfaces.edit_with_nodes(prompt))
    assert np.abs(matched_edit.image - interfaces.edit_with_python("sadness").image).mean() > 3


def test_atmosphere_node_match_equalises_brightness(interfaces, server):
    interfaces.save_input("dark.png", Image.fromarray(DARK_PHOTO))
    prompt = {
        "photos": create_node("EmotionLoadPhoto", photos="photo.png\ndark.png"),
        "matched": create_node("EmotionAtmosphere", image=["photos", 0], strength=1, match=True),
        "save": create_node("SaveImage", images=["matched", 0], filename_prefix="matched"),
    }
    first_mean, second_mean = map(np.mean, server.run_prompt(prompt).download_images())
    assert abs(first_mean - second_mean) < 0.3 * (PHOTO.mean() - DARK_PHOTO.mean())


def test_directory_edit_equals_single_photo_edit(interfaces, run_cli):
    shutil.copy("photo.png", "in")
    run_cli("edit in -e sadness -o out")
    expected = interfaces.edit_with_python("sadness")
    assert np.abs(read_image("out/photo.png") - expected.image).max() <= 1


@pytest.mark.parametrize("mode", ["fast", "paper"])
def test_interfaces_match_with_checkpoint(interfaces, real_vae_checkpoint, checkpoint_editor, mode):
    expected = interfaces.edit_with_python(
        "sadness", checkpoint_editor, mode=mode, steps=3, pin="red hat"
    )
    assert np.abs(expected.image - interfaces.edit_with_python("sadness").image).mean() > 3

    flags = f"-e sadness --mode {mode} --steps 3 --precision fp32 --checkpoint"
    cli_output = interfaces.edit_with_cli(flags, real_vae_checkpoint, "--pin", "red hat")
    assert_edits_match(expected, cli_output, tolerance=0)

    prompt = interfaces.create_prompt(
        "Basic edit", emotion="sadness", mode=mode, steps=3, pinned="red hat", resolution=RESOLUTION
    )
    prompt["vae"] = create_node("VAELoader", vae_name="sdxl.safetensors")
    find_node_inputs(prompt, "EmotionEdit")["vae"] = ["vae", 0]
    assert_edits_match(expected, interfaces.edit_with_nodes(prompt))


def test_stage_nodes_match_edit_node_on_letterboxed_photo(interfaces):
    letterboxed = PHOTO.copy()
    letterboxed[:20] = letterboxed[-20:] = 0
    interfaces.save_input("photo.png", Image.fromarray(letterboxed))
    stage_prompt = interfaces.create_stage_prompt("Basic edit", DSEEInvert={"steps": 2})
    stage_output = interfaces.edit_with_nodes(stage_prompt, "CueTransfer")
    expected = interfaces.edit_with_nodes(interfaces.create_prompt("Basic edit", steps=2))
    assert_edits_match(expected, stage_output)
    assert not stage_output.image[:20].any() and not stage_output.image[-20:].any()


def test_edit_node_reuses_inversion_until_memory_is_freed(interfaces, server):
    def count_evaluations(emotion):
        prompt = interfaces.create_prompt("Basic edit", emotion=emotion, steps=4, seed=5)
        return server.run_prompt(prompt).get_panel_entries("EmotionEdit")[0]["evaluations"]

    assert [count_evaluations("awe"), count_evaluations("fear")] == [4 + 7, 1 + 7]
    server.request_json("/free", {"free_memory": True})
    # ComfyUI reads the flag after a prompt.
    server.run_prompt({"preview": create_node("PreviewAny", source="")})
    assert count_evaluations("awe") == 4 + 7


def test_partially_connected_checkpoint_is_rejected(interfaces, server):
    prompt = interfaces.create_prompt("Basic edit")
    del find_node_inputs(prompt, "EmotionEdit")["vae"]
    assert "Connect the checkpoint's vae" in server.run_prompt(prompt).error


def test_interfaces_ignore_black_mask(interfaces):
    interfaces.save_input("mask.png", Image.new("L", (64, 64), 3))
    assert_edits_match(
        interfaces.edit_with_python("fear"),
        interfaces.edit_with_python("fear", mask="mask.png"),
        interfaces.edit_with_cli("-e fear --mask mask.png"),
        interfaces.edit_with_nodes(interfaces.create_prompt(mask_names=["mask"], emotion="fear")),
    )


@pytest.mark.parametrize("name", ["mask", "protect"])
def test_interfaces_reject_transposed_mask(interfaces, server, run_cli, name):
    mask = create_box_mask((0, 0, 100, 100), PHOTO_SIZE[::-1])
    interfaces.save_input(f"{name}.png", mask)
    message = "mask is 340 x 512, which is not the shape of the photo"
    with pytest.raises(EmoKGEditError, match=message):
        interfaces.edit_with_python("awe", **{name: mask})
    assert message in run_cli(f"edit photo.png -e awe -o out.png --{name} {name}.png")[2]
    assert not Path("out.png").exists()
    assert message in server.run_prompt(interfaces.create_prompt(mask_names=[name])).error
    for node_type in ("EmotionRegion", "EmotionAtmosphere"):
        stage_prompt = interfaces.create_stage_prompt("Atmosphere only")
        link_mask_file(stage_prompt, node_type, name)
        assert message in server.run_prompt(stage_prompt).error


def test_interfaces_use_vocabulary_of_custom_graph(
    interfaces, server, comfyui_models_directory, run_cli
):
    directory = comfyui_models_directory / "emokgedit" / "graphs" / "custom"
    shutil.copytree(SHIPPED_GRAPH_DIRECTORY, directory)
    for path in directory.glob("*.csv"):
        path.write_text(re.sub(r"(?m)(^|,)(rocket|launch pad),", r"\1moon \2,", path.read_text()))
    interfaces.save_input("photo.png", Image.fromarray(data.rocket()))
    _, [record], _ = run_cli("cues photo.png -e awe --json --graph", directory)
    assert re.search("moon (rocket|launch pad)", record["local_prompt"])
    assert Editor(graph=directory).plan("photo.png", "awe", repaint=True).prompt == record["prompt"]
    for node_type, panel_node_type, prompt in [
        ("EmotionEdit", "EmotionEdit", interfaces.create_prompt("Basic edit", steps=1)),
        ("EmotionRegion", "CueTransfer", interfaces.create_stage_prompt("Atmosphere only")),
        ("KGRetrieve", "CueTransfer", interfaces.create_stage_prompt("Atmosphere only")),
    ]:
        prompt["graph"] = create_node("KGLoader", graph="custom", cues="none")
        find_node_inputs(prompt, node_type)["graph"] = ["graph", 0]
        [entry] = server.run_prompt(prompt).get_panel_entries(panel_node_type)
        assert entry["prompt"] == record["prompt"]


def test_cues_command_predicts_edit_record_and_xmp_cues(run_cli, diffusers_directory):
    _, [plan_record], _ = run_cli("cues in/cat.png -e fear --json --pin ribbon")
    _, [edit_record], _ = run_cli(
        "edit in/cat.png -e fear -o out.png --json --pin ribbon --steps 1 --checkpoint",
        diffusers_directory,
    )
    for key in ("cues", "prompt", "local_prompt", "repaint_prompt"):
        assert plan_record[key] == edit_record[key]
    xmp = Image.open("out.png").info["xmp"].decode()
    xmp_record = json.loads(xmp.split("<emokgedit:settings>")[1].split("</")[0])
    assert "ribbon" in edit_record["repaint_prompt"] and "ribbon" not in xmp
    assert xmp_record["cues"] == [cue for cue in edit_record["cues"] if cue["text"] != "ribbon"]
