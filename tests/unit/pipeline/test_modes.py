"""Deriving `EditMode` from the options and the checkpoint."""

import pytest

from emokgedit import EmoKGEditError, Look
from emokgedit.pipeline.modes import EditMode, resolve_mode
from emokgedit.pipeline.options import EditOptions


def resolve_for_checkpoint(checkpoint, **keywords):
    options = EditOptions(**{"emotion": "awe"} | keywords)
    return resolve_mode(options, checkpoint is not None, lambda: checkpoint == "instruction")


@pytest.mark.parametrize(
    ("checkpoint", "keywords", "expected"),
    [
        (None, {}, EditMode.ATMOSPHERE_ONLY),
        (None, {"mode": "paper"}, EditMode.ATMOSPHERE_ONLY),
        (None, {"emotion": None, "look": Look(warmth=1)}, EditMode.ATMOSPHERE_ONLY),
        (None, {"repaint": True}, EditMode.SDXL_REGION),
        (None, {"instruct": True}, EditMode.INSTRUCTION_REGION),
        ("sdxl", {"mode": "draft"}, EditMode.SDXL_REGION),
        ("sdxl", {"mode": "paper"}, EditMode.SDXL_PAPER),
        ("sdxl", {"repaint": False}, EditMode.ATMOSPHERE_ONLY),
        ("instruction", {}, EditMode.INSTRUCTION_REGION),
        ("instruction", {"whole_frame": True}, EditMode.INSTRUCTION_WHOLE_FRAME),
        ("instruction", {"instruct": False}, EditMode.SDXL_REGION),
    ],
)
def test_mode_follows_checkpoint_and_options(checkpoint, keywords, expected):
    assert resolve_for_checkpoint(checkpoint, **keywords) is expected


@pytest.mark.parametrize(
    ("checkpoint", "keywords", "message"),
    [
        (None, {"emotion": None}, "Give an emotion"),
        ("sdxl", {"emotion": None, "look": Look(warmth=1)}, "Give an emotion"),
        ("sdxl", {"whole_frame": True}, "paper mode"),
        ("sdxl", {"mode": "paper", "like": "reference.jpg"}, "no `like` or `match`"),
        ("instruction", {"mode": "paper"}, "SDXL sampler"),
    ],
)
def test_option_unsupported_by_the_mode_is_rejected(checkpoint, keywords, message):
    with pytest.raises(EmoKGEditError, match=message):
        resolve_for_checkpoint(checkpoint, **keywords)
