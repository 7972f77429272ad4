"""A test-only custom node that patches ComfyUI's stock loaders to load the small FLUX.2 klein.

The loaders infer the transformer's sizes from its file, but not the text encoder's or the VAE's.
"""

from functools import partial

from comfy import sd
from comfy.text_encoders import llama

TEXT_ENCODER_CONFIG = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 28}
TEXT_ENCODER_CONFIG |= {"num_attention_heads": 1, "num_key_value_heads": 1}
NODE_CLASS_MAPPINGS = {}


def detect_text_encoder(weights, stock_detector=sd.detect_te_model):
    """Identify the small text encoder as Qwen3-4B, and delegate other `weights` to ComfyUI."""
    norm_weight = weights.get("model.layers.0.post_attention_layernorm.weight", ())
    is_small = len(norm_weight) == TEXT_ENCODER_CONFIG["hidden_size"]
    return sd.TEModel.QWEN3_4B if is_small else stock_detector(weights)


def create_autoencoder(ddconfig, decoder_ddconfig=None, stock_class=sd.AutoencoderKL, **options):
    """Return an autoencoder whose encoder has the channel count detected for its decoder."""
    return stock_class(ddconfig=decoder_ddconfig or ddconfig, **options)


sd.detect_te_model, sd.AutoencoderKL = detect_text_encoder, create_autoencoder
llama.Qwen3_4BConfig = partial(llama.Qwen3_4BConfig, **TEXT_ENCODER_CONFIG)
