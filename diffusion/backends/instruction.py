"""`InstructionBackend`: any diffusers pipeline that edits an image from an instruction."""

from __future__ import annotations

from collections.abc import Mapping
from inspect import Parameter, signature
from typing import Any

import torch
from torch import Tensor, nn

from ...core.errors import EmoKGEditError
from ...imaging.conversion import to_pillow
from ..denoiser import ProgressCallback, PromptRole
from ..settings import SamplerSettings

# A distilled checkpoint shares its pipeline class, and so its defaults, with the base model.
_DISTILLED_STEPS = 4
_DISTILLED_GUIDANCE = 1.0
_ACTIVATION_BYTES = 2.5e9  # GPU memory in addition to the weights, at one megapixel
# Img2img, inpainting, ControlNet, video and upscaling pipelines also take `image` and `prompt`.
_OTHER_TASK_PARAMETERS = {
    "strength",
    "mask_image",
    "control_image",
    "controlnet_conditioning_scale",
    "num_frames",
    "noise_level",
}


def is_instruction_pipeline(pipeline_class: Any) -> bool:
    """Return whether the call signature of `pipeline_class` is that of an instruction editor."""
    names = _get_call_parameters(pipeline_class).keys() if pipeline_class else set()
    return {"image", "prompt"} <= names and not names & _OTHER_TASK_PARAMETERS


class InstructionBackend:
    """A diffusers editing pipeline that runs its own sampler, in one call for each edit."""

    def __init__(self, pipeline: Any, resolution: int = 1024) -> None:
        self.pipeline, self.resolution = pipeline, resolution

    @classmethod
    def from_pretrained(
        cls, location: str, dtype: torch.dtype, device: torch.device
    ) -> InstructionBackend:
        """Load the directory or hub id `location`, with CPU offloading to suit `device`."""
        from diffusers import DiffusionPipeline

        pipeline: Any = DiffusionPipeline.from_pretrained(
            location, dtype=dtype, use_safetensors=True
        )
        pipeline.set_progress_bar_config(disable=True)
        if device.type == "mps":  # its memory is unified, so offloading frees nothing
            pipeline.to(device)
        elif device.type != "cpu" and _has_memory_for_largest_component(pipeline, device):
            pipeline.enable_model_cpu_offload(device=device)
        elif device.type != "cpu":
            pipeline.enable_sequential_cpu_offload(device=device)
        if unet := getattr(pipeline, "unet", None):  # a UNet works only at its training resolution
            return cls(pipeline, unet.config.sample_size * pipeline.vae_scale_factor)
        return cls(pipeline)

    def apply_instruction(
        self,
        image: Tensor,
        prompts: dict[PromptRole, str],
        settings: SamplerSettings,
        progress: ProgressCallback | None = None,
    ) -> tuple[Tensor, int]:
        """Edit `image` [3, H, W] in 0..1. Return the result and the number of model evaluations.

        A `settings.steps` or `settings.guidance` of 0 selects the pipeline's default.
        """
        parameters = _get_call_parameters(type(self.pipeline))
        if PromptRole.NEGATIVE in prompts and "negative_prompt" not in parameters:
            raise EmoKGEditError(f"{type(self.pipeline).__name__} takes no negative prompt.")
        batch_sizes = []

        def record_batch_size(network: nn.Module, inputs: Any, output: Any) -> None:
            batch_sizes.append(len(output[0]))

        def report_progress(pipeline: Any, step_index: int, timestep: Any, tensors: dict) -> dict:
            if progress:
                progress(step_index + 1, pipeline.num_timesteps, tensors["latents"])
            return tensors

        negative_prompt = prompts.get(PromptRole.NEGATIVE)
        options = self._build_sampling_options(parameters, settings, negative_prompt) | {
            "height": image.shape[-2],
            "width": image.shape[-1],
            "generator": torch.Generator().manual_seed(settings.seed),
            "callback_on_step_end": report_progress,
        }
        supported_options = {
            name: value
            for name, value in options.items()
            if value is not None and name in parameters
        }
        network = getattr(self.pipeline, "transformer", None) or self.pipeline.unet
        with network.register_forward_hook(record_batch_size):
            [edited] = self.pipeline(
                image=to_pillow(image),
                prompt=prompts[PromptRole.TARGET],
                output_type="pt",
                **supported_options,
            ).images
        return edited.float().cpu(), sum(batch_sizes)

    def _build_sampling_options(
        self,
        parameters: Mapping[str, Parameter],
        settings: SamplerSettings,
        negative_prompt: str | None,
    ) -> dict[str, Any]:
        """Return the step and guidance arguments for `settings`. None selects a default."""
        # Some pipelines have both embedded and true classifier-free guidance. The latter requires
        # a negative prompt, which may be blank.
        uses_true_cfg = "true_cfg_scale" in parameters and parameters["true_cfg_scale"].default > 1
        scale_name = "true_cfg_scale" if uses_true_cfg else "guidance_scale"
        is_distilled = self.pipeline.config.get("is_distilled")
        return {
            "negative_prompt": negative_prompt or (" " if uses_true_cfg else None),
            "num_inference_steps": settings.steps or (_DISTILLED_STEPS if is_distilled else None),
            scale_name: settings.guidance or (_DISTILLED_GUIDANCE if is_distilled else None),
        }


def _has_memory_for_largest_component(pipeline: Any, device: torch.device) -> bool:
    modules = (value for value in pipeline.components.values() if isinstance(value, nn.Module))
    weight_bytes = max(sum(weight.nbytes for weight in module.parameters()) for module in modules)
    free_bytes = torch.get_device_module(device).mem_get_info(device)[0]
    return weight_bytes + _ACTIVATION_BYTES < free_bytes


def _get_call_parameters(pipeline_class: Any) -> Mapping[str, Parameter]:
    return signature(pipeline_class.__call__).parameters
