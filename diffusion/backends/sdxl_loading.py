"""Loading an SDXL checkpoint into a diffusers pipeline on the CPU."""

from functools import partial
from typing import Any

import torch
from safetensors import safe_open

from ...core.errors import EmoKGEditError

# A single-file checkpoint that has both keys is SDXL.
_INPUT_CONVOLUTION_KEY = "model.diffusion_model.input_blocks.0.0.weight"
_SECOND_TEXT_ENCODER_KEY = "conditioner.embedders.1.model.ln_final.weight"
_LATENT_CHANNEL_COUNT = 4  # an inpainting UNet has more input channels


def load_single_file_sdxl(path: str, dtype: torch.dtype) -> Any:
    """Return a `StableDiffusionXLPipeline` for the safetensors file at `path`."""
    from diffusers import EulerDiscreteScheduler, StableDiffusionXLPipeline

    if not path.endswith(".safetensors"):  # diffusers would unpickle any other file
        raise EmoKGEditError(f"The checkpoint {path} must be a .safetensors file.")
    with safe_open(path, "pt") as file:
        keys = set(file.keys())
    if not {_INPUT_CONVOLUTION_KEY, _SECOND_TEXT_ENCODER_KEY} <= keys:
        raise EmoKGEditError(
            f"{path} is not an SDXL checkpoint (UNet, text encoders and VAE). For another editor, "
            "pass its diffusers directory or hub id."
        )
    pipeline = StableDiffusionXLPipeline.from_single_file(path, dtype=dtype, add_watermarker=False)
    if "v_pred" in keys:  # ComfyUI reads these marker keys, but diffusers ignores them
        pipeline.scheduler = EulerDiscreteScheduler.from_config(
            pipeline.scheduler.config,
            prediction_type="v_prediction",
            rescale_betas_zero_snr="ztsnr" in keys,
        )
    return _prepare_pipeline(pipeline, path)


def load_pretrained_sdxl(location: str, dtype: torch.dtype) -> Any:
    """Return a `StableDiffusionXLPipeline` for the diffusers directory or hub id `location`."""
    from diffusers import StableDiffusionXLPipeline

    load_pipeline = partial(
        StableDiffusionXLPipeline.from_pretrained,
        location,
        dtype=dtype,
        use_safetensors=True,
        add_watermarker=False,
    )
    try:
        return _prepare_pipeline(load_pipeline(variant="fp16"), location)  # halves the download
    except (OSError, ValueError):
        return _prepare_pipeline(load_pipeline(), location)


def _prepare_pipeline(pipeline: Any, location: str) -> Any:
    """Return `pipeline` with its VAE cast to fp32, because the VAE overflows in fp16.

    Raise `EmoKGEditError` if `pipeline` is an inpainting or EDM variant.
    """
    is_inpainting = pipeline.unet.config.in_channels != _LATENT_CHANNEL_COUNT
    if is_inpainting or not hasattr(pipeline.scheduler, "alphas_cumprod"):
        raise EmoKGEditError(
            f"{location} is an inpainting or EDM variant of SDXL. Use a standard SDXL checkpoint."
        )
    pipeline.vae.float()
    return pipeline
