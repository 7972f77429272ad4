"""Cropping a region with its context, at one of SDXL's training sizes."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from ..core.box import Box
from ..imaging.buffers import ImageBuffer, view_area
from ..imaging.resampling import downscale, resize
from ..perception.region.region import Region

_MAX_ASPECT_RATIO = 4.0  # SDXL's most elongated training size is 512 x 2048
_SIZE_STEPS_PER_SIDE = 16  # SDXL's training sizes are 64 pixels apart at a resolution of 1024
_MIN_SIZE_STEP = 32  # pixels; the VAE downsamples by 8, and the UNet by another 4
_MAX_UPSCALE_FACTOR = 2.0  # a smaller region gets more context instead of a larger scale

_CHANGE_DOWNSCALE_FACTOR = 4  # averages out the grain before a change is measured
_CHANGE_QUANTILE_COUNT = 10  # the change is averaged over its top decile
_EXCLUSION_THRESHOLD = 0.5  # from this source weight, a pixel does not count as repainted
_WEAK_CHANGE_LEVELS = 10  # between a VAE's round-trip error and the smallest real edits


@dataclass(frozen=True, eq=False)
class Placement:
    """A crop, with the geometry and masks that the stitch needs to blend it into `source`."""

    source: ImageBuffer  # [3, H, W]
    rows: slice
    columns: slice
    crop: Tensor  # the editor's input, [3, h, w] in 0..1
    mask: Tensor  # [h, w] in 0..1
    exclusion_mask: Tensor | None  # the weight of `source` in the result, [H, W] in 0..1
    whole_frame: bool

    def measure_change(self, stitched: ImageBuffer) -> float | None:
        """Return the mean difference of `stitched` from `source` over the most changed 10%.

        The difference is in 8-bit levels, within the region, after downscaling to remove grain.
        Return None if no pixel of the region is editable.
        """
        area = self.rows, self.columns
        side = max(self.mask.shape) // _CHANGE_DOWNSCALE_FACTOR
        after = downscale(view_area(stitched, area), side)
        size = after.shape[-2], after.shape[-1]
        rms_change = (after - resize(view_area(self.source, area), *size)).norm(dim=0) / 3**0.5
        is_editable = resize(self.mask, *size) > 0
        if self.exclusion_mask is not None:
            is_editable &= resize(self.exclusion_mask[area], *size) < _EXCLUSION_THRESHOLD
        top_count = math.ceil(int(is_editable.sum()) / _CHANGE_QUANTILE_COUNT)
        if not top_count:
            return None
        return 255 * float(rms_change[is_editable].topk(top_count).values.mean())


def format_weak_repaint_note(change: float | None, strength: float) -> str:
    """Return a note if `change`, from `measure_change`, is too small for `strength`, or else ""."""
    if change is None or change >= _WEAK_CHANGE_LEVELS * strength:
        return ""
    return (
        "The repaint came back nearly unchanged. Try another seed, a pinned cue or your own "
        "prompt, and check that the region holds what the prompt names."
    )


def crop_region(image: ImageBuffer, region: Region, resolution: int) -> Placement:
    """Return the `Placement` of a crop of `image` that contains `region`, sized for `resolution`.

    `image` [3, H, W] is the content of the region's photo, at any size.
    """
    height, width = image.shape[-2:]
    mask, whole_frame = region.compute_mask(height, width), region.options.whole_frame
    box = Box() if whole_frame else Box.from_mask(mask).add_context_margin()
    rows, columns, size = _compute_crop_window(box, height, width, resolution)
    crop = resize(view_area(image, (rows, columns)), *size, mode="bicubic").clamp(0, 1)
    mask = resize(mask[rows, columns], *size)
    exclusion_mask = region.compute_repaint_protection(image)
    return Placement(image, rows, columns, crop, mask, exclusion_mask, whole_frame)


def create_whole_frame_placement(
    image: ImageBuffer, size: tuple[int, int], mask: Tensor | None, exclusion_mask: Tensor | None
) -> Placement:
    """Use all of `image` [3, H, W] as the crop, at `size`. A `mask` of None selects every pixel."""
    crop = resize(image, *size, mode="bicubic").clamp(0, 1)
    rows, columns = (slice(0, length) for length in image.shape[-2:])
    crop_mask = torch.ones(size) if mask is None else resize(mask, *size)
    return Placement(image, rows, columns, crop, crop_mask, exclusion_mask, whole_frame=True)


def compute_training_size(aspect: float, resolution: int, step: int = 0) -> tuple[int, int]:
    """Return a (height, width) with width / height near `aspect` and an area near `resolution`**2.

    Both sides are multiples of `step`. A `step` of 0 selects SDXL's, scaled to `resolution`.
    """
    sdxl_step = resolution // _SIZE_STEPS_PER_SIDE // _MIN_SIZE_STEP * _MIN_SIZE_STEP
    step = step or max(_MIN_SIZE_STEP, sdxl_step)
    ratio = min(max(aspect, 1 / aspect), _MAX_ASPECT_RATIO)
    short_side = max(step, round(resolution / math.sqrt(ratio) / step) * step)
    long_side = max(short_side, round(resolution**2 / short_side / step) * step)
    return (short_side, long_side) if aspect >= 1 else (long_side, short_side)


def _compute_crop_window(
    box: Box, height: int, width: int, resolution: int
) -> tuple[slice, slice, tuple[int, int]]:
    """Return the rows and columns of a window around `box`, and the size to resize it to."""
    min_side = resolution / _MAX_UPSCALE_FACTOR
    box_height = min(height, max(min_side, height * (box.bottom - box.top)))
    box_width = min(width, max(min_side, width * (box.right - box.left)))
    size = compute_training_size(box_width / box_height, resolution)
    # Expand to the aspect ratio of `size`. If the image bounds prevent that, the resize stretches.
    window_height = max(box_height, box_width * size[0] / size[1])
    window_width = max(box_width, box_height * size[1] / size[0])
    rows = _create_centred_slice((box.top + box.bottom) / 2, window_height, height)
    columns = _create_centred_slice((box.left + box.right) / 2, window_width, width)
    return rows, columns, size


def _create_centred_slice(centre: float, length: float, limit: int) -> slice:
    """Return a slice of `length` pixels centred at `centre * limit`, shifted into 0..`limit`."""
    pixel_count = min(limit, math.ceil(length))
    start = min(max(0, round(centre * limit - pixel_count / 2)), limit - pixel_count)
    return slice(start, start + pixel_count)
