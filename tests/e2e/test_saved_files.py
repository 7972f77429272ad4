"""The files that Save Photo and Save Look write on a ComfyUI server, and how it lists them."""

import shutil
import time
from urllib.parse import urlencode

import numpy as np
import pytest
import tifffile
from skimage import data
from support.server import create_node, find_node_inputs, find_output_link


def create_save_node(image_link, prefix, file_format="png", **inputs):
    options = {"filename_prefix": prefix, "format": file_format, "keep_location": False}
    return create_node("EmotionSavePhoto", image=image_link, **options, **inputs)


def run_job(server, prompt):
    """Run `prompt`, and return its entry in the jobs API."""
    prompt_id = server.queue_prompt(prompt)
    assert server.wait_for_prompt(prompt_id).error is None
    return server.request_json(f"/api/jobs/{prompt_id}")


@pytest.mark.parametrize(("file_format", "batch_size"), [("tif", 10), ("heic", 1)])
def test_job_lists_every_saved_photo(server, file_format, batch_size):
    prompt = {
        "image": create_node("EmptyImage", width=48, height=32, batch_size=batch_size, color=0),
        "save": create_save_node(["image", 0], f"{file_format}/%batch_num%-", file_format),
    }
    job = run_job(server, prompt)
    entries = job["outputs"]["save"]["images"]
    expected = [f"{index}-photo_00001_.{file_format}" for index in range(batch_size)]
    assert [entry["filename"] for entry in entries] == expected
    assert job["preview_output"].items() >= entries[0].items()
    for entry in entries:
        path = server.base_directory / "output" / file_format / entry["filename"]
        assert server.request_bytes(f"/view?{urlencode(entry)}") == path.read_bytes()


def test_tokens_are_expanded_in_prefix_but_not_in_source_name(server):
    stem, input_directory = "50% (a) %width% %date:yy% %year%", server.base_directory / "input"
    shutil.copy(input_directory / "example.png", input_directory / f"{stem}.png")
    prefix = "%date:yyyy%/%year%/%width%x%height%-"
    prompt = {
        "load": create_node("EmotionLoadPhoto", photos=f"{stem}.png\n{stem}.png"),
        "save": create_save_node(["load", 0], prefix, source=["load", 1]),
    }
    entries = run_job(server, prompt)["outputs"]["save"]["images"]
    assert [(entry["subfolder"], entry["filename"]) for entry in entries] == [
        (time.strftime("%Y/%Y"), f"451x300-{stem}_{counter:05}_.png") for counter in (1, 2)
    ]


def test_job_lists_look_json_and_lut(server, fixtures_directory):
    look_json = (fixtures_directory / "look_v2.json").read_text("utf-8")
    prefix = "dated/%date:yyyy%"
    prompt = {
        "look": create_node("PrimitiveString", value=look_json),
        "save": create_node("EmotionSaveLook", look=["look", 0], filename_prefix=prefix),
    }
    job = run_job(server, prompt)
    entries, stem = job["outputs"]["save"]["files"], time.strftime("%Y_00001_")
    assert [entry["filename"] for entry in entries] == [f"{stem}.json", f"{stem}.cube"]
    assert job["preview_output"]["filename"] == f"{stem}.json"
    assert b"LUT_3D_SIZE" in server.request_bytes(f"/view?{urlencode(entries[1])}")


def test_edited_tiff_preserves_alpha_bit_depth_and_metadata(server):
    colour = data.chelsea()
    alpha = np.zeros(colour.shape[:2], np.uint8)
    alpha[:, :400] = 255
    cutout = np.dstack([colour, alpha]).astype(np.uint16) * 257
    (input_directory := server.base_directory / "input" / "cutouts").mkdir()
    tifffile.imwrite(
        input_directory / "cutout.tif", cutout, photometric="rgb", extrasamples=[2], software="Mine"
    )
    output_directory = server.base_directory / "output"
    prompts = {
        "EmotionEdit": server.load_workflow("Basic edit", EmotionEdit={"steps": 1}),
        "EmotionAtmosphere": server.load_released_workflow("Basic edit", DSEEInvert={"steps": 1}),
    }
    for node_type, prompt in prompts.items():
        loader_id, _ = find_output_link(prompt, "LoadImage")
        prompt[loader_id] = create_node("EmotionLoadPhoto", photos="cutouts")
        find_node_inputs(prompt, node_type).pop("mask", None)
        prompt["save"] = create_save_node(
            find_output_link(prompt, node_type), "edited/", "as the source", source=[loader_id, 1]
        )
        result = server.run_prompt(prompt)
        assert np.array_equal(result.download_images()[0][..., 3], alpha)
        [entry] = result.get_panel_entries("EmotionSavePhoto")
        with tifffile.TiffFile(output_directory / entry["name"]) as tiff:
            assert tiff.pages[0].software == "Mine" and tiff.pages[0].dtype == np.uint16
            assert np.array_equal(tiff.asarray()[..., 3], cutout[..., 3])
    filenames = sorted(path.name for path in (output_directory / "edited").iterdir())
    assert filenames == ["cutout_00001_.tif", "cutout_00002_.tif"]


def test_load_photo_rejects_path_outside_input_directory(server):
    prompt = {
        "load": create_node("EmotionLoadPhoto", photos="../log"),
        "save": create_save_node(["load", 0], "rejected/"),
    }
    assert "not in ComfyUI's input directory" in server.run_prompt(prompt).error
