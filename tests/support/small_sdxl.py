"""A reduced-width SDXL with seeded random weights: pipeline, single file, LoRA and ControlNet."""

import torch
from safetensors.torch import save_file

from .comfyui import get_comfyui_directory, import_comfyui

CHECKPOINT_NAME = "sd_xl_base_1.0.safetensors"  # the name in the shipped workflows
UNET_CONFIG = {
    "sample_size": 16,
    "block_out_channels": (32, 64, 128),
    "down_block_types": ("DownBlock2D", "CrossAttnDownBlock2D", "CrossAttnDownBlock2D"),
    "up_block_types": ("CrossAttnUpBlock2D", "CrossAttnUpBlock2D", "UpBlock2D"),
    "transformer_layers_per_block": (1, 2, 10),
    "attention_head_dim": (2, 4, 8),
    "cross_attention_dim": 64,
    "use_linear_projection": True,
    "addition_embed_type": "text_time",
    "addition_time_embed_dim": 256,
    "projection_class_embeddings_input_dim": 32 + 1536,
}
LDM_UNET_CONFIG = {
    "num_res_blocks": [2, 2, 2],
    "channel_mult": [1, 2, 4],
    "transformer_depth": [0, 0, 2, 2, 10, 10],
    "transformer_depth_output": [0, 0, 0, 2, 2, 2, 10, 10, 10],
    "transformer_depth_middle": 10,
}
SCHEDULER_CONFIG = {"beta_start": 0.00085, "beta_end": 0.012, "beta_schedule": "scaled_linear"}

_VAE_SCALING_FACTOR = 0.13025
_MAX_TOKEN_COUNT = 77


def build_pipeline(text_widths=(32, 32)):
    """Return a pipeline with CLIP's vocabulary, and register its architecture with ComfyUI."""
    from transformers import CLIPTokenizer

    import_comfyui()
    from .small_sdxl_node import TEXT_ENCODER_CONFIG

    directory = get_comfyui_directory() / "comfy" / "sd1_tokenizer"
    tokenizers = [
        CLIPTokenizer.from_pretrained(directory, model_max_length=_MAX_TOKEN_COUNT, **options)
        for options in ({}, {"pad_token": "!"})
    ]
    return _assemble_pipeline(
        tokenizers, [TEXT_ENCODER_CONFIG | {"hidden_size": width} for width in text_widths]
    )


def build_standalone_pipeline():
    """Return a pipeline with a character-level vocabulary, which needs no ComfyUI checkout."""
    from tokenizers.pre_tokenizers import ByteLevel
    from transformers import CLIPTokenizer

    characters = sorted(ByteLevel.alphabet())
    word_endings = [f"{character}</w>" for character in characters]
    tokens = [*characters, *word_endings, "<|startoftext|>", "<|endoftext|>"]
    vocabulary = {token: index for index, token in enumerate(tokens)}
    tokenizer = CLIPTokenizer(vocab=vocabulary, merges=[], model_max_length=_MAX_TOKEN_COUNT)
    text_config = {
        "vocab_size": len(tokens),
        "bos_token_id": tokenizer.bos_token_id,
        "eos_token_id": tokenizer.eos_token_id,
        "hidden_size": 32,
        "intermediate_size": 64,
        "num_attention_heads": 2,
        "num_hidden_layers": 2,
        "projection_dim": 32,
    }
    return _assemble_pipeline([tokenizer] * 2, [text_config] * 2)


def _assemble_pipeline(tokenizers, text_configs):
    import diffusers
    import transformers

    torch.manual_seed(0)
    return diffusers.StableDiffusionXLPipeline(
        vae=diffusers.AutoencoderKL(
            block_out_channels=(32,) * 4,
            down_block_types=("DownEncoderBlock2D",) * 4,
            up_block_types=("UpDecoderBlock2D",) * 4,
            scaling_factor=_VAE_SCALING_FACTOR,
        ),
        text_encoder=transformers.CLIPTextModel(transformers.CLIPTextConfig(**text_configs[0])),
        text_encoder_2=transformers.CLIPTextModelWithProjection(
            transformers.CLIPTextConfig(**text_configs[1], hidden_act="gelu")
        ),
        tokenizer=tokenizers[0],
        tokenizer_2=tokenizers[1],
        unet=diffusers.UNet2DConditionModel(**UNET_CONFIG),
        scheduler=diffusers.EulerDiscreteScheduler(**SCHEDULER_CONFIG, timestep_spacing="trailing"),
        add_watermarker=False,
    )


