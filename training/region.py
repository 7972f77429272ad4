"""Training of the region decoder against a pseudo ground truth (eq. 3)."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from ..core.scene import SceneObject
from ..core.vocabulary import Vocabulary
from ..imaging.resampling import resize
from ..networks.models import Models
from ..perception.backbones import ENCODER_GRID, REGION_GRID, Features, extract_dino_features
from ..perception.embeddings import pool_patches
from ..perception.emotion.recogniser import Recogniser
from ..perception.objects.detection import CONFIDENCE_THRESHOLD
from ..perception.region.decoder import RegionDecoder
from .detections import iterate_detections
from .feature_cache import FeatureCache
from .fitting import fit_head, standardise_tensor
from .labelled_dataset import LabelledPhotos

REGION_PHOTOS_PER_EMOTION = 300  # the default limit on the training set

# The weight of each term in the logit of the pseudo ground truth.
_EVIDENCE_WEIGHT, _FOREGROUND_WEIGHT, _ATTENTION_WEIGHT = 0.6, 1.5, 0.6


def train_region_decoder(
    cache: FeatureCache, recogniser: Recogniser, vocabulary: Vocabulary, photos: LabelledPhotos
) -> RegionDecoder:
    """Train a region decoder by MSE against the pseudo ground truth of `photos` (eq. 3)."""
    dino_features = cache.load_features(extract_dino_features, photos.paths)
    detections = iterate_detections(cache, vocabulary, photos.paths)
    targets = torch.stack(
        [
            _compute_pseudo_ground_truth(
                _compute_evidence(cache.models, recogniser, features, label), attention, objects
            )
            for (features, objects), attention, label in zip(
                detections, dino_features["attention"], photos.labels.tolist(), strict=True
            )
        ]
    )
    torch.manual_seed(0)
    decoder = RegionDecoder()

    def compute_loss(indices: Tensor) -> Tensor:
        batch = {name: tensor[indices] for name, tensor in dino_features.items()}
        return functional.mse_loss(decoder(batch), targets[indices])

    fit_head(decoder, compute_loss, len(targets), epoch_count=4, batch_size=16, learning_rate=2e-3)
    return decoder


def _compute_evidence(
    models: Models, recogniser: Recogniser, features: Features, label: int
) -> Tensor:
    """Return the log-probability of `label` for each patch alone, [ENCODER_GRID, ENCODER_GRID]."""
    logits = recogniser.compute_scene_logits(pool_patches(models, features["patches"][None])[0])
    return logits.log_softmax(-1)[:, label].view(ENCODER_GRID, ENCODER_GRID)


def _compute_pseudo_ground_truth(
    evidence: Tensor, attention: Tensor, objects: Sequence[SceneObject]
) -> Tensor:
    """Combine `evidence`, DINO's `attention` and the foreground `objects` into a map in 0..1.

    The map is [REGION_GRID, REGION_GRID]. `evidence` alone localises poorly, because some
    background patches encode the whole photo.
    """
    patch_masks = [
        scene_object.patch_mask
        for scene_object in objects
        if scene_object.confidence >= CONFIDENCE_THRESHOLD and not scene_object.is_background
    ]
    foreground = torch.stack([torch.zeros_like(evidence), *patch_masks]).amax(0)
    evidence_term = _EVIDENCE_WEIGHT * standardise_tensor(evidence)
    foreground_term = _FOREGROUND_WEIGHT * (foreground - foreground.mean())
    logits = resize(evidence_term + foreground_term, REGION_GRID, REGION_GRID)
    attention_term = _ATTENTION_WEIGHT * standardise_tensor(attention.log()).view_as(logits)
    return (logits + attention_term).sigmoid()
