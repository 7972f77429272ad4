"""The warning that a checkpoint runs on the CPU."""

import pytest
import torch

from emokgedit import Editor

pytestmark = pytest.mark.skipif(torch.accelerator.is_available(), reason="needs a host with no GPU")


def test_default_cpu_device_logs_warning(diffusers_directory, caplog):
    assert Editor(diffusers_directory).backend and "no GPU" in caplog.text


def test_explicit_cpu_device_logs_no_warning(diffusers_directory, caplog):
    assert Editor(diffusers_directory, device="cpu").backend and "no GPU" not in caplog.text
