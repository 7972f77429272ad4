"""`Analysis`: the perception results of one photo, as built-in types and NumPy arrays."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..imaging.resampling import resize
from ..perception.emotion.scores import Scores, get_top_emotion
from ..perception.layers.matte import upsample_matte
from ..perception.perceiver import Perceiver
from ..perception.region.description import RegionDescription
from ..perception.region.region import Region

_DECIMALS = 4  # of the numbers in the JSON output


class ObjectSummary(NamedTuple):
    """One detected object. The field names are keys of the JSON output."""

    name: str
    box: tuple[int, int, int, int]  # left, top, right and bottom, in pixels
    attention: float  # SOLVER's attention weight
    attributes: list[str]
    in_region: bool


@dataclass(frozen=True, eq=False)
class Analysis:
    """The result of `Editor.analyze`. Each array is [H, W] in 0..1, at the photo's size."""

    scores: Scores
    located_region: Region = field(repr=False)
    description: RegionDescription = field(repr=False)
    perceiver: Perceiver = field(repr=False)

    @cached_property
    def causes(self) -> dict[str, float]:
        """Each object's contribution to the most probable emotion, largest first.

        The first access runs the image encoder once for each object.
        """
        causes = self.perceiver.compute_causes(self.description.scene, get_top_emotion(self.scores))
        return {cause.name: round(cause.contribution, _DECIMALS) for cause in causes}

    @property
    def caption(self) -> str:
        """The caption of the whole photo."""
        return self.description.caption

    @property
    def objects(self) -> list[ObjectSummary]:
        """The detected objects."""
        return [
            ObjectSummary(
                scene_object.name,
                self.located_region.photo.get_pixel_box(scene_object.box),
                round(scene_object.attention, _DECIMALS),
                sorted(scene_object.attributes),
                scene_object in self.description.objects,
            )
            for scene_object in self.description.scene.objects
        ]

    @cached_property
    def region(self) -> np.ndarray:
        """The mask [H, W] of the region to which the photo's emotion is attributed."""
        return self.located_region.compute_photo_mask().numpy()

    @cached_property
    def sky(self) -> np.ndarray:
        """The sky's alpha matte."""
        photo, layers = self.located_region.photo, self.located_region.layers
        return photo.pad_mask(upsample_matte(layers.sky, photo.content)).numpy()

    @cached_property
    def depth(self) -> np.ndarray:
        """The relative depth, where 1 is nearest and the sky is 0."""
        photo, layers = self.located_region.photo, self.located_region.layers
        land, subject = resize(layers.layer_depths[:, 0], *photo.content.shape[-2:])
        depth = land.lerp(subject, upsample_matte(layers.subject, photo.content)).clamp_(0, 1)
        return photo.pad_mask(depth).numpy() * (1 - self.sky)
