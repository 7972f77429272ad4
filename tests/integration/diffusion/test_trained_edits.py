"""The sampler on a small trained UNet, whose edits can be checked against the ground truth."""

from dataclasses import replace
from functools import cache

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support.shapes.edits import create_edit_task, evaluate_sampler
from support.shapes.model import ShapesModel
from support.shapes.scenes import classify_attributes, generate_scenes, segment_shapes
from support.shapes.training import compute_denoising_loss, train_model

from emokgedit.diffusion.settings import PRESETS
from emokgedit.evaluation.img2img import IMG2IMG


@pytest.fixture(scope="module")
def evaluate_settings():
    """Return a cached function from sampler settings to their metrics on 24 scenes."""
    model, task = ShapesModel.from_pretrained(), create_edit_task(24, seed=3)
    return cache(lambda settings: evaluate_sampler(model, task, settings))


@given(st.integers(0, 10**6))
def test_classified_attributes_equal_the_labels(seed):
    scenes = generate_scenes(16, torch.Generator().manual_seed(seed))
    assert torch.equal(classify_attributes(scenes.images), scenes.labels[:, 1:])


@given(st.integers(0, 10**6))
def test_segmented_shapes_equal_the_silhouettes(seed):
    scenes = generate_scenes(16, torch.Generator().manual_seed(seed))
    assert torch.equal(segment_shapes(scenes.images), scenes.silhouettes)


def test_zero_strength_applies_no_cue(evaluate_settings):
    assert evaluate_settings(replace(PRESETS["fast"], strength=0)).success.sum() == 0


def test_img2img_baseline_applies_most_cues(evaluate_settings):
    assert evaluate_settings(IMG2IMG).success.mean() > 0.6


@pytest.mark.parametrize("mode", ["fast", "draft"])
def test_preset_success_rate_exceeds_85_percent(evaluate_settings, mode):
    assert evaluate_settings(PRESETS[mode]).success.mean() > 0.85


@pytest.mark.parametrize(("mode", "expected_count"), [("fast", 47), ("draft", 17)])
def test_preset_uses_the_documented_evaluation_count(evaluate_settings, mode, expected_count):
    assert evaluate_settings(PRESETS[mode]).evaluation_count == expected_count


@pytest.mark.parametrize("mode", ["fast", "draft"])
def test_preset_silhouette_iou_exceeds_img2img(evaluate_settings, mode):
    baseline_iou = evaluate_settings(IMG2IMG).iou.mean()
    assert evaluate_settings(PRESETS[mode]).iou.mean() > max(0.75, baseline_iou)


def test_attention_transfer_increases_silhouette_iou(evaluate_settings):
    draft = replace(PRESETS["draft"], attention_layers="all", attention_steps=1)
    with_transfer, without_transfer = (
        evaluate_settings(replace(draft, attention_weight=weight)).iou.mean() for weight in (1, 0)
    )
    assert with_transfer > without_transfer + 0.01


def test_training_reduces_the_denoising_loss():
    def compute_validation_loss():
        return compute_denoising_loss(model, 4.0, torch.Generator().manual_seed(9))

    torch.manual_seed(0)
    model = ShapesModel()
    initial_loss = compute_validation_loss()
    train_model(model, 12, 4.0, seed=0, batch_size=8)
    assert compute_validation_loss() < 0.9 * initial_loss
