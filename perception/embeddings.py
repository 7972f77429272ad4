"""Embeddings of texts and of image regions, in the image-text encoder's shared space."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor

from ..core.scene import SceneObject
from ..networks.models import (
    IMAGE_ENCODER,
    LARGE_TEXT_ENCODER,
    TEXT_ENCODER,
    Models,
    PretrainedModel,
)
from .backbones import ENCODER_GRID

LOGIT_SCALE = 117.0  # the encoder's learned factor from cosine similarity to logit

_TOKEN_COUNT = 64  # the encoder was trained on texts padded to this length
_PAD_TOKEN_IDS: dict[PretrainedModel, int] = {TEXT_ENCODER: 1, LARGE_TEXT_ENCODER: 0}


def embed_texts(
    models: Models, texts: Sequence[str], model: PretrainedModel = TEXT_ENCODER
) -> Tensor:
    """Return the unit embeddings [N, D] of `texts`, from the text encoder `model`."""
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(models.locate_model(model) / "tokenizer.json"))
    tokenizer.enable_truncation(_TOKEN_COUNT)
    tokenizer.enable_padding(length=_TOKEN_COUNT, pad_id=_PAD_TOKEN_IDS[model])
    tokens = torch.tensor([encoding.ids for encoding in tokenizer.encode_batch(list(texts))])
    return models.get_network(model)(tokens.to(models.device)).cpu()


def pool_patches(models: Models, patches: Tensor, patch_masks: Tensor | None = None) -> Tensor:
    """Embed image regions [B, regions, D] by masking the input of the encoder's pooling head.

    `patches` is [B, patches, D], and `patch_masks` is [B, regions, patches] in 0..1. Without
    `patch_masks`, each patch is one region.
    """
    encoder = models.get_network(IMAGE_ENCODER)
    return encoder.pool_patches(patches.to(models.device, models.dtype), patch_masks).cpu()


def compute_box_patch_masks(boxes: Tensor) -> Tensor:
    """Return the fraction [..., patches] of each patch that lies in each of `boxes` [..., 4]."""
    edges = torch.arange(ENCODER_GRID)
    start, stop = (boxes * ENCODER_GRID)[..., None].split(2, -2)
    overlap_x, overlap_y = (stop.minimum(edges + 1) - start.maximum(edges)).clamp(min=0).unbind(-2)
    return (overlap_y[..., :, None] * overlap_x[..., None, :]).flatten(-2)


def compute_box_coverage(objects: Iterable[SceneObject]) -> Tensor:
    """Return the fraction of each patch of the encoder's grid inside the boxes of `objects`."""
    boxes = torch.tensor([scene_object.box for scene_object in objects]).view(-1, 4)
    return compute_box_patch_masks(boxes).sum(0).clamp(max=1).view(ENCODER_GRID, ENCODER_GRID)
