"""Model files for the editor templates: a small random FLUX.2 klein, and empty files for Qwen."""

import json

import torch
from safetensors.torch import save_file

from .server import SHIPPED_WORKFLOWS

KLEIN_TEMPLATE = "Edit with FLUX.2 klein"
QWEN_TEMPLATE = "Edit with Qwen-Image-Edit"


def list_model_downloads(template):
    """Return the `name`, `directory` and `url` of each model file that `template` declares."""
    workflow = json.loads((SHIPPED_WORKFLOWS / f"{template}.json").read_text("utf-8"))
    return [model for node in workflow["nodes"] for model in node["properties"].get("models", [])]


def install_editor_models(server):
    """Write the klein weights and the empty Qwen files to the models directory of `server`."""
    factories = {
        "diffusion_models": _create_transformer,
        "text_encoders": _create_text_encoder,
        "vae": _create_vae,
    }
    for template in (KLEIN_TEMPLATE, QWEN_TEMPLATE):
        for download in list_model_downloads(template):
            path = server.base_directory / "models" / download["directory"] / download["name"]
            path.parent.mkdir(exist_ok=True)
            if template == KLEIN_TEMPLATE and not path.exists():
                save_file(_create_random_weights(factories[download["directory"]]()), path)
            path.touch()


def _create_transformer():
    from comfy import ops
    from comfy.ldm.flux.model import Flux

    sizes = {"in_channels": 128, "out_channels": 128, "hidden_size": 128, "context_in_dim": 3 * 16}
    sizes |= {"depth": 1, "depth_single_blocks": 1, "num_heads": 1, "mlp_ratio": 3.0}
    layout = {"axes_dim": [32] * 4, "theta": 2000, "patch_size": 1, "txt_ids_dims": [3]}
    layout |= {"global_modulation": True, "mlp_silu_act": True, "vec_in_dim": None}
    layout |= {"qkv_bias": False, "ops_bias": False, "guidance_embed": False}
    return Flux(operations=ops.disable_weight_init, **sizes, **layout)


def _create_text_encoder():
    from comfy import ops
    from comfy.text_encoders.llama import Qwen3_4B

    # These repeat `small_klein_node`, because importing it would patch this process's loaders.
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 28}
    sizes |= {"num_attention_heads": 1, "num_key_value_heads": 1}
    return Qwen3_4B(sizes, torch.float32, "cpu", ops.disable_weight_init)


def _create_vae():
    from comfy.ldm.models.autoencoder import AutoencoderKL

    sizes = {"ch": 32, "ch_mult": [1, 2, 4, 4], "num_res_blocks": 2, "z_channels": 32}
    layout = {"in_channels": 3, "out_ch": 3, "resolution": 256, "attn_resolutions": []}
    layout |= {"double_z": True, "batch_norm_latent": True}
    return AutoencoderKL(ddconfig=sizes | layout, embed_dim=32)


def _create_random_weights(model):
    """Return a seeded random state dict for `model`, whose weights ComfyUI leaves uninitialised."""
    generator, weights = torch.Generator().manual_seed(0), model.state_dict()
    for name, value in model.named_parameters():
        if value.ndim > 1:
            weights[name] = torch.randn(value.shape, generator=generator) / value[0].numel() ** 0.5
        else:
            weights[name] = torch.full(value.shape, 0.0 if name.endswith("bias") else 1.0)
    return weights
