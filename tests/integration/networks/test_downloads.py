"""Downloading and repairing model files, against a fake hub."""

import json
import shutil
import time
from contextlib import suppress
from dataclasses import replace

import comfy.model_management
import comfy.utils
import folder_paths
import huggingface_hub
import pytest
import torch
from huggingface_hub import constants
from safetensors.torch import save_file
from support.hub import REVISION, FakeHub

from emokgedit import EmoKGEditError
from emokgedit.core.digests import compute_file_digest
from emokgedit.diffusion.backends.checkpoint import load_checkpoint
from emokgedit.networks.models import Models, PretrainedModel
from emokgedit.nodes.models import ManagedModels

CPU = torch.device("cpu")
SHARD_NAMES = {"a": "model-a.safetensors", "b": "model-b.safetensors"}


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A fake hub that the hub client uses. Its `model` attribute is the model that it serves."""
    (directory := tmp_path / "published").mkdir()
    (directory / "config.json").write_text(json.dumps({"size": 1}))
    # Larger than two of the client's download chunks, so that there is intermediate progress.
    save_file({"weight": torch.zeros(6_000_000)}, weights_path := directory / "model.safetensors")
    with FakeHub(directory) as hub:
        checksum = compute_file_digest(weights_path)
        hub.model = PretrainedModel("a/b", revision=REVISION, sha256=checksum)
        url_template = hub.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", hub.url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", url_template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(huggingface_hub.hf_api.api, "endpoint", hub.url)
        sleep = time.sleep  # capped below, to skip the client's retry backoff
        monkeypatch.setattr(time, "sleep", lambda seconds: sleep(min(seconds, hub.stall_seconds)))
        yield hub


@pytest.fixture(params=["hub cache", "models directory"])
def locate_model(request, hub, tmp_path):
    """Return a function that locates `hub.model` through a new `Models`."""
    directories = [tmp_path / "models"] if request.param == "models directory" else []
    return lambda: Models(directories=directories).locate_model(hub.model)


@pytest.fixture
def sharded_hub(hub):
    """`hub`, with its weights replaced by two shards and an index."""
    (hub.directory / "model.safetensors").unlink()
    index = json.dumps({"weight_map": SHARD_NAMES})
    (hub.directory / "model.safetensors.index.json").write_text(index)
    for tensor_name, file_name in SHARD_NAMES.items():
        save_file({tensor_name: torch.zeros(3)}, hub.directory / file_name)
    hub.model = PretrainedModel("a/b")
    return hub


@pytest.fixture
def register_comfyui_directory(tmp_path, monkeypatch):
    """Make ComfyUI download the pack's models into a temporary directory."""
    entry = [str(tmp_path / "models")], set()
    monkeypatch.setitem(folder_paths.folder_names_and_paths, "emokgedit", entry)


def has_all_files(directory, hub):
    return all((directory / name).read_bytes() == data for name, data in hub.read_files().items())


def test_download_requests_only_pinned_revision(hub, locate_model):
    assert has_all_files(locate_model(), hub)
    assert all(REVISION in path for path in hub.requested_paths if "a/b" in path)


def test_downloaded_model_is_located_without_requests(hub, locate_model):
    locate_model()
    hub.requested_paths.clear()
    assert has_all_files(locate_model(), hub) and not hub.requested_paths


def test_download_succeeds_with_overflowing_etag_timeout(hub, locate_model, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 1_500_000_000)
    assert has_all_files(locate_model(), hub)


def test_interrupted_download_raises_and_completes_on_retry(hub, locate_model):
    hub.truncates_weights = True
    with pytest.raises(EmoKGEditError, match=r"a/b is missing or incomplete.*Run again"):
        locate_model()
    hub.truncates_weights = False
    assert has_all_files(locate_model(), hub)


