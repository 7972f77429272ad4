"""`PromptSet`: a plan's prompt, local prompt and instruction, composed from caption and cues."""

from collections.abc import Mapping
from dataclasses import dataclass

from ..perception.objects.caption import Caption
from ..perception.region.description import RegionDescription
from .composer import append_cues, append_global_cues, insert_cues
from .cue import REPAINT, Cue
from .instruction import compose_instruction


@dataclass(frozen=True, eq=False)
class PromptSet:
    """Composes the prompt, the local prompt and the instruction for `cues`."""

    description: RegionDescription
    cues: tuple[Cue, ...]
    replacement_nouns: Mapping[str, str]  # by object name, such as "gift box" for litter
    rewritten_prompt: str = ""  # a language model's sentence, which replaces the local prompt

    @property
    def repaint_cues(self) -> list[Cue]:
        """The cues that are routed to the repaint."""
        return [cue for cue in self.cues if cue.by == REPAINT]

    @property
    def local_prompt(self) -> str:
        """The caption of the repainted frame, with the repaint's cues."""
        sentence = self._insert_object_cues(self.description.crop_parts)
        return self.rewritten_prompt or append_global_cues(sentence, self.repaint_cues)

    @property
    def prompt(self) -> str:
        """The caption of the whole photo, with every cue."""
        if self.rewritten_prompt:
            atmosphere_cues = [cue for cue in self.cues if cue.by != REPAINT]
            return append_global_cues(self.rewritten_prompt, atmosphere_cues)
        return append_global_cues(self._insert_object_cues(self.description.photo_parts), self.cues)

    @property
    def instruction(self) -> str:
        """The repaint's cues as an instruction for an instruction-based editor."""
        return compose_instruction(self.description, self.repaint_cues, self.replacement_nouns)

    def _insert_object_cues(self, caption_parts: Caption) -> str:
        if not (user_caption := self.description.user_caption):
            return insert_cues(caption_parts, self.cues, self.replacement_nouns)
        has_one_subject = (
            len({scene_object.name for scene_object in self.description.scene.objects}) == 1
        )
        return append_cues(user_caption, self.cues, self.replacement_nouns, has_one_subject)
