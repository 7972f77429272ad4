"""The diffusers backend, compared with diffusers' own pipelines and schedulers."""

import json
import shutil
from dataclasses import replace

import diffusers
import pytest
import torch
from safetensors.torch import save_file
from support import small_sdxl

from emokgedit.core.errors import EmoKGEditError
from emokgedit.diffusion.backends.checkpoint import load_checkpoint
from emokgedit.diffusion.backends.sdxl import DiffusersBackend
from emokgedit.diffusion.denoiser import PromptRole
from emokgedit.diffusion.inversion import compute_sigma_schedule, invert_latent
from emokgedit.diffusion.sampler import edit_latent
from emokgedit.diffusion.settings import PRESETS
from emokgedit.diffusion.trajectories import run_ddim_inversion
from emokgedit.imaging.layout import to_channels_first, to_channels_last

FAST = replace(PRESETS["fast"], steps=4)
PAPER = replace(PRESETS["paper"], steps=4, guidance=3.0, attention_weight=0)
PROMPTS = {PromptRole.SOURCE: "a cat", PromptRole.TARGET: "a forlorn cat with drooping ears"}
SOURCE = torch.randn(1, 4, 8, 12, generator=torch.Generator().manual_seed(5))
FULL_MASK = torch.ones(1, 64, 96)
IMAGE_SIZE = {"height": 64, "width": 96}
CPU = torch.device("cpu")


def replace_components(pipeline, **components):
    return diffusers.StableDiffusionXLPipeline(
        **pipeline.components | components, add_watermarker=False
    )


def configure_scheduler(pipeline, **config):
    scheduler = diffusers.EulerDiscreteScheduler.from_config(pipeline.scheduler.config, **config)
    return replace_components(pipeline, scheduler=scheduler)


@pytest.fixture(scope="module")
def denoiser(sdxl_pipeline):
    with torch.no_grad():
        return DiffusersBackend(sdxl_pipeline).create_denoiser(PROMPTS)


@pytest.fixture(scope="module")
def default_edit(denoiser):
    with torch.no_grad():
        return edit_latent(denoiser, SOURCE, FULL_MASK, FAST)


@pytest.mark.parametrize("prediction_type", ["epsilon", "v_prediction"])
@pytest.mark.parametrize("negative_prompt", [None, "blurry"])
def test_paper_mode_equals_diffusers_sampling_from_inverted_latent(
    sdxl_pipeline, prediction_type, negative_prompt
):
    """Check the timesteps, input scale, size and pooled conditioning, and all-zero empty prompt."""
    pipeline = configure_scheduler(sdxl_pipeline, prediction_type=prediction_type)
    prompts = PROMPTS | ({PromptRole.NEGATIVE: negative_prompt} if negative_prompt else {})
    denoiser = DiffusersBackend(pipeline).create_denoiser(prompts)
    sigmas = compute_sigma_schedule(denoiser.sigmas, PAPER)
    expected = pipeline(
        PROMPTS[PromptRole.TARGET],
        negative_prompt=negative_prompt,
        latents=run_ddim_inversion(denoiser, SOURCE, sigmas) / sigmas[0],
        num_inference_steps=4,
        guidance_scale=3.0,
        output_type="latent",
        **IMAGE_SIZE,
    ).images
    assert torch.allclose(edit_latent(denoiser, SOURCE, FULL_MASK, PAPER), expected, atol=2e-3)


def test_ddim_inversion_equals_diffusers_inverse_scheduler(sdxl_pipeline, denoiser):
    scheduler = diffusers.DDIMInverseScheduler(
        **small_sdxl.SCHEDULER_CONFIG, timestep_spacing="trailing", clip_sample=False
    )
    scheduler.set_timesteps(4)
    empty_conditioning = {
        "text_embeds": torch.zeros(1, 32),
        "time_ids": torch.tensor([[64.0, 96, 0, 0, 64, 96]]),
    }
    expected = SOURCE
    for timestep in scheduler.timesteps:
        noise = sdxl_pipeline.unet(
            expected, timestep, torch.zeros(1, 77, 64), added_cond_kwargs=empty_conditioning
        ).sample
        expected = scheduler.step(noise, timestep, expected).prev_sample
    sigmas = compute_sigma_schedule(denoiser.sigmas, PAPER)
    inverted = run_ddim_inversion(denoiser, SOURCE, sigmas) / (1 + sigmas[0] ** 2) ** 0.5
    assert torch.allclose(inverted, expected, atol=1e-4)


