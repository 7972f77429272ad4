"""`DiffusersBackend`: the text encoders, VAE and UNet of a diffusers SDXL pipeline."""

from collections.abc import Generator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from ...core.errors import EmoKGEditError
from ..denoiser import PromptRole, ignore_progress
from .protocol import LatentEditFunction
from .sdxl_denoiser import DiffusersDenoiser, PromptEmbedding


class DiffusersBackend:
    """A `DiffusionBackend` that moves each component to `device` only while it runs."""

    def __init__(self, pipeline: Any, device: torch.device | None = None) -> None:
        self.pipeline = pipeline
        self.device: torch.device = device or pipeline.device
        self.resolution: int = pipeline.unet.config.sample_size * pipeline.vae_scale_factor

    def count_tokens(self, text: str) -> int:
        """Return the number of tokens in `text`, without the start and end tokens."""
        return len(self.pipeline.tokenizer.tokenize(text))

    def edit_image(
        self,
        image: Tensor,
        prompts: dict[PromptRole, str],
        steps: int,
        edit_function: LatentEditFunction,
    ) -> Tensor:
        """Encode `image` [3, H, W] in 0..1 and `prompts`, apply `edit_function`, and decode."""
        with self._move_to_device("text_encoder", "text_encoder_2"):
            denoiser = self.create_denoiser(prompts)
        with self._move_to_device("vae"):
            source = self.encode_image(image)
        with self._move_to_device("unet"):
            edited = edit_function(denoiser, source, ignore_progress)
        with self._move_to_device("vae"):
            return self.decode_latent(edited)

    @contextmanager
    def _move_to_device(self, *component_names: str) -> Generator[None]:
        """Move the `component_names` modules to `device` for the duration of the context.

        All components together exceed 8 GB of GPU memory.
        """
        components = nn.ModuleList(getattr(self.pipeline, name) for name in component_names)
        try:
            components.to(self.device)
            yield
        finally:
            if self.device.type != "mps":  # its memory is unified, so offloading frees nothing
                components.cpu()

    def create_denoiser(self, prompts: dict[PromptRole, str]) -> DiffusersDenoiser:
        """Encode `prompts`, and return a denoiser that is conditioned on them."""
        embeddings = {}
        for role, prompt in prompts.items():
            tokens, _, pooled, _ = self.pipeline.encode_prompt(
                prompt, device=self.device, do_classifier_free_guidance=False
            )
            embeddings[role] = PromptEmbedding(tokens, pooled)
        return DiffusersDenoiser(self.pipeline, embeddings)

    def encode_image(self, image: Tensor) -> Tensor:
        """Encode `image` [3, H, W] in 0..1 to a latent [1, 4, H / 8, W / 8] at the UNet's scale."""
        vae = self.pipeline.vae
        pixels = (image[None] * 2 - 1).to(self.device)
        return vae.encode(pixels).latent_dist.mode() * vae.config.scaling_factor

    def decode_latent(self, latent: Tensor) -> Tensor:
        """Decode `latent` [1, 4, H / 8, W / 8] to an image [3, H, W] in 0..1 on the CPU."""
        vae = self.pipeline.vae
        pixels = vae.decode(latent / vae.config.scaling_factor).sample[0]
        if not pixels.isfinite().all():
            raise EmoKGEditError("The checkpoint's VAE returned NaN; its weights may be corrupt.")
        return (pixels.cpu() / 2 + 0.5).clamp(0, 1)
