"""The sampler's `Denoiser` for a ComfyUI MODEL and its conditioning."""

from collections.abc import Callable, Sequence
from typing import Any

import comfy.model_base
import comfy.model_management
import comfy.model_sampling
import comfy.samplers
import latent_preview
import node_helpers
import torch
from comfy.patcher_extension import WrappersMP
from torch import Tensor

from ..core.errors import EmoKGEditError
from ..diffusion.attention import AttentionHook
from ..diffusion.denoiser import ProgressCallback, PromptRole
from .model_patches import add_attention_hook, add_role_wrapper

Conditioning = list[Any]


class ComfyDenoiser:
    """A `Denoiser` that is valid only during `guider.sample`, which loads the models."""

    def __init__(self, guider: Any, model_options: dict[str, Any]) -> None:
        self.guider, self.model_options = guider, model_options
        self.sigmas: Tensor = guider.inner_model.model_sampling.sigmas.cpu()
        self.has_negative = PromptRole.NEGATIVE.value in guider.conds
        self.evaluation_count = 0

    def __call__(
        self, latent: Tensor, sigma: float, roles: Sequence[PromptRole], hook: AttentionHook | None
    ) -> list[Tensor]:
        """Return the denoised `latent` [B, 4, h, w] at noise level `sigma` for each of `roles`."""
        comfy.model_management.throw_exception_if_processing_interrupted()
        conditionings = [self.guider.conds[role.value] for role in roles]
        model_options = add_role_wrapper(add_attention_hook(self.model_options, hook), roles)
        sigmas = latent.new_full([len(latent)], sigma)
        self.evaluation_count += len(latent) * len(roles)
        return comfy.samplers.calc_cond_batch(
            self.guider.inner_model, conditionings, latent, sigmas, model_options
        )


def run_with_denoiser[Output](
    model: Any,
    conditionings: dict[PromptRole, Conditioning],
    latent: Tensor,
    steps: int,
    process_latent: Callable[[ComfyDenoiser, Tensor, ProgressCallback], Output],
) -> Output:
    """Call `process_latent` as a ComfyUI sampler, and return its result.

    `process_latent` receives `latent` [B, 4, h, w] multiplied by the model's latent scale factor.
    """
    check_sdxl(model)
    _check_latent(latent)
    uncompiled = model.clone()  # a compiled UNet would keep the attention hook of its first call
    uncompiled.remove_wrappers_with_key(WrappersMP.APPLY_MODEL, "torch.compile")
    guider = comfy.samplers.CFGGuider(uncompiled)
    conditionings = _propagate_controlnet(_add_empty_conditioning(conditionings))
    guider.inner_set_conds(
        {role.value: conditioning for role, conditioning in conditionings.items()}
    )
    preview_callback = latent_preview.prepare_callback(model, steps)
    outputs: list[Output] = []

    def report_progress(completed_steps: int, total_steps: int, preview: Tensor) -> None:
        preview_callback(completed_steps - 1, preview, preview, total_steps)

    def run_sampler(wrapped_model: Any, *_: Any, extra_args: dict[str, Any], **__: Any) -> Tensor:
        denoiser = ComfyDenoiser(guider, extra_args["model_options"])
        scaled_latent = wrapped_model.latent_image
        outputs.append(process_latent(denoiser, scaled_latent, report_progress))
        return scaled_latent

    # Patches that apply to a fraction of the steps read their range from `sigmas`.
    sigmas = comfy.samplers.simple_scheduler(model.get_model_object("model_sampling"), steps)
    sampler = comfy.samplers.KSAMPLER(run_sampler)
    guider.sample(torch.zeros_like(latent), latent, sampler, sigmas, seed=0)
    return outputs[0]


def check_sdxl(model: Any) -> None:
    """Raise `EmoKGEditError` unless `model` is an SDXL diffusion model."""
    predicts_noise = isinstance(model.get_model_object("model_sampling"), comfy.model_sampling.EPS)
    if not isinstance(model.model, comfy.model_base.SDXL) or not predicts_noise:
        model_class = type(model.model.model_config if predicts_noise else model.model)
        raise EmoKGEditError(
            f"`model` must be an SDXL diffusion model, got {model_class.__name__}. "
            "Load an SDXL checkpoint."
        )


def _check_latent(latent: Tensor) -> None:
    if latent.ndim != 4 or latent.shape[1] != 4:
        raise EmoKGEditError(
            f"`latent` must have SDXL's shape [B, 4, h, w], got {list(latent.shape)}. "
            "Encode the photo with the checkpoint's VAE."
        )
    if not latent.isfinite().all():
        raise EmoKGEditError(
            "`latent` contains NaN or infinity. SDXL's VAE overflows in fp16: run it in bf16 or fp32."
        )


def _add_empty_conditioning(
    conditionings: dict[PromptRole, Conditioning],
) -> dict[PromptRole, Conditioning]:
    """Return `conditionings` with an `EMPTY` role: zero embeddings and the `SOURCE` image sizes."""
    embeddings, extras = conditionings[PromptRole.SOURCE][0]
    empty_extras = {
        name: value
        for name, value in extras.items()
        if name.endswith(("width", "height", "crop_w", "crop_h"))
    }
    empty_extras["pooled_output"] = torch.zeros_like(extras["pooled_output"])
    return {**conditionings, PromptRole.EMPTY: [[torch.zeros_like(embeddings), empty_extras]]}


def _propagate_controlnet(
    conditionings: dict[PromptRole, Conditioning],
) -> dict[PromptRole, Conditioning]:
    """Apply the first ControlNet in `conditionings` to every role, so CFG does not amplify it."""
    controlnets = [
        extras["control"]
        for conditioning in conditionings.values()
        for _, extras in conditioning
        if "control" in extras
    ]
    if not controlnets:
        return conditionings
    values = {"control": controlnets[0], "control_apply_to_uncond": False}
    return {
        role: node_helpers.conditioning_set_values(conditioning, values)
        for role, conditioning in conditionings.items()
    }
