"""A test-only custom node that registers the small SDXL with ComfyUI's stock loader."""

from typing import ClassVar

from comfy import sdxl_clip, supported_models, supported_models_base

TEXT_ENCODER_CONFIG = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_attention_heads": 2,
    "projection_dim": 32,
}
TEXT_ENCODER_CONFIG |= {"num_hidden_layers": 10}


class SmallClip(sdxl_clip.SDXLClipModel):
    """SDXL's two text encoders at the small size."""

    def __init__(self, device="cpu", dtype=None, model_options=None):
        sizes = {
            "clip_l_model_config": TEXT_ENCODER_CONFIG,
            "clip_g_model_config": TEXT_ENCODER_CONFIG,
        }
        super().__init__(device, dtype, (model_options or {}) | sizes)


class SmallSDXL(supported_models.SDXL):
    """The model config by which ComfyUI detects the small UNet."""

    unet_config: ClassVar = supported_models.SDXL.unet_config | {
        "model_channels": 32,
        "context_dim": 64,
        "adm_in_channels": 32 + 1536,
    }
    unet_extra_config: ClassVar = {"num_heads": -1, "num_head_channels": 16}

    def clip_target(self, state_dict=None):
        return supported_models_base.ClipTarget(sdxl_clip.SDXLTokenizer, SmallClip)


supported_models.models.append(SmallSDXL)
NODE_CLASS_MAPPINGS = {}
