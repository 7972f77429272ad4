"""Blending an edited crop into its photo, with tint removal, detail restoration and feathering."""

from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional

from ..core.errors import EmoKGEditError
from ..core.latents import DEFAULT_HARMONISE_RADIUS, LATENT_PIXEL_SIZE
from ..imaging.buffers import CPU, Area, ImageBuffer, copy_with_high_precision, view_area
from ..imaging.filters import smoothstep
from ..imaging.masks import dilate_with_falloff
from ..imaging.resampling import TiledUpsampler, resize
from ..imaging.tiles import map_tiles, select_tile_device
from .alignment import estimate_transform, is_near_identity
from .crop import Placement
from .detail import restore_detail
from .tint import remove_tint
from .warping import warp_edit_to_crop, warp_photo_to_edit

# The sampler has already scaled the edit by the soft mask. Saturating it avoids a second scaling.
_MASK_SATURATION_GAIN = 4
_FULL_OPACITY_STRENGTH = 0.2  # below this strength, the VAE's reconstruction error fades out too
_MAX_ASPECT_ERROR = 0.12  # relative; editors round to the nearest of a few supported sizes
_FEATHER_FRACTION = 0.024  # of the crop's side; the feather at its edges and for external edits
_OPAQUE_THRESHOLD = 0.99  # above this opacity the photo does not show through


def stitch_sampler_edit(
    placement: Placement,
    edited: Tensor,
    strength: float = 1.0,
    radius: int = DEFAULT_HARMONISE_RADIUS,
    device: torch.device = CPU,
    needs_alignment: bool = False,
) -> ImageBuffer:
    """Blend `edited` [3, h, w] in 0..1 into `placement.source`, and return the full-size image.

    The sampler must have applied the mask and `strength`. `radius` is its harmonisation radius.
    """
    _validate_edit(placement, edited)
    latent_mask = functional.max_pool2d(placement.mask[None], LATENT_PIXEL_SIZE, ceil_mode=True)[0]
    latent_mask = (latent_mask * _MASK_SATURATION_GAIN).clamp(max=1)
    dilated_mask = resize(dilate_with_falloff(latent_mask, radius), *placement.mask.shape)
    outside_mask = dilated_mask == 0
    opacity = torch.ones_like(dilated_mask) if placement.whole_frame else dilated_mask
    opacity = opacity * smoothstep(0, _FULL_OPACITY_STRENGTH, torch.tensor(strength))
    transform = (
        estimate_transform(edited, placement.crop, outside_mask) if needs_alignment else None
    )
    edited = warp_edit_to_crop(edited, placement.crop, transform)
    return _blend_edit(placement, edited, outside_mask, opacity, select_tile_device(device))


def stitch_external_edit(
    placement: Placement, edited: Tensor, strength: float = 1.0, device: torch.device = CPU
) -> ImageBuffer:
    """Align `edited` [3, h, w] in 0..1, and blend it in with `placement.mask` and `strength`.

    The editor may have shifted, zoomed, tinted or changed any part of the crop.
    """
    _validate_edit(placement, edited)
    feather_radius = round(_FEATHER_FRACTION * placement.mask.numel() ** 0.5)
    dilated_mask = dilate_with_falloff(placement.mask, feather_radius)
    outside_mask = dilated_mask == 0
    transform = estimate_transform(edited, placement.crop, outside_mask)
    replaces_whole_frame = (
        placement.whole_frame
        and placement.exclusion_mask is None
        and strength * dilated_mask.min() > _OPAQUE_THRESHOLD
    )
    if transform is not None and replaces_whole_frame and is_near_identity(transform):
        # No seam can reveal the offset, so warp the photo instead, which keeps the edit's border.
        source = warp_photo_to_edit(placement.source, transform)
        crop = warp_photo_to_edit(placement.crop, transform)
        placement, transform = replace(placement, source=source, crop=crop), None
    edited = warp_edit_to_crop(edited, placement.crop, transform)
    opacity = dilated_mask * strength
    return _blend_edit(placement, edited, outside_mask, opacity, select_tile_device(device))


def _validate_edit(placement: Placement, edited: Tensor) -> None:
    """Raise `EmoKGEditError` if `edited` is not finite or lacks the aspect ratio of the crop."""
    height, width = placement.mask.shape
    if abs(edited.shape[-2] * width / (edited.shape[-1] * height) - 1) > _MAX_ASPECT_ERROR:
        raise EmoKGEditError(
            f"The edited image is {edited.shape[-1]} x {edited.shape[-2]}, which is not the shape of "
            f"its crop ({width} x {height})."
        )
    if not edited.isfinite().all():
        raise EmoKGEditError(
            "The edited image contains NaN. SDXL's VAE overflows in fp16: run it in bf16 or fp32."
        )


def _blend_edit(
    placement: Placement,
    edited: Tensor,
    outside_mask: Tensor,
    opacity: Tensor,
    device: torch.device,
) -> ImageBuffer:
    """Upsample the aligned `edited`, add the photo's detail, and blend it by `opacity` [h, w]."""
    source, area = placement.source, (placement.rows, placement.columns)
    if not opacity.any():
        return source
    height, width = view_area(source, area).shape[-2:]
    crop, edited, outside_mask = (
        tensor.to(device) for tensor in (placement.crop, edited, outside_mask)
    )
    edited = remove_tint(edited, crop, opacity.to(device) == 0)
    size = min(height, crop.shape[-2]), min(width, crop.shape[-1])  # the crop may be upscaled
    crop, edited = (resize(image, *size, mode="bicubic") for image in (crop, edited))
    edited, detail_weight = restore_detail(crop, edited, resize(outside_mask.float(), *size) == 1)
    images = TiledUpsampler(torch.cat([crop, edited]).contiguous(), height, width, cubic=True)
    detail_weights = TiledUpsampler(detail_weight, height, width)
    opacity = opacity * _compute_edge_falloff(placement)
    opacities = TiledUpsampler(opacity[None].to(device), height, width)
    exclusion_mask = None if placement.exclusion_mask is None else placement.exclusion_mask[area]

    def blend_tile(original: Tensor, tile: Area) -> Tensor:
        if not opacities.get_source(tile).any():
            return original
        before, after = images[tile].split(3)
        # In place: after + detail_weight * (original - before).
        after.addcmul_(before.sub_(original), detail_weights[tile], value=-1).clamp_(0, 1)
        tile_opacity = opacities[tile]
        if exclusion_mask is not None:
            tile_opacity = tile_opacity * (1 - exclusion_mask[tile].to(device))
        return original.lerp(after, tile_opacity)

    result = copy_with_high_precision(source)
    map_tiles(blend_tile, view_area(result, area), view_area(result, area), device)
    return result


def _compute_edge_falloff(placement: Placement) -> Tensor:
    """Return a weight [h, w] that fades a dilated mask to 0 at crop edges inside the photo."""
    ramps = []
    spans, source_size = (placement.rows, placement.columns), placement.source.shape[-2:]
    for span, source_length, length in zip(spans, source_size, placement.mask.shape, strict=True):
        ramp = smoothstep(0, _FEATHER_FRACTION * length, torch.arange(length))
        ramps.append(ramp ** (span.start > 0) * ramp.flip(0) ** (span.stop < source_length))
    return torch.outer(*ramps).maximum(placement.mask)
