"""`Layers`: the lazily computed layers of one image, at one low resolution."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

from torch import Tensor

from ...core.scene import Scene
from ...imaging.buffers import ImageBuffer
from ...imaging.colour import compute_luminance
from ...imaging.filters import compute_weighted_mean
from ...imaging.resampling import downscale, resize
from .depth import estimate_layer_depths, split_user_depth
from .emitters import compute_emitter_mask, compute_lamp_mask
from .light import LightSource, estimate_light_source
from .matte import Matte
from .matte_cache import get_or_compute_matte
from .postprocessing import SATURATED_LOGIT, mask_to_logits, postprocess_logits
from .segmentation_head import MASK_CLASSES
from .skin import compute_skin_mask
from .sky import estimate_horizon, estimate_sky_openness
from .user_layers import convert_to_nearness, has_depth_range

LAYER_SIDE = 512  # maximum longer side of a layer, in pixels

# Fractions of the longer side within which a matte's edge is refined by colour.
_SKY_MATTE_RADIUS, _SUBJECT_MATTE_RADIUS = 0.012, 0.004
_SUBJECT_LOGIT_GAIN = 2  # gives the subject's mask more weight against the colour evidence
_FOREGROUND_TRAITS = {"animate", "thing", "food", "drink", "flower", "vehicle"}
# If the scene's environment is unknown, it is outdoors above this weighted sum of class coverages.
_OUTDOOR_CLASS_WEIGHTS = {"sky": 4, "foliage": 1, "water": 1}
_MIN_OUTDOOR_SCORE = 0.15
_BRIGHTNESS_WEIGHT = 1.01  # above 1, so that pixels in the lamp mask keep a small weight


@dataclass(frozen=True, eq=False)
class Layers:
    """The layers of `image`. Each mask is [1, h, w] in 0..1, at the size of `colours`."""

    image: ImageBuffer  # the guide image for refining the mattes' edges
    scene: Scene
    logits: Tensor  # from the segmentation head: one channel for each class, and then depth
    user_sky: Tensor | None = None  # each user layer is [H, W], and overrides the estimate
    user_depth: Tensor | None = None
    user_subject: Tensor | None = None

    def replace_image(self, image: ImageBuffer) -> Layers:
        """Return the layers for `image`, a repainted version of the same photo."""
        return self if image is self.image else replace(self, image=image)

    def compute_coverage(self, name: str) -> float:
        """Return the fraction of the image that has the class `name`."""
        return float((self._class_logits[name] > 0).float().mean())

    def compute_mask(self, name: str) -> Tensor:
        """Return the probability [1, h, w] of the class `name`, one of `MASK_CLASSES`."""
        return self._resize_layer(self._class_logits[name].sigmoid())

    @cached_property
    def colours(self) -> Tensor:
        """`image` as [3, h, w] in 0..1, with no side above `LAYER_SIDE`."""
        return downscale(self.image, LAYER_SIDE).clamp(0, 1).contiguous()

    @cached_property
    def is_outdoors(self) -> bool:
        """Whether the user's sky mask, the scene or the class coverages indicate outdoors."""
        if self._has_user_sky or self.scene.environment == "outdoor":
            return True
        score = sum(
            weight * self.logits[MASK_CLASSES.index(name)].sigmoid().mean()
            for name, weight in _OUTDOOR_CLASS_WEIGHTS.items()
        )
        return self.scene.environment == "unknown" and bool(score > _MIN_OUTDOOR_SCORE)

    @property
    def is_night(self) -> bool:
        """Whether the scene has the attribute "night"."""
        return "night" in self.scene.attributes

    @cached_property
    def sky(self) -> Matte:
        """The sky's matte. An estimated sky excludes the subject."""
        logits = self._resize_layer(self._class_logits["sky"])
        if self.user_sky is None and logits.max() > -SATURATED_LOGIT / 2:
            logits = logits.minimum(-mask_to_logits(self.subject.opacity))
        return get_or_compute_matte(self.colours, logits, _SKY_MATTE_RADIUS)

    @cached_property
    def sky_openness(self) -> float:
        """The suitability of the sky for replacement, in 0..1."""
        if self.user_sky is not None:
            return float(self._has_user_sky)
        return estimate_sky_openness(self.sky)

    @cached_property
    def horizon(self) -> float:
        """The y coordinate, in 0..1, of the sky's lower boundary."""
        return estimate_horizon(self._class_logits["sky"])

    @cached_property
    def subject(self) -> Matte:
        """The matte of people, animals and the main foreground objects."""
        logits = _SUBJECT_LOGIT_GAIN * self._resize_layer(self._class_logits["subject"])
        return get_or_compute_matte(self.colours, logits, _SUBJECT_MATTE_RADIUS)

    @cached_property
    def layer_depths(self) -> Tensor:
        """The land and subject depth maps [2, 1, h, w], each extrapolated over the whole image."""
        sky, subject = self.sky.opacity, self.subject.opacity
        depth = self._resize_layer(self.logits[-1:].sigmoid())
        depths = estimate_layer_depths(depth, sky, subject, self.is_outdoors)
        if self.user_depth is None or not has_depth_range(self.user_depth):
            return depths
        nearness = self._resize_layer(convert_to_nearness(self.user_depth, self.logits)[None])
        return split_user_depth(nearness, depths[0], sky, subject)

    @property
    def depth(self) -> Tensor:
        """The composited depth [1, h, w]: 1 is nearest, and the sky is 0."""
        land_depth, subject_depth = self.layer_depths
        return land_depth.lerp(subject_depth, self.subject.opacity) * (1 - self.sky.opacity)

    @cached_property
    def skin_mask(self) -> Tensor:
        """The mask [1, h, w] of skin-coloured pixels within the "people" class."""
        return compute_skin_mask(self.colours, self.compute_mask("people"))

    @cached_property
    def lamp_mask(self) -> Tensor:
        """The emissive pixels other than the sky: lamps, flames, and windows seen from indoors."""
        return compute_lamp_mask(
            self.colours,
            self.compute_mask("lamps"),
            self.compute_mask("subject") + self.compute_mask("food"),
            is_outdoors=self.is_outdoors,
            is_night=self.is_night,
        )

    @cached_property
    def light_source(self) -> LightSource:
        """The position and direction of the dominant light."""
        foliage = self.compute_mask("foliage")
        emitters = compute_emitter_mask(
            self.colours, self.sky.opacity, self.lamp_mask, foliage, self.is_outdoors
        )
        return estimate_light_source(self.colours, emitters, self.subject.opacity, self.is_outdoors)

    @cached_property
    def brightness(self) -> float:
        """The mean luminance outside `lamp_mask`."""
        weight = _BRIGHTNESS_WEIGHT - self.lamp_mask
        return float(compute_weighted_mean(compute_luminance(self.colours), weight))

    @cached_property
    def _class_logits(self) -> dict[str, Tensor]:
        """The postprocessed logits by class name, with the user's masks applied."""
        class_logits = postprocess_logits(
            self.logits,
            self.user_subject,
            is_outdoors=self.is_outdoors,
            is_landscape=self.is_outdoors and not self.scene.traits & _FOREGROUND_TRAITS,
        )
        if self.user_sky is not None:
            class_logits["sky"] = mask_to_logits(self._resize_layer(self.user_sky[None]))
        return class_logits

    @cached_property
    def _has_user_sky(self) -> bool:
        return self.user_sky is not None and bool(self.user_sky.any())

    def _resize_layer(self, layer: Tensor) -> Tensor:
        return resize(layer, *self.colours.shape[1:])