def test_encoded_latent_has_scale_of_diffusers_pipeline(sdxl_pipeline, photos):
    image = photos["chelsea"][:, :64, :96]
    inpaint_pipeline = diffusers.StableDiffusionXLInpaintPipeline(**sdxl_pipeline.components)
    pixels = sdxl_pipeline.image_processor.preprocess(to_channels_last(image).numpy())
    samples = inpaint_pipeline._encode_vae_image(
        pixels.repeat(40, 1, 1, 1), torch.Generator().manual_seed(0)
    )
    latent = DiffusersBackend(sdxl_pipeline).encode_image(image)
    assert (samples.mean(0) * latent).sum() / latent.square().sum() == pytest.approx(1, abs=0.1)


def test_decoded_image_equals_diffusers_pipeline_output(sdxl_pipeline):
    def generate_sample(output_type):
        generator = torch.Generator().manual_seed(0)
        return sdxl_pipeline(
            "a", num_inference_steps=1, generator=generator, output_type=output_type, **IMAGE_SIZE
        ).images

    image = DiffusersBackend(sdxl_pipeline).decode_latent(generate_sample("latent"))
    expected = to_channels_first(torch.from_numpy(generate_sample("np")[0]))
    assert torch.allclose(image, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("target_prompt", "mask", "overrides"),
    [
        pytest.param("a cat", FULL_MASK, {"guidance": 7.0}, id="equal prompts"),
        pytest.param("a dog", 0 * FULL_MASK, {}, id="empty mask"),
        pytest.param("a dog", FULL_MASK, {"strength": 0}, id="zero strength"),
    ],
)
def test_identity_edit_returns_source_exactly(sdxl_pipeline, target_prompt, mask, overrides):
    prompts = PROMPTS | {PromptRole.TARGET: target_prompt}
    denoiser = DiffusersBackend(sdxl_pipeline).create_denoiser(prompts)
    assert torch.equal(edit_latent(denoiser, SOURCE, mask, replace(FAST, **overrides)), SOURCE)


@pytest.mark.parametrize(
    ("name", "value"), [("attention_weight", 0), ("attention_layers", "all"), ("seed", 1)]
)
def test_sampler_setting_changes_the_edit(denoiser, default_edit, name, value):
    edited = edit_latent(denoiser, SOURCE, FULL_MASK, replace(FAST, **{name: value}))
    assert (edited - default_edit).abs().max() > 1e-3


def test_attention_processors_are_restored_after_edit(sdxl_pipeline, denoiser):
    processors = sdxl_pipeline.unet.attn_processors
    settings = replace(FAST, steps=1, attention_steps=1, attention_layers="all")
    edit_latent(denoiser, SOURCE, FULL_MASK, settings)
    assert sdxl_pipeline.unet.attn_processors == processors


def test_attention_cache_limit_bounds_memory_without_changing_the_edit(denoiser):
    unbounded = invert_latent(denoiser, SOURCE, FAST)
    limit = unbounded.trajectory[0].attention.byte_count
    inversions = unbounded, invert_latent(denoiser, SOURCE, FAST, cache_bytes=limit)
    byte_counts = [
        sum(step.attention.byte_count for step in inversion.trajectory) for inversion in inversions
    ]
    assert byte_counts == [2 * limit, limit]
    assert torch.equal(
        *(edit_latent(denoiser, SOURCE, FULL_MASK, FAST, inversion) for inversion in inversions)
    )


