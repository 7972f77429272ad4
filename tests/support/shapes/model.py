"""A small UNet with SDXL's block layout and noise schedule, and a lookup table as text encoder."""

from pathlib import Path
from typing import Any, Self

import torch
from diffusers import EulerDiscreteScheduler, UNet2DConditionModel
from safetensors.torch import load_file
from torch import Tensor, nn

from emokgedit.diffusion.backends.sdxl_denoiser import PromptEmbedding

from .scenes import ATTRIBUTE_VALUES, IMAGE_SIZE

WEIGHTS_PATH = Path(__file__).parents[2] / "fixtures" / "shapes_unet.safetensors"
OMITTED = -1  # the label of an attribute that a prompt does not mention

_TEXT_WIDTH = 32
_TOKEN_OFFSETS = torch.tensor([0, *map(len, ATTRIBUTE_VALUES.values())]).cumsum(0)
_PIXEL_MEAN, _PIXEL_SCALE = 0.45, 4  # standardise the pixel values


class ShapesModel(nn.Module):
    """The pipeline attributes that `DiffusersDenoiser` requires. Latents are scaled pixels."""

    vae_scale_factor = 1

    def __init__(self) -> None:
        super().__init__()
        layout: dict[str, Any] = {
            "block_out_channels": (16, 32, 64),
            "down_block_types": ("DownBlock2D", "CrossAttnDownBlock2D", "CrossAttnDownBlock2D"),
            "up_block_types": ("CrossAttnUpBlock2D", "CrossAttnUpBlock2D", "UpBlock2D"),
            "attention_head_dim": (1, 1, 2),
        }
        self.unet: Any = UNet2DConditionModel(
            IMAGE_SIZE,
            in_channels=3,
            out_channels=3,
            norm_num_groups=4,
            cross_attention_dim=_TEXT_WIDTH,
            use_linear_projection=True,
            addition_embed_type="text_time",
            addition_time_embed_dim=2,
            projection_class_embeddings_input_dim=_TEXT_WIDTH + 12,
            **layout,
        )
        self.words = nn.Embedding(int(_TOKEN_OFFSETS[-1]), _TEXT_WIDTH)  # a safetensors key
        self.scheduler: Any = EulerDiscreteScheduler(
            beta_start=0.00085,
            beta_end=0.012,
            beta_schedule="scaled_linear",
            prediction_type="v_prediction",
        )

    @classmethod
    def from_pretrained(cls, path: Path = WEIGHTS_PATH) -> Self:
        """Load the weights at `path` for inference."""
        model = cls()
        model.load_state_dict(load_file(path))
        return model.eval().requires_grad_(False)

    def encode_prompt(self, labels: Tensor) -> PromptEmbedding:
        """Embed `labels` [B, 4]. An `OMITTED` label is a zero vector, like SDXL's empty prompt."""
        embeddings = self.words(labels.clamp(min=0) + _TOKEN_OFFSETS[:-1])
        tokens = embeddings * (labels != OMITTED)[..., None]
        return PromptEmbedding(tokens, tokens.sum(1) / 2)


def to_latents(images: Tensor) -> Tensor:
    """Standardise `images` [B, 3, H, W] in 0..1."""
    return (images - _PIXEL_MEAN) * _PIXEL_SCALE


def to_images(latents: Tensor) -> Tensor:
    """Convert `latents` [B, 3, H, W] to images in 0..1."""
    return (latents / _PIXEL_SCALE + _PIXEL_MEAN).clamp(0, 1)
