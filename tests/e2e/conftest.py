"""End-to-end tests drive separate processes: a ComfyUI server, a browser, Ray and pip."""

import pytest
from support.comfyui import import_comfyui

import_comfyui()


@pytest.fixture(scope="session", autouse=True)
def enable_model_cache(model_cache):
    """Activate `model_cache` for every test of this tier."""
