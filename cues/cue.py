"""The cue record, and the options that control cue selection."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from ..core.grammar import contains_phrase

ATMOSPHERE, REPAINT = "atmosphere", "repaint"  # the stages that can apply a cue
MEASURED = "measured"  # first `Cue.path` element of a cue from `like` or `match`


class Cue(NamedTuple):
    """A visual cue. The field names are keys of the JSON output and the XMP record."""

    text: str
    type: str
    on: str  # name of the object or scene that the cue applies to
    emotion: str
    score: float
    path: tuple[str, ...]  # names of the graph nodes that lead to the emotion
    by: str  # ATMOSPHERE or REPAINT


class Rejection(NamedTuple):
    """A cue that was considered and not selected. The field names are keys of the JSON output."""

    text: str
    on: str
    reason: str


class CueRouting(Enum):
    """The policy that assigns cues to the atmosphere stage, the repaint stage or both."""

    ATMOSPHERE_ONLY = auto()
    SPLIT = auto()  # scene cues go to the atmosphere, and object cues to the repaint
    REPAINT_ONLY = auto()  # the cues of SPLIT, all sent to the repaint
    PAPER = auto()  # the graph's top cues by eq. 7, all sent to the repaint


@dataclass(frozen=True)
class CueOptions:
    """The part of an edit request that cue selection reads."""

    seed: int = 0
    banned: tuple[str, ...] = ()
    pinned: tuple[str, ...] = ()
    routing: CueRouting = CueRouting.SPLIT
    user_prompt: str = ""  # replaces the composed prompt, so the repaint receives no cue
    has_fixed_look: bool = False  # a saved look or a reference photo replaces the treatment

    def is_banned(self, text: str) -> bool:
        """Return whether `text` contains a banned phrase."""
        return any(contains_phrase(text, phrase) for phrase in self.banned)
