"""Training of the segmentation head on annotated, pseudo-labelled and augmented photos."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import torch
from torch import Tensor

from ...perception.backbones import REGION_GRID, extract_dino_features
from ...perception.layers.segmentation_head import SegmentationHead
from ...perception.perceiver import Perceiver
from ...perception.region.mask_refiner import create_colour_input
from ...photos.reading import read_photo
from ..feature_cache import FeatureCache, FeatureExtractor
from ..fitting import FLIP_PROBABILITY, enable_cpu_autocast, fit_head
from .annotated_dataset import load_annotated_examples
from .augmentation import augment_example, augment_image, extract_augmented_features
from .losses import compute_layer_loss
from .pseudo_labels import generate_pseudo_labels

LAYER_PHOTOS_PER_EMOTION = 150  # the default limit on the pseudo-labelled photos

_OUTDOOR_REPEAT_COUNT = 2  # oversamples the few photos that have ground-truth skies


def train_segmentation_head(
    cache: FeatureCache,
    perceiver: Perceiver,
    unannotated_paths: Sequence[Path],
    annotated_directory: Path,
) -> SegmentationHead:
    """Train a head on `annotated_directory` and on pseudo-labels for `unannotated_paths`."""
    outdoor_examples, indoor_examples = load_annotated_examples(annotated_directory)
    examples = [*outdoor_examples * _OUTDOOR_REPEAT_COUNT, *indoor_examples]
    photo_paths = [*(example.photo for example in examples), *unannotated_paths]
    colour_inputs = [_to_colour_input(read_photo(path).pixels) for path in photo_paths]
    tokens = _load_tokens(cache, extract_dino_features, photo_paths)

    heat_maps = _compute_heat_maps(
        cache, perceiver, unannotated_paths, colour_inputs[len(examples) :]
    )
    examples += generate_pseudo_labels(cache, perceiver.vocabulary, unannotated_paths, heat_maps)

    outdoor_paths = [example.photo for example in outdoor_examples]
    examples += map(augment_example, outdoor_examples)
    colour_inputs += [
        _to_colour_input(augment_image(read_photo(path).pixels)) for path in outdoor_paths
    ]
    tokens += _load_tokens(cache, extract_augmented_features, outdoor_paths)

    torch.manual_seed(0)
    head = SegmentationHead()

    def compute_loss(indices: Tensor) -> Tensor:
        samples = (
            (
                tokens[index].T.unflatten(1, (REGION_GRID, -1)),
                colour_inputs[index],
                examples[index].target,
                examples[index].weight,
            )
            for index in indices.tolist()
        )
        batch = [torch.stack(tensors) for tensors in zip(*samples, strict=True)]
        if torch.rand(()) < FLIP_PROBABILITY:
            batch = [tensor.flip(-1) for tensor in batch]
        feature_maps, colours, target, weight = batch
        with enable_cpu_autocast():
            logits = head(feature_maps.flatten(2).mT, colours)
        return compute_layer_loss(logits, target, weight)

    fit_head(head, compute_loss, len(examples), epoch_count=14, batch_size=16, learning_rate=4e-3)
    return head


def _to_colour_input(image: Tensor) -> Tensor:
    """Convert `image` [3, H, W] in 0..1 to the head's low-resolution input, in float16."""
    return create_colour_input([image])[0].half()


def _load_tokens(
    cache: FeatureCache, extractor: FeatureExtractor, photo_paths: Sequence[Path]
) -> list[Tensor]:
    """Return the DINO patch tokens [REGION_GRID ** 2, D] of each of `photo_paths`."""
    batches = cache.iterate_batches(extractor, photo_paths)
    return [tokens for batch in batches for tokens in batch["tokens"]]


def _compute_heat_maps(
    cache: FeatureCache,
    perceiver: Perceiver,
    photo_paths: Sequence[Path],
    colour_inputs: Sequence[Tensor],
) -> list[Tensor]:
    """Return the refined region heat map, in 0..1, of each of `photo_paths`."""
    images = (colours.float() for colours in colour_inputs)
    heat_maps: list[Tensor] = []
    for batch in cache.iterate_batches(extract_dino_features, photo_paths):
        tokens = batch["tokens"]
        heat_maps += perceiver.mask_refiner.refine_heat_maps(
            perceiver.region_decoder(batch), tokens, list(islice(images, len(tokens)))
        )
    return heat_maps
