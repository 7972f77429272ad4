"""`edit --resume`."""

import re
import shutil
from pathlib import Path

import pytest
from PIL import Image

from emokgedit import Look
from emokgedit.perception.heads import WEIGHTS_DIRECTORY

# Overrides the keys that a resumed run recomputes from the saved, quantised file.
RECOMPUTED_KEYS = {"after": 0, "shift": 0}


@pytest.fixture
def is_rendered_on_resume(run_cli):
    """Write one output, and return a function that resumes and tells whether it rendered again."""
    Path("look.json").write_text(Look(warmth=0.5).to_json())
    Path("heads").mkdir()
    shutil.copy(WEIGHTS_DIRECTORY / "region.safetensors", "heads")

    def resume_edit(heads_directory="heads"):
        command = "edit in/cat.png --look look.json -o out --resume --heads"
        status, stdout, _ = run_cli(command, heads_directory)
        assert status == 0
        return bool(stdout)

    assert resume_edit() and not resume_edit()
    return resume_edit


def test_resume_renders_once_more_after_upgrade(is_rendered_on_resume, monkeypatch):
    monkeypatch.setattr("emokgedit.cli.outputs.__version__", "99.0.0")
    assert is_rendered_on_resume() and not is_rendered_on_resume()


def test_resume_renders_once_more_after_retraining(is_rendered_on_resume, fixtures_directory):
    shutil.copy(fixtures_directory / "heads_v2" / "region.safetensors", "heads")
    assert is_rendered_on_resume() and not is_rendered_on_resume()


def test_resume_skips_output_after_heads_directory_moves(is_rendered_on_resume):
    assert not is_rendered_on_resume(shutil.move("heads", "moved"))


@pytest.mark.parametrize("look_name", ["look.json", "look.cube"])
def test_resume_works_without_cache_directory(run_cli, monkeypatch, look_name):
    monkeypatch.setattr(
        "emokgedit.core.output_writer.get_cache_directory", lambda _: Path(__file__, "cache")
    )
    command = f"edit in/cat.png -e awe -o out.jpg --mask-dir masks --save-look {look_name}"
    assert run_cli(command)[0] == 0
    paths = [Path(name) for name in ("out.jpg", "masks/cat.png", look_name)]
    modification_times = [path.stat().st_mtime_ns for path in paths]
    assert run_cli(f"{command} --resume")[:2] == (0, "")
    assert [path.stat().st_mtime_ns for path in paths] == modification_times


def test_resume_renders_only_missing_output(run_cli):
    Path("look.json").write_text(Look(warmth=0.5).to_json())
    Path("in/broken.jpg").write_bytes(b"not a photo")
    run_cli("edit in --look look.json -o out")
    Path("out/cat.png").unlink()
    _, stdout, _ = run_cli("edit in --look look.json -o out --resume")
    assert re.findall("-> (.*)", stdout) == ["out/cat.png"]


def test_resume_rewrites_only_empty_output_and_repeats_all_json_lines(run_cli):
    _, first_lines, _ = run_cli("edit in -e awe -o out --json")
    Path("out/cat.png").write_bytes(b"")
    modification_time = Path("out/Café 1.JPG").stat().st_mtime_ns
    status, resumed_lines, _ = run_cli("edit in -e awe -o out --json --resume")
    assert status == 0 and Image.open("out/cat.png")
    assert Path("out/Café 1.JPG").stat().st_mtime_ns == modification_time
    expected = [line | RECOMPUTED_KEYS for line in first_lines]
    assert [line | RECOMPUTED_KEYS for line in resumed_lines] == expected
    assert resumed_lines[0]["after"] == pytest.approx(first_lines[0]["after"], abs=0.1)


def test_resumed_json_line_includes_user_text(run_cli):
    command = "edit in/cat.png -e fear -o out.png --json --candidates 2 --caption Zelda"
    [first_line], [resumed_line] = run_cli(command)[1], run_cli(f"{command} --resume")[1]
    assert "Zelda" in first_line["prompt"]
    assert resumed_line | RECOMPUTED_KEYS == first_line | RECOMPUTED_KEYS
