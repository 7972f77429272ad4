"""Locating, downloading and evicting the pack's models under ComfyUI."""

import comfy.model_management
import folder_paths
import huggingface_hub.constants
import pytest

from emokgedit.core.errors import EmoKGEditError
from emokgedit.imaging.layout import to_channels_last
from emokgedit.networks.models import REGION_BACKBONE, Models
from emokgedit.nodes.models import ManagedModels
from emokgedit.nodes.region import EmotionRegion


@pytest.fixture
def downloaded_backbone():
    return Models().locate_model(REGION_BACKBONE)


@pytest.fixture
def offline_model_directories(downloaded_backbone, tmp_path, monkeypatch):
    """Two empty model directories of ComfyUI, with the hub offline and its cache empty."""
    directories = [tmp_path / "models", tmp_path / "Mes modèles"]
    registration = list(map(str, directories)), set()
    monkeypatch.setitem(folder_paths.folder_names_and_paths, "emokgedit", registration)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "empty"))
    return directories


def test_evicted_models_are_reloaded_on_demand(photos):
    image = to_channels_last(photos["coffee"])[None]
    comfy.model_management.unload_all_models()
    captions = EmotionRegion.execute(image[:, 1:])[3]
    assert len(comfy.model_management.loaded_models()) == 3
    comfy.model_management.unload_all_models()
    assert not comfy.model_management.loaded_models()
    assert EmotionRegion.execute(image[:, 2:])[3] == captions


@pytest.mark.usefixtures("offline_model_directories")
def test_missing_model_error_names_repository_and_directory():
    with pytest.raises(EmoKGEditError, match=r"facebook/dinov2-small.* in .*models.dinov2-small"):
        ManagedModels().get_network(REGION_BACKBONE)


def test_model_in_extra_directory_loads_offline(offline_model_directories, downloaded_backbone):
    extra_directory = offline_model_directories[1]
    extra_directory.mkdir()
    (extra_directory / "dinov2-small").symlink_to(downloaded_backbone)
    assert ManagedModels().get_network(REGION_BACKBONE).config.hidden_size == 384


def test_missing_model_is_downloaded_once_into_model_directory(tmp_path, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "empty"))
    assert Models(directories=[tmp_path]).locate_model(REGION_BACKBONE) == tmp_path / "dinov2-small"
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    assert Models(directories=[tmp_path]).get_network(REGION_BACKBONE).config.hidden_size == 384
