"""The full-resolution stages and the sampler on a fake CUDA device, and on a real one if present.

This file needs no conftest.py, ComfyUI or download: `pytest --noconftest tests/integration/test_gpu.py`.
"""

from contextlib import nullcontext
from dataclasses import replace

import pytest
import torch
from support.fake_cuda import CUDA_DEVICE, FakeCudaMode
from support.small_editors import build_klein_pipeline
from support.small_sdxl import build_standalone_pipeline
from support.synthetic_scene import create_meadow_layers

from emokgedit.atmosphere.effects import EFFECTS
from emokgedit.atmosphere.look import Look
from emokgedit.atmosphere.render import apply_look
from emokgedit.core.scene import Scene
from emokgedit.diffusion.backends.checkpoint import load_checkpoint
from emokgedit.diffusion.denoiser import PromptRole
from emokgedit.diffusion.repaint import Repainter
from emokgedit.diffusion.settings import PRESETS
from emokgedit.imaging.buffers import CPU, IntegerImage, copy_with_high_precision
from emokgedit.imaging.layout import to_channels_last
from emokgedit.stitching.crop import create_whole_frame_placement
from emokgedit.stitching.stitch import stitch_sampler_edit

SIZE = (600, 2100)
PROMPTS = {PromptRole.SOURCE: "a meadow", PromptRole.TARGET: "a burnt meadow"}
GRADE_LOOK = Look.create_clamped(dict.fromkeys(Look.get_amount_names(), 0.15))
ALL_EFFECTS_LOOK = replace(
    GRADE_LOOK,
    keep_faces=1,
    effects=tuple(
        cls.create_clamped(
            dict.fromkeys({*cls.get_amount_names(), "stars"} & cls.get_fields().keys(), 0.7)
        )
        for cls in EFFECTS.values()
    ),
)

requires_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")


@pytest.fixture(autouse=True)
def disable_gradients():
    """Repeat the fixture of conftest.py, which `--noconftest` omits."""
    with torch.no_grad():
        yield


@pytest.fixture(params=["fake", pytest.param("real", marks=requires_cuda)])
def cuda_context(request):
    return FakeCudaMode() if request.param == "fake" else nullcontext()


@pytest.fixture(scope="module")
def layers():
    return create_meadow_layers(Scene(*[None] * 8, objects=(), people_mask=None), *SIZE)


@pytest.fixture(params=["float", "8-bit", "16-bit"])
def image_buffer(layers, request):
    if request.param == "float":
        return layers.image
    image = IntegerImage(to_channels_last(layers.image).mul(255).round().byte().numpy())
    return image if request.param == "8-bit" else copy_with_high_precision(image)


@pytest.fixture(scope="module")
def sdxl_backends(tmp_path_factory):
    """One checkpoint, loaded on the GPU at the default precision and on the CPU in fp32."""
    directory = str(tmp_path_factory.mktemp("sdxl"))
    build_standalone_pipeline().save_pretrained(directory)
    return load_checkpoint(directory, CUDA_DEVICE), load_checkpoint(directory, CPU, "fp32")


@pytest.fixture(scope="module")
def crop(layers):
    return layers.image[:, 200:328, 1200:1328]


def repaint_crop(backend, crop, prompts, mode):
    settings = PRESETS[mode].apply_overrides(steps=3)
    return Repainter().repaint_image(backend, crop, torch.ones(128, 128), prompts, settings)[0]


@pytest.mark.parametrize("look", [GRADE_LOOK, ALL_EFFECTS_LOOK], ids=["grade", "all effects"])
def test_atmosphere_on_gpu_matches_cpu(cuda_context, layers, image_buffer, look):
    protect = torch.zeros(SIZE)
    protect[:100] = 1
    expected = apply_look(image_buffer, look, None, protect, layers)[:]
    with cuda_context:
        result = apply_look(image_buffer, look, None, protect, layers, CUDA_DEVICE)[:]
    assert (result - expected).abs().max() < 1.5 / 255
    assert result[:, :100].equal(image_buffer[:, :100])


def test_stitch_on_gpu_matches_cpu(cuda_context, image_buffer):
    mask = torch.zeros(SIZE)
    mask[200:400, 500:1500] = 1
    placement = create_whole_frame_placement(image_buffer, (128, 448), mask, mask.roll(150, 0))
    placement = replace(placement, whole_frame=False)
    edited = placement.crop * (0.95 - 0.5 * placement.mask)
    with cuda_context:
        result = stitch_sampler_edit(placement, edited, device=CUDA_DEVICE)[:]
    assert (result - stitch_sampler_edit(placement, edited)[:]).abs().max() < 1 / 255
    assert (result - image_buffer[:])[:, 220:300, 600:1400].mean() < -0.1


@requires_cuda
@pytest.mark.parametrize("mode", PRESETS)
def test_fp16_repaint_on_gpu_matches_fp32_on_cpu(sdxl_backends, crop, mode):
    assert sdxl_backends[0].pipeline.unet.dtype == torch.float16
    result, expected = (repaint_crop(backend, crop, PROMPTS, mode) for backend in sdxl_backends)
    assert (result - expected).abs().mean() < 2 / 255


@requires_cuda
@pytest.mark.parametrize("mode", [mode for mode in PRESETS if mode != "paper"])
def test_equal_prompts_in_fp16_return_vae_reconstruction(sdxl_backends, crop, mode):
    gpu_backend, cpu_backend = sdxl_backends
    result = repaint_crop(gpu_backend, crop, dict.fromkeys(PROMPTS, "a meadow"), mode)
    expected = cpu_backend.decode_latent(cpu_backend.encode_image(crop))
    assert (result - expected).abs().mean() < 1 / 255


@requires_cuda
@pytest.mark.parametrize(("free_bytes", "offload_device"), [(80e9, "cpu"), (1e9, "meta")])
def test_instruction_backend_runs_in_bf16_and_offloads_weights(
    layers, tmp_path, monkeypatch, free_bytes, offload_device
):
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _: (free_bytes, free_bytes))
    build_klein_pipeline().save_pretrained(tmp_path)
    backend = load_checkpoint(str(tmp_path), CUDA_DEVICE)
    settings, image = replace(PRESETS["fast"], steps=0, guidance=0), layers.image[:, :128, :192]
    edited, evaluation_count = backend.apply_instruction(image, PROMPTS, settings)
    assert edited.shape == (3, 128, 192) and edited.isfinite().all() and evaluation_count == 4
    transformer = backend.pipeline.transformer
    assert transformer.dtype == torch.bfloat16
    assert next(transformer.parameters()).device.type == offload_device
