"""The stitch's input validation. Its image quality is tested in tests/integration/stitching."""

import pytest
import torch

from emokgedit.core.errors import EmoKGEditError
from emokgedit.stitching.crop import create_whole_frame_placement
from emokgedit.stitching.stitch import stitch_external_edit, stitch_sampler_edit

PLACEMENT = create_whole_frame_placement(torch.full((3, 64, 96), 0.5), (32, 48), None, None)


@pytest.mark.parametrize("stitch_edit", [stitch_sampler_edit, stitch_external_edit])
def test_edit_with_different_aspect_ratio_is_rejected(stitch_edit):
    with pytest.raises(EmoKGEditError, match="not the shape"):
        stitch_edit(PLACEMENT, PLACEMENT.crop[:, :8])


@pytest.mark.parametrize("stitch_edit", [stitch_sampler_edit, stitch_external_edit])
def test_edit_with_nan_is_rejected(stitch_edit):
    with pytest.raises(EmoKGEditError, match="fp16"):
        stitch_edit(PLACEMENT, PLACEMENT.crop * torch.nan)
