"""The matte cache, across analyses of one photo."""

import torch


def test_second_analysis_of_equal_image_reuses_mattes(analyze_image, photos):
    first, second = (
        analyze_image(photos["astronaut"].clone()).located_region.layers for _ in range(2)
    )
    assert second.subject is first.subject and second.sky is first.sky


def test_subject_matte_is_recomputed_for_different_image(analyze_image, photos):
    layers = analyze_image(photos["astronaut"]).located_region.layers
    inverted_layers = layers.replace_image(1 - photos["astronaut"])
    assert not torch.equal(inverted_layers.subject.opacity, layers.subject.opacity)
