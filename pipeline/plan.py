"""`Plan`: the data from which an edit's image, UI panels, JSON output and XMP are generated."""

from dataclasses import dataclass, field
from typing import Any

from ..atmosphere.look import Look
from ..core.emotions import Target
from ..cues.cue import Cue, Rejection
from ..perception.region.description import RegionDescription
from ..perception.region.region import Region
from .request import Request


@dataclass(frozen=True, eq=False)
class Plan:
    """The region, cues, prompts and look of one edit, before rendering."""

    request: Request = field(repr=False)
    look: Look = field(repr=False)  # scaled by the strength
    # Both are None for a saved look that needs no layers.
    region: Region | None = field(default=None, repr=False)
    description: RegionDescription | None = field(default=None, repr=False)
    emotion: Target | None = None
    cues: tuple[Cue, ...] = field(default=(), repr=False)
    rejected: tuple[Rejection, ...] = field(default=(), repr=False)
    prompt: str = ""  # the whole photo, with every cue
    local_prompt: str = ""  # the caption, with the repaint's cues
    instruction: str = ""  # the repaint's cues for an editor that takes an instruction
    note: str = ""
    tone_match_look: Look = field(default=Look(), repr=False)  # of `match`; applied before `look`
    is_repaint_skipped: bool = False  # a repaint was requested but would have no effect
    is_rewritten: bool = False  # whether a language model wrote the prompts

    @property
    def caption(self) -> str:
        """The caption of the frame that the repaint receives."""
        return self.description.crop_caption if self.description else ""

    @property
    def repaint_prompt(self) -> str | None:
        """The text that the repaint receives, or None if nothing is repainted."""
        mode = self.request.mode
        if not mode.has_repaint or self.is_repaint_skipped:
            return None
        if mode.uses_instruction:
            return self.instruction
        return self.local_prompt if mode.crops_region else self.prompt

    def format_explanation(self) -> str:
        """Return `note`, followed by one line for each selected cue and each rejected cue."""
        lines = [f"{cue.score:.2f}  {cue.by:10}  {' > '.join(cue.path)}" for cue in self.cues]
        lines += [f'not "{text}" on {on}: {reason}' for text, on, reason in self.rejected]
        return "\n".join(filter(None, [self.note, *lines]))

    def to_dict(self) -> dict[str, Any]:
        """Return the plan's part of the `--json` output."""
        return {
            "emotion": str(self.emotion) if self.emotion else None,
            "blend": self.emotion.weights if self.emotion else None,
            "prompt": self.prompt or None,
            "local_prompt": self.local_prompt or None,
            "instruction": self.instruction or None,
            "repaint_prompt": self.repaint_prompt,
            "cues": [cue._asdict() for cue in self.cues],
        }
