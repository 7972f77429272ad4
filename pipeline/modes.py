"""`EditMode`, which determines the stages of an edit, and its resolution from the options."""

from collections.abc import Callable
from dataclasses import replace
from enum import Enum, auto

from ..core.errors import EmoKGEditError
from ..cues.cue import CueRouting
from ..diffusion.settings import PRESETS, SamplerSettings
from .options import EditOptions


class EditMode(Enum):
    """The repainted area and the model type. The `mode` option is a separate sampler preset."""

    ATMOSPHERE_ONLY = auto()
    SDXL_REGION = auto()  # SDXL repaints a crop, and the atmosphere follows
    SDXL_PAPER = auto()  # SDXL repaints the whole frame, including the atmosphere
    INSTRUCTION_REGION = auto()  # an instruction model edits a crop before the atmosphere
    INSTRUCTION_WHOLE_FRAME = auto()  # an instruction model also renders the atmosphere

    @property
    def has_repaint(self) -> bool:
        """Whether a diffusion model edits the photo."""
        return self is not EditMode.ATMOSPHERE_ONLY

    @property
    def crops_region(self) -> bool:
        """Whether the model receives a crop around the region instead of the whole frame."""
        return self in (EditMode.SDXL_REGION, EditMode.INSTRUCTION_REGION)

    @property
    def uses_instruction(self) -> bool:
        """Whether the model takes an instruction instead of a caption and a prompt."""
        return self in (EditMode.INSTRUCTION_REGION, EditMode.INSTRUCTION_WHOLE_FRAME)

    @property
    def masks_repaint(self) -> bool:
        """Whether the mode has a repaint that is restricted to the region's mask."""
        return self not in (EditMode.ATMOSPHERE_ONLY, EditMode.INSTRUCTION_WHOLE_FRAME)

    @property
    def cue_routing(self) -> CueRouting:
        """The `CueRouting` policy that assigns this mode's cues to stages."""
        return _CUE_ROUTINGS[self]


_CUE_ROUTINGS = {
    EditMode.ATMOSPHERE_ONLY: CueRouting.ATMOSPHERE_ONLY,
    EditMode.SDXL_REGION: CueRouting.SPLIT,
    EditMode.SDXL_PAPER: CueRouting.PAPER,
    EditMode.INSTRUCTION_REGION: CueRouting.SPLIT,
    EditMode.INSTRUCTION_WHOLE_FRAME: CueRouting.REPAINT_ONLY,
}


def resolve_mode(
    options: EditOptions, has_checkpoint: bool, is_instruction_model: Callable[[], bool]
) -> EditMode:
    """Return the `EditMode` for `options` and the checkpoint's type.

    Raise `EmoKGEditError` if a required emotion is missing or the mode does not support an option.
    `is_instruction_model` may query the hub, so it is called only when required.
    """
    has_repaint = (
        (has_checkpoint or options.instruct) if options.repaint is None else options.repaint
    )
    has_look = options.look or options.match or options.like is not None
    if not options.emotion and (has_repaint or not has_look):
        raise EmoKGEditError(
            "Give an emotion. Only an edit with `look`, `like` or `match` and no repaint needs none."
        )
    if has_repaint and (is_instruction_model() if options.instruct is None else options.instruct):
        if options.mode != "fast":
            raise EmoKGEditError(
                f"The mode {options.mode} is a preset of the SDXL sampler. Another editor takes none."
            )
        is_whole_frame = options.whole_frame
        return EditMode.INSTRUCTION_WHOLE_FRAME if is_whole_frame else EditMode.INSTRUCTION_REGION
    if options.whole_frame:
        raise EmoKGEditError(
            "`whole_frame` is for an editor that takes an instruction. For SDXL, use the paper mode."
        )
    if not has_repaint:
        return EditMode.ATMOSPHERE_ONLY
    if options.mode != "paper":
        return EditMode.SDXL_REGION
    if options.match or options.like is not None:
        raise EmoKGEditError(
            "The paper mode repaints the atmosphere, so it takes no `like` or `match`."
        )
    return EditMode.SDXL_PAPER


def get_sampler_preset(mode: EditMode, options: EditOptions) -> SamplerSettings:
    """Return the preset named by `options.mode`.

    If `mode.uses_instruction`, `steps` and `guidance` are 0, which selects the model's defaults.
    """
    preset = PRESETS[options.mode]
    return replace(preset, steps=0, guidance=0.0) if mode.uses_instruction else preset
