"""The small SDXL checkpoint, loaded by ComfyUI in this process."""

import comfy.controlnet
import comfy.sd
import comfy.utils
import nodes as stock_nodes
import torch

from emokgedit.nodes.sampler import DSEEInvert, DSEESampler

from . import small_sdxl_node  # noqa: F401
from .small_sdxl import CHECKPOINT_NAME

LATENT_SCALE = 0.13025  # the scaling factor of SDXL's VAE
LATENT = torch.randn(1, 4, 8, 12, generator=torch.Generator().manual_seed(5)) / LATENT_SCALE
FULL_MASK = torch.ones(1, 64, 96)
CAPTION, PROMPT = "a cat", "a forlorn cat with drooping ears"


class LoadedCheckpoint:
    """A MODEL, CLIP and VAE, with methods that run nodes on them."""

    def __init__(self, models_directory):
        self.models_directory = models_directory
        self.model, self.clip, self.vae, *_ = comfy.sd.load_checkpoint_guess_config(
            str(models_directory / "checkpoints" / CHECKPOINT_NAME),
            te_model_options={"dtype": torch.float32},
        )
        self.caption, self.prompt = self.encode_text(CAPTION), self.encode_text(PROMPT)

    def encode_text(self, text):
        """Return the conditioning that CLIP Text Encode gives for `text`."""
        return stock_nodes.CLIPTextEncode().encode(self.clip, text)[0]

    def invert_latent(self, **inputs):
        """Run DSEE Invert on `LATENT` with `inputs`, and return the inversion."""
        return DSEEInvert.execute(self.model, self.caption, {"samples": LATENT}, **inputs)[0]

    def edit_latent(self, latent=LATENT, **inputs):
        """Run DSEE Sampler on `latent` with `inputs` over the defaults, and return the samples."""
        defaults = {
            "model": self.model,
            "source": self.caption,
            "positive": self.prompt,
            "mask": FULL_MASK,
            "steps": 4,
        }
        return DSEESampler.execute(latent={"samples": latent}, **defaults | inputs)[0]["samples"]

    def load_lora_model(self):
        """Return a clone of the model with the small LoRA at strength 1."""
        path = self.models_directory / "loras" / "small.safetensors"
        lora = comfy.utils.load_torch_file(str(path))
        return comfy.sd.load_lora_for_models(self.model, None, lora, 1.0, 0)[0]

    def apply_controlnet(self, conditioning):
        """Return `conditioning` with the small ControlNet and a seeded random hint."""
        path = self.models_directory / "controlnet" / "small.safetensors"
        network = comfy.controlnet.load_controlnet(str(path))
        hint = torch.rand(1, 64, 96, 3, generator=torch.Generator().manual_seed(0))
        return stock_nodes.ControlNetApply().apply_controlnet(conditioning, network, hint, 1.0)[0]

    def run_stock_sampler(self):
        """Run two steps of KSampler on `LATENT`, and return the samples."""
        return stock_nodes.KSampler().sample(
            self.model, 1, 2, 5, "euler", "simple", self.prompt, self.caption, {"samples": LATENT}
        )[0]["samples"]
