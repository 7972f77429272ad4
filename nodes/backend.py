"""The diffusion backend for ComfyUI's built-in MODEL, CLIP and VAE types."""

from dataclasses import dataclass
from typing import Any

from torch import Tensor

from ..diffusion.backends.protocol import LatentEditFunction
from ..diffusion.denoiser import PromptRole
from ..imaging.layout import to_channels_last
from .conversions import escape_prompt, split_image_batch
from .denoiser import check_sdxl, run_with_denoiser


@dataclass
class ComfyBackend:
    """A `DiffusionBackend` that runs an SDXL checkpoint loaded by ComfyUI."""

    model: Any
    clip: Any
    vae: Any
    resolution: int

    def __post_init__(self) -> None:
        check_sdxl(self.model)

    def count_tokens(self, text: str) -> int:
        """Return the number of CLIP tokens in `text`, without the special tokens (word id 0)."""
        chunks = self.clip.tokenize(escape_prompt(text), return_word_ids=True)["l"]
        return sum(word_id > 0 for chunk in chunks for *_, word_id in chunk)

    def edit_image(
        self,
        image: Tensor,
        prompts: dict[PromptRole, str],
        steps: int,
        edit_function: LatentEditFunction,
    ) -> Tensor:
        """Encode `image` [3, H, W] in 0..1, apply `edit_function`, and return the decoded image."""
        conditionings = {
            role: self.clip.encode_from_tokens_scheduled(self.clip.tokenize(escape_prompt(prompt)))
            for role, prompt in prompts.items()
        }
        latent = self.vae.encode(to_channels_last(image)[None])
        edited = run_with_denoiser(self.model, conditionings, latent, steps, edit_function)
        return split_image_batch(self.vae.decode(self.model.model.process_latent_out(edited)))[0]
