"""Unit test setup. The tests follow the source layout, and use no pretrained model or ComfyUI."""

import pytest

from emokgedit.networks.models import Models


@pytest.fixture(autouse=True)
def forbid_model_loading(monkeypatch):
    def fail_test(models, model):
        pytest.fail(f"A unit test loaded {model}. Move it to tests/integration.")

    monkeypatch.setattr(Models, "load_network", fail_test)
