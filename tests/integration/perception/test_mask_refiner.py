"""The edges of refined regions, the SAM segments that supervise the refiner, and its training."""

from emokgedit.imaging.resampling import resize
from emokgedit.perception.backbones import extract_dino_features
from emokgedit.perception.perceiver import Perceiver
from emokgedit.perception.region.decoder import normalise_min_max
from emokgedit.perception.region.mask_refiner import create_colour_input, upsample_heat_maps
from emokgedit.photos.reading import read_photo
from emokgedit.training.segments import (
    average_over_segments,
    decode_soft_masks,
    extract_segments,
    flag_object_segments,
)

# Pixels (y, x) of the astronaut photo.
HAIR, FACE, SLEEVE = (45, 225), (120, 225), (330, 45)
WALL = (110, 125)


def test_region_covers_whole_person_and_excludes_wall(analyses):
    mask = analyses["astronaut"].region
    assert min(mask[HAIR], mask[FACE], mask[SLEEVE]) > 0.99
    assert mask[WALL] < 0.01


def test_region_of_thin_subject_has_no_halo(analyses):
    row = analyses["rocket"].region[200] > 0.5
    assert row[322]
    assert row.sum() < 45  # twice the rocket's width


def test_box_prompted_segment_covers_person_and_excludes_wall(perceiver, photos):
    segments = extract_segments(perceiver.models, [photos["astronaut"]])
    mask = resize(decode_soft_masks(segments)[flag_object_segments(segments)][0], 512, 512)
    assert min(mask[HAIR], mask[FACE], mask[SLEEVE]) > 0.9
    assert mask[WALL] < 0.1


def test_trained_refiner_halves_error_to_segment_average(
    run_cli, training_photo_paths, tmp_path, perceiver, monkeypatch
):
    monkeypatch.setattr("emokgedit.training.fitting._MIN_STEP_COUNT", 50)
    status, _, stderr = run_cli("train outline labelled -o heads --cache cache --per-emotion 1")
    assert status == 0, stderr
    images = [read_photo(training_photo_paths[0]).pixels]
    trained = Perceiver(perceiver.models, perceiver.vocabulary, tmp_path / "heads")
    features = extract_dino_features(trained.models, images)
    heat = normalise_min_max(trained.region_decoder(features))
    expected = average_over_segments(heat, extract_segments(trained.models, images))
    refined = trained.mask_refiner(features["tokens"], heat, create_colour_input(images))
    baseline_error = (upsample_heat_maps(heat) - expected).abs().mean()
    assert (refined - expected).abs().mean() < 0.5 * baseline_error
    assert not trained.mask_refiner.change.weight.equal(perceiver.mask_refiner.change.weight)
