"""The DSEE Invert and DSEE Sampler nodes."""

from dataclasses import replace
from typing import Any

import torch
from comfy_api.latest import io
from torch import Tensor

from ..core.errors import check_range
from ..diffusion.denoiser import ProgressCallback, PromptRole
from ..diffusion.inversion import MAX_ATTENTION_CACHE_BYTES, Inversion, invert_latent
from ..diffusion.sampler import edit_latent
from ..diffusion.settings import ATTENTION_LAYERS, MAX_HARMONISE_RADIUS, PRESETS, SamplerSettings
from .conversions import broadcast_masks
from .denoiser import ComfyDenoiser, Conditioning, run_with_denoiser
from .inputs import create_advanced_number_input, mark_advanced
from .inversion_cache import CachedInversion
from .link_types import INVERSION, RADIUS
from .link_validation import LinkValidator
from .option_inputs import create_option_input
from .schema import create_schema

_DEFAULT_SETTINGS = SamplerSettings()
_BYTES_PER_GB = 1e9


def _create_source_inputs() -> list[io.Input]:
    """Return the `model`, `source` and `latent` inputs of both nodes."""
    return [
        io.Model.Input("model", tooltip="Any SDXL checkpoint, with or without LoRAs."),
        io.Conditioning.Input(
            "source", tooltip="The caption: what the picture shows now. Put any ControlNet here."
        ),
        io.Latent.Input("latent", tooltip="The picture, encoded by the checkpoint's VAE."),
    ]


def _create_trajectory_inputs() -> list[io.Input]:
    """Return the inputs that determine the inversion's trajectory, which both nodes have."""
    return [
        create_option_input("mode", optional=False),
        create_option_input(
            "seed", tooltip="Another seed gives another edit. A connected inversion brings its own."
        ),
        create_option_input(
            "steps", tooltip="0 takes the inversion's, or else the mode's: 16, 6, 3 or 50."
        ),
        create_advanced_number_input(
            "start",
            default=0.0,
            maximum=1,
            step=0.01,
            tooltip="Share of the noise schedule; more allows larger changes. 0 takes the inversion's, or else the mode's: 0.85, 0.92, 0.75 or 1.",
        ),
        mark_advanced(
            io.Combo.Input(
                "attention_layers",
                list(ATTENTION_LAYERS),
                default=_DEFAULT_SETTINGS.attention_layers,
                tooltip="The UNet layers that take the source's self-attention.",
            )
        ),
        create_advanced_number_input(
            "attention_steps",
            default=_DEFAULT_SETTINGS.attention_steps,
            maximum=1,
            step=0.05,
            tooltip="Share of the steps, from the first, that take it.",
        ),
    ]


class DSEEInvert(io.ComfyNode):
    """Inverts a latent. The inversion is independent of the emotion, so ComfyUI can cache it."""

    @classmethod
    def define_schema(cls) -> io.Schema:
        return create_schema(
            "DSEEInvert",
            "DSEE Invert",
            "The part of an edit that does not depend on the emotion. ComfyUI keeps it, so the next emotion is a third faster.",
            inputs=[
                *_create_source_inputs(),
                *_create_trajectory_inputs(),
                create_advanced_number_input(
                    "cache_gb",
                    default=MAX_ATTENTION_CACHE_BYTES / _BYTES_PER_GB,
                    maximum=64,
                    step=0.1,
                    tooltip="Main memory for the source's attention. What does not fit is recomputed.",
                ),
            ],
            outputs=[INVERSION.Output(display_name="inversion")],
        )

    @classmethod
    def execute(
        cls,
        model: Any,
        source: Conditioning,
        latent: dict[str, Tensor],
        mode: str = "fast",
        steps: int = 0,
        start: float = 0,
        cache_gb: float = MAX_ATTENTION_CACHE_BYTES / _BYTES_PER_GB,
        **overrides: Any,
    ) -> io.NodeOutput:
        settings = replace(PRESETS[mode].apply_overrides(steps, start), **overrides)

        def invert_samples(
            denoiser: ComfyDenoiser, scaled_latent: Tensor, progress: ProgressCallback
        ) -> Inversion:
            inversion = invert_latent(
                denoiser, scaled_latent, settings, progress, round(cache_gb * _BYTES_PER_GB)
            )
            return CachedInversion(**vars(inversion))

        return io.NodeOutput(
            run_with_denoiser(
                model,
                {PromptRole.SOURCE: source},
                latent["samples"],
                settings.steps,
                invert_samples,
            )
        )


