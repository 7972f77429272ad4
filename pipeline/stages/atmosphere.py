"""The atmosphere stage: applying a plan's looks at full size."""

import torch

from ...atmosphere.render import apply_look
from ...imaging.buffers import ImageBuffer, copy_with_high_precision
from ...imaging.panorama import close_seam, is_wrapping
from ...imaging.protection import compute_protection
from ..plan import Plan


def apply_atmosphere(plan: Plan, content: ImageBuffer, device: torch.device) -> ImageBuffer:
    """Apply the looks of `plan` to `content` [3, H, W], and return the photo with its border.

    `content` is the content of the plan's photo, before or after a repaint.
    """
    photo, region = plan.request.photo, plan.region
    options = region.options if region else plan.request.region_options
    subject, layers = (region.subject, region.layers) if region else (options.mask, None)
    protect = options.protect
    if protect is not None:
        protect = compute_protection(protect, photo.content, options.feather)
    if not plan.tone_match_look.is_neutral:
        content = copy_with_high_precision(content)
        content = apply_look(content, plan.tone_match_look, None, protect, None, device)
    content = apply_look(content, plan.look, subject, protect, layers, device)
    is_spatial = plan.repaint_prompt or plan.look.needs_layers or plan.look.has_spatial_effects
    if is_spatial and content is not photo.content and is_wrapping(photo.content):
        close_seam(content, photo.content, protect)
    return photo.restore_border(content)
