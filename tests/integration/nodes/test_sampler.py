"""The sampler nodes in ComfyUI, compared with its stock sampler and with the diffusers backend."""

from dataclasses import replace

import comfy.cli_args
import comfy.model_base
import comfy.model_management
import comfy.sample
import comfy.samplers
import comfy.utils
import nodes as stock_nodes
import pytest
import torch
from comfy_extras.nodes_model_advanced import ModelSamplingDiscrete, ModelSamplingSD3
from comfy_extras.nodes_torch_compile import TorchCompileModel
from support.comfyui_checkpoint import CAPTION, FULL_MASK, LATENT, LATENT_SCALE, PROMPT

from emokgedit.core.errors import EmoKGEditError
from emokgedit.diffusion.backends.sdxl import DiffusersBackend
from emokgedit.diffusion.denoiser import PromptRole
from emokgedit.diffusion.inversion import compute_sigma_schedule
from emokgedit.diffusion.sampler import edit_latent
from emokgedit.diffusion.settings import PRESETS
from emokgedit.diffusion.trajectories import run_ddim_inversion
from emokgedit.nodes.denoiser import run_with_denoiser


@pytest.fixture(scope="module")
def default_edit(checkpoint):
    with torch.no_grad():
        return checkpoint.edit_latent()


@pytest.fixture(scope="module")
def stock_samples(checkpoint):
    with torch.no_grad():
        return checkpoint.run_stock_sampler()


@pytest.fixture(scope="module")
def controlnet_edit(checkpoint, stock_samples):
    """An edit with a ControlNet on `source`, made after `stock_samples`."""
    with torch.no_grad():
        return checkpoint.edit_latent(source=checkpoint.apply_controlnet(checkpoint.caption))


@pytest.fixture(scope="module")
def lora_model(checkpoint):
    return checkpoint.load_lora_model()


@pytest.fixture(scope="module")
def lora_edit(checkpoint, lora_model):
    with torch.no_grad():
        return checkpoint.edit_latent(model=lora_model)


def are_latents_close(first, second):
    return torch.allclose(first * LATENT_SCALE, second * LATENT_SCALE, atol=3e-3)


@pytest.mark.parametrize(
    ("sampling", "has_zero_snr"),
    [("eps", False), ("v_prediction", False), ("v_prediction", True), ("lcm", False)],
)
def test_paper_mode_equals_stock_sampler_on_inverted_latent(checkpoint, sampling, has_zero_snr):
    model = ModelSamplingDiscrete().patch(checkpoint.model, sampling, has_zero_snr)[0]
    steps = 5  # divides the 50 noise levels of an LCM
    sigmas = comfy.samplers.simple_scheduler(model.get_model_object("model_sampling"), steps)

    def invert_source(denoiser, source, _):
        settings = replace(PRESETS["paper"], steps=steps)
        assert compute_sigma_schedule(denoiser.sigmas, settings) == sigmas.tolist()
        return run_ddim_inversion(denoiser, source, sigmas.tolist())

    conditionings = {PromptRole.SOURCE: checkpoint.caption}
    inverted = run_with_denoiser(model, conditionings, LATENT, steps, invert_source) / LATENT_SCALE
    negative = stock_nodes.ConditioningZeroOut().zero_out(checkpoint.caption)[0]
    euler, noise = comfy.samplers.sampler_object("euler"), torch.zeros_like(inverted)
    expected = comfy.sample.sample_custom(
        model, noise, 3.0, euler, sigmas, checkpoint.prompt, negative, inverted
    )
    edited = checkpoint.edit_latent(
        model=model, mode="paper", steps=steps, guidance=3.0, attention_weight=0
    )
    assert are_latents_close(edited, expected)


@pytest.mark.parametrize("mode", list(PRESETS))
@pytest.mark.parametrize("layers", ["late decoder", "all"])
def test_comfyui_denoiser_matches_diffusers_denoiser(checkpoint, sdxl_pipeline, mode, layers):
    mask = FULL_MASK.clone()
    mask[..., :40] = 0
    overrides = {
        "steps": 4,
        "seed": 3,
        "attention_layers": layers,
        "attention_weight": 9.0,
        "attention_steps": 1.0,
    }
    texts = {PromptRole.SOURCE: CAPTION, PromptRole.TARGET: PROMPT}
    denoiser = DiffusersBackend(sdxl_pipeline).create_denoiser(texts)
    settings = replace(PRESETS[mode], **overrides)
    expected = edit_latent(denoiser, LATENT * LATENT_SCALE, mask, settings) / LATENT_SCALE
    inputs = overrides | {"mode": mode, "mask": mask}
    assert are_latents_close(checkpoint.edit_latent(**inputs), expected)
    without_injection = checkpoint.edit_latent(**inputs | {"attention_weight": 0})
    assert not are_latents_close(without_injection, expected)


def test_prompt_equal_to_caption_returns_source_latent(checkpoint):
    edited = checkpoint.edit_latent(positive=checkpoint.encode_text(CAPTION), guidance=7.0)
    assert torch.equal(edited, LATENT)


@pytest.mark.parametrize("mode", list(PRESETS))
def test_zero_strength_returns_source_latent(checkpoint, mode):
    assert torch.equal(checkpoint.edit_latent(mode=mode, strength=0), LATENT)


@pytest.mark.parametrize("mode", list(PRESETS))
def test_empty_mask_returns_source_latent(checkpoint, mode):
    assert torch.equal(checkpoint.edit_latent(mode=mode, mask=torch.zeros(64, 64)), LATENT)


def test_latent_outside_dilated_mask_is_unchanged(checkpoint):
    mask = torch.zeros(128, 192)  # without a batch dimension, and twice the size of the image
    mask[:, :48] = 1
    edited = checkpoint.edit_latent(mask=mask)
    assert torch.equal(edited[..., 6:], LATENT[..., 6:])
    assert (edited[..., :3] != LATENT[..., :3]).all()


