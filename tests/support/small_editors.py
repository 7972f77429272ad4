"""A reduced-width FLUX.2 klein pipeline for diffusers, with seeded random weights."""

import diffusers
import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers


def build_klein_pipeline():
    """Return a distilled `Flux2KleinPipeline` with a character-level tokenizer."""
    torch.manual_seed(0)
    characters = sorted(pre_tokenizers.ByteLevel.alphabet())
    vocabulary = {character: index for index, character in enumerate(characters)}
    character_tokenizer = Tokenizer(models.BPE(vocabulary, []))
    character_tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel()
    tokenizer = transformers.Qwen2Tokenizer(tokenizer_object=character_tokenizer)
    tokenizer.chat_template = "{{ messages[0].content }}"
    text_config = transformers.Qwen3Config(
        vocab_size=len(tokenizer),
        hidden_size=16,
        intermediate_size=16,
        num_hidden_layers=28,  # the pipeline reads layers 9, 18 and 27
        num_attention_heads=1,
        num_key_value_heads=1,
        head_dim=16,
    )
    return diffusers.Flux2KleinPipeline(
        scheduler=diffusers.FlowMatchEulerDiscreteScheduler(),
        vae=diffusers.AutoencoderKLFlux2(
            block_out_channels=(4,) * 4, latent_channels=2, norm_num_groups=1, layers_per_block=1
        ),
        text_encoder=transformers.Qwen3ForCausalLM(text_config),
        tokenizer=tokenizer,
        transformer=diffusers.Flux2Transformer2DModel(
            in_channels=8,
            num_layers=1,
            num_single_layers=1,
            attention_head_dim=16,
            num_attention_heads=1,
            joint_attention_dim=48,
            axes_dims_rope=(4, 4, 4, 4),
            guidance_embeds=False,
        ),
        is_distilled=True,
    )
