"""`Request`: an edit's options, with their files opened and the mode resolved."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from ..atmosphere.colour_transfer import ToneStatistics
from ..atmosphere.look import Look
from ..core.output_writer import FileIdentity, get_file_identities
from ..cues.cue import CueOptions
from ..diffusion.settings import SamplerSettings
from ..perception.perceiver import Perceiver
from ..perception.region.region import RegionOptions
from ..photos.loading import open_photo
from ..photos.photo import Photo
from .modes import EditMode, get_sampler_preset
from .options import EditOptions
from .stages.region import create_region_options, estimate_layers, open_masks


@dataclass(frozen=True, eq=False)
class Request:
    """The input of every pipeline stage: the photo, the validated options and the resolved mode."""

    photo: Photo
    options: EditOptions
    mode: EditMode
    region_options: RegionOptions
    sampler_preset: SamplerSettings
    saved_look: Look | None = None
    reference_tones: ToneStatistics | None = None  # measured on the `like` photo
    input_files: frozenset[FileIdentity] = frozenset()  # outputs must not overwrite these files
    candidate_index: int = 0  # added to the seed of cue selection

    @property
    def cue_options(self) -> CueOptions:
        """The options that cue selection reads."""
        return CueOptions(
            self.options.seed + self.candidate_index,
            tuple(self.options.ban),
            tuple(self.options.pin),
            self.mode.cue_routing,
            (self.options.prompt or "") if self.mode.has_repaint else "",
            has_fixed_look=bool(self.saved_look or self.reference_tones),
        )

    @property
    def sampler_settings(self) -> SamplerSettings:
        """`sampler_preset` with the steps, guidance, seed and strength of `options` applied."""
        options = self.options
        settings = self.sampler_preset.apply_overrides(
            steps=options.steps, guidance=options.guidance
        )
        return replace(settings, seed=options.seed, strength=options.strength)


def create_request(
    photo: Photo, options: EditOptions, mode: EditMode, get_perceiver: Callable[[], Perceiver]
) -> Request:
    """Open and validate the masks, the saved look and the reference photo of `options`.

    `get_perceiver` loads the graph, so it is called only for a reference photo.
    """
    masks = open_masks(options)
    reference = None if options.like is None else open_photo(options.like)
    look = options.look
    return Request(
        photo,
        options,
        mode,
        create_region_options(
            photo,
            options,
            masks,
            whole_frame=not mode.crops_region,
            largest_only=options.mode == "paper",
        ),
        get_sampler_preset(mode, options),
        look if isinstance(look, Look | None) else Look.from_file(Path(look)),
        reference and ToneStatistics.from_layers(estimate_layers(get_perceiver(), reference)),
        get_file_identities(
            source.path for source in (photo, reference, *masks.values()) if source
        ),
    )