def test_lcm_unet_receives_guidance_embedding(sdxl_pipeline):
    unet = diffusers.UNet2DConditionModel(**small_sdxl.UNET_CONFIG, time_cond_proj_dim=8)
    pipeline = replace_components(sdxl_pipeline, unet=unet)
    expected = pipeline(
        "a cat",
        latents=SOURCE,
        num_inference_steps=1,
        guidance_scale=1,
        output_type="latent",
        **IMAGE_SIZE,
    ).images
    denoiser = DiffusersBackend(pipeline).create_denoiser(PROMPTS)
    max_sigma = float(denoiser.sigmas[-1])
    [denoised] = denoiser(SOURCE * max_sigma, max_sigma, [PromptRole.SOURCE], None)
    assert torch.allclose(denoised, expected, atol=1e-3)


def test_vae_runs_in_fp32_when_unet_runs_in_fp16(diffusers_directory):
    backend = load_checkpoint(str(diffusers_directory), CPU, "fp16")
    unet, vae = backend.pipeline.unet, backend.pipeline.vae
    assert (unet.dtype, vae.dtype) == (torch.float16, torch.float32)
    vae.decoder.conv_in.weight.mul_(1e4)  # activations then exceed fp16's range, as in SDXL
    denoiser = backend.create_denoiser(PROMPTS)
    latent = edit_latent(denoiser, SOURCE, FULL_MASK, replace(FAST, steps=2))
    assert backend.decode_latent(latent).isfinite().all()
    assert not vae.half().decode(latent.half() / 0.13025).sample.isfinite().all()


def test_single_file_markers_select_v_prediction_with_zero_terminal_snr(tmp_path, monkeypatch):
    pipeline = small_sdxl.build_pipeline((16, 48))  # diffusers identifies text encoders by width
    pipeline.save_pretrained(tmp_path)
    # diffusers downloads a single file's configuration from the hub, so use the local directory.
    monkeypatch.setattr(
        "diffusers.loaders.single_file._download_diffusers_model_config_from_hub",
        lambda *_, **__: str(tmp_path),
    )
    path = small_sdxl.save_single_file(
        pipeline, tmp_path / "v.safetensors", "diffusers", ["v_pred", "ztsnr"]
    )
    reference_pipeline = configure_scheduler(
        pipeline, prediction_type="v_prediction", rescale_betas_zero_snr=True
    )
    images = [
        backend.decode_latent(
            edit_latent(backend.create_denoiser(PROMPTS), SOURCE, FULL_MASK, FAST)
        )
        for backend in (
            load_checkpoint(str(path), CPU, "fp32"),
            DiffusersBackend(reference_pipeline),
        )
    ]
    assert torch.allclose(*images, atol=1e-4)


@pytest.fixture(scope="module")
def invalid_checkpoints_directory(diffusers_directory, tmp_path_factory):
    directory = tmp_path_factory.mktemp("checkpoints")
    sd15_weights = {"model.diffusion_model.input_blocks.0.0.weight": torch.zeros(1)}
    save_file(sd15_weights, directory / "sd15.safetensors")
    (directory / "pickled.ckpt").write_bytes(b"x")
    (directory / "truncated.safetensors").write_bytes(b"x" * 20)
    (directory / "flux").mkdir()
    (directory / "flux" / "model_index.json").write_text(
        json.dumps({"_class_name": "FluxPipeline"})
    )
    shutil.copytree(
        diffusers_directory, directory / "no_unet", ignore=shutil.ignore_patterns("unet")
    )
    return directory


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("sd15.safetensors", "not an SDXL checkpoint"),
        ("pickled.ckpt", "must be a .safetensors"),
        ("truncated.safetensors", "Cannot load"),
        ("missing.safetensors", "No such file"),
        ("flux", "not an SDXL checkpoint.*FluxPipeline"),
        ("no_unet", "Cannot load"),
    ],
)
def test_invalid_checkpoint_is_rejected(invalid_checkpoints_directory, name, message):
    with pytest.raises(EmoKGEditError, match=message):
        load_checkpoint(str(invalid_checkpoints_directory / name), CPU)
