"""Detecting and labelling the objects in the sample photos, and applying a user's caption."""

from dataclasses import replace

import pytest
import torch

from emokgedit.perception.backbones import (
    ENCODER_GRID,
    encode_images,
    run_detector,
    unbatch_features,
)
from emokgedit.perception.objects.caption_parser import find_noun_indices
from emokgedit.perception.objects.detection import CONFIDENCE_THRESHOLD, ObjectDetector
from emokgedit.perception.objects.subject import label_region_subject


def extract_features(models, image):
    with torch.no_grad():
        [features] = unbatch_features(
            run_detector(models, [image]) | encode_images(models, [image])
        )
    return features


def get_noun_embedding(vocabulary, name):
    return vocabulary.noun_embeddings[vocabulary.noun_indices[name]]


def compute_noun_logits(classifier, name):
    """Return the logits of an image whose embedding equals that of the noun `name`."""
    return classifier.compute_logits(get_noun_embedding(classifier.vocabulary, name))


def list_object_names(analysis):
    return [entry.name for entry in analysis.description.scene.objects]


@pytest.fixture(scope="module")
def detector(perceiver):
    return perceiver.detector


@pytest.fixture(scope="module")
def classifier(detector):
    return detector.label_classifier


@pytest.fixture(scope="module")
def astronaut_features(detector, photos):
    return extract_features(detector.models, photos["astronaut"])


@pytest.fixture(scope="module")
def person(detector, astronaut_features):
    objects = detector.detect_objects(astronaut_features).objects
    return next(entry for entry in objects if entry.category == "person")


@pytest.fixture(scope="module")
def cup(detector, photos):
    objects = detector.detect_objects(extract_features(detector.models, photos["coffee"])).objects
    return next(entry for entry in objects if "vessel" in entry.traits)


@pytest.fixture(scope="module")
def cat_scene(analyses):
    return analyses["chelsea"].located_region.detected_scene


def test_main_subject_of_each_photo_is_labelled(analyses):
    assert list_object_names(analyses["chelsea"]) == ["cat"]
    assert list_object_names(analyses["astronaut"])[0] == "person"
    assert "cup" in analyses["coffee"].description.scene.caption


def test_object_without_detector_class_is_labelled(analyses):
    assert {"rocket", "launch pad"} & set(list_object_names(analyses["rocket"]))


def test_person_is_not_reclassified_as_statue(detector, astronaut_features, person):
    assert detector._reclassify_statues([person], astronaut_features["patches"][None]) == [person]


def test_person_matching_statue_embedding_is_reclassified(detector, astronaut_features, person):
    embeddings = detector.vocabulary.noun_embeddings.clone()
    embeddings[detector.vocabulary.noun_indices["statue"]] = astronaut_features["embedding"]
    vocabulary = replace(detector.vocabulary, noun_embeddings=embeddings)
    patches = astronaut_features["patches"][None]
    [statue] = ObjectDetector(detector.models, vocabulary)._reclassify_statues([person], patches)
    assert (statue.name, statue.box) == ("statue", person.box)
    assert "animate" not in statue.traits


def is_verified(detector, scene_object, image_noun):
    """Return whether `scene_object` passes verification against an image of `image_noun`."""
    logits = compute_noun_logits(detector.label_classifier, image_noun)
    return detector._verify_object(scene_object, logits).confidence >= CONFIDENCE_THRESHOLD


def test_uncertain_object_requires_image_level_support(detector, cup):
    uncertain_cup = replace(cup, confidence=0.75)
    assert is_verified(detector, uncertain_cup, cup.name)
    assert not is_verified(detector, uncertain_cup, "glacier")


def test_small_object_requires_image_level_support(detector, cup):
    small_cup = replace(cup, confidence=1, patch_mask=cup.patch_mask / cup.patch_mask.sum())
    assert is_verified(detector, small_cup, cup.name)
    assert not is_verified(detector, small_cup, "glacier")


def test_large_confident_object_requires_no_image_level_support(detector, cup):
    assert is_verified(detector, replace(cup, confidence=1), "glacier")


def recover_barbed_wire(detector, patch_probability, objects):
    """Run missed-subject recovery with `patch_probability` of barbed wire on every 15th patch."""
    classifier = detector.label_classifier
    embedding = get_noun_embedding(detector.vocabulary, "barbed wire")
    probabilities = torch.zeros(len(classifier.categories), ENCODER_GRID**2)
    probabilities[classifier.categories.index("street_fixture"), ::15] = patch_probability
    logits = classifier.compute_logits(embedding)
    return detector._recover_missed_subject(embedding, logits, probabilities, objects)


def test_sparse_subject_is_recovered_from_image_embedding(detector):
    [subject] = recover_barbed_wire(detector, 1, [])
    assert subject.name == "barbed wire"
    assert subject.confidence >= CONFIDENCE_THRESHOLD


def test_subject_without_matching_patches_is_not_recovered(detector):
    assert not recover_barbed_wire(detector, 0, [])


def test_detected_subject_is_not_recovered_again(detector):
    [subject] = recover_barbed_wire(detector, 1, [])
    assert not recover_barbed_wire(detector, 1, [subject])


def test_region_without_detections_is_labelled_from_its_patches(cat_scene, classifier):
    full_mask = torch.ones(ENCODER_GRID, ENCODER_GRID)
    [subject] = label_region_subject(replace(cat_scene, objects=()), full_mask, classifier).objects
    assert subject.category == "mammal"
    assert "cat" in subject.name


def test_label_contradicted_by_logits_is_corrected(cat_scene, classifier):
    goat = classifier.relabel_object(
        cat_scene.objects[0], classifier.vocabulary.noun_indices["goat"]
    )
    assert classifier.refine_label(goat, compute_noun_logits(classifier, "cat")).name == "cat"


def test_label_supported_by_logits_is_unchanged(cat_scene, classifier):
    cat = cat_scene.objects[0]
    assert classifier.refine_label(cat, compute_noun_logits(classifier, "cat")) is cat


def test_user_caption_replaces_detected_nouns(analyze_image, photos):
    analysis = analyze_image(photos["chelsea"], caption=" A red  fox (asleep)")
    assert (analysis.caption, list_object_names(analysis)) == ("A red fox (asleep)", ["fox"])


def test_noun_search_skips_modifiers_and_resolves_plurals(graph):
    text = "An orange teddy bear, two puppies and a stone wall"
    nouns = [graph.vocabulary.nouns[index] for index in find_noun_indices(text, graph.vocabulary)]
    assert [noun.name for noun in nouns] == ["teddy bear", "puppy", "stone wall"]
