"""Integration tests run the real models, and ComfyUI's modules in this process."""

import pytest
from support.comfyui import import_comfyui

import_comfyui()


@pytest.fixture(scope="session", autouse=True)
def enable_model_cache(model_cache):
    """Activate `model_cache` for every test of this tier."""
