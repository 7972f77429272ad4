"""SAM 2 segments, from which training targets are derived. SAM is used only in training."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from ..networks.models import Models, PretrainedModel
from ..perception.backbones import Features, preprocess_images, run_detector
from ..perception.region.mask_refiner import REFINER_GRID, upsample_heat_maps

BOX_PROMPT_COUNT = 8  # the first segments are prompted by the boxes of the top detections
UNSEGMENTED_WEIGHT = 0.3  # of a pixel's original value, which dominates outside reliable segments

_INPUT_SIZE = 384  # sufficient for REFINER_GRID, with a seventh of the pixels that SAM expects
_FEATURE_STRIDES = 4, 8, 16  # of SAM 2's backbone
_POINTS_PER_SIDE = 4  # the grid of point prompts
_LOGIT_SCALE, _MAX_QUANTISED_LOGIT = 16, 126  # the quantisation of mask logits to int8
_MASK_SHARPNESS = 2  # multiplies the logits before the sigmoid
_MAX_AREA_FRACTION = 0.9  # a larger segment is the whole frame, and is ignored
_MIN_BOX_CONFIDENCE = 0.3  # segments of weaker detections are ignored
_MIN_OBJECT_CONFIDENCE = 0.8  # segments of stronger detections count as whole objects
_OBJECT_WEIGHT = 7.0  # makes a person's segment outweigh those of the face, shirt and shoes
_OBJECT_HEAT_BIAS = 0.08  # added to the mean heat of a whole object


class LowResolutionSam(PretrainedModel):
    """SAM 2, configured for square inputs of `_INPUT_SIZE` pixels."""

    def get_load_options(self, directory: Path) -> dict[str, Any]:
        """Return the configuration overrides for the reduced input size."""
        feature_sizes = [[_INPUT_SIZE // stride] * 2 for stride in _FEATURE_STRIDES]
        return {
            "vision_config": {"backbone_feature_sizes": feature_sizes},
            "prompt_encoder_config": {"image_size": _INPUT_SIZE},
        }


SEGMENTER = LowResolutionSam("facebook/sam2.1-hiera-tiny", "Sam2Model")


def extract_segments(models: Models, images: Sequence[Tensor]) -> Features:
    """Segment `images`, each [3, H, W] in 0..1, into S overlapping masks.

    Returns the int8 logits "masks" [B, S, REFINER_GRID, REFINER_GRID], SAM's predicted IoU
    "quality" [B, S], and the detector's "confidence" [B, BOX_PROMPT_COUNT].
    """
    detections, sam = run_detector(models, images), models.get_network(SEGMENTER)
    embeddings = sam.get_image_embeddings(preprocess_images(models, images, _INPUT_SIZE))
    cell_centres = torch.arange(_POINTS_PER_SIDE, device=models.device) + 0.5
    coordinates = cell_centres * _INPUT_SIZE / _POINTS_PER_SIDE
    points = torch.cartesian_prod(coordinates, coordinates)[:, None].expand(len(images), -1, -1, -1)
    boxes = (detections["boxes"][:, :BOX_PROMPT_COUNT] * _INPUT_SIZE).to(models.device)
    outputs = (
        sam(image_embeddings=embeddings, input_boxes=boxes, multimask_output=False),
        sam(image_embeddings=embeddings, input_points=points),
    )
    logits = torch.cat([output.pred_masks.flatten(1, 2) for output in outputs], 1).float()
    logits = functional.interpolate(logits, REFINER_GRID, mode="bilinear")
    quantised = (logits * _LOGIT_SCALE).round().clamp(-_MAX_QUANTISED_LOGIT, _MAX_QUANTISED_LOGIT)
    quality = torch.cat([output.iou_scores.flatten(1) for output in outputs], 1)
    return {
        "masks": quantised.to(torch.int8).cpu(),
        "quality": quality.float().cpu(),
        "confidence": detections["confidence"][:, :BOX_PROMPT_COUNT],
    }


def decode_soft_masks(segments: Features) -> Tensor:
    """Convert the quantised logits of `segments` to masks [..., S, h, w] in 0..1."""
    return (segments["masks"] * (_MASK_SHARPNESS / _LOGIT_SCALE)).sigmoid_()


def flag_object_segments(segments: Features) -> Tensor:
    """Return booleans [B, S] that mark the `segments` prompted by a confident detection."""
    point_segment_count = segments["quality"].shape[1] - BOX_PROMPT_COUNT
    return functional.pad(segments["confidence"] > _MIN_OBJECT_CONFIDENCE, (0, point_segment_count))


def compute_segment_weights(quality: Tensor, areas: Tensor, pixel_count: int) -> Tensor:
    """Return weights [..., S] in 0..1; 0 where `quality` is below 0.5 or `areas` is full-frame."""
    return (2 * quality - 1).clamp(0, 1) ** 2 * (areas < _MAX_AREA_FRACTION * pixel_count)


def average_over_segments(heat_maps: Tensor, segments: Features) -> Tensor:
    """Replace each pixel of `heat_maps` [B, h, w] by the mean of the `segments` that contain it.

    The mean is weighted by segment quality. The result is [B, REFINER_GRID, REFINER_GRID].
    """
    masks, heat = decode_soft_masks(segments).flatten(2), upsample_heat_maps(heat_maps).flatten(1)
    areas, is_object = masks.sum(2).clamp(min=1), flag_object_segments(segments)
    means = (masks @ heat[..., None])[..., 0] / areas + _OBJECT_HEAT_BIAS * is_object
    weights = compute_segment_weights(segments["quality"], areas, heat.shape[1])
    weights[:, :BOX_PROMPT_COUNT] *= segments["confidence"] > _MIN_BOX_CONFIDENCE
    weights[is_object] *= _OBJECT_WEIGHT
    heat_sums, weight_sums = (torch.stack([weights * means, weights], 1) @ masks).unbind(1)
    averages = (heat_sums + UNSEGMENTED_WEIGHT * heat) / (weight_sums + UNSEGMENTED_WEIGHT)
    return averages.unflatten(1, (REFINER_GRID, -1))
