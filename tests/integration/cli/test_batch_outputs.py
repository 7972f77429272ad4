"""The outputs of `edit --each`, and the output order of a batch in which some photos fail."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from skimage import data


def test_each_writes_the_single_edit_of_every_mood_and_a_contact_sheet(run_cli):
    status, records, _ = run_cli(
        "edit in/cat.png -o out --json --mask-dir masks --each", "fear, Very calm"
    )
    output_names = [Path(record["output"]).name for record in records]
    assert status == 0 and output_names == ["cat-fear.png", "cat-very-calm.png"]
    run_cli("edit in/cat.png -e fear -o single.png")
    assert np.array_equal(Image.open("out/cat-fear.png"), Image.open("single.png"))
    sheet = np.array(Image.open("out/cat-sheet.png"))
    assert np.array_equal(sheet[6:306, 6:457], data.chelsea())
    assert np.array_equal(sheet[6:306, 463:914], Image.open("single.png"))
    assert Path("masks/cat.png").is_file()


def test_each_with_resume_skips_only_existing_outputs(run_cli):
    run_cli("edit in/cat.png -o out --each", "fear, Very calm")
    status, stdout, _ = run_cli("edit in/cat.png -o out --resume --each awe,fear")
    assert status == 0 and stdout.count("done already") == 1 and Path("out/cat-awe.png").is_file()


def test_each_flag_does_not_overwrite_modified_contact_sheet(run_cli):
    assert run_cli("edit in/cat.png -o out --each awe,fear")[0] == 0
    Path("out/cat-sheet.png").write_text("user content")
    assert run_cli("edit in/cat.png -o out --each awe,fear")[0] == 1
    assert Path("out/cat-sheet.png").read_text() == "user content"


@pytest.mark.parametrize(
    ("options", "message"),
    [("-o a.png", "need a directory"), ("-o out -e awe", "cannot be combined with --emotion")],
)
def test_each_rejects_incompatible_options(run_cli, options, message):
    status, _, stderr = run_cli(f"edit in/cat.png --each all {options}")
    assert status == 1 and message in stderr


def test_batch_order_is_preserved_after_read_and_write_failures(run_cli):
    Path("look.json").write_text(json.dumps({"version": 1, "saturation": -1}))
    Path("batch").mkdir()
    for index in range(12):
        Image.new("RGB", (20 + index, 20), "red").save(f"batch/{index:02}.png")
    Path("batch/03.png").write_text("corrupt")
    Image.new("RGB", (17000, 2)).save("batch/05-wide.webp", "PNG")  # exceeds WebP's maximum width
    status, stdout, stderr = run_cli("edit batch --look look.json -o out")
    expected_widths = {f"{index:02}.png": 20 + index for index in range(12) if index != 3}
    output_names = [line.split("/")[-1] for line in stdout.splitlines()]
    assert status == 1 and output_names == list(expected_widths)
    assert "03.png" in stderr and "Cannot write" in stderr
    assert {name: Image.open(f"out/{name}").width for name in output_names} == expected_widths
