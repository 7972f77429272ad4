"""Digests of model files."""

import shutil

import pytest

from emokgedit.core.digests import compute_model_digest


@pytest.fixture
def model_copies(tmp_path):
    """Two directories with the same weights file."""
    (original := tmp_path / "original").mkdir()
    (original / "weights").write_bytes(bytes(200_000))
    return original, shutil.copytree(original, tmp_path / "copy")


def test_model_digest_is_independent_of_location(model_copies):
    original, copy = model_copies
    assert compute_model_digest(original) == compute_model_digest(copy)


def test_model_digest_depends_on_last_byte(model_copies):
    original, copy = model_copies
    (copy / "weights").write_bytes(bytes(199_999) + b"\1")
    assert compute_model_digest(original) != compute_model_digest(copy)
