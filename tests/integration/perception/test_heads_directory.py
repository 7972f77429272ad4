"""Validation of an editor's `heads` directory."""

import re

import pytest
from skimage import data

from emokgedit import Editor, EmoKGEditError


@pytest.mark.parametrize(
    "name", ["Solver.safetensors", "solver (1).safetensors", "slover.safetensors", "solver.pt"]
)
def test_misnamed_head_is_rejected(tmp_path, name):
    for file_name in ("region.safetensors", "region-old.safetensors", "notes.txt", name):
        (tmp_path / file_name).touch()
    with pytest.raises(EmoKGEditError, match=rf"{re.escape(name)} would not be used"):
        Editor(heads=tmp_path).analyze(data.chelsea())
