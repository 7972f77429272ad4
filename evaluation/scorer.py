"""Scoring of edits with the paper's models, or with fallback models where those are missing."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from importlib.util import find_spec
from typing import NamedTuple

import torch
from torch import Tensor

from ..core.emotions import EMOTIONS, Target
from ..imaging.conversion import compute_fingerprint
from ..imaging.metrics import compute_psnr, compute_ssim
from ..imaging.resampling import downscale, resize
from ..networks.models import Models
from ..perception.backbones import preprocess_images
from .judge import SHIPPED_JUDGE_PATH, JudgeHead, extract_resnet_features
from .metrics import compute_accuracies, compute_clip_i_prox, compute_target_emotion_activation
from .networks import AESTHETIC, CLIP, EMOTION_CLIP, PLACES, RESNET, RESNET_INPUT_SIZE, OpenClip

SCORING_BATCH_SIZE = 16  # edits per call of a `Scorer`, which bounds memory use
EVALUATION_SIZE = 512  # the paper's resolution; SSIM depends on it

_MISSING_OPEN_CLIP_NOTE = "missing: needs pip install open_clip_torch"


class EditPair(NamedTuple):
    """A source image and its edit, each [3, H, W] in 0..1, with the target and the region's mask."""

    source: Tensor
    edited: Tensor
    target: Target
    mask: Tensor | None = None  # [H, W] in 0..1

    def match_sizes(self) -> EditPair:
        """Resize all tensors to the smaller image's size, and to at most `EVALUATION_SIZE`."""
        source = downscale(self.source, EVALUATION_SIZE)
        edited = downscale(self.edited, EVALUATION_SIZE)  # another editor may change the size
        size = min(source, edited, key=Tensor.numel).shape[-2:]
        mask = None if self.mask is None else resize(self.mask, *size)
        return EditPair(resize(source, *size), resize(edited, *size), self.target, mask)


class EditScore(NamedTuple):
    """The metric values of one edit, and the judge's prediction for it."""

    values: dict[str, float]  # by key of METRICS; unavailable metrics are omitted
    predicted_emotion: str
    target_probability: float


