"""Edits generated scenes with a sampler, and compares the results with the ground truth."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from emokgedit.diffusion.attention import AttentionHook
from emokgedit.diffusion.backends.sdxl_denoiser import DiffusersDenoiser, PromptEmbedding
from emokgedit.diffusion.denoiser import Denoiser, PromptRole
from emokgedit.diffusion.sampler import edit_latent
from emokgedit.diffusion.settings import SamplerSettings

from .model import OMITTED, ShapesModel, to_images, to_latents
from .scenes import (
    ATTRIBUTE_VALUES,
    EDITABLE_ATTRIBUTES,
    ShapeScenes,
    classify_attributes,
    generate_scenes,
    segment_shapes,
)

type SamplerFunction = Callable[[Denoiser, Tensor, Tensor, SamplerSettings], Tensor]

# The counterpart of the VAE's scaling factor. It sets the signal-to-noise ratio of the first step
# (Hoogeboom et al., 2023). At 2 the latents have a standard deviation of 1.2.
LATENT_SCALE = 2.0

_MASK_MARGIN = 4  # pixels
_OFFSET_RANGE = 6  # a multiple of 1, 2 and 3, so that each other attribute value is equally likely


class ShapeEditTask(NamedTuple):
    """A batch of scenes, each with one attribute to change."""

    scenes: ShapeScenes
    attribute_indices: Tensor  # [B], into EDITABLE_ATTRIBUTES
    target_labels: Tensor  # [B]
    source_prompts: Tensor  # [B, 4]
    target_prompts: Tensor  # [B, 4]
    masks: Tensor  # [B, 32, 32]: padded bounding boxes, which do not reveal the outline


class ShapeEditMetrics(NamedTuple):
    """The edited images of a `ShapeEditTask`, and their metrics."""

    images: Tensor
    success: Tensor  # [B]: 1 if the attribute has its target label, else 0
    iou: Tensor  # [B]: of the silhouettes before and after the edit
    preserved_fraction: Tensor  # [B]: of the other attributes
    outside_error: float  # the root mean square change outside the mask, in 8-bit levels
    seam_error: float  # the mean step in the change at the mask's edge, in 8-bit levels
    evaluation_count: int  # for each scene


def create_edit_task(scene_count: int, seed: int) -> ShapeEditTask:
    """Return `scene_count` scenes with shape-only source prompts and one-attribute targets."""
    generator = torch.Generator().manual_seed(seed)
    scenes, rows = generate_scenes(scene_count, generator), torch.arange(scene_count)
    attribute_indices = rows % len(EDITABLE_ATTRIBUTES)
    value_counts = torch.tensor([len(ATTRIBUTE_VALUES[name]) for name in EDITABLE_ATTRIBUTES])
    value_counts = value_counts[attribute_indices]
    samples = torch.randint(_OFFSET_RANGE, (scene_count,), generator=generator)
    offsets = 1 + samples % (value_counts - 1)
    target_labels = (scenes.labels[rows, 1 + attribute_indices] + offsets) % value_counts
    source_prompts = scenes.labels.index_fill(1, torch.arange(1, len(ATTRIBUTE_VALUES)), OMITTED)
    target_prompts = source_prompts.index_put((rows, 1 + attribute_indices), target_labels)
    boxes = scenes.silhouettes.any(1, keepdim=True) & scenes.silhouettes.any(2, keepdim=True)
    masks = functional.max_pool2d(boxes.float(), 2 * _MASK_MARGIN + 1, 1, _MASK_MARGIN)
    return ShapeEditTask(
        scenes, attribute_indices, target_labels, source_prompts, target_prompts, masks
    )


class _ScaledDenoiser(DiffusersDenoiser):
    """A denoiser for latents that are multiplied by `scale`."""

    scale = 1.0

    def __call__(
        self, latent: Tensor, sigma: float, roles: Sequence[PromptRole], hook: AttentionHook | None
    ) -> list[Tensor]:
        predictions = super().__call__(latent / self.scale, sigma / self.scale, roles, hook)
        return [prediction * self.scale for prediction in predictions]


@torch.no_grad()
def evaluate_sampler(
    model: ShapesModel,
    task: ShapeEditTask,
    settings: SamplerSettings,
    sampler: SamplerFunction = edit_latent,
    latent_scale: float = LATENT_SCALE,
    prompt_distance: float = 1.0,
) -> ShapeEditMetrics:
    """Edit the scenes of `task` with `sampler`, and return the metrics.

    `prompt_distance` multiplies the difference between the target and source embeddings, which
    simulates another prompt or checkpoint.
    """
    source, target = map(model.encode_prompt, (task.source_prompts, task.target_prompts))
    target = PromptEmbedding(
        *(torch.lerp(*pair, prompt_distance) for pair in zip(source, target, strict=True))
    )
    denoiser = _ScaledDenoiser(model, {PromptRole.SOURCE: source, PromptRole.TARGET: target})
    denoiser.scale = latent_scale
    latents = sampler(denoiser, latent_scale * to_latents(task.scenes.images), task.masks, settings)
    return _compute_metrics(task, to_images(latents / latent_scale), denoiser.evaluation_count)


def _compute_metrics(
    task: ShapeEditTask, images: Tensor, evaluation_count: int
) -> ShapeEditMetrics:
    source, labels, silhouettes = task.scenes, classify_attributes(images), segment_shapes(images)
    is_target = functional.one_hot(task.attribute_indices, len(EDITABLE_ATTRIBUTES)).bool()
    is_preserved = (labels == source.labels[:, 1:])[~is_target].view(len(labels), -1)
    intersection, union = silhouettes & source.silhouettes, silhouettes | source.silhouettes
    change = (images - source.images).movedim(1, -1)
    steps = torch.cat([change.diff(1, axis)[task.masks.diff(1, axis) != 0] for axis in (1, 2)])
    return ShapeEditMetrics(
        images,
        success=(labels[is_target] == task.target_labels).float(),
        iou=intersection.sum((1, 2)) / union.sum((1, 2)),
        preserved_fraction=is_preserved.float().mean(1),
        outside_error=255 * float(change[task.masks == 0].square().mean().sqrt()),
        seam_error=255 * float(steps.abs().mean()),
        evaluation_count=evaluation_count // len(images),
    )
