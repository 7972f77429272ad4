"""The `edit` command."""

import numpy as np
import pytest
from PIL import Image
from skimage import data

from emokgedit.core.emotions import EMOTIONS

JSON_KEYS = {
    *("path", "output", "emotion", "blend", "cues", "before", "after", "shift"),
    *("prompt", "local_prompt", "repaint_prompt", "instruction", "unet_evaluations"),
}


def read_pixels(path):
    return np.array(Image.open(path)).astype(int)


def test_json_line_has_documented_keys(run_cli):
    status, [line], _ = run_cli("edit in/cat.png --emotion Sadness,fear:0.5 -o out.png --json")
    assert status == 0 and line.keys() == JSON_KEYS
    assert (line["emotion"], line["unet_evaluations"]) == ("sadness,fear:0.5", 0)
    assert tuple(line["after"]) == EMOTIONS


def test_edit_without_checkpoint_increases_target_score(run_cli):
    _, [line], _ = run_cli("edit in/cat.png --emotion Sadness,fear:0.5 -o out.png --json")
    assert line["after"]["sadness"] > line["before"]["sadness"]
    assert np.abs(read_pixels("out.png") - data.chelsea()).mean() > 10


def test_xmp_records_seed_and_omits_checkpoint_path(run_cli, diffusers_directory):
    command = "edit in/cat.png -e awe -o out.png --steps 1 --checkpoint"
    assert run_cli(command, diffusers_directory)[0] == 0
    xmp = Image.open("out.png").info["xmp"]
    assert b'"seed": 0' in xmp and str(diffusers_directory.parent).encode() not in xmp


def test_repaint_follows_mask_and_preserves_protected_pixels(run_cli, diffusers_directory):
    mask = Image.new("L", (90, 60))  # not the photo's size
    mask.paste(255, (0, 0, 30, 60))
    mask.save("mask.jpg")
    protect_mask = Image.new("L", (451, 300))
    protect_mask.paste(255, (50, 100, 100, 150))
    protect_mask.save("protect.png")
    command = "edit in/cat.png -e awe --mask mask.jpg --protect protect.png --json -o"
    status, [line], _ = run_cli(command, "repainted.png", "--checkpoint", diffusers_directory)
    run_cli(command, "graded.png")
    assert (status, line["unet_evaluations"]) == (0, 47)
    repainted = read_pixels("repainted.png")
    difference = np.abs(repainted - read_pixels("graded.png"))
    assert difference[:, :150].mean() > 3 * difference[:, 400:].mean()
    assert np.array_equal(repainted[100:150, 50:100], data.chelsea()[100:150, 50:100])


@pytest.mark.parametrize(
    ("flags", "evaluation_count"),
    [
        ("--mode paper --steps 2", 8),
        ("--mode few-step --candidates 2", 3 + 5 + 6),
        ("--mode paper --strength 0", 0),
        ("--strength 0", 0),
    ],
)
def test_sampling_flags_determine_unet_evaluation_count(
    run_cli, diffusers_directory, flags, evaluation_count
):
    command = f"edit in/cat.png -e fear -o out.png --json {flags} --checkpoint"
    _, [line], stderr = run_cli(command, diffusers_directory)
    assert line["unet_evaluations"] == evaluation_count
    assert ("emotion gained" in stderr) == ("candidates" in flags)
    assert np.array_equal(read_pixels("out.png"), data.chelsea()) == (evaluation_count == 0)


def test_saved_look_reproduces_edit_in_batch(run_cli):
    run_cli("edit in/cat.png -e sadness -o first.png --save-look look.json")
    assert run_cli("edit in --look look.json -o batch")[0] == 0
    assert np.abs(read_pixels("batch/cat.png") - read_pixels("first.png")).mean() < 6
