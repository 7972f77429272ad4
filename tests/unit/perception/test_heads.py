"""Saving, validating and migrating trained heads."""

from dataclasses import replace

import pytest
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from emokgedit.core.errors import EmoKGEditError
from emokgedit.networks.models import IMAGE_ENCODER, REGION_BACKBONE
from emokgedit.perception.emotion.recogniser import Recogniser
from emokgedit.perception.heads import (
    WEIGHTS_DIRECTORY,
    check_heads_directory,
    load_head,
    serialize_head,
)
from emokgedit.perception.region.decoder import RegionDecoder


def test_shipped_heads_are_within_size_limits():
    sizes = {path.stem: path.stat().st_size for path in WEIGHTS_DIRECTORY.iterdir()}
    assert sizes.pop("layers") < 1e6
    assert sum(sizes.values()) < 15e6


def test_version_2_migration_drops_only_the_obsolete_key(fixtures_directory):
    directory = fixtures_directory / "heads_v2"
    stored = load_file(directory / "region.safetensors")
    loaded = load_head(RegionDecoder(), "region", REGION_BACKBONE, directory).state_dict()
    assert stored.keys() - loaded.keys() == {"textures.weight"}
    assert all(value.equal(stored[name].float()) for name, value in loaded.items())


@pytest.mark.parametrize(
    ("backbone", "message"),
    [
        (replace(REGION_BACKBONE, sha256="0"), "trained on other weights"),
        (IMAGE_ENCODER, "facebook/dinov2-small"),
    ],
)
def test_head_for_another_backbone_is_rejected(tmp_path, backbone, message):
    (tmp_path / "region.safetensors").write_bytes(serialize_head(RegionDecoder(), [backbone], ""))
    with pytest.raises(EmoKGEditError, match=message):
        load_head(RegionDecoder(), "region", REGION_BACKBONE, tmp_path)


@pytest.mark.parametrize(("version", "message"), [("2", "not a solver head"), ("4", "1 to 3")])
def test_incomplete_or_newer_head_is_rejected(fixtures_directory, tmp_path, version, message):
    path = fixtures_directory / "heads_v1" / "solver.safetensors"
    with safe_open(path, "pt") as file:
        metadata = file.metadata() | {"version": version}
    save_file(load_file(path), tmp_path / path.name, metadata)
    with pytest.raises(EmoKGEditError, match=message):
        load_head(Recogniser(), "solver", IMAGE_ENCODER, tmp_path)


def test_directory_with_backup_and_unrelated_file_is_accepted(tmp_path):
    for name in ("region.safetensors", "region-old.safetensors", "notes.txt"):
        (tmp_path / name).touch()
    check_heads_directory(tmp_path)


def test_directory_without_perception_head_is_rejected(tmp_path):
    (tmp_path / "judge.safetensors").touch()
    with pytest.raises(EmoKGEditError, match="contains no solver, region"):
        check_heads_directory(tmp_path)
