"""Fixtures for the tests that call nodes in this process."""

import pytest
import torch


@pytest.fixture(scope="session")
def checkpoint(comfyui_models_directory):
    """The small SDXL checkpoint as a `LoadedCheckpoint`."""
    from support.comfyui_checkpoint import LoadedCheckpoint

    with torch.no_grad():
        return LoadedCheckpoint(comfyui_models_directory)
