"""Planning the photos of an IMAGE batch."""

import torch

from emokgedit.imaging.layout import to_channels_last
from emokgedit.nodes.planning import plan_batch


def test_video_frames_share_one_treatment_without_tone_matching(editor, photos):
    frame = to_channels_last(photos["chelsea"])
    first_plan, second_plan = plan_batch(editor, torch.stack([frame, frame]), "fear")
    match = first_plan.request.options.match
    assert match is second_plan.request.options.match
    assert match.tone_statistics is None
