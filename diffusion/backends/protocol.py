"""`DiffusionBackend`: the interface to an SDXL checkpoint in diffusers or in ComfyUI."""

from collections.abc import Callable
from typing import Protocol

from torch import Tensor

from ..denoiser import Denoiser, ProgressCallback, PromptRole

# Maps the source latent [B, C, h, w] to the edited latent.
LatentEditFunction = Callable[[Denoiser, Tensor, ProgressCallback], Tensor]


class DiffusionBackend(Protocol):
    """The text encoders, VAE and UNet of a loaded checkpoint."""

    resolution: int  # the side of a square training image, in pixels

    def count_tokens(self, text: str) -> int:
        """Return the number of tokens in `text`, without the start and end tokens."""
        ...

    def edit_image(
        self,
        image: Tensor,
        prompts: dict[PromptRole, str],
        steps: int,
        edit_function: LatentEditFunction,
        /,
    ) -> Tensor:
        """Encode `image` [3, H, W] in 0..1 and `prompts`, apply `edit_function`, and decode."""
        ...
