"""`DiffusersDenoiser`: the `Denoiser` protocol implemented on a diffusers SDXL pipeline."""

from collections.abc import Generator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from ..attention import AttentionHook, AttentionLayer
from ..denoiser import PromptRole

_BLOCKS_PER_LEVEL = 3  # in the original checkpoint's numbering of the UNet


class PromptEmbedding(NamedTuple):
    """The text encoders' output, with a batch size of 1 (broadcast) or B (one per latent)."""

    tokens: Tensor  # [1 or B, N, C]
    pooled: Tensor  # [1 or B, D]


class DiffusersDenoiser:
    """The UNet of `pipeline`, conditioned on `embeddings` and on an all-zero empty prompt."""

    def __init__(self, pipeline: Any, embeddings: Mapping[PromptRole, PromptEmbedding]) -> None:
        self.pipeline = pipeline
        empty_embedding = PromptEmbedding(*map(torch.zeros_like, embeddings[PromptRole.SOURCE]))
        self.embeddings = {**embeddings, PromptRole.EMPTY: empty_embedding}
        self.has_negative = PromptRole.NEGATIVE in embeddings
        alphas_cumprod = pipeline.scheduler.alphas_cumprod.float()
        self.sigmas = ((1 - alphas_cumprod) / alphas_cumprod).sqrt()
        self.evaluation_count = 0
        self._attention_modules = {
            _parse_layer_name(name): module
            for name, module in pipeline.unet.named_modules()
            if name.endswith(".attn1")
        }

    def __call__(
        self,
        latent: Tensor,
        sigma: float,
        roles: Sequence[PromptRole],
        hook: AttentionHook | None,
        /,
    ) -> list[Tensor]:
        """Return the clean latent predicted from `latent` [B, C, h, w] for each of `roles`."""
        unet = self.pipeline.unet
        batch = latent.repeat(len(roles), 1, 1, 1)
        variance = 1 + sigma**2
        with self._install_hook(hook, len(roles)):
            output = unet(
                (batch / variance**0.5).to(unet.dtype),
                int((self.sigmas - sigma).abs().argmin()),
                **self._build_conditioning(latent, roles),
            ).sample.float()
        self.evaluation_count += len(batch)
        if self.pipeline.scheduler.config.prediction_type == "v_prediction":
            return list((batch / variance - output * sigma / variance**0.5).chunk(len(roles)))
        return list((batch - output * sigma).chunk(len(roles)))

    def _build_conditioning(self, latent: Tensor, roles: Sequence[PromptRole]) -> dict[str, Any]:
        """Return the UNet's keyword arguments for one copy of `latent` for each of `roles`."""
        unet = self.pipeline.unet
        tokens, pooled = (
            torch.cat([tensor.expand(len(latent), *tensor.shape[1:]) for tensor in tensors]).to(
                latent.device, unet.dtype
            )
            for tensors in zip(*(self.embeddings[role] for role in roles), strict=True)
        )
        size = [side * self.pipeline.vae_scale_factor for side in latent.shape[2:]]
        # SDXL's micro-conditioning: the original size, the crop offset and the target size.
        time_ids = latent.new_tensor([*size, 0, 0, *size]).repeat(len(tokens), 1)
        conditioning = {
            "encoder_hidden_states": tokens,
            "added_cond_kwargs": {"text_embeds": pooled, "time_ids": time_ids},
        }
        if width := unet.config.time_cond_proj_dim:  # a scale of 0 disables LCM's embedded guidance
            embedding = self.pipeline.get_guidance_scale_embedding(torch.zeros(len(tokens)), width)
            conditioning["timestep_cond"] = embedding.to(tokens)
        return conditioning

    @contextmanager
    def _install_hook(self, hook: AttentionHook | None, prompt_count: int) -> Generator[None]:
        """Replace the attention processors of `hook.blocks` within the context."""
        original_processors = {}
        for layer, module in self._attention_modules.items():
            if hook and layer[:2] in hook.blocks:
                original_processors[module] = module.processor
                module.set_processor(_HookedProcessor(hook, layer, prompt_count))
        try:
            yield
        finally:
            for module, processor in original_processors.items():
                module.set_processor(processor)


class _HookedProcessor(NamedTuple):
    """A diffusers attention processor that delegates the self-attention of `layer` to `hook`."""

    hook: AttentionHook
    layer: AttentionLayer
    prompt_count: int

    def __call__(self, attn: Any, hidden_states: Tensor, **_: Any) -> Tensor:
        def compute_attention(*tensors: Tensor) -> Tensor:
            query, key, value = (
                tensor.unflatten(-1, (attn.heads, -1)).transpose(1, 2) for tensor in tensors
            )
            output = functional.scaled_dot_product_attention(query, key, value)
            return output.transpose(1, 2).flatten(2)

        query, key, value = (linear(hidden_states) for linear in (attn.to_q, attn.to_k, attn.to_v))
        output = self.hook(self.layer, query, key, value, self.prompt_count, compute_attention)
        return attn.to_out[0](output)


def _parse_layer_name(module_name: str) -> AttentionLayer:
    """Convert the diffusers `module_name` of a layer to the original checkpoint's numbering."""
    indices = [int(segment) for segment in module_name.split(".") if segment.isdigit()]
    if module_name.startswith("mid_block"):
        return "middle", 0, indices[-1]
    level, block_index, transformer_index = indices
    if module_name.startswith("down_blocks"):  # input block 0 is the first convolution
        return "input", _BLOCKS_PER_LEVEL * level + block_index + 1, transformer_index
    return "output", _BLOCKS_PER_LEVEL * level + block_index, transformer_index
