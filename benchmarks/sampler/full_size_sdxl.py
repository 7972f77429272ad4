"""SDXL's full-size UNet with random weights, for measuring time and memory only."""

from typing import Any

import diffusers
import torch
import transformers
from torch import Tensor

from emokgedit.diffusion.backends.sdxl_denoiser import DiffusersDenoiser, PromptEmbedding
from emokgedit.diffusion.denoiser import PromptRole
from emokgedit.networks.models import get_default_device, select_compute_dtype

_WEIGHT_GAIN = 0.5  # times 1 / sqrt(fan-in): keeps the activations finite in float16
_UNET_CONFIG: dict[str, Any] = {
    "sample_size": 128,
    "block_out_channels": (320, 640, 1280),
    "down_block_types": ("DownBlock2D", "CrossAttnDownBlock2D", "CrossAttnDownBlock2D"),
    "up_block_types": ("CrossAttnUpBlock2D", "CrossAttnUpBlock2D", "UpBlock2D"),
    "transformer_layers_per_block": (1, 2, 10),
    "attention_head_dim": (5, 10, 20),
    "cross_attention_dim": 2048,
    "use_linear_projection": True,
    "addition_embed_type": "text_time",
    "addition_time_embed_dim": 256,
    "projection_class_embeddings_input_dim": 2816,
}


def _build_random_unet(device: torch.device, dtype: torch.dtype) -> Any:
    with torch.device("meta"):
        unet: Any = diffusers.UNet2DConditionModel(**_UNET_CONFIG)
    unet = torch.nn.Module.to(unet, dtype).to_empty(device=device).requires_grad_(False)
    noise = torch.randn(max(weight.numel() for weight in unet.parameters())).to(device)
    for name, weight in unet.named_parameters():
        if weight.ndim > 1:
            values = noise[: weight.numel()].roll(len(name)).view_as(weight)
            weight.copy_(values * _WEIGHT_GAIN / weight[0].numel() ** 0.5)
        else:
            weight.fill_(name.endswith("weight"))
    return unet


def build_pipeline() -> Any:
    """Return an SDXL pipeline with the full-size UNet, on the default device.

    The baseline pipelines require a VAE and text encoders, so minimal versions are included.
    """
    device = get_default_device()
    dtype = select_compute_dtype(device) if device.type == "cpu" else torch.float16
    torch.manual_seed(0)

    def create_text_config(width: int) -> Any:
        sizes: dict[str, Any] = {
            "num_hidden_layers": 1,
            "intermediate_size": 8,
            "num_attention_heads": 4,
        }
        return transformers.CLIPTextConfig(
            hidden_size=width,
            projection_dim=1280,
            vocab_size=8,
            bos_token_id=0,
            eos_token_id=1,
            **sizes,
        )

    vae_config: dict[str, Any] = {
        "block_out_channels": (4,) * 4,
        "down_block_types": ("DownEncoderBlock2D",) * 4,
        "up_block_types": ("UpDecoderBlock2D",) * 4,
    }
    tokenizer = transformers.CLIPTokenizer(model_max_length=77)
    components: dict[str, Any] = {
        "unet": _build_random_unet(device, dtype),
        "vae": diffusers.AutoencoderKL(norm_num_groups=2, force_upcast=False, **vae_config),
        "text_encoder": transformers.CLIPTextModel(create_text_config(768)),
        "text_encoder_2": transformers.CLIPTextModelWithProjection(create_text_config(1280)),
        "tokenizer": tokenizer,
        "tokenizer_2": tokenizer,
        "scheduler": diffusers.EulerDiscreteScheduler(
            beta_start=0.00085, beta_end=0.012, beta_schedule="scaled_linear", steps_offset=1
        ),
    }
    pipeline: Any = diffusers.StableDiffusionXLPipeline(**components)
    return pipeline.to(device, dtype)


def create_random_embedding(pipeline: Any) -> PromptEmbedding:
    """Return a random prompt embedding of SDXL's size, on the device of `pipeline`."""
    unet, shapes = pipeline.unet, ((1, 77, 2048), (1, 1280))
    return PromptEmbedding(*(torch.randn(shape).to(unet.device, unet.dtype) for shape in shapes))


def create_sampler_inputs(pipeline: Any, size: int) -> tuple[DiffusersDenoiser, Tensor, Tensor]:
    """Return a denoiser with random prompts, and a latent and a centre mask for `size` pixels."""
    roles = (PromptRole.SOURCE, PromptRole.TARGET)
    denoiser = DiffusersDenoiser(
        pipeline, {role: create_random_embedding(pipeline) for role in roles}
    )
    latent_size = size // pipeline.vae_scale_factor
    latent = torch.randn(1, 4, latent_size, latent_size, device=pipeline.unet.device)
    mask = torch.nn.functional.pad(torch.ones(1, size // 2, size // 2), [size // 4] * 4)
    return denoiser, latent, mask
