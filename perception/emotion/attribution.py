"""Occlusion-based attribution: the decrease in an emotion's probability per occluded object."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from ...core.box import Box
from ...core.emotions import EMOTIONS
from ...core.scene import Scene, SceneObject
from ...imaging.resampling import resize
from ...networks.models import Models
from ..backbones import encode_images
from ..embeddings import compute_box_coverage
from .recogniser import Recogniser

_MAX_CAUSES = 6  # each cause requires one forward pass of the encoder
_PATCH_MASK_GAIN = 4  # makes a soft patch mask opaque from a quarter of its peak
_OCCLUSION_GREY = 0.5


class Cause(NamedTuple):
    """The contribution to an emotion of all objects that have the same name."""

    name: str
    contribution: float  # to the emotion's probability; negative if the objects lower it
    box: Box  # of the most prominent object with this name


def attribute_emotion(
    scene: Scene, logits: Tensor, emotion: str, recogniser: Recogniser, models: Models
) -> list[Cause]:
    """Return the causes of `emotion` in `scene`, whose emotion logits are `logits`, largest first.

    Objects with the same name are occluded together, because they provide redundant evidence.
    """
    names = list(dict.fromkeys(scene_object.name for scene_object in scene.objects))[:_MAX_CAUSES]
    if not names:
        return []
    groups = [
        [scene_object for scene_object in scene.objects if scene_object.name == name]
        for name in names
    ]
    occluded_images = [occlude_objects(scene, group) for group in groups]
    embeddings = encode_images(models, occluded_images)["embedding"]
    original_logits = recogniser.compute_scene_logits(scene.embedding[None])
    occluded_logits = logits + (recogniser.compute_scene_logits(embeddings) - original_logits)
    probabilities = recogniser.compute_probabilities(logits)
    drops = probabilities - recogniser.compute_probabilities(occluded_logits)
    pairs = zip(groups, drops[:, EMOTIONS.index(emotion)].tolist(), strict=True)
    causes = (Cause(group[0].name, drop, group[0].box) for group, drop in pairs)
    return sorted(causes, key=lambda cause: -cause.contribution)


def occlude_objects(scene: Scene, objects: Sequence[SceneObject]) -> Tensor:
    """Return the pixels [3, H, W] of `scene` with `objects` replaced by grey.

    A foreground object's whole box is filled, since its silhouette would identify it. For an
    environment object, the patch mask is filled, excluding the boxes of foreground objects.
    """
    if objects[0].is_environment:
        foreground = [
            scene_object
            for scene_object in scene.objects
            if not (scene_object.is_environment or scene_object in objects)
        ]
        patch_mask = torch.stack([scene_object.patch_mask for scene_object in objects]).sum(0)
        mask = (_PATCH_MASK_GAIN * patch_mask).clamp(max=1) * (1 - compute_box_coverage(foreground))
    else:
        mask = compute_box_coverage(objects)
    mask = resize(mask, *scene.pixels.shape[-2:]).clamp(0, 1)
    return scene.pixels.lerp(torch.tensor(_OCCLUSION_GREY), mask)
