"""Tone matching: detection of video clips, and rejection of an empty photo set."""

import pytest
import torch

from emokgedit.atmosphere.match import Match, is_video_clip
from emokgedit.core.errors import EmoKGEditError

FIRST_SHOT, SECOND_SHOT = torch.rand(2, 3, 16, 16, generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize(("frames_per_shot", "expected"), [(4, True), (2, False)])
def test_clip_detection_tolerates_only_rare_cuts(frames_per_shot, expected):
    frames = [FIRST_SHOT] * frames_per_shot + [SECOND_SHOT] * frames_per_shot
    assert is_video_clip(frames) is expected


def test_single_image_is_not_a_clip():
    assert not is_video_clip([FIRST_SHOT])


def test_empty_set_is_rejected():
    with pytest.raises(EmoKGEditError, match="no photos"):
        Match.from_layers([])
