"""The loss function of the segmentation head. All depths are inverse depths in 0..1."""

import torch
from torch import Tensor
from torch.nn import functional

from ...perception.layers.segmentation_head import MASK_CLASSES

_SKY_CHANNEL, _SUBJECT_CHANNEL = MASK_CLASSES.index("sky"), MASK_CLASSES.index("subject")
_HORIZONTAL_CHANNELS = [MASK_CLASSES.index("ground"), MASK_CLASSES.index("water")]
_SKY_WEIGHT = 3.0  # relative to the other mask classes

_L1_WEIGHT, _EDGE_WEIGHT = 2, 2  # relative to the ranking term
_LOG_DEPTH_OFFSET = 0.1  # keeps the logarithm finite in the sky
_RANKING_SHARPNESS = 8  # the slope of the ranking term's softplus
_MIN_LOG_DEPTH_RATIO = 0.03  # pixel pairs with a smaller target difference are not ranked

_ORDER_WEIGHT = 1.5  # relative to the ranking term
_SUBJECT_MARGIN = 0.3  # the depth difference at the top of a subject that spans the frame's height
_AREA_EPSILON = 1e-3  # avoids division by zero in a row without subject or background
_MIN_SUBJECT_WIDTH, _MIN_BACKGROUND_WIDTH = 1, 4  # in grid cells; narrower rows are ignored
_BACKGROUND_DETACH_FRACTION = 0.75  # with its full gradient, the background collapses to depth 0

_SLOPE_WEIGHT = 4  # relative to the ranking term
_SLOPE_ROW_OFFSET, _SLOPE_MARGIN = 7, 0.1  # inverse depth must rise by the margin over these rows


def compute_layer_loss(logits: Tensor, target: Tensor, weight: Tensor) -> Tensor:
    """Return the sum of the mask and depth losses of `logits` [B, C, h, w].

    `target` and `weight` are batches of the float16 tensors of `LayerExample`. A sample without
    depth annotation gets the order and slope losses instead of the supervised depth loss.
    """
    target, weight, depth = (
        target.float(),
        weight.to(torch.float, copy=True),
        logits[:, -1].sigmoid(),
    )
    weight[:, _SKY_CHANNEL] *= _SKY_WEIGHT
    mask_loss = functional.binary_cross_entropy_with_logits(
        logits[:, :-1], target[:, :-1], weight[:, :-1]
    )
    lacks_depth = weight[:, -1].amax((1, 2), keepdim=True) == 0
    horizontal_mask = target[:, _HORIZONTAL_CHANNELS].amax(1) * lacks_depth
    subject_mask = target[:, _SUBJECT_CHANNEL] * lacks_depth
    prior_loss = _compute_order_loss(depth, subject_mask) + _compute_slope_loss(
        depth, horizontal_mask
    )
    return (
        len(MASK_CLASSES) * mask_loss
        + _compute_depth_loss(depth, target[:, -1], weight[:, -1])
        + prior_loss
    )


def _compute_depth_loss(depth: Tensor, target: Tensor, weight: Tensor) -> Tensor:
    """Return the sum of the L1, edge and pairwise ranking losses of `depth` [B, h, w]."""
    error = depth - target
    edge_loss = sum(
        (error.diff(dim=axis).abs() * weight.narrow(axis, 1, error.shape[axis] - 1)).mean()
        for axis in (1, 2)
    )
    depth, target, weight, error = (maps.flatten(1) for maps in (depth, target, weight, error))
    permutation = torch.randperm(depth.shape[1])
    target_ratio, predicted_ratio = (
        (maps + _LOG_DEPTH_OFFSET).log() - (maps[:, permutation] + _LOG_DEPTH_OFFSET).log()
        for maps in (target, depth)
    )
    pair_losses = functional.softplus(-_RANKING_SHARPNESS * predicted_ratio * target_ratio.sign())
    pair_losses = pair_losses * (target_ratio.abs() > _MIN_LOG_DEPTH_RATIO)
    return (
        _L1_WEIGHT * (error.abs() * weight).mean()
        + _EDGE_WEIGHT * edge_loss
        + (pair_losses * weight * weight[:, permutation]).mean()
    )


def _compute_order_loss(depth: Tensor, subject_mask: Tensor) -> Tensor:
    """Penalise rows of `depth` [B, h, w] where `subject_mask` is not in front of the background.

    The required margin grows with the height above the subject's lowest row. This supervises
    close-ups, which have no depth annotation.
    """
    subject_width, background_width = subject_mask.sum(2), (1 - subject_mask).sum(2)
    subject_depth = (depth * subject_mask).sum(2) / (subject_width + _AREA_EPSILON)
    background_depth = (depth * (1 - subject_mask)).sum(2) / (background_width + _AREA_EPSILON)
    background_depth = background_depth.lerp(background_depth.detach(), _BACKGROUND_DETACH_FRACTION)
    difference = subject_depth - background_depth
    has_subject = subject_width > _MIN_SUBJECT_WIDTH
    has_background = background_width > _MIN_BACKGROUND_WIDTH
    relative_height = has_subject.flip(1).cumsum(1).flip(1) / has_subject.shape[1]
    hinge = (_SUBJECT_MARGIN * relative_height.sqrt() - difference).relu()
    return _ORDER_WEIGHT * (hinge * has_subject * has_background).mean()


def _compute_slope_loss(depth: Tensor, horizontal_mask: Tensor) -> Tensor:
    """Penalise `depth` [B, h, w] where it does not increase downwards within `horizontal_mask`."""
    lower_rows, upper_rows = slice(_SLOPE_ROW_OFFSET, None), slice(-_SLOPE_ROW_OFFSET)
    hinge = (_SLOPE_MARGIN - (depth[:, lower_rows] - depth[:, upper_rows])).relu()
    masked_hinge = hinge * horizontal_mask[:, lower_rows] * horizontal_mask[:, upper_rows]
    return _SLOPE_WEIGHT * masked_hinge.mean()