@pytest.mark.parametrize("mode", ["fast", "paper"])
def test_low_memory_batch_splitting_does_not_change_edit(checkpoint, mode, monkeypatch):
    batch_sizes = []

    def record_batch_size(apply_model, arguments):
        batch_sizes.append(len(arguments["input"]))
        return apply_model(arguments["input"], arguments["timestep"], **arguments["c"])

    model = checkpoint.model.clone()
    model.set_model_unet_function_wrapper(record_batch_size)
    inputs = {
        "model": model,
        "mode": mode,
        "latent": torch.cat([LATENT, -LATENT]),
        "negative": checkpoint.encode_text("blurry"),
    }
    unsplit_edit = checkpoint.edit_latent(**inputs)
    assert max(batch_sizes) > 2
    batch_sizes.clear()
    monkeypatch.setattr(type(model), "get_free_memory", lambda *_: 0)
    assert are_latents_close(checkpoint.edit_latent(**inputs), unsplit_edit)
    assert max(batch_sizes) == 2


def test_lora_changes_edit(lora_edit, default_edit):
    assert not are_latents_close(lora_edit, default_edit)


def test_inversion_made_without_lora_is_recomputed(checkpoint, lora_model, lora_edit):
    stale_inversion = checkpoint.invert_latent(steps=4)
    edited = checkpoint.edit_latent(model=lora_model, inversion=stale_inversion)
    assert torch.equal(edited, lora_edit)


def test_controlnet_changes_edit(controlnet_edit, default_edit):
    assert not are_latents_close(controlnet_edit, default_edit)


def test_controlnet_on_positive_equals_controlnet_on_source(checkpoint, controlnet_edit):
    edited = checkpoint.edit_latent(positive=checkpoint.apply_controlnet(checkpoint.prompt))
    assert torch.equal(edited, controlnet_edit)


def test_guidance_does_not_amplify_controlnet(checkpoint):
    edited = checkpoint.edit_latent(positive=checkpoint.apply_controlnet(checkpoint.caption))
    assert torch.equal(edited, LATENT)


@pytest.mark.usefixtures("controlnet_edit")
def test_controlnet_edit_leaves_model_unmodified(checkpoint, stock_samples):
    assert torch.equal(checkpoint.run_stock_sampler(), stock_samples)


@pytest.mark.parametrize("block", [("output", 3), ("output", 3, 1), ("input", 4)])
def test_third_party_attention_patch_applies_to_every_pass(checkpoint, default_edit, block):
    model = checkpoint.model.clone()
    model.set_model_attn1_replace(lambda query, key, value, options: 3 * value, *block)
    assert not are_latents_close(checkpoint.edit_latent(model=model), default_edit)
    assert torch.equal(checkpoint.edit_latent(model=model, positive=checkpoint.caption), LATENT)


def test_patches_see_caption_and_prompt_as_positive_conditioning(checkpoint):
    roles = set()

    def record_roles(output, options):
        roles.update(options["cond_or_uncond"])
        return output

    model = checkpoint.model.clone()
    model.set_model_attn2_output_patch(record_roles)
    checkpoint.edit_latent(model=model)
    assert roles == {0}
    checkpoint.edit_latent(model=model, negative=checkpoint.encode_text("blurry"))
    assert roles == {0, 1}


def test_compiled_model_gives_identical_edit(checkpoint, default_edit):
    compiled_model = TorchCompileModel.execute(checkpoint.model, "inductor")[0]
    assert torch.equal(checkpoint.edit_latent(model=compiled_model), default_edit)
    assert compiled_model.get_wrappers("apply_model", "torch.compile")


def test_sampler_inherits_seed_and_steps_from_inversion(checkpoint):
    inversion = checkpoint.invert_latent(steps=3, seed=7)
    edited = checkpoint.edit_latent(inversion=inversion, steps=0)
    assert torch.equal(edited, checkpoint.edit_latent(steps=3, seed=7))


def test_interrupt_stops_within_one_step_and_leaves_model_unmodified(
    checkpoint, stock_samples, monkeypatch
):
    progress_updates = []

    def interrupt_at_second_step(step, step_count, preview, **_):
        progress_updates.append((step, step_count, preview is not None))
        comfy.model_management.interrupt_current_processing(step == 2)

    with monkeypatch.context() as patch:
        patch.setattr(comfy.utils, "PROGRESS_BAR_HOOK", interrupt_at_second_step)
        patch.setattr(
            "latent_preview.args.preview_method", comfy.cli_args.LatentPreviewMethod.Latent2RGB
        )
        with pytest.raises(comfy.model_management.InterruptProcessingException):
            checkpoint.edit_latent()
    assert progress_updates == [(1, 4, True), (2, 4, True)]
    assert torch.equal(checkpoint.run_stock_sampler(), stock_samples)


def test_flow_matching_model_is_rejected(checkpoint):
    model = ModelSamplingSD3().patch(checkpoint.model, 3.0)[0]
    with pytest.raises(EmoKGEditError, match="must be an SDXL"):
        checkpoint.edit_latent(model=model)


def test_non_sdxl_architecture_is_rejected(checkpoint):
    model = checkpoint.model.clone()
    model.model = comfy.model_base.BaseModel(checkpoint.model.model.model_config)
    with pytest.raises(EmoKGEditError, match="must be an SDXL"):
        checkpoint.edit_latent(model=model)


def test_nan_latent_is_rejected(checkpoint):
    with pytest.raises(EmoKGEditError, match="VAE overflows"):
        checkpoint.edit_latent(latent=LATENT * torch.nan)
