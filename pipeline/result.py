"""`Result`: a rendered edit, with its serialisation and saving."""

from __future__ import annotations

import json
import logging
import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image
from torch import Tensor

from ..core.errors import EmoKGEditError, check_type
from ..core.output_writer import OutputWriter
from ..imaging.buffers import ImageBuffer, to_tensor
from ..imaging.conversion import compute_fingerprint, to_pillow
from ..imaging.layout import to_channels_last
from ..perception.perceiver import Perceiver
from ..photos.photo import Photo
from ..stitching.crop import format_weak_repaint_note
from .plan import Plan
from .ranking import Rating, find_best_index, rate_edit
from .record import build_record

if TYPE_CHECKING:
    from ..photos.writing import EncodedPhoto


@dataclass(frozen=True, eq=False)
class Result:
    """The edited pixels, with the plan that produced them."""

    plan: Plan
    buffer: ImageBuffer = field(repr=False)
    evaluations: int = 0  # of the diffusion model, over all candidates
    ratings: tuple[Rating, ...] = field(default=(), repr=False)  # of each candidate, if several
    change: float | None = None  # the repaint's pixel change, in 8-bit levels

    @cached_property
    def pixels(self) -> Tensor:
        """The edit as [H, W, 3], sRGB in 0..1."""
        return to_channels_last(to_tensor(self.buffer))

    @cached_property
    def photo(self) -> Photo:
        """The edit, with the alpha and the border of its source."""
        source = self.plan.request.photo
        return Photo(self.buffer, source.opacity, known_content_box=source.content_box)

    @property
    def note(self) -> str:
        """The plan's note, and a warning if the repaint changed almost nothing."""
        warning = format_weak_repaint_note(self.change, self.plan.request.options.strength)
        return " ".join(filter(None, [self.plan.note, warning]))

    @cached_property
    def image(self) -> Image.Image:
        """The edit in 8-bit sRGB, with the alpha of its source."""
        image = to_pillow(self.buffer)
        if (opacity := self.plan.request.photo.opacity) is not None:
            image.putalpha(to_pillow(opacity))
        return image

    def to_dict(self) -> dict[str, Any]:
        """Return the result's part of the `--json` output."""
        return self.plan.to_dict() | {"unet_evaluations": self.evaluations}

    def serialize_record(self) -> str:
        """Return the XMP record as JSON, with the settings and without user-supplied text."""
        counts = {"unet_evaluations": self.evaluations, "candidates": len(self.ratings) or 1}
        return json.dumps(build_record(self.plan) | counts, default=lambda scalar: scalar.item())

    def encode_file(self, path: Path, keep_location: bool) -> EncodedPhoto:
        """Encode the edit with its metadata, in the format that the suffix of `path` names."""
        from ..photos.writing import encode_photo  # the nodes load without the codecs

        source = self.plan.request.photo
        return encode_photo(path, self.buffer, source, self.serialize_record(), keep_location)

    def save(
        self, path: str | os.PathLike[str], overwrite: bool = False, keep_location: bool = False
    ) -> None:
        """Write the edit to `path`, with the bit depth, profile and metadata of its source."""
        check_type("path", path, str | os.PathLike, "a path")
        for name, flag in {"overwrite": overwrite, "keep_location": keep_location}.items():
            check_type(name, flag, int | np.bool_, "True or False")
        request, output_path = self.plan.request, Path(path)
        source_digest = request.photo.digest or compute_fingerprint(request.photo.buffer).hex()
        encoded = self.encode_file(output_path, keep_location)
        writer = OutputWriter(source_digest, overwrite=overwrite, inputs=request.input_files)
        writer.write_file(output_path, encoded.content)
        if encoded.note:
            logging.getLogger(__name__).warning("%s: %s", output_path, encoded.note)


def select_best_result(results: Iterable[Result], perceiver: Perceiver, recogniser: str) -> Result:
    """Return the top-rated of `results`, with all ratings and the total evaluation count.

    Only the best image so far is kept in memory. Raise `EmoKGEditError` if `results` is empty.
    """
    best, evaluations, ratings = None, 0, list[Rating]()
    for index, result in enumerate(results):
        request, region, target = result.plan.request, result.plan.region, result.plan.emotion
        assert region and target
        mask = region.small_mask if request.mode.masks_repaint else None
        ratings.append(
            rate_edit(
                perceiver, recogniser, request.photo.thumbnail, result.photo.thumbnail, target, mask
            )
        )
        evaluations += result.evaluations
        best = result if find_best_index(ratings) == index else best
        del result
    if not best:
        raise EmoKGEditError("`results` must not be empty.")
    return replace(best, evaluations=evaluations, ratings=tuple(ratings))
