"""The sampler's settings, and the preset of each mode."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ..core.latents import DEFAULT_HARMONISE_RADIUS
from .attention import UnetBlock
from .guidance import ClassifierFreeGuidance, DifferenceGuidance
from .trajectories import DdimTrajectory, NoisedTrajectory, ShiftedTrajectory

MAX_HARMONISE_RADIUS = 32  # latent pixels; the upper limit of the node input

# The SDXL blocks that contain transformers.
_ENCODER_BLOCKS = (("input", 4), ("input", 5), ("input", 7), ("input", 8), ("middle", 0))
_DECODER_BLOCKS = tuple(("output", index) for index in range(6))

# The decoder's later layers represent the layout best, as in Plug-and-Play.
ATTENTION_LAYERS: dict[str, frozenset[UnetBlock]] = {
    "late decoder": frozenset(_DECODER_BLOCKS[1:]),
    "decoder": frozenset(_DECODER_BLOCKS),
    "all": frozenset(_ENCODER_BLOCKS + _DECODER_BLOCKS),
}


@dataclass(frozen=True)
class SamplerSettings:
    """The sampler's parameters. The XMP record stores every field except `*_class`, by name."""

    mode: str = "fast"  # the preset's name; the sampler does not read it
    trajectory_class: type[NoisedTrajectory] = NoisedTrajectory
    guidance_class: type[DifferenceGuidance | ClassifierFreeGuidance] = DifferenceGuidance
    steps: int = 16
    start: float = 0.85  # fraction of the noise schedule that is used
    seed: int = 0
    guidance: float = 5.0
    strength: float = 1.0  # multiplies the guidance
    attention_weight: float = 1.0  # lambda of eq. 10
    attention_layers: str = "late decoder"  # a key of `ATTENTION_LAYERS`
    attention_steps: float = 0.5  # fraction of the steps, counted from the first
    harmonise_steps: float = 0.2  # fraction of the steps, counted from the last
    harmonise_radius: int = DEFAULT_HARMONISE_RADIUS  # latent pixels

    def apply_overrides(
        self, steps: int = 0, start: float = 0, guidance: float = 0
    ) -> SamplerSettings:
        """Return a copy in which each non-zero argument replaces the field of the same name."""
        overrides = {"steps": steps, "start": start, "guidance": guidance}
        return replace(self, **{name: value for name, value in overrides.items() if value})

    def get_attention_blocks(self, step_index: int) -> frozenset[UnetBlock]:
        """Return the UNet blocks that receive the source's attention at `step_index`."""
        transfer_step_count = round(self.steps * self.attention_steps)
        is_active = self.attention_weight > 0 and step_index < transfer_step_count
        return ATTENTION_LAYERS[self.attention_layers] if is_active else frozenset()

    def is_harmonisation_step(self, step_index: int) -> bool:
        """Return whether `step_index` is in the final `harmonise_steps` fraction of `steps`."""
        return step_index >= self.steps - round(self.steps * self.harmonise_steps)


PRESETS = {
    "fast": SamplerSettings(),
    # Larger steps overshoot unless the guidance is reduced.
    "draft": SamplerSettings("draft", steps=6, start=0.92, guidance=2.5),
    # Timesteps 749, 499 and 249, on which four-step distilled models are trained.
    "few-step": SamplerSettings("few-step", ShiftedTrajectory, steps=3, start=0.75, guidance=1.5),
    "paper": SamplerSettings(
        "paper", DdimTrajectory, ClassifierFreeGuidance, steps=50, start=1.0, guidance=7.5
    ),
}
