"""No command replaces a file that the user made or changed."""

import json
import shutil
from pathlib import Path

import pytest
from PIL import Image
from skimage import data
from support import SMALL_CLIP

from emokgedit import Look
from emokgedit.evaluation.networks import OpenClip
from emokgedit.networks.models import Models
from emokgedit.pipeline.stages import atmosphere

SINGLE_EDIT = "edit in/cat.png --look warm.json -o out/cat.png"


@pytest.fixture(autouse=True)
def write_input_files(run_cli):
    """Add two looks and a list of edits to the working directory of `run_cli`."""
    Path("warm.json").write_text(Look(warmth=0.5).to_json())
    Path("cool.json").write_text(Look(warmth=-0.5).to_json())
    record = {"path": "in/cat.png", "output": "in/cat.png", "emotion": "awe"}
    Path("results.jsonl").write_text(json.dumps(record))


def read_all_files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture
def assert_rejected(run_cli):
    """Return a function that asserts that a command fails with `message` and changes no file."""

    def assert_command_rejected(command, message="--overwrite"):
        expected_files = read_all_files()
        status, _, stderr = run_cli(command)
        assert status and message in stderr
        assert read_all_files() == expected_files

    return assert_command_rejected


@pytest.mark.parametrize("command", ["edit in --look warm.json -o out", "kg export -o graph.csv"])
def test_repeated_command_replaces_its_output(run_cli, command):
    assert run_cli(command)[0] == run_cli(command)[0] == 0


@pytest.mark.parametrize("flags", ["--look cool.json", "-e fear"])
def test_other_settings_do_not_replace_directory_output(run_cli, assert_rejected, flags):
    assert run_cli("edit in --look warm.json -o out")[0] == 0
    assert_rejected(f"edit in {flags} -o out", "other settings")


def test_modified_look_file_counts_as_other_settings(run_cli, assert_rejected):
    assert run_cli("edit in --look warm.json -o out")[0] == 0
    Path("warm.json").write_text(Look(warmth=0.4).to_json())
    assert_rejected("edit in --look warm.json -o out", "other settings")


def test_resume_with_other_settings_requires_overwrite_flag(run_cli, assert_rejected):
    assert run_cli("edit in -e awe -o out")[0] == 0
    assert_rejected("edit in -e fear -o out --resume", "other settings")
    _, lines, _ = run_cli("edit in -e fear -o out --resume --overwrite --json")
    assert [line["emotion"] for line in lines] == ["fear"] * 2


@pytest.mark.parametrize("flags", ["--look cool.json --strength 0.5", "-e fear"])
def test_other_settings_replace_explicitly_named_output(run_cli, flags):
    assert run_cli("edit in/cat.png --look warm.json -o out")[0] == 0
    assert run_cli(f"edit in/cat.png {flags} -o out/cat.png")[0] == 0


def test_other_source_with_same_name_requires_overwrite_flag(run_cli, assert_rejected):
    assert run_cli(SINGLE_EDIT)[0] == 0
    Path("other").mkdir()
    Image.open("in/cat.png").rotate(180).save("other/cat.png")
    assert_rejected("edit other/cat.png --look warm.json -o out/cat.png", "from this source")
    assert run_cli("edit other --look cool.json -o out --overwrite")[0] == 0


def test_modified_output_requires_overwrite_flag(run_cli, assert_rejected):
    assert run_cli(SINGLE_EDIT)[0] == 0
    image = Image.open("out/cat.png")
    image.putpixel((0, 0), (1, 2, 3))
    image.save("out/cat.png")
    assert_rejected(SINGLE_EDIT, "changed since")
    assert run_cli(f"{SINGLE_EDIT} --overwrite")[0] == 0


def test_unrelated_photo_requires_overwrite_flag(run_cli, assert_rejected):
    Image.fromarray(data.coffee()).save("user.png")
    assert_rejected("edit in/cat.png -e awe -o user.png")
    assert run_cli("edit in/cat.png -e awe -o user.png --overwrite")[0] == 0


@pytest.mark.parametrize(
    "command",
    [
        "edit in/cat.png --look warm.json --save-look cool.json -o out.png",
        "edit in/cat.png --look warm.json --save-look user.cube -o out.png",
        "analyze in/cat.png --mask-dir heads",
        "evaluate results.jsonl --report index.html",
        "train judge in -o heads",
        "kg export -o user.csv",
    ],
)
def test_user_file_is_not_replaced_by_any_output_type(assert_rejected, command):
    Path("heads").mkdir()
    for name in ("index.html", "user.cube", "user.csv", "heads/judge.safetensors"):
        Path(name).write_text("user content")
    shutil.copy("in/cat.png", "heads")
    assert_rejected(command)


def test_overwrite_flag_does_not_replace_input_look(assert_rejected):
    flags = "--look warm.json --strength 0 --save-look warm.json --overwrite"
    assert_rejected(f"edit in/cat.png {flags} -o out.png", "is a source")


def test_overwrite_flag_does_not_replace_hard_link_to_source(assert_rejected):
    Path("link.png").hardlink_to("in/cat.png")
    assert_rejected("edit in/cat.png -e awe -o link.png --overwrite", "is a source")


def test_photo_is_skipped_if_its_output_path_differs_only_in_case(run_cli):
    Path("other").mkdir()
    shutil.copy("in/Café 1.JPG", "other/CAT.png")
    status, _, stderr = run_cli("edit in/cat.png other --look warm.json -o out")
    assert status == 1 and "skipped" in stderr


def test_file_created_during_edit_is_not_replaced(run_cli, monkeypatch):
    apply_look = atmosphere.apply_look

    def create_file_and_apply_look(*args):
        Path("out.png").write_text("user content")
        return apply_look(*args)

    monkeypatch.setattr(atmosphere, "apply_look", create_file_and_apply_look)
    assert run_cli("edit in/cat.png --look warm.json -o out.png")[0] == 1
    assert Path("out.png").read_text() == "user content" and not list(Path().glob(".*"))


def test_repeated_evaluation_replaces_report_without_disclosing_model_path(run_cli):
    clip_directory = Path("my-clip").absolute()
    clip_directory.symlink_to(Models().locate_model(OpenClip(SMALL_CLIP)))
    for _ in range(2):
        assert run_cli("evaluate results.jsonl --report report.html --clip", clip_directory)[0] == 0
    report = Path("report.html").read_text()
    assert str(clip_directory.parent) not in report and "/snapshots" not in report
