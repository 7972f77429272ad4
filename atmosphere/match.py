"""`Match`: the statistics with which a set of photos is given the same tone and treatment."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from ..core.errors import EmoKGEditError
from ..cues.scene_tags import PHOTO_CATEGORIES, compute_scene_tags
from ..imaging.buffers import ImageBuffer
from ..imaging.colour import compute_luminance
from ..imaging.resampling import resize
from ..perception.layers.layers import Layers
from .colour_transfer import ToneStatistics

_THUMBNAIL_SIDE = 16  # pixels; coarse enough that motion between frames barely changes it
_MIN_FRAME_CORRELATION = 0.9  # between consecutive frames of one shot
_MIN_CORRELATED_FRACTION = 0.8  # of a clip's frame pairs; the others may be cuts


class Match(NamedTuple):
    """The result of `Editor.match`."""

    tone_statistics: ToneStatistics | None  # the set's median; None disables tone matching
    scene_tags: frozenset[str]  # the most frequent category, and the tags of at least half the set
    embedding: Tensor  # [D]: the mean scene embedding, of unit length
    is_video_clip: bool

    @classmethod
    def from_layers(cls, photo_layers: Iterable[Layers]) -> Match:
        """Compute the `Match` of `photo_layers`, one `Layers` per photo, in a single pass.

        Raise `EmoKGEditError` if `photo_layers` is empty.
        """
        statistics, embeddings, thumbnails, tag_counts = [], [], [], Counter[str]()
        for layers in photo_layers:
            statistics.append(ToneStatistics.from_layers(layers))
            embeddings.append(layers.scene.embedding)
            thumbnails.append(_create_thumbnail(layers.image))
            tag_counts.update(compute_scene_tags(layers))
        if not statistics:
            raise EmoKGEditError("There are no photos to match: `photos` is empty.")
        other_tags = tag_counts.keys() - PHOTO_CATEGORIES
        majority_tags = {tag for tag in other_tags if 2 * tag_counts[tag] >= len(statistics)}
        return cls(
            ToneStatistics.compute_median(statistics),
            frozenset({max(PHOTO_CATEGORIES, key=tag_counts.__getitem__), *majority_tags}),
            functional.normalize(torch.stack(embeddings).sum(0), dim=0),
            is_video_clip(thumbnails),
        )


def is_video_clip(images: Sequence[Tensor]) -> bool:
    """Return whether most consecutive `images` [3, H, W] exceed `_MIN_FRAME_CORRELATION`."""
    frames = (compute_luminance(_create_thumbnail(image)).flatten() for image in images)
    correlations = [torch.corrcoef(torch.stack(pair))[0, 1] for pair in pairwise(frames)]
    correlated_count = sum(bool(value > _MIN_FRAME_CORRELATION) for value in correlations)
    return bool(correlations) and correlated_count >= _MIN_CORRELATED_FRACTION * len(correlations)


def _create_thumbnail(image: ImageBuffer) -> Tensor:
    return resize(image, _THUMBNAIL_SIDE, _THUMBNAIL_SIDE)