class Scorer:
    """Computes every metric for which `models` has a model or a fallback."""

    def __init__(self, models: Models, clip: OpenClip = CLIP) -> None:
        directories = models.directories
        self.models = models
        self.clip = clip if find_spec("open_clip") else None
        self.has_aesthetic = self.clip == CLIP and bool(AESTHETIC.find_local_copy(directories))
        self.has_places = bool(PLACES.find_local_copy(directories))
        self.has_emotion_clip = bool(self.clip and EMOTION_CLIP.find_local_copy(directories))
        judge_paths = (directory / "heads" / SHIPPED_JUDGE_PATH.name for directory in directories)
        self.judge_path = next((path for path in judge_paths if path.is_file()), SHIPPED_JUDGE_PATH)

    def describe_models(self) -> dict[str, str]:
        """Return a description of the model that computes each metric, keyed by metric name."""
        clip = self.clip.name if self.clip else _MISSING_OPEN_CLIP_NOTE
        tea_fallback = f"stand-in for EmotionCLIP: {clip}" if self.clip else _MISSING_OPEN_CLIP_NOTE
        head = "a head trained on FI" if self.judge_path == SHIPPED_JUDGE_PATH else "your own head"
        judge = f"stand-in for the paper's classifier: {RESNET.repo} with {head}"
        return {
            "ssim": f"no model: luminance at up to {EVALUATION_SIZE} px",
            "aes": f"LAION's predictor on {clip}"
            if self.has_aesthetic
            else f"missing: needs {AESTHETIC.repo}/{AESTHETIC.weights_file} and CLIP ViT-L/14",
            "clip_i_prox": clip,
            "semantic_c": f"{RESNET.repo} and a Places365 ResNet-50"
            if self.has_places
            else f"stand-in: {RESNET.repo} alone, without Places365",
            "acc8": judge,
            "acc2": judge,
            "tea": EMOTION_CLIP.repo if self.has_emotion_clip else tea_fallback,
            "psnr_outside": "no model: dB, over the edits that have a mask",
        }

    @torch.no_grad()
    def __call__(self, edits: Sequence[EditPair]) -> list[EditScore]:
        """Return an `EditScore` for each of `edits`. Each model processes `edits` as one batch."""
        edits = [edit.match_sizes() for edit in edits]
        images = [edit.edited for edit in edits]
        features = extract_resnet_features(self.models, images)
        scores = []
        for edit, probabilities, clarity, clip_values in zip(
            edits,
            self._judge_head(features).softmax(-1),
            self._compute_semantic_clarity(images, features["pooled"]).tolist(),
            self._compute_clip_metrics(self.clip, edits) if self.clip else [{}] * len(edits),
            strict=True,
        ):
            predicted_emotion = EMOTIONS[int(probabilities.argmax())]
            accuracies = compute_accuracies(predicted_emotion, edit.target)
            values = (
                _compute_pixel_metrics(edit) | accuracies | clip_values | {"semantic_c": clarity}
            )
            distribution = dict(zip(EMOTIONS, probabilities.tolist(), strict=True))
            target_probability = edit.target.compute_probability(distribution)
            scores.append(EditScore(values, predicted_emotion, target_probability))
        return scores

    def _compute_semantic_clarity(self, images: Sequence[Tensor], pooled: Tensor) -> Tensor:
        """Return Semantic-C [B]: the highest ImageNet or Places365 class probability per image."""
        classifier = self.models.get_network(RESNET).classifier
        logits_by_model = [classifier(pooled.to(self.models.device, self.models.dtype))]
        if self.has_places:
            batch = preprocess_images(self.models, images, RESNET_INPUT_SIZE)
            logits_by_model.append(self.models.get_network(PLACES)(batch))
        confidences = [logits.float().softmax(-1).amax(-1) for logits in logits_by_model]
        return torch.stack(confidences).amax(0).cpu()

    def _compute_clip_metrics(
        self, clip: OpenClip, edits: Sequence[EditPair]
    ) -> list[dict[str, float]]:
        """Return CLIP-I Prox, TEA and, if its model is present, AesScore for each of `edits`."""
        edited_images, sources = [edit.edited for edit in edits], [edit.source for edit in edits]
        embeddings, source_embeddings = self._embed_images(clip, edited_images + sources).chunk(2)
        tea_embeddings = (
            self._embed_images(EMOTION_CLIP, edited_images) if self.has_emotion_clip else embeddings
        )
        metrics = [
            {
                "clip_i_prox": compute_clip_i_prox(float(embedding @ source_embedding)),
                "tea": compute_target_emotion_activation(
                    tea_embedding, self._emotion_embeddings, edit.target
                ),
            }
            for edit, embedding, source_embedding, tea_embedding in zip(
                edits, embeddings, source_embeddings, tea_embeddings, strict=True
            )
        ]
        if self.has_aesthetic:
            ratings = self.models.get_network(AESTHETIC)(embeddings.to(self.models.device))
            for values, rating in zip(metrics, ratings.flatten().tolist(), strict=True):
                values["aes"] = rating
        return metrics

    def _embed_images(self, clip: OpenClip, images: Sequence[Tensor]) -> Tensor:
        """Return the embeddings [B, D] of `images`, running `clip` once per distinct image."""
        fingerprints = [compute_fingerprint(image) for image in images]
        unique_images = dict(zip(fingerprints, images, strict=True))
        embeddings = self.models.get_network(clip).embed_images(list(unique_images.values()))
        return embeddings[list(map(list(unique_images).index, fingerprints))]

    @cached_property
    def _judge_head(self) -> JudgeHead:
        return JudgeHead.from_file(self.judge_path)

    @cached_property
    def _emotion_embeddings(self) -> Tensor:
        """The text embeddings [8, D] of TEA's prompt for each emotion."""
        clip = self.models.get_network(EMOTION_CLIP if self.has_emotion_clip else self.clip or CLIP)
        return clip.embed_texts([f"This picture conveys a sense of {name}." for name in EMOTIONS])


def _compute_pixel_metrics(edit: EditPair) -> dict[str, float]:
    """Return the SSIM of `edit` and, if any pixel is outside its mask, the PSNR of those pixels."""
    values = {"ssim": compute_ssim(edit.source, edit.edited)}
    if edit.mask is not None and (is_outside := edit.mask == 0).any():
        values["psnr_outside"] = compute_psnr(
            edit.source[:, is_outside], edit.edited[:, is_outside]
        )
    return values
