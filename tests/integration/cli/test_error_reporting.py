"""Invalid arguments stop a command with one message, and a failed photo does not stop a batch."""

from pathlib import Path

import diffusers  # noqa: F401  (its first import may print a notice, which tests would capture)
import pytest
import torch
from skimage import data

from emokgedit import Editor, EmoKGEditError, Look
from emokgedit.pipeline.stages import atmosphere


def read_all_files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def assert_fails_without_output(run_cli, message, command, *extra_arguments):
    """Assert that `command` prints only one error line, with `message`, and writes nothing."""
    expected_files = read_all_files()
    status, stdout, stderr = run_cli(command, *extra_arguments)
    assert status and not stdout
    assert message in stderr and len(stderr.splitlines()) == 1
    assert read_all_files() == expected_files
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("edit nowhere.jpg -e awe -o out.png", "nowhere.jpg: no such file"),
        ("edit in/cat.png -e banana -o out.png", "Unknown emotion 'banana'"),
        ("edit in/cat.png -o out.png", "Give an --emotion"),
        ("edit in/cat.png -e awe -o out.png --strength 2", "must be from 0 to 1, got 2"),
        ("edit in/cat.png -e awe -o out.gif", "use one of"),
        ("edit in -e awe -o out.png", "need a directory"),
        ("edit in -e awe -o out --checkpoint in/cat.png", "must be a .safetensors"),
        ("edit in -e awe -o out --mask none.png", "none.png: no such file"),
        ("edit in -o out --look in/cat.png", "not valid JSON"),
        ("edit in/cat.png -e awe -o in", "is a source"),
        ("analyze in/cat.png --mask-dir in", "is a source"),
        ("analyze in --device warp", "device warp"),
        ("kg stats --graph in", "not a graph"),
        ("kg build in -o out", "none for amusement"),
        ("kg build in -o in", "other files"),
        ("edit in -e awe -o out --workers 2", "needs --ray"),
        ("kg build in -o out --workers 2", "needs --ray"),
        ("edit in -e awe -o out --ray in/cat.png", "Put --ray after the paths"),
        ("evaluate none.jsonl", "none.jsonl: no such file"),
        ("evaluate none.jsonl --report in/cat.png", "ends in .html"),
        ("tables in/cat.png --checkpoint c -o out", "not a directory of photos"),
        ("tables in --checkpoint c -o in", "contains other files"),
        ("tables in --checkpoint none.safetensors -o out", "Cannot load the checkpoint"),
    ],
)
def test_invalid_command_prints_one_error_and_writes_nothing(run_cli, command, message):
    assert_fails_without_output(run_cli, message, command)


@pytest.mark.parametrize(
    "command",
    [
        "edit in -e awe -o out --checkpoint",
        "edit -e awe -o out",
        "edit in -e awe -o",
        "edit in -e awe -o out --mask",
    ],
)
def test_empty_path_argument_is_rejected(run_cli, command):
    assert_fails_without_output(run_cli, "must not be empty", command, "")


def test_editor_rejects_empty_checkpoint():
    with pytest.raises(EmoKGEditError, match=r"checkpoint.*empty"):
        Editor("")


def test_oversized_look_file_is_rejected(run_cli):
    Path("look.json").write_text(" " * 2_000_000)
    assert_fails_without_output(run_cli, "larger than 1 MB", "edit in --look look.json -o out")


def test_corrupt_photo_does_not_stop_batch(run_cli):
    Path("in/broken.jpg").write_bytes(b"not a photo")
    status, lines, stderr = run_cli("edit in -e awe -o out --json")
    assert (status, len(lines), stderr.count("emokgedit:")) == (1, 2, 1)
    assert "broken.jpg is damaged" in stderr
    assert sorted(path.name for path in Path("out").iterdir()) == ["Café 1.JPG", "cat.png"]


def test_out_of_memory_error_does_not_stop_batch(run_cli, monkeypatch):
    apply_look, coffee_height = atmosphere.apply_look, len(data.coffee())

    def exhaust_memory_on_coffee_photo(image, *args):
        torch.empty(2**55 if image.shape[-2] == coffee_height else 1)
        return apply_look(image, *args)

    monkeypatch.setattr(atmosphere, "apply_look", exhaust_memory_on_coffee_photo)
    Path("look.json").write_text(Look(warmth=0.5).to_json())
    status, _, stderr = run_cli("edit in --look look.json -o out")
    assert status == 1 and "Café 1.JPG: there was not enough memory" in stderr
    assert [path.name for path in Path("out").iterdir()] == ["cat.png"]
