"""The scorer, with the shipped judge and a real CLIP model."""

import pytest
import timm
import torch
from safetensors.torch import save_file
from skimage.metrics import peak_signal_noise_ratio
from support import SMALL_CLIP

from emokgedit.core.emotions import Target
from emokgedit.core.errors import EmoKGEditError
from emokgedit.evaluation.networks import AESTHETIC, PLACES, OpenClip
from emokgedit.evaluation.scorer import EditPair, Scorer
from emokgedit.imaging.resampling import resize
from emokgedit.networks.models import Models

AWE = Target.parse("awe")
MASK_WIDTH = 200
DARKENING_GAIN = 0.3


@pytest.fixture(scope="module")
def scorer():
    return Scorer(Models(), OpenClip(SMALL_CLIP))


@pytest.fixture(scope="module")
def scores(scorer, photos):
    """The scores of four edits of one photo, by name."""
    source, mask = photos["chelsea"], torch.zeros(300, 451)
    mask[:, :MASK_WIDTH] = 1
    edits = {
        "masked": EditPair(source, source * (1 - (1 - DARKENING_GAIN) * mask), AWE, mask),
        "darkened": EditPair(source, source * DARKENING_GAIN, AWE, mask),
        "resized": EditPair(source, resize(source, 128, 128), AWE),
        "unrelated": EditPair(source, photos["rocket"], AWE),
    }
    return dict(zip(edits, scorer(list(edits.values())), strict=True))


def save_aesthetic_predictor(models_directory, input_width):
    """Save weights in LAION's layout that always predict 7."""
    widths, state_dict = [input_width, 1024, 128, 64, 16, 1], {}
    for index, in_width, out_width in zip((0, 2, 4, 6, 7), widths, widths[1:], strict=False):
        state_dict[f"layers.{index}.weight"] = torch.zeros(out_width, in_width)
        state_dict[f"layers.{index}.bias"] = torch.full([out_width], float(index))
    (directory := models_directory / "laion-aesthetic").mkdir()
    save_file(state_dict, directory / "model.safetensors")


def save_places_classifier(models_directory):
    """Save weights in the Places365 layout that predict one class with probability 1."""
    state_dict = timm.create_model("resnet50", num_classes=365).state_dict()
    state_dict["fc.bias"][3] = 1000
    (directory := models_directory / "places365").mkdir()
    save_file(
        {f"module.{key}": tensor for key, tensor in state_dict.items() if "batches" not in key},
        directory / "model.safetensors",
    )


def test_psnr_outside_is_maximal_for_edit_within_mask(scores):
    assert scores["masked"].values["psnr_outside"] == 100


def test_psnr_outside_matches_scikit_image(scores, photos):
    outside = photos["chelsea"][..., MASK_WIDTH:]
    expected = peak_signal_noise_ratio(
        outside.numpy(), (outside * DARKENING_GAIN).numpy(), data_range=1
    )
    assert scores["darkened"].values["psnr_outside"] == pytest.approx(expected)


def test_psnr_outside_is_omitted_without_mask(scores):
    assert "psnr_outside" not in scores["resized"].values


def test_ssim_is_invariant_to_output_size(scores):
    assert scores["resized"].values["ssim"] > 0.99


def test_ssim_decreases_with_edit_magnitude(scores):
    ssim = {name: score.values["ssim"] for name, score in scores.items()}
    assert ssim["unrelated"] < 0.4 < ssim["darkened"] < ssim["masked"]


def test_clip_i_prox_is_positive_for_partial_edit(scores):
    assert scores["masked"].values["clip_i_prox"] > 0


def test_awe_scores_are_higher_for_rocket_than_for_cat(scores):
    rocket_score, cat_score = scores["unrelated"], scores["resized"]
    assert rocket_score.values["tea"] > cat_score.values["tea"]
    assert rocket_score.target_probability > cat_score.target_probability


def test_user_supplied_models_replace_fallbacks(scorer, photos, tmp_path):
    save_aesthetic_predictor(tmp_path, input_width=768)
    save_places_classifier(tmp_path)
    (tmp_path / "EmotionCLIP").symlink_to(scorer.models.locate_model(scorer.clip))
    full_scorer = Scorer(Models(directories=[tmp_path]))
    edits = [EditPair(photos["coffee"], photos["coffee"], AWE)]
    [score], descriptions = full_scorer(edits), full_scorer.describe_models()
    assert (score.values["aes"], score.values["semantic_c"]) == (7, 1)
    assert score.values["tea"] == pytest.approx(scorer(edits)[0].values["tea"], abs=1e-4)
    assert descriptions["tea"] == "EmotionCLIP" and "stand-in" not in descriptions["semantic_c"]


def test_aesthetic_score_is_missing_with_non_default_clip(scorer, tmp_path):
    save_aesthetic_predictor(tmp_path, input_width=512)
    descriptions = Scorer(Models(directories=[tmp_path]), scorer.clip).describe_models()
    assert descriptions["aes"].startswith("missing")


def test_aesthetic_predictor_with_wrong_input_width_is_rejected(tmp_path):
    save_aesthetic_predictor(tmp_path, input_width=512)
    with pytest.raises(EmoKGEditError, match="not an aesthetic predictor for CLIP ViT-L/14"):
        Models(directories=[tmp_path]).get_network(AESTHETIC)


def test_corrupt_places_weights_are_rejected(tmp_path):
    (tmp_path / "places365").mkdir()
    (tmp_path / "places365" / "model.safetensors").write_text("<html>")
    with pytest.raises(EmoKGEditError, match="not a safetensors file"):
        Models(directories=[tmp_path]).load_network(PLACES)


def test_clip_metrics_are_missing_without_open_clip(scorer, photos, monkeypatch):
    monkeypatch.setattr("emokgedit.evaluation.scorer.find_spec", lambda name: None)
    scorer_without_clip = Scorer(scorer.models)
    [score] = scorer_without_clip([EditPair(photos["coffee"], photos["coffee"], AWE)])
    assert score.values.keys() == {"ssim", "semantic_c", "acc8", "acc2"}
    assert "open_clip_torch" in scorer_without_clip.describe_models()["tea"]
