"""`emokgedit evaluate`, with the shipped judge and a real CLIP model."""

import json
from pathlib import Path

from support import SMALL_CLIP

from emokgedit.core.emotions import EMOTIONS
from emokgedit.evaluation.networks import CLIP


def format_record(path="in/cat.png", output="in/cat.png", emotion="awe"):
    return json.dumps({"path": path, "output": output, "emotion": emotion})


def test_unedited_photos_score_chance_level_with_default_models(run_cli):
    paths = ("in/cat.png", "in/Café 1.JPG")
    records = [format_record(path, path, emotion) for emotion in EMOTIONS for path in paths]
    Path("results.jsonl").write_text("\n".join(records))
    status, [summary], _ = run_cli("evaluate results.jsonl --json")
    expected = {"count": 16, "ssim": 1, "clip_i_prox": 0, "acc8": 0.125, "acc2": 0.5, "tea": 0.125}
    assert status == 0 and summary.items() >= expected.items()
    assert 0.2 < summary["semantic_c"] < 1
    assert summary["aes"] is None and summary["models"]["aes"].startswith("missing")
    assert summary["models"]["clip_i_prox"] == CLIP.repo
    assert all(summary["models"][name].startswith("stand-in") for name in ("tea", "semantic_c"))


def test_invalid_lines_are_reported_and_valid_lines_are_scored(run_cli):
    Path("broken.png").write_text("no photo")
    invalid_lines = [
        '{"path": "in/c',
        "[1]",
        format_record(emotion="banana"),
        format_record(emotion=None),
        format_record(output="x.png"),
    ]
    lines = [format_record(), *invalid_lines, format_record(output="broken.png")]
    Path("results.jsonl").write_text("\n".join(lines))
    status, stdout, stderr = run_cli(f"evaluate results.jsonl --clip {SMALL_CLIP}")
    assert status == 1 and stdout.split()[:2] == ["Edits", "1"]
    assert "stand-in for EmotionCLIP" in stdout
    assert all(f"results.jsonl, line {line_number}:" in stderr for line_number in range(2, 7))
    assert "broken.png is damaged" in stderr
