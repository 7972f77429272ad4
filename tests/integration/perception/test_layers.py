"""The sky, depth and skin layers of the sample photos, and training the segmentation head."""

import numpy as np
import pytest
from PIL import Image
from skimage import data

from emokgedit import EmoKGEditError
from emokgedit.cues.scene_tags import compute_scene_tags
from emokgedit.perception.perceiver import Perceiver

HORIZONTAL_RAMP = np.tile(np.linspace(0.2, 0.8, 451), (300, 1))  # at the size of "chelsea"


@pytest.fixture(scope="module")
def astronaut_layers(analyses):
    return analyses["astronaut"].located_region.layers


@pytest.fixture(scope="module")
def user_sky():
    sky = np.zeros((300, 451))
    sky[:100, :200] = 1
    return sky


@pytest.fixture(scope="module")
def user_layer_analysis(editor, user_sky):
    return editor.analyze(data.chelsea(), sky=user_sky, depth=HORIZONTAL_RAMP)


def test_sky_and_depth_have_the_photo_size(analyses):
    assert analyses["rocket"].sky.shape == analyses["rocket"].depth.shape == (427, 640)


def test_sky_matte_includes_gap_between_towers_and_excludes_rocket(analyses):
    sky = analyses["rocket"].sky
    assert sky[20:150, 220:280].min() > 0.9
    assert sky[220:380, 320:324].max() < 0.1
    assert sky[220:380, 318:326].max() < 0.5  # the matte is soft toward the rocket's edges


def test_sky_is_farther_than_ground(analyses):
    depth = analyses["rocket"].depth
    assert depth[20:150, 220:280].max() < 0.05 < depth[415:].mean()


def test_person_is_nearer_than_wall(astronaut_layers):
    [depth] = astronaut_layers.depth
    assert depth[100:140, 200:250].mean() > depth[20:60, 300:340].mean() + 0.2


def test_skin_mask_covers_face_and_excludes_wall(astronaut_layers):
    [skin] = astronaut_layers.skin_mask
    face, wall = skin[110:140, 200:250], skin[20:60, 300:340]
    assert face.mean() > 0.8
    assert wall.mean() < 0.1
    assert wall.max() < 0.3  # the coarse people mask extends slightly onto the wall


def test_indoor_photo_has_empty_sky_matte(astronaut_layers):
    assert not astronaut_layers.sky.opacity.any()


@pytest.mark.parametrize(
    ("name", "expected_tags", "absent_tags"),
    [
        ("astronaut", {"portrait", "indoors", "people"}, set()),
        ("rocket", {"outdoors", "sky"}, set()),
        ("chelsea", set(), {"people", "sky"}),
    ],
)
def test_scene_tags_match_photo_content(analyses, name, expected_tags, absent_tags):
    tags = compute_scene_tags(analyses[name].located_region.layers)
    assert tags >= expected_tags
    assert tags.isdisjoint(absent_tags)


def test_user_sky_replaces_estimated_sky(user_layer_analysis, user_sky):
    assert ((user_layer_analysis.sky > 0.5) == (user_sky > 0.5)).mean() > 0.98


def test_user_depth_replaces_estimated_depth(user_layer_analysis):
    correlation = np.corrcoef(user_layer_analysis.depth[120:].flat, HORIZONTAL_RAMP[120:].flat)
    assert correlation[0, 1] > 0.99


def test_depth_map_with_wrong_aspect_ratio_is_rejected(editor):
    with pytest.raises(EmoKGEditError, match="depth map is 300 x 451"):
        editor.analyze(data.chelsea(), depth=HORIZONTAL_RAMP.T)


@pytest.mark.usefixtures("labelled_directory")
def test_training_layers_requires_annotated_dataset(run_cli):
    _, _, stderr = run_cli("train layers labelled -o heads")
    assert "--surveyed" in stderr


def write_annotated_dataset(directory):
    """Write an outdoor photo labelled as sky above water, and an indoor photo with depth."""
    lower_half = np.zeros((60, 90), np.uint8)
    lower_half[30:] = 1
    images = {
        "outdoor/labels": 4 * lower_half,
        "outdoor/surfaces": lower_half,
        "outdoor/photos": data.coffee(),
        "indoor/photos": data.chelsea(),
        "indoor/depth": 200 - 100 * lower_half,
    }
    for name, pixels in images.items():
        (directory / name).mkdir(parents=True)
        Image.fromarray(pixels).save(directory / name / "a.png")
    (directory / "outdoor/horizons.txt").write_text("a 90 60 30\n")


@pytest.mark.usefixtures("training_photo_paths")
def test_trained_segmentation_head_reproduces_annotations(
    run_cli, tmp_path, perceiver, photos, monkeypatch
):
    monkeypatch.setattr("emokgedit.training.fitting._MIN_STEP_COUNT", 25)
    write_annotated_dataset(tmp_path / "annotated")
    status, _, stderr = run_cli(
        "train layers labelled --surveyed annotated -o heads --cache cache --per-emotion 1"
    )
    assert status == 0, stderr
    trained = Perceiver(perceiver.models, perceiver.vocabulary, tmp_path / "heads")
    [(_, maps)] = trained.compute_maps([photos["coffee"]])
    sky, _, water, *_ = maps.layer_logits
    assert sky[:24].mean() > 0 > sky[32:].mean()
    assert water[32:].mean() > 0