def save_single_file(pipeline, path, vae_host="comfyui", markers=()):
    """Save `pipeline` to `path` in the original layout, with an empty tensor for each of `markers`.

    For the `vae_host` "comfyui", a TAESD replaces the pipeline's VAE.
    """
    from comfy import diffusers_convert, utils

    ldm_keys = utils.unet_to_diffusers(LDM_UNET_CONFIG)
    weights = {
        f"model.diffusion_model.{ldm_keys[key]}": tensor
        for key, tensor in pipeline.unet.state_dict().items()
    }
    weights |= {
        f"conditioner.embedders.0.transformer.text_model.{key.removeprefix('text_model.')}": tensor
        for key, tensor in pipeline.text_encoder.state_dict().items()
    }
    clip_g_weights = diffusers_convert.convert_text_enc_state_dict_v20(
        pipeline.text_encoder_2.state_dict(prefix="clip_g.transformer."), "clip_g"
    )
    weights |= {
        key.replace("clip_g", "conditioner.embedders.1.model"): tensor
        for key, tensor in clip_g_weights.items()
    }
    if vae_host == "comfyui":
        vae_weights = _create_taesd_weights()
    else:
        vae_weights = diffusers_convert.convert_vae_state_dict(pipeline.vae.state_dict())
    weights |= {f"first_stage_model.{key}": tensor for key, tensor in vae_weights.items()}
    weights |= {marker: torch.zeros(0) for marker in markers}
    _save_weights(weights, path)
    return path


def _create_taesd_weights():
    from comfy.taesd.taesd import TAESD

    generator = torch.Generator().manual_seed(0)
    weights = TAESD().state_dict()  # uninitialised
    for key, tensor in weights.items():
        if key.endswith("weight"):
            weights[key] = torch.randn(tensor.shape, generator=generator) / tensor[0].numel() ** 0.5
        elif key.endswith("bias"):
            weights[key] = torch.full_like(tensor, 0.5 if len(tensor) == 3 else 0)
    return weights | {"vae_scale": torch.tensor(_VAE_SCALING_FACTOR)}


def save_lora(pipeline, path):
    """Save a random rank-2 LoRA for the attention layers of `pipeline` to `path`."""
    generator = torch.Generator().manual_seed(1)
    weights = {}
    for name, module in pipeline.unet.named_modules():
        if name.endswith(("attn1.to_q", "attn2.to_v")):
            key = f"lora_unet_{name.replace('.', '_')}"
            weights[f"{key}.lora_down.weight"] = 0.2 * torch.randn(
                2, module.in_features, generator=generator
            )
            weights[f"{key}.lora_up.weight"] = 0.2 * torch.randn(
                module.out_features, 2, generator=generator
            )
    _save_weights(weights, path)


def save_controlnet(pipeline, path):
    """Save a ControlNet for `pipeline` to `path`, with its zero-initialised layers randomised."""
    from comfy import utils
    from diffusers import ControlNetModel

    torch.manual_seed(2)
    hint_layers = ["conv_in", *(f"blocks.{index}" for index in range(6)), "conv_out"]
    ldm_modules = {"controlnet_mid_block": "middle_block_out.0"}
    ldm_modules |= {
        f"controlnet_down_blocks.{index}": f"zero_convs.{index}.0" for index in range(9)
    }
    ldm_modules |= {
        f"controlnet_cond_embedding.{layer}": f"input_hint_block.{2 * index}"
        for index, layer in enumerate(hint_layers)
    }
    ldm_keys = utils.unet_to_diffusers(LDM_UNET_CONFIG) | {
        f"{module}.{parameter}": f"{ldm_module}.{parameter}"
        for module, ldm_module in ldm_modules.items()
        for parameter in ("weight", "bias")
    }
    weights = {
        f"control_model.{ldm_keys[key]}": tensor if tensor.any() else 0.1 * torch.randn_like(tensor)
        for key, tensor in ControlNetModel.from_unet(pipeline.unet).state_dict().items()
    }
    _save_weights(weights, path)


def _save_weights(weights, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    save_file({key: tensor.contiguous().clone() for key, tensor in weights.items()}, path)
