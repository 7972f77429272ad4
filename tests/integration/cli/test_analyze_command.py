"""The `analyze` command, and the choice of recogniser."""

import numpy as np
import pytest
from PIL import Image
from skimage import data

from emokgedit.networks.models import PretrainedModel
from emokgedit.perception import backbones


@pytest.fixture
def disable_large_encoder(monkeypatch):
    """Replace the large encoder with an invalid hub id, which fails without a request."""
    monkeypatch.setattr(backbones, "LARGE_IMAGE_ENCODER", PretrainedModel("no such model"))


def test_json_line_has_scores_and_objects(run_cli):
    status, [line], _ = run_cli("analyze in/cat.png --json")
    assert status == 0
    assert line.keys() >= {"path", "emotion", "scores", "scene", "objects", "box"}
    assert sum(line["scores"].values()) == pytest.approx(1, abs=1e-4)
    assert line["objects"][0]["name"] == "cat" and 0 < line["objects"][0]["attention"] < 1


def test_written_mask_has_photo_size_and_lies_within_box(run_cli):
    status, [coffee_line, _], _ = run_cli("analyze in --mask-dir masks --json")
    left, top, right, bottom = coffee_line["box"]
    mask = np.array(Image.open("masks/Café 1.png")).astype(int)
    assert status == 0 and mask.shape == data.coffee().shape[:2]
    assert mask[top:bottom, left:right].sum() > 0.9 * mask.sum() > 0


def test_large_recogniser_gives_same_emotion_with_different_scores(run_cli):
    _, [large], _ = run_cli("analyze in/cat.png --json --recogniser large")
    _, [small], _ = run_cli("analyze in/cat.png --json")
    assert small["emotion"] == large["emotion"] and small["scores"] != large["scores"]


def test_large_recogniser_reports_failed_download(run_cli, disable_large_encoder):
    assert "could not be downloaded" in run_cli("analyze in/cat.png --recogniser large")[2]


def test_analyze_and_edit_give_equal_scores_without_large_encoder(run_cli, disable_large_encoder):
    _, [analysis], _ = run_cli("analyze in/cat.png --json")
    _, [edit], _ = run_cli("edit in/cat.png -e fear -o out.png --json --candidates 2")
    assert edit["before"] == analysis["scores"] != edit["after"]
