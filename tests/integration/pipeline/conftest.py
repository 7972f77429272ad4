"""The Python API is tested with gradients enabled, as in a caller's own program."""

import pytest
import torch


@pytest.fixture(autouse=True)
def enable_gradients(disable_gradients):
    with torch.enable_grad():
        yield
        assert torch.is_grad_enabled()
