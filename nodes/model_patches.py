"""The patches that `ComfyDenoiser` adds to ComfyUI's `model_options` for one UNet call."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from comfy.ldm.modules import attention
from torch import Tensor

from ..diffusion.attention import AttentionHook
from ..diffusion.denoiser import PromptRole


def add_role_wrapper(model_options: dict[str, Any], roles: Sequence[PromptRole]) -> dict[str, Any]:
    """Return `model_options` with a wrapper that sets `cond_or_uncond` from `roles`.

    Patches such as IP-Adapter read index 0 as positive and 1 as negative. The caption and the
    prompt are both positive, and must be patched identically.
    """
    negative_flags = [int(role in (PromptRole.NEGATIVE, PromptRole.EMPTY)) for role in roles]
    existing_wrapper = model_options.get("model_function_wrapper")

    def apply_model_with_roles(
        apply_model: Callable[..., Tensor], arguments: dict[str, Any]
    ) -> Tensor:
        override = {
            "cond_or_uncond": [negative_flags[index] for index in arguments["cond_or_uncond"]]
        }
        arguments["c"]["transformer_options"] |= override
        if existing_wrapper:
            return existing_wrapper(apply_model, arguments | override)
        return apply_model(arguments["input"], arguments["timestep"], **arguments["c"])

    return model_options | {"model_function_wrapper": apply_model_with_roles}


def add_attention_hook(model_options: dict[str, Any], hook: AttentionHook | None) -> dict[str, Any]:
    """Return `model_options` with `hook` on the self-attention of its blocks.

    ComfyUI allows one replacement patch per layer, so `hook` wraps any existing one.
    """
    if hook is None:
        return model_options
    transformer_options = model_options["transformer_options"]
    replacements = transformer_options.get("patches_replace", {})
    existing_patches = replacements.get("attn1", {})
    keys = {*hook.blocks, *(key for key in existing_patches if key[:2] in hook.blocks)}
    patches = existing_patches | {
        key: partial(_apply_attention_hook, hook, existing_patches.get(key, _compute_attention))
        for key in keys
    }
    override = {"patches_replace": replacements | {"attn1": patches}}
    return model_options | {"transformer_options": transformer_options | override}


def _apply_attention_hook(
    hook: AttentionHook,
    attention_function: Callable[..., Tensor],
    query: Tensor,
    key: Tensor,
    value: Tensor,
    extra_options: dict[str, Any],
) -> Tensor:
    """Adapt `hook` to the signature of ComfyUI's attention replacement patches."""
    layer = (*extra_options["block"], extra_options["block_index"])
    prompt_count = len(extra_options["cond_or_uncond"])
    return hook(
        layer,
        query,
        key,
        value,
        prompt_count,
        lambda *tensors: attention_function(*tensors, extra_options),
    )


def _compute_attention(
    query: Tensor, key: Tensor, value: Tensor, extra_options: dict[str, Any]
) -> Tensor:
    """Compute unpatched attention with the kernel that ComfyUI selected."""
    return attention.optimized_attention(
        query,
        key,
        value,
        extra_options["n_heads"],
        attn_precision=extra_options["attn_precision"],
        transformer_options=extra_options,
    )
