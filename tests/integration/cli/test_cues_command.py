"""The `cues` command."""

import pytest


@pytest.fixture
def banned_cue_output(run_cli):
    """The first cue of the default plan, and the JSON line of the plan that bans it."""
    _, [default_line], _ = run_cli("cues in/cat.png -e fear --json")
    banned_cue = default_line["cues"][0]["text"]
    status, [line], _ = run_cli("cues in/cat.png -e fear --json --ban", banned_cue)
    assert status == 0 and banned_cue in default_line["prompt"]
    return banned_cue, line


def test_banned_cue_is_removed_from_prompt(banned_cue_output):
    banned_cue, line = banned_cue_output
    assert banned_cue not in line["prompt"]


def test_json_line_has_cue_paths_scores_and_rejection_reasons(banned_cue_output):
    _, line = banned_cue_output
    assert sum(cue["on"] == "cat" for cue in line["cues"]) >= 2
    for cue in line["cues"]:
        assert cue["path"][-2:] == [cue["text"], "fear"] and 0 < cue["score"] <= 1
    assert line["rejected"] and all(rejection["reason"] for rejection in line["rejected"])
