"""`EditOptions`: the single declaration of every edit option.

The keywords of `Editor.plan`, the command line flags, the node inputs, the resume key and the XMP
record are derived from it. This module must not import torch, because `--help` reads it.
"""

import os
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, fields
from typing import TYPE_CHECKING, Annotated, Any, cast

from ..core.emotions import Target
from .option_types import (
    BooleanOption,
    ChoiceOption,
    CountOption,
    DepthOption,
    EmotionOption,
    LookOption,
    MaskOption,
    MatchOption,
    NumberOption,
    Option,
    OptionGroup,
    PhotoOption,
    PhrasesOption,
    TextOption,
)

if TYPE_CHECKING:
    from ..atmosphere.look import Look
    from ..atmosphere.match import Match
    from ..photos.loading import PhotoSource
    from ..photos.masks import Mask

# Type aliases are evaluated lazily, so the imports above are not needed at run time.
type PhotoInput = PhotoSource | None
type MaskInput = PhotoSource | Mask | None
type LookInput = Look | str | os.PathLike[str] | None
type MatchInput = Match | None


@dataclass(frozen=True, eq=False)
class EditOptions:
    """The options of one edit, validated and normalised on construction.

    Declare a new option last: the nodes append new inputs in this order, and saved workflows store
    their values by position.
    """

    emotion: Annotated[str | Target | None, EmotionOption()] = None
    _: KW_ONLY
    strength: Annotated[
        float,
        NumberOption(
            OptionGroup.RENDER,
            "Scales the repaint and the atmosphere. 0 returns the photo.",
            maximum=1,
            step=0.05,
        ),
    ] = 1.0
    candidates: Annotated[
        int,
        CountOption(
            OptionGroup.RENDER,
            "Make this many edits with different cues, and keep the best.",
            minimum=1,
            maximum=64,
            is_recorded=False,  # the result records how many it ranked
        ),
    ] = 1
    look: Annotated[
        LookInput, LookOption(OptionGroup.RENDER, "A saved look, applied instead of a treatment.")
    ] = None
    like: Annotated[
        PhotoInput,
        PhotoOption(
            OptionGroup.RENDER,
            "A reference photo. Its sky and light replace the emotion's atmosphere.",
        ),
    ] = None
    match: Annotated[
        MatchInput,
        MatchOption(OptionGroup.RENDER, "Bring all the photos to one common tone and mood."),
    ] = None
    sky: Annotated[
        MaskInput,
        MaskOption(
            OptionGroup.RENDER, "Your own sky mask. White is sky, and all black means no sky."
        ),
    ] = None
    depth: Annotated[
        MaskInput, DepthOption(OptionGroup.RENDER, "Your own grey depth map. White is near.")
    ] = None
    mask: Annotated[
        MaskInput,
        MaskOption(OptionGroup.REGION, "Your own region, in white. An empty mask is ignored."),
    ] = None
    protect: Annotated[
        MaskInput, MaskOption(OptionGroup.REGION, "Pixels that must not change, in white.")
    ] = None
    spare_people: Annotated[
        bool,
        BooleanOption(
            OptionGroup.REGION, "Keep the repaint off people. They are still graded with the rest."
        ),
    ] = False
    coverage: Annotated[
        float,
        NumberOption(
            OptionGroup.REGION,
            "Fraction of the photo to select. 0 selects what stands out.",
            maximum=1,
            step=0.05,
            is_advanced=True,
        ),
    ] = 0.0
    feather: Annotated[
        float,
        NumberOption(
            OptionGroup.REGION,
            "Width of the soft edge of the region and of a protect mask, as a fraction of the "
            "longer side. 0 gives a hard edge.",
            maximum=0.1,
            step=0.002,
            is_advanced=True,
        ),
    ] = 0.008
    caption: Annotated[
        str | None,
        TextOption(OptionGroup.REGION, "What the photo shows, if the generated caption is wrong."),
    ] = ""
    seed: Annotated[
        int,
        NumberOption(
            OptionGroup.CUES, "Another seed selects other cues and other noise.", maximum=2**63 - 1
        ),
    ] = 0
    ban: Annotated[
        str | Iterable[str],
        PhrasesOption(OptionGroup.CUES, "Words that no cue may contain, separated by commas."),
    ] = ()
    pin: Annotated[
        str | Iterable[str],
        PhrasesOption(OptionGroup.CUES, "Cues or words that must be used, separated by commas."),
    ] = ()
    prompt: Annotated[
        str | None,
        TextOption(
            OptionGroup.CUES,
            "Your own prompt for the repaint. It replaces the generated one.",
            is_advanced=True,
        ),
    ] = ""
    mode: Annotated[
        str,
        ChoiceOption(
            OptionGroup.CUES,
            "SDXL's sampling. fast: 16 steps. draft: 6, for trying things out. few-step: for "
            "Lightning, Turbo and LCM checkpoints. paper: the method as published.",
            choices=("fast", "draft", "few-step", "paper"),
            is_recorded=False,  # recorded under "sampler", like `steps` and `guidance`
        ),
    ] = "fast"
    steps: Annotated[
        int,
        NumberOption(
            OptionGroup.REPAINT,
            "Sampling steps. 0 takes the mode's (16, 6, 3 or 50), or another editor's default.",
            maximum=200,
            is_advanced=True,
            is_recorded=False,
        ),
    ] = 0
    guidance: Annotated[
        float,
        NumberOption(
            OptionGroup.REPAINT,
            "Guidance at full strength. 0 takes the mode's (5, 2.5, 1.5 or 7.5), or another "
            "editor's default.",
            maximum=30,
            step=0.1,
            is_advanced=True,
            is_recorded=False,
        ),
    ] = 0.0
    negative: Annotated[
        str | None,
        TextOption(OptionGroup.REPAINT, "What the repaint must not move toward.", is_advanced=True),
    ] = ""
    whole_frame: Annotated[
        bool,
        BooleanOption(
            OptionGroup.REPAINT,
            "Give an editor other than SDXL the whole photo, with the light and weather. "
            "Otherwise it gets the region, and the atmosphere is applied afterwards.",
            is_recorded=False,  # recorded under "editor"
        ),
    ] = False
    repaint: Annotated[bool | None, Option()] = None  # Python only; None: inferred from checkpoint
    instruct: Annotated[bool | None, Option()] = None  # Python only; None: inferred from checkpoint

    def __post_init__(self) -> None:
        for name, option in OPTIONS.items():
            object.__setattr__(self, name, option.validate(name, getattr(self, name)))


OPTIONS: dict[str, Option] = {
    field.name: cast(Any, field.type).__metadata__[0] for field in fields(EditOptions)
}


def list_options(*groups: OptionGroup) -> list[str]:
    """Return the names of the options in `groups`, in the order of their declaration."""
    return [name for name, option in OPTIONS.items() if option.group in groups]
