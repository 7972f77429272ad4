"""Occlusion-based attribution of an emotion to objects, and its command-line output."""

import json

import numpy as np
import pytest
from skimage import data

from emokgedit.core.emotions import Target
from emokgedit.perception.emotion.scores import compute_odds_ratio, get_top_emotion


@pytest.fixture(scope="module")
def analysis(editor):
    return editor.analyze(data.astronaut())


def test_causes_are_sorted_by_descending_contribution(analysis):
    assert list(analysis.causes.values()) == sorted(analysis.causes.values(), reverse=True)


def test_contribution_equals_probability_drop_under_occlusion(editor, analysis):
    emotion, (name, contribution) = (
        get_top_emotion(analysis.scores),
        next(iter(analysis.causes.items())),
    )
    left, top, right, bottom = next(entry.box for entry in analysis.objects if entry.name == name)
    occluded = np.array(data.astronaut())
    occluded[top:bottom, left:right] = 128
    drop = analysis.scores[emotion] - editor.compute_scores([occluded])[0][emotion]
    assert abs(drop) > 0.05
    assert contribution == pytest.approx(drop, abs=0.1)


def test_analyze_command_reports_causes(run_cli):
    _, [record], _ = run_cli("analyze in/cat.png --json")
    assert list(record["causes"])[:1] == ["cat"]


def test_edit_command_reports_odds_ratio_of_the_blend(run_cli):
    _, [record], _ = run_cli("edit in/cat.png -e ominous -o out.png --json")
    expected = compute_odds_ratio(record["before"], record["after"], Target.parse("ominous"))
    assert record["shift"] == pytest.approx(expected)
    assert record["shift"] > 1
    assert json.dumps(record["blend"]) == '{"fear": 0.75, "awe": 0.25}'
