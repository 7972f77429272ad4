"""Conversions between ComfyUI's data types and the pipeline's data types."""

import pytest
import torch
from comfy import sd1_clip

from emokgedit.core.errors import EmoKGEditError
from emokgedit.imaging.masks import validate_mask
from emokgedit.nodes.conversions import (
    broadcast_optional_masks,
    escape_prompt,
    to_image_batch,
    to_photos,
)


def test_escaped_prompt_is_parsed_without_weights_or_embeddings():
    text = "a (red:1.9) cat, embedding:bad ((loud"
    [(parsed, weight)] = sd1_clip.token_weights(sd1_clip.escape_important(escape_prompt(text)), 1.0)
    assert weight == 1
    assert sd1_clip.unescape_important(parsed) == text.replace("embedding:", "embedding :")


@pytest.mark.parametrize("channel_count", [3, 4])
def test_image_batch_round_trips_through_photo(channel_count):
    batch = torch.rand(1, 5, 7, channel_count, generator=torch.Generator().manual_seed(0))
    [photo] = to_photos(batch)
    assert photo.pixels.shape == (3, 5, 7)
    assert torch.equal(to_image_batch(photo.pixels, photo.opacity), batch)


def test_placeholder_mask_validates_to_none_for_each_image(photos):
    masks = broadcast_optional_masks(2, torch.zeros(1, 64, 64))
    assert [validate_mask(mask, photos["coffee"]) for mask in masks] == [None, None]


def test_mask_without_batch_dimension_is_broadcast():
    masks = broadcast_optional_masks(2, torch.ones(40, 60))
    assert [mask.shape for mask in masks] == [(40, 60)] * 2


def test_mask_count_mismatch_is_rejected():
    with pytest.raises(EmoKGEditError, match="3 masks for 2 images"):
        broadcast_optional_masks(2, torch.ones(3, 40, 60))
