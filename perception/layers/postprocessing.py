"""Correcting the segmentation head's logits with priors on the image's layout.

Each class's logits are [1, h, w]. Sigmas are fractions of the longer side, and each range gives
the two edges of a smoothstep.
"""

from torch import Tensor
from torch.nn import functional

from ...imaging.filters import (
    apply_normalised_convolution,
    compute_weighted_mean,
    gaussian_blur,
    smoothstep,
)
from ...imaging.resampling import resize
from .segmentation_head import MASK_CLASSES

SATURATED_LOGIT = 8.0  # the logit of a certain pixel, such as one of a user's mask

_BACKGROUND_CLASSES = ("sky", "ground", "water", "foliage", "wall")
_LANDSCAPE_SUBJECT_PENALTY = 2  # in logits, if no foreground object was detected

# A pixel that has sky below it is sky, unless it is foliage or the subject.
_SKY_SIGMA, _CONFIDENT_SKY_RANGE = 0.025, (0.5, 0.9)  # of the blurred probability
_NOT_SOLID_RANGE = -1, -3  # in logits
_SKY_PENALTY, _ABOVE_SKY_BONUS = 0.6, 3  # in logits

# Hysteresis: a component is a subject only if it is connected to a confident pixel.
_CONNECTED_RANGE = -1.5, 0  # in logits
_DILATION_COUNT, _DILATION_RADIUS = 16, 2  # their product is the distance that a peak propagates
_WEAK_PEAK_RANGE = 3.2, 1.8  # in logits
_SUBJECT_BONUS, _WEAK_COMPONENT_PENALTY = 0.6, 4.5  # in logits

_MIN_PAINTED_SUBJECT_FRACTION = 0.3  # of a user's mask, for it to select the estimated subject
_PAINTED_MASK_SIGMA = 0.02  # otherwise it is blurred, so that matting can refine its edge

_OCCLUSION_SIGMA, _OCCLUSION_RANGE = 0.02, (0.04, 0.25)  # the dilated subject, which is inpainted
_VISIBLE_WEIGHT = 1.001  # above 1, so that occluded pixels keep a small weight


def postprocess_logits(
    logits: Tensor, user_subject: Tensor | None, *, is_outdoors: bool, is_landscape: bool
) -> dict[str, Tensor]:
    """Return the corrected `logits` [C, h, w] by class name. `user_subject` selects the subject."""
    class_logits = dict(zip(MASK_CLASSES, logits.split(1), strict=False))
    foliage, raw_subject = class_logits["foliage"], class_logits["subject"]
    penalty = is_outdoors * foliage.clamp(min=0) + _LANDSCAPE_SUBJECT_PENALTY * is_landscape
    subject = suppress_weak_components(raw_subject - penalty)
    if user_subject is not None:
        subject = select_subject(subject, user_subject)
    subject = class_logits["subject"] = subject.maximum(class_logits["people"])
    sky = extend_sky_upward(class_logits["sky"], foliage.maximum(raw_subject))
    class_logits["sky"] = sky if is_outdoors else sky.clamp(max=-SATURATED_LOGIT)
    return class_logits | {
        name: inpaint_background(class_logits[name], subject) for name in _BACKGROUND_CLASSES
    }


def mask_to_logits(mask: Tensor) -> Tensor:
    """Map `mask` linearly from 0..1 to -`SATURATED_LOGIT`..`SATURATED_LOGIT`."""
    return SATURATED_LOGIT * (2 * mask - 1)


def extend_sky_upward(sky: Tensor, solid: Tensor) -> Tensor:
    """Increase the `sky` logits of pixels above confident sky where the `solid` logits are low."""
    is_confident = smoothstep(*_CONFIDENT_SKY_RANGE, gaussian_blur(sky.sigmoid(), _SKY_SIGMA))
    has_sky_below = is_confident.flip(1).cummax(1).values.flip(1)
    bonus = _ABOVE_SKY_BONUS * has_sky_below * smoothstep(*_NOT_SOLID_RANGE, solid)
    return sky - _SKY_PENALTY + bonus


def suppress_weak_components(subject: Tensor) -> Tensor:
    """Lower the `subject` logits of each connected component that has no confident pixel."""
    peak, is_connected = subject, smoothstep(*_CONNECTED_RANGE, subject)
    kernel_size = 2 * _DILATION_RADIUS + 1
    for _ in range(_DILATION_COUNT):
        peak = peak.clamp(min=0) * is_connected
        peak = functional.max_pool2d(peak, kernel_size, 1, _DILATION_RADIUS)
    return subject + _SUBJECT_BONUS - _WEAK_COMPONENT_PENALTY * smoothstep(*_WEAK_PEAK_RANGE, peak)


def select_subject(subject: Tensor, user_mask: Tensor) -> Tensor:
    """Restrict the `subject` logits to `user_mask` [H, W].

    If `user_mask` contains too little of `subject`, return logits from the blurred `user_mask`.
    """
    mask = resize(user_mask[None], *subject.shape[1:])
    if compute_weighted_mean(subject.sigmoid(), mask) > _MIN_PAINTED_SUBJECT_FRACTION:
        return subject.minimum(mask_to_logits(mask))
    return SATURATED_LOGIT / 2 * (gaussian_blur(mask, _PAINTED_MASK_SIGMA) - 0.5)


def inpaint_background(logits: Tensor, subject: Tensor) -> Tensor:
    """Extrapolate background `logits` under and around `subject`, where they are unreliable."""
    is_occluded = smoothstep(*_OCCLUSION_RANGE, gaussian_blur(subject.sigmoid(), _OCCLUSION_SIGMA))
    inpainted = apply_normalised_convolution(
        logits, _VISIBLE_WEIGHT - is_occluded, _OCCLUSION_SIGMA
    )
    return logits.lerp(inpainted, is_occluded)
