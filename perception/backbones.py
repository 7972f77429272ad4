"""One forward pass of each pretrained backbone over a batch of images, each [3, H, W] in 0..1."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ..imaging.resampling import resize
from ..networks.models import DETECTOR, IMAGE_ENCODER, LARGE_IMAGE_ENCODER, REGION_BACKBONE, Models

Features = dict[str, Tensor]

ENCODER_GRID = 14  # patches on each side of the image-text encoder's input
REGION_GRID = 28  # patches on each side of DINO's input
MAX_DETECTIONS = 20

_ATTENTION_LAYER_COUNT = 4  # the last layers of DINO, which eq. 1 averages
_ENCODER_PATCH_SIZE, _DINO_PATCH_SIZE = 16, 14  # pixels
_DETECTOR_INPUT_SIZE, _LARGE_ENCODER_INPUT_SIZE = 352, 256  # pixels
# The mean and standard deviation of each channel.
_IMAGENET_STATISTICS = ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
_SIGLIP_STATISTICS = ((0.5, 0.5, 0.5), (0.5, 0.5, 0.5))


def preprocess_images(
    models: Models,
    images: Sequence[Tensor],
    size: int,
    statistics: tuple[Sequence[float], Sequence[float]] = _IMAGENET_STATISTICS,
) -> Tensor:
    """Return `images` as a batch [B, 3, size, size], normalised by `statistics` (mean, std).

    The aspect ratio is not preserved, so that no part of an image is cropped.
    """
    mean, deviation = torch.tensor(statistics).view(2, 3, 1, 1)
    batch = torch.stack([resize(image, size, size, mode="bicubic") for image in images])
    batch = (batch.clamp(0, 1) - mean) / deviation
    # Convolutions are faster in the channels-last memory format.
    return batch.contiguous(memory_format=torch.channels_last).to(models.device, models.dtype)


def encode_images(models: Models, images: Sequence[Tensor]) -> Features:
    """Return the encoder's unit `embedding` [B, D] and `patches` [B, patches, D] of `images`."""
    size = _ENCODER_PATCH_SIZE * ENCODER_GRID
    batch = preprocess_images(models, images, size, _SIGLIP_STATISTICS)
    patches, embedding = models.get_network(IMAGE_ENCODER)(batch)
    return {"embedding": embedding.cpu(), "patches": patches.cpu()}


def encode_images_large(models: Models, images: Sequence[Tensor]) -> Features:
    """Return the large encoder's unit `embedding` [B, D] of `images`."""
    batch = preprocess_images(models, images, _LARGE_ENCODER_INPUT_SIZE, _SIGLIP_STATISTICS)
    return {"embedding": models.get_network(LARGE_IMAGE_ENCODER)(batch).embedding.cpu()}


def run_detector(models: Models, images: Sequence[Tensor]) -> Features:
    """Return the N = `MAX_DETECTIONS` most confident detections in each of `images`.

    `boxes` is [B, N, 4] (left, top, right, bottom in 0..1); `confidence` and `labels` are [B, N].
    """
    batch = preprocess_images(models, images, _DETECTOR_INPUT_SIZE)
    logits, boxes = models.get_network(DETECTOR)(batch)
    confidence, labels = logits.float().softmax(-1)[..., :-1].max(-1)
    confidence, indices = confidence.topk(MAX_DETECTIONS)
    centre, size = boxes.float().take_along_dim(indices[..., None], 1).split(2, -1)
    return {
        "boxes": torch.cat([centre - size / 2, centre + size / 2], -1).clamp(0, 1).cpu(),
        "confidence": confidence.cpu(),
        "labels": labels.gather(1, indices).cpu(),
    }


def extract_dino_features(models: Models, images: Sequence[Tensor]) -> Features:
    """Return DINO's patch `tokens` [B, patches, D] and class-token `attention` [B, patches].

    The attention is averaged over the last layers (eq. 1).
    """
    batch = preprocess_images(models, images, _DINO_PATCH_SIZE * REGION_GRID)
    tokens, layer_attention = models.get_network(REGION_BACKBONE)(batch)
    attention = layer_attention[:, -_ATTENTION_LAYER_COUNT:].mean(1)
    return {"tokens": tokens.cpu(), "attention": attention.cpu()}


def unbatch_features(batch: Features) -> list[Features]:
    """Split `batch` into the features of each image, without the batch axis."""
    return [dict(zip(batch, values, strict=True)) for values in zip(*batch.values(), strict=True)]
