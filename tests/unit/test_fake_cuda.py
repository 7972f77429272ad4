"""Enforcement of CUDA's device rules by `FakeCudaMode`."""

import pytest
import torch
from support.fake_cuda import CUDA_DEVICE, FakeCudaMode


def test_cuda_tensor_accepts_cpu_scalar():
    with FakeCudaMode():
        assert (torch.ones(2).to(CUDA_DEVICE) * torch.tensor(2)).device == CUDA_DEVICE


def test_mixing_cuda_and_cpu_tensors_fails():
    with FakeCudaMode():
        cuda_tensor = torch.ones(2).to(CUDA_DEVICE)
        with pytest.raises(AssertionError, match="mixes"):
            torch.cat([cuda_tensor[:1], torch.ones(2)])


def test_numpy_conversion_requires_copy_to_cpu():
    with FakeCudaMode():
        cuda_tensor = torch.ones(2).to(CUDA_DEVICE)
        assert cuda_tensor.cpu().numpy().sum() == 2
        with pytest.raises(TypeError):
            cuda_tensor.numpy()
