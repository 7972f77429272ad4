"""The backbones of `emokgedit.networks` against their implementations in `transformers`."""

import pytest
import torch
import transformers
from torch.nn import functional

from emokgedit.networks.models import (
    DETECTOR,
    IMAGE_ENCODER,
    LARGE_IMAGE_ENCODER,
    LARGE_TEXT_ENCODER,
    REGION_BACKBONE,
    TEXT_ENCODER,
    Models,
)
from emokgedit.perception.backbones import (
    encode_images,
    extract_dino_features,
    preprocess_images,
    run_detector,
)


def create_cpu_models(dtype):
    models = Models("cpu")
    models.dtype = dtype
    return models


@pytest.fixture
def models():
    return create_cpu_models(torch.float32)


@pytest.fixture
def create_input(models, photos):
    """Return a function from a side length S to a normalised batch [2, 3, S, S]."""
    return lambda side: preprocess_images(models, [photos["astronaut"], photos["coffee"]], side)


def assert_close(actual, expected, relative_tolerance=1e-4):
    assert actual.shape == expected.shape
    assert (actual - expected).norm() < relative_tolerance * expected.norm()


@pytest.mark.parametrize(("model", "side"), [(IMAGE_ENCODER, 224), (LARGE_IMAGE_ENCODER, 256)])
def test_siglip_image_tower_matches_transformers(models, create_input, model, side):
    pixels = create_input(side)
    expected = transformers.SiglipVisionModel.from_pretrained(models.locate_model(model))(pixels)
    patches, embedding = models.get_network(model)(pixels)
    assert_close(patches, expected.last_hidden_state)
    assert_close(embedding, functional.normalize(expected.pooler_output))


@pytest.mark.parametrize("model", [TEXT_ENCODER, LARGE_TEXT_ENCODER])
def test_siglip_text_tower_matches_transformers(models, model):
    token_ids = torch.arange(128).view(2, 64) * 199
    expected = transformers.SiglipTextModel.from_pretrained(models.locate_model(model))(token_ids)
    assert_close(models.get_network(model)(token_ids), functional.normalize(expected.pooler_output))


def test_detr_matches_transformers(models, create_input):
    reference = transformers.DetrForObjectDetection.from_pretrained(models.locate_model(DETECTOR))
    network, pixels = models.get_network(DETECTOR), create_input(352)
    expected, (logits, boxes) = reference(pixels), network(pixels)
    assert_close(logits, expected.logits)
    assert_close(boxes, expected.pred_boxes)
    assert network.config.id2label == reference.config.id2label


def test_dino_matches_transformers(models, create_input):
    directory, pixels = models.locate_model(REGION_BACKBONE), create_input(392)
    reference = transformers.Dinov2Model.from_pretrained(directory, attn_implementation="eager")
    expected = reference(pixels, output_attentions=True)
    expected_attention = [weights[:, :, 0, 1:].mean(1) for weights in expected.attentions]
    tokens, class_attention = models.get_network(REGION_BACKBONE)(pixels)
    assert_close(tokens, expected.last_hidden_state[:, 1:])
    assert_close(class_attention, torch.stack(expected_attention, 1))


@pytest.mark.parametrize(
    ("extract_features", "key"), [(encode_images, "embedding"), (extract_dino_features, "tokens")]
)
def test_bfloat16_features_are_close_to_float32(models, photos, extract_features, key):
    images = [photos["chelsea"]]
    actual = extract_features(create_cpu_models(torch.bfloat16), images)[key].float()
    assert_close(actual, extract_features(models, images)[key], relative_tolerance=0.1)


def test_bfloat16_top_detection_equals_float32(models, photos):
    images = [photos["chelsea"]]
    labels = run_detector(create_cpu_models(torch.bfloat16), images)["labels"]
    assert labels[0, 0] == run_detector(models, images)["labels"][0, 0]
