"""Rating and ranking candidate edits of one photo."""

from collections.abc import Sequence
from typing import NamedTuple

from torch import Tensor

from ..core.emotions import Target
from ..imaging.buffers import ImageBuffer
from ..imaging.layout import to_channels_first, to_channels_last
from ..imaging.masks import validate_mask
from ..imaging.metrics import compute_ssim
from ..imaging.resampling import downscale, resize
from ..perception.perceiver import Perceiver

# Weights in `Rating.total`, relative to a weight of 1 for `gain`.
_STRUCTURE_WEIGHT = 0.5
_REGION_WEIGHT = 0.25


class Rating(NamedTuple):
    """The scores of one candidate."""

    preview: Tensor  # [H, W, 3] in 0..1, channels last like all tensors of the public API
    gain: float  # increase in the target emotion's probability
    structure: float  # SSIM with the source
    region: float  # fraction of the change that lies in the mask

    @property
    def total(self) -> float:
        """The weighted sum by which candidates are ranked."""
        return self.gain + _STRUCTURE_WEIGHT * self.structure + _REGION_WEIGHT * self.region

    @property
    def thumbnail(self) -> Tensor:
        """`preview` as [3, H, W]."""
        return to_channels_first(self.preview)


def rate_edit(
    perceiver: Perceiver,
    recogniser: str,
    source: Tensor,
    edit: ImageBuffer,
    target: Target,
    mask: Tensor | None,
) -> Rating:
    """Return the `Rating` of `edit` against `source`, both [3, H, W], for the emotion `target`.

    `mask` is the intended edit region, or None for the whole frame.
    """
    source = downscale(source)
    size = source.shape[-2:]
    edit = resize(downscale(edit), *size)
    before, after = (
        perceiver.compute_scores([image], recogniser)[0][1] for image in (source, edit)
    )
    change = (edit - source).abs().mean(0) + 1e-6
    mask = validate_mask(mask, source)
    inside = 1.0 if mask is None else float((change * resize(mask, *size)).sum() / change.sum())
    gain = target.compute_probability(after) - target.compute_probability(before)
    return Rating(to_channels_last(edit), gain, compute_ssim(source, edit), inside)


def find_best_index(ratings: Sequence[Rating]) -> int:
    """Return the index of the highest `total` in `ratings`, preferring a positive `gain`."""
    return max(
        range(len(ratings)), key=lambda index: (ratings[index].gain > 0, ratings[index].total)
    )


def format_rating_table(ratings: Sequence[Rating]) -> str:
    """Return `ratings` as a text table with one row per candidate and the best row marked."""
    best_index = find_best_index(ratings)
    lines = ["candidate  emotion gained  structure kept  region respected  total"]
    for index, rating in enumerate(ratings):
        lines.append(
            f"{index + 1:9}  {rating.gain:+14.3f}  {rating.structure:14.3f}  {rating.region:16.3f}"
            f"  {rating.total:5.3f}{'  best' if index == best_index else ''}"
        )
    if ratings[best_index].gain <= 0:
        lines.append(
            "No candidate moved toward the target. Try more strength, other seeds or other cues."
        )
    return "\n".join(lines)
