"""Training of the mask refiner, which learns to average a heat map over SAM's segments."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from ..perception.backbones import REGION_GRID, extract_dino_features
from ..perception.region.decoder import RegionDecoder, normalise_min_max
from ..perception.region.mask_refiner import MaskRefiner, create_colour_input
from ..photos.reading import read_photo
from .feature_cache import FeatureCache
from .fitting import FLIP_PROBABILITY, enable_cpu_autocast, fit_head, standardise_tensor
from .segments import average_over_segments, extract_segments

MASK_REFINER_PHOTOS_PER_EMOTION = 600  # the default limit on the training set

_MAX_NOISE_STD = 0.6  # in standard deviations of the heat map
_NOISE_GRID = 5  # noise is sampled at this resolution and upsampled, so that it is smooth
_EDGE_LOSS_WEIGHT = 2.0  # of the error's spatial gradient, relative to the L1 error


def train_mask_refiner(
    cache: FeatureCache, decoder: RegionDecoder, photo_paths: Sequence[Path]
) -> MaskRefiner:
    """Train a mask refiner on the heat maps that `decoder` predicts for `photo_paths`."""
    segments = cache.load_features(extract_segments, photo_paths)
    colour_inputs = torch.cat(
        [create_colour_input([read_photo(path).pixels]).half() for path in photo_paths]
    )
    tokens: list[Tensor] = []
    decoder_maps: list[Tensor] = []
    for dino_features in cache.iterate_batches(extract_dino_features, photo_paths):
        decoder_maps += decoder(dino_features)
        tokens += dino_features["tokens"]
    torch.manual_seed(0)
    refiner = MaskRefiner()

    def compute_loss(indices: Tensor) -> Tensor:
        heat_maps = torch.stack([_add_smooth_noise(decoder_maps[index]) for index in indices])
        batch_segments = {name: tensor[indices] for name, tensor in segments.items()}
        targets = average_over_segments(heat_maps, batch_segments)
        patches = torch.stack([tokens[index] for index in indices]).unflatten(1, (REGION_GRID, -1))
        colours = colour_inputs[indices]
        if torch.rand(()) < FLIP_PROBABILITY:
            heat_maps, targets, patches = heat_maps.flip(2), targets.flip(2), patches.flip(2)
            colours = colours.flip(3)
        with enable_cpu_autocast():
            error = refiner(patches.flatten(1, 2), heat_maps, colours) - targets
        edge_loss = error.diff(dim=1).abs().mean() + error.diff(dim=2).abs().mean()
        return error.abs().mean() + _EDGE_LOSS_WEIGHT * edge_loss

    fit_head(
        refiner, compute_loss, len(photo_paths), epoch_count=12, batch_size=16, learning_rate=4e-3
    )
    return refiner


def _add_smooth_noise(heat_map: Tensor) -> Tensor:
    """Add low-frequency noise to `heat_map` [h, w] as augmentation, and normalise it to 0..1."""
    coarse_noise = torch.randn(1, 1, _NOISE_GRID, _NOISE_GRID)
    noise = functional.interpolate(coarse_noise, REGION_GRID, mode="bicubic")[0, 0]
    return normalise_min_max(standardise_tensor(heat_map) + _MAX_NOISE_STD * torch.rand(()) * noise)
