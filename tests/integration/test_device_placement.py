"""The devices and dtypes that an edit uses, checked without a GPU."""

import comfy.model_management
import numpy as np
import pytest
import torch
from skimage import data
from support.fake_cuda import CUDA_DEVICE, FakeCudaMode
from support.gaussian_denoiser import SOURCE, SQUARE_MASK, GaussianDenoiser
from torch.utils._python_dispatch import TorchDispatchMode

from emokgedit import Editor
from emokgedit.diffusion.sampler import edit_latent
from emokgedit.diffusion.settings import PRESETS
from emokgedit.networks.models import REGION_BACKBONE
from emokgedit.nodes.models import ManagedModels


@pytest.mark.parametrize("mode", ["fast", "paper"])
def test_fp16_edit_keeps_one_component_on_gpu_at_a_time(diffusers_directory, mode):
    options = {"mode": mode, "steps": 2, "negative": "blurry", "spare_people": True}
    with FakeCudaMode() as cuda_mode:
        editor = Editor(diffusers_directory, device=CUDA_DEVICE)
        pipeline, resident_groups = editor.backend.pipeline, set()

        def record_resident_modules(*_):
            modules = {name: getattr(pipeline, name) for name in ("unet", "vae", "text_encoder_2")}
            modules |= {model.repo: network for model, network in editor.models._networks.items()}
            resident_groups.add(
                tuple(
                    name
                    for name, module in modules.items()
                    if cuda_mode.is_on_gpu(next(module.parameters()))
                )
            )

        vae = pipeline.vae
        for module in (pipeline.unet, vae.encoder, vae.decoder, pipeline.text_encoder_2):
            module.register_forward_pre_hook(record_resident_modules)
        result = editor.edit(data.chelsea(), "fear", candidates=2, **options)
        pixels = np.array(result.image, int)
    assert pipeline.unet.dtype == torch.float16 and result.evaluations
    assert resident_groups == {("unet",), ("vae",), ("text_encoder_2",)}
    assert pixels.shape == (300, 451, 3) and np.abs(pixels - data.chelsea()).mean() > 3


def test_managed_model_moves_to_gpu_with_comfyui_novram(monkeypatch):
    monkeypatch.setattr(comfy.model_management, "get_torch_device", lambda: CUDA_DEVICE)
    # With --novram, ComfyUI loads no weights onto the GPU.
    monkeypatch.setattr(comfy.model_management, "load_models_gpu", lambda *_, **__: None)
    with FakeCudaMode() as cuda_mode:
        network = ManagedModels().get_network(REGION_BACKBONE)
        assert all(map(cuda_mode.is_on_gpu, network.parameters()))


@pytest.mark.parametrize("mode", ["fast", "paper"])
def test_sampler_creates_no_float64_tensor(mode):
    """Check that the sampler can run on Apple's GPUs, which do not support float64."""
    dtypes = set()

    class DtypeRecorder(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, arguments=(), options=None):
            result = operation(*arguments, **options or {})
            dtypes.add(getattr(result, "dtype", None))
            return result

    with DtypeRecorder():
        edit_latent(GaussianDenoiser(negative_mean=-1.0), SOURCE, SQUARE_MASK, PRESETS[mode])
    assert torch.float32 in dtypes and torch.float64 not in dtypes