@pytest.mark.parametrize("name", ["model.safetensors", "config.json"])
def test_only_truncated_file_is_downloaded_again(hub, locate_model, name):
    path = locate_model() / name
    path.write_bytes(path.read_bytes()[:-3])
    hub.downloaded_names.clear()
    assert has_all_files(locate_model(), hub) and hub.downloaded_names == [name]


def test_local_copy_with_wrong_checksum_is_rejected_without_requests(hub, tmp_path):
    local_copy = shutil.copytree(hub.directory, tmp_path / "models" / "b")
    save_file({"weight": torch.ones(3)}, local_copy / "model.safetensors")
    with pytest.raises(EmoKGEditError, match="does not contain the weights"):
        Models(directories=[local_copy.parent]).locate_model(hub.model)
    assert not hub.requested_paths


def test_download_with_wrong_checksum_is_rejected(hub):
    with pytest.raises(EmoKGEditError, match="does not contain the weights"):
        Models().locate_model(replace(hub.model, sha256="0"))


def test_downloaded_sharded_model_is_located_without_requests(sharded_hub, locate_model):
    locate_model()
    sharded_hub.requested_paths.clear()
    assert has_all_files(locate_model(), sharded_hub) and not sharded_hub.requested_paths


def test_local_sharded_model_is_located_by_directory_name(sharded_hub):
    models = Models(directories=[sharded_hub.directory.parent])
    assert models.locate_model(PretrainedModel("published")) == sharded_hub.directory


def test_missing_shard_is_downloaded_again(sharded_hub, locate_model):
    (locate_model() / SHARD_NAMES["b"]).unlink()
    assert has_all_files(locate_model(), sharded_hub)


def test_comfyui_download_can_be_cancelled_at_progress_update_and_retried(
    hub, register_comfyui_directory, monkeypatch
):
    progress_fractions = []

    def record_progress_and_cancel(value, total, *_, **__):
        progress_fractions.append(value / total)
        comfy.model_management.interrupt_current_processing(True)

    hub.stall_seconds = 0.3  # at least the progress bar's minimum update interval
    monkeypatch.setattr(comfy.utils, "PROGRESS_BAR_HOOK", record_progress_and_cancel)
    with pytest.raises(comfy.model_management.InterruptProcessingException):
        ManagedModels().locate_model(hub.model)
    assert 0 < progress_fractions[0] < 1
    monkeypatch.setattr(comfy.utils, "PROGRESS_BAR_HOOK", None)
    comfy.model_management.interrupt_current_processing(False)
    assert has_all_files(ManagedModels().locate_model(hub.model), hub)


def test_comfyui_cancellation_propagates_if_hub_client_suppresses_exception(
    hub, register_comfyui_directory, monkeypatch
):
    def download_ignoring_errors(repo, tqdm_class, **_):
        comfy.model_management.interrupt_current_processing(True)
        with suppress(BaseException):
            tqdm_class(total=1).update()
        return hub.directory

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download_ignoring_errors)
    with pytest.raises(comfy.model_management.InterruptProcessingException):
        ManagedModels().locate_model(hub.model)
    assert not comfy.model_management.processing_interrupted()


def test_checkpoint_with_only_fp16_files_loads(sdxl_pipeline, tmp_path):
    sdxl_pipeline.save_pretrained(tmp_path, variant="fp16")
    assert load_checkpoint(str(tmp_path), CPU, "bf16").pipeline.unet.dtype == torch.bfloat16


def test_checkpoint_download_prefers_fp16_files(hub, sdxl_pipeline, diffusers_directory, tmp_path):
    hub.directory = tmp_path / "sdxl"
    sdxl_pipeline.save_pretrained(hub.directory, variant="fp16")
    shutil.copytree(diffusers_directory, hub.directory, dirs_exist_ok=True)
    assert load_checkpoint("a/b", CPU, "fp32").pipeline.unet.dtype == torch.float32
    weight_files = [name for name in hub.downloaded_names if name.endswith(".safetensors")]
    assert len(weight_files) == 4 and all(".fp16." in name for name in weight_files)
