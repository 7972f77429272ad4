"""The small and large recognisers on real photos, and loading of older head file formats."""

import json
from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch
import transformers
from skimage import data
from torch.nn import functional

from emokgedit import Editor
from emokgedit.imaging.layout import to_channels_last
from emokgedit.networks.models import LARGE_IMAGE_ENCODER, LARGE_TEXT_ENCODER, Models
from emokgedit.perception.backbones import (
    encode_images_large,
    extract_dino_features,
    preprocess_images,
)
from emokgedit.perception.embeddings import embed_texts
from emokgedit.perception.emotion.scores import get_top_emotion
from emokgedit.perception.emotion.solver import SolverInput
from emokgedit.perception.perceiver import Perceiver

TEXTS = ["a photo that feels lonely", "a cat"]


@pytest.fixture(scope="module")
def scoring_trace(perceiver, photos):
    """The scores of a new image from both recognisers, and the large encoder's batch sizes."""
    image, batch_sizes = photos["chelsea"][:, 3:], []
    encoder = perceiver.models.get_network(LARGE_IMAGE_ENCODER)
    with encoder.register_forward_pre_hook(lambda _, inputs: batch_sizes.append(len(inputs[0]))):
        perceiver.compute_maps([image])
        [(_, small_scores)] = perceiver.compute_scores([image], "small")
        small_pass_count = len(batch_sizes)
        results = perceiver.compute_scores([image, image.clone()], "large")
        results += perceiver.compute_scores([image], "large")
    return SimpleNamespace(
        small_scores=small_scores,
        small_pass_count=small_pass_count,
        large_scores=[scores for _, scores in results],
        batch_sizes=batch_sizes,
    )


@pytest.fixture(scope="module")
def large_outputs(photos):
    """The large encoders' outputs for `TEXTS` and the cat photo, and their references."""
    models, images = Models(torch.device("cpu")), [photos["chelsea"]]
    directory = models.locate_model(LARGE_IMAGE_ENCODER)
    tokenizer = transformers.AutoTokenizer.from_pretrained(directory)
    tokens = tokenizer(TEXTS, padding="max_length", max_length=64, return_tensors="pt").input_ids
    float16_encoder = LARGE_IMAGE_ENCODER.build_network(directory, torch.float16)  # as on a GPU
    batch = preprocess_images(models, images, 256, ((0.5,) * 3, (0.5,) * 3))
    with torch.no_grad():
        return SimpleNamespace(
            texts=embed_texts(models, TEXTS, LARGE_TEXT_ENCODER),
            reference_texts=models.get_network(LARGE_TEXT_ENCODER)(tokens),
            image=encode_images_large(models, images)["embedding"],
            float16_image=float16_encoder(batch).embedding,
        )


@pytest.fixture(scope="module")
def version_1_perceiver(perceiver, fixtures_directory):
    return Perceiver(perceiver.models, perceiver.vocabulary, fixtures_directory / "heads_v1")


@pytest.fixture(scope="module")
def version_1_outputs(fixtures_directory):
    """The scores and heat map that were recorded for the cat photo with the version 1 heads."""
    return json.loads((fixtures_directory / "heads_v1" / "cat.json").read_text())


@pytest.fixture(scope="module")
def sample_objects(analyses):
    """The most prominent object of the astronaut photo, and that of the cat photo."""
    return [analyses[name].description.scene.objects[0] for name in ("astronaut", "chelsea")]


@pytest.fixture(scope="module")
def run_solver(perceiver, analyses):
    """Return a function that computes SOLVER's logits for given objects in the astronaut scene."""
    embedding = analyses["astronaut"].description.scene.embedding

    def compute_logits(*objects):
        batch = SolverInput.stack_samples([SolverInput.from_objects(embedding, objects)])
        return perceiver.recogniser.solver(batch)[0]

    return compute_logits


def test_small_recogniser_does_not_run_large_encoder(scoring_trace):
    assert scoring_trace.small_pass_count == 0


def test_large_encoder_runs_once_per_distinct_image(scoring_trace):
    first, duplicate, cached = scoring_trace.large_scores
    assert scoring_trace.batch_sizes == [1]
    assert first == duplicate == cached


def test_recognisers_give_distinct_distributions_with_same_top_emotion(scoring_trace):
    small, large = scoring_trace.small_scores, scoring_trace.large_scores[0]
    assert large != small
    assert get_top_emotion(large) == get_top_emotion(small) == "contentment"
    assert sum(large.values()) == pytest.approx(1, abs=1e-4)


def test_large_text_embeddings_match_transformers_tokenizer(large_outputs):
    assert torch.cosine_similarity(large_outputs.texts, large_outputs.reference_texts).min() > 0.999


def test_large_image_encoder_is_accurate_in_float16(large_outputs):
    assert torch.cosine_similarity(large_outputs.float16_image, large_outputs.image) > 0.995


def test_large_image_embedding_is_nearest_to_matching_text(large_outputs):
    assert TEXTS[(large_outputs.texts @ large_outputs.image[0]).argmax()] == "a cat"


def test_version_1_head_reproduces_recorded_scores(version_1_perceiver, version_1_outputs, photos):
    [(_, scores)] = version_1_perceiver.compute_scores([photos["chelsea"]], "large")
    assert scores == pytest.approx(version_1_outputs["scores"], abs=0.01)


def test_version_1_head_reproduces_recorded_map(version_1_perceiver, version_1_outputs, photos):
    features = extract_dino_features(version_1_perceiver.models, [photos["chelsea"]])
    heat = functional.avg_pool2d(version_1_perceiver.region_decoder(features), 7)
    assert heat.flatten().tolist() == pytest.approx(version_1_outputs["map"], abs=0.02)


def test_version_1_region_covers_the_subject(version_1_perceiver, photos):
    mask = Editor(perceiver=version_1_perceiver).analyze(to_channels_last(photos["chelsea"])).region
    assert mask[100:250, 150:320].min() > 0.99
    assert not mask[200:, 420:].any()


def test_version_1_region_has_requested_coverage(version_1_perceiver, photos):
    editor = Editor(perceiver=version_1_perceiver)
    region = editor.analyze(to_channels_last(photos["chelsea"]), coverage=0.2).located_region
    assert region.small_mask.mean() == pytest.approx(0.2, abs=0.03)


def test_fallback_to_small_recogniser_is_logged_once(fixtures_directory, caplog):
    editor = Editor(heads=fixtures_directory / "heads_v1", recogniser="large")
    for _ in range(2):
        editor.analyze(data.chelsea())
    assert caplog.text.count("The small recogniser is used") == 1


def test_solver_ignores_low_confidence_object(run_solver, sample_objects):
    person, cat = sample_objects
    logits = run_solver(person, replace(cat, confidence=0.29))
    assert torch.allclose(logits, run_solver(person), atol=1e-5)


def test_solver_is_invariant_to_object_order(run_solver, sample_objects):
    person, cat = sample_objects
    assert torch.allclose(run_solver(person, cat), run_solver(cat, person), atol=1e-5)


def test_solver_logits_depend_on_confident_object(run_solver, sample_objects):
    person, cat = sample_objects
    assert not torch.allclose(run_solver(person, cat), run_solver(person), atol=1e-3)
