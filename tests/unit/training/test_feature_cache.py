"""The feature cache's stored layout, and its reuse of entries."""

import hashlib
from unittest.mock import Mock

import pytest
import torch
from PIL import Image

from emokgedit.evaluation.judge import extract_resnet_features
from emokgedit.perception import backbones
from emokgedit.training.feature_cache import FeatureCache
from emokgedit.training.layers.augmentation import extract_augmented_features
from emokgedit.training.segments import extract_segments


@pytest.fixture
def cache(tmp_path):
    return FeatureCache(tmp_path / "cache", models=None)


@pytest.fixture
def photo_paths(tmp_path):
    """A black and a white photo."""
    paths = [tmp_path / "black.png", tmp_path / "white.png"]
    for path in paths:
        Image.new("RGB", (32, 32), path.stem).save(path)
    return paths


def create_fake_extractor(extractor):
    """Return a mock with the name of `extractor`, whose only feature is each image's mean."""
    return Mock(
        __name__=extractor.__name__,
        side_effect=lambda _, images: {"mean": torch.stack([image.mean() for image in images])},
    )


@pytest.mark.parametrize(
    ("extractor", "cache_key"),
    [
        (backbones.encode_images, "encode"),
        (backbones.encode_images_large, "encode_large"),
        (backbones.run_detector, "detect"),
        (backbones.extract_dino_features, "attend"),
        (extract_augmented_features, "attend_altered"),
        (extract_segments, "segment"),
        (extract_resnet_features, "resnet"),
    ],
)
def test_entry_path_matches_release_0_7_0(cache, photo_paths, tmp_path, extractor, cache_key):
    cache.load_batch(create_fake_extractor(extractor), photo_paths[:1])
    digest = hashlib.sha256(photo_paths[0].read_bytes()).hexdigest()
    assert (tmp_path / f"cache/v1/{cache_key}/{digest[:2]}/{digest}.safetensors").is_file()


def test_extractor_runs_only_on_cache_misses(cache, photo_paths):
    extractor = create_fake_extractor(backbones.encode_images)
    cache.load_features(extractor, photo_paths[1:])
    for _ in range(2):
        assert cache.load_features(extractor, photo_paths)["mean"].tolist() == [0, 1]
    assert [len(call.args[1]) for call in extractor.call_args_list] == [1, 1]


def test_reply_is_generated_once_per_key(cache):
    generate_reply = Mock(side_effect=["tawny", "muddy"])
    replies = [cache.get_or_compute_reply(key, generate_reply) for key in (b"a", b"b", b"a")]
    assert replies == ["tawny", "muddy", "tawny"]


def test_read_error_is_returned_only_for_corrupt_photo(cache, photo_paths):
    photo_paths[0].write_text("not a photo")
    assert "black.png" in cache.find_read_error(photo_paths[0])
    assert cache.find_read_error(photo_paths[1]) == ""