class DSEESampler(io.ComfyNode):
    """Edits a latent inside a mask, preserving the structure of the source."""

    @classmethod
    def define_schema(cls) -> io.Schema:
        return create_schema(
            "DSEESampler",
            "DSEE Sampler",
            "Edits the latent inside the mask toward the prompt, and holds its structure.",
            inputs=[
                *_create_source_inputs(),
                io.Conditioning.Input(
                    "positive", tooltip="The local prompt; in paper mode, the whole prompt."
                ),
                io.Mask.Input(
                    "mask",
                    tooltip="Where to edit, from Emotion Crop. Grey gives part of the edit.",
                ),
                create_option_input(
                    "strength", tooltip="Scales the guidance. 0 returns the source."
                ),
                *_create_trajectory_inputs(),
                io.Conditioning.Input(
                    "negative",
                    optional=True,
                    tooltip="What the edit must not move toward. Costs a third evaluation a step.",
                ),
                INVERSION.Input(
                    "inversion",
                    optional=True,
                    lazy=True,
                    tooltip="From DSEE Invert. If it does not match this edit it is made again.",
                ),
                create_option_input(
                    "guidance",
                    tooltip="At full strength. 0 takes the mode's: 5, 2.5, 1.5 or 7.5.",
                ),
                create_advanced_number_input(
                    "attention_weight",
                    default=_DEFAULT_SETTINGS.attention_weight,
                    maximum=20,
                    step=0.1,
                    tooltip="How firmly the source's structure is held (lambda of eq. 10).",
                ),
                create_advanced_number_input(
                    "harmonise_steps",
                    default=_DEFAULT_SETTINGS.harmonise_steps,
                    maximum=1,
                    step=0.05,
                    tooltip="Share of the steps, to the last, in which the mask is relaxed.",
                ),
                create_advanced_number_input(
                    "harmonise_radius",
                    default=_DEFAULT_SETTINGS.harmonise_radius,
                    maximum=MAX_HARMONISE_RADIUS,
                    step=1,
                    tooltip="How far it is relaxed, in latent pixels.",
                ),
            ],
            outputs=[
                io.Latent.Output(display_name="latent", tooltip="Decode it, for Emotion Stitch."),
                RADIUS.Output(display_name="harmonise_radius", tooltip="For Emotion Stitch."),
            ],
            hidden=LinkValidator.HIDDEN_INPUTS,
        )

    @classmethod
    def check_lazy_status(cls, strength: float = 1, **inputs: Any) -> list[str]:
        """Request `inversion` only if it is connected and `strength` is not 0."""
        return ["inversion"] if strength and "inversion" in inputs else []

    @classmethod
    def execute(
        cls,
        model: Any,
        source: Conditioning,
        latent: dict[str, Tensor],
        positive: Conditioning,
        mask: Tensor,
        negative: Conditioning | None = None,
        inversion: Inversion | None = None,
        mode: str = "fast",
        steps: int = 0,
        start: float = 0,
        guidance: float = 0,
        strength: float = 1,
        **overrides: Any,
    ) -> io.NodeOutput:
        validator = LinkValidator(cls)
        validator.check_same_frame(
            "mask", "latent", "Encode Emotion Crop's image, and connect its mask."
        )
        validator.check_conditioning_links()
        if inversion:
            overrides["seed"] = inversion.settings.seed
        if inversion and inversion.settings.mode == mode:
            steps, start = steps or inversion.settings.steps, start or inversion.settings.start
        settings = replace(
            PRESETS[mode].apply_overrides(steps, start, guidance),
            strength=check_range("strength", strength, 0, 1),
            **overrides,
        )
        conditionings = {PromptRole.SOURCE: source, PromptRole.TARGET: positive} | (
            {PromptRole.NEGATIVE: negative} if negative else {}
        )
        samples = latent["samples"]
        masks = torch.stack(broadcast_masks(mask, len(samples)))

        def edit_samples(
            denoiser: ComfyDenoiser, scaled_latent: Tensor, progress: ProgressCallback
        ) -> Tensor:
            edited = edit_latent(denoiser, scaled_latent, masks, settings, inversion, progress)
            restored = model.model.process_latent_out(edited).to(samples)
            # Scaling and unscaling has rounding errors, and unedited values must stay exact.
            return torch.where((edited == scaled_latent).to(samples.device), samples, restored)

        edited = run_with_denoiser(model, conditionings, samples, settings.steps, edit_samples)
        return io.NodeOutput(latent | {"samples": edited}, settings.harmonise_radius)
