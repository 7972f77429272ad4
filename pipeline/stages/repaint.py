"""The repaint stage: cropping the photo, editing the crop, and stitching it back."""

import torch
from torch import Tensor

from ...core.errors import EmoKGEditError, check_range
from ...diffusion.backends.instruction import InstructionBackend
from ...diffusion.backends.protocol import DiffusionBackend
from ...diffusion.denoiser import ProgressCallback, PromptRole
from ...diffusion.repaint import Repainter
from ...imaging.buffers import ImageBuffer
from ...stitching.crop import (
    Placement,
    compute_training_size,
    create_whole_frame_placement,
    crop_region,
)
from ...stitching.stitch import stitch_external_edit, stitch_sampler_edit
from ..plan import Plan

_INSTRUCTION_PATCH_SIZE = 16  # token side in pixels; image sides must be multiples of it


def crop_photo(plan: Plan, resolution: int) -> Placement:
    """Return the repaint's crop and mask for `plan`, with an area near `resolution` ** 2.

    Raise `EmoKGEditError` if `plan` has no repaint.
    """
    request, region = plan.request, plan.region
    if not (region and request.mode.has_repaint):
        raise EmoKGEditError("This plan has no repaint. Make it with instruct=True.")
    content, resolution = (
        request.photo.content,
        int(check_range("resolution", resolution, 64, 4096)),
    )
    if request.mode.masks_repaint:
        return crop_region(content, region, resolution)
    height, width = content.shape[-2:]
    size = compute_training_size(width / height, resolution, _INSTRUCTION_PATCH_SIZE)
    return create_whole_frame_placement(
        content, size, None, region.compute_repaint_protection(content)
    )


def repaint_crop(
    plan: Plan,
    placement: Placement,
    backend: DiffusionBackend | InstructionBackend,
    repainter: Repainter,
    progress: ProgressCallback | None = None,
) -> tuple[Tensor, int]:
    """Edit `placement.crop` with `backend`, and return the image and the model evaluation count.

    The image is [3, H, W] in 0..1.
    """
    request, settings = plan.request, plan.request.sampler_settings
    if isinstance(backend, InstructionBackend) != request.mode.uses_instruction:
        raise EmoKGEditError("This plan is for another kind of editor than the checkpoint.")
    texts = {PromptRole.SOURCE: plan.caption, PromptRole.TARGET: plan.repaint_prompt or ""}
    if request.options.negative:
        texts[PromptRole.NEGATIVE] = request.options.negative
    if isinstance(backend, InstructionBackend):
        return backend.apply_instruction(placement.crop, texts, settings, progress)
    return repainter.repaint_image(
        backend, placement.crop, placement.mask, texts, settings, progress
    )


def stitch_crop(
    plan: Plan, placement: Placement, edited: Tensor, device: torch.device
) -> ImageBuffer:
    """Blend `edited` [3, H, W] into the photo's content, and return it at full size."""
    request = plan.request
    if request.mode.uses_instruction:
        return stitch_external_edit(placement, edited, request.options.strength, device)
    radius = request.sampler_settings.harmonise_radius
    return stitch_sampler_edit(placement, edited, request.options.strength, radius, device)
