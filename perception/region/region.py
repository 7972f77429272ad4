"""`Region`: the masks of the part of a photo that is edited. Computing them runs no model."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import torch
from torch import Tensor

from ...core.box import Box
from ...core.scene import Scene
from ...imaging.buffers import ImageBuffer
from ...imaging.masks import feather_mask, merge_masks, validate_mask
from ...imaging.protection import compute_protection
from ...imaging.resampling import downscale, resize
from ...photos.photo import Photo
from ..backbones import ENCODER_GRID
from ..layers.layers import Layers
from ..layers.people import compute_people_mask
from ..layers.user_layers import check_sky_mask
from .mask import MASK_SIDE, snap_to_edges, threshold_heat_map

MASK_ROLES = ("mask", "protect", "sky", "depth")

# Times `feather`: the distance over which the region fades out near an excluded area.
_EXCLUSION_FEATHER = 1.5


@dataclass(frozen=True, eq=False)
class RegionOptions:
    """The user's options for one region. Each mask is [H, W] and covers the photo's content."""

    coverage: float  # fraction of the photo; 0 thresholds the heat map automatically
    feather: float  # fraction of the longer side
    spare_people: bool = False  # excludes people from the repaint, and not from the atmosphere
    caption: str = ""
    whole_frame: bool = True  # the repaint receives the whole photo, and not a crop
    largest_only: bool = False  # keeps only the largest connected component
    mask: Tensor | None = None  # replaces the estimated region
    protect: Tensor | None = None  # pixels that must stay bit-identical
    sky: Tensor | None = None  # replaces the estimated sky
    depth: Tensor | None = None  # replaces the estimated depth


@dataclass(frozen=True, eq=False)
class Region:
    """Masks derived from the models' outputs and the options. All are [H, W] in 0..1.

    They cover the photo's content. Only `compute_photo_mask` and `box` include a border.
    """

    photo: Photo
    detected_scene: Scene
    coarse_heat: Tensor  # the mask refiner's output
    coarse_layers: Tensor  # the segmentation head's logits
    options: RegionOptions

    def replace_mask(self, mask: Tensor, whole_frame: bool) -> Self:
        """Return a copy with `whole_frame`, and with `mask` unless it is empty or unchanged."""
        options = replace(self.options, whole_frame=whole_frame)
        if not torch.equal(mask, self.compute_photo_mask()):
            user_mask = validate_mask(mask, self.photo.buffer)
            if user_mask is not None:
                options = replace(options, mask=self.photo.crop_mask(user_mask))
        return replace(self, options=options)

    def replace_photo(self, photo: Photo, overrides: RegionOptions) -> Self:
        """Return a copy for the repainted `photo`, with each mask that is set in `overrides`.

        `protect` becomes the union of both protect masks. Every other mask is replaced.
        """
        if overrides.sky is not None:
            check_sky_mask(overrides.sky, self.coarse_layers)
        masks = {
            role: mask for role in MASK_ROLES if (mask := getattr(overrides, role)) is not None
        }
        protect_masks = [self.options.protect, overrides.protect]
        masks["protect"] = merge_masks(protect_masks, *photo.content.shape[-2:])
        return replace(self, photo=photo, options=replace(self.options, **masks))

    @cached_property
    def heat(self) -> Tensor:
        """The emotion heat map, aligned to the photo's edges, at most `MASK_SIDE` pixels long."""
        guide_image = downscale(self.detected_scene.pixels, MASK_SIDE)
        return snap_to_edges(self.coarse_heat, guide_image).clamp(0, 1)

    @cached_property
    def layers(self) -> Layers:
        """The sky, subject and depth layers, with the user's replacements."""
        user_layers = self.options.sky, self.options.depth, self.options.mask
        return Layers(self.photo.content, self.detected_scene, self.coarse_layers, *user_layers)

    @cached_property
    def small_mask(self) -> Tensor:
        """The region at the size of `heat`, without the pixels excluded from the repaint."""
        options, heat, (height, width) = self.options, self.heat, self.heat.shape
        if options.mask is not None:
            mask = resize(options.mask, height, width)
        else:
            if options.spare_people:  # threshold the heat map outside the people mask
                people = resize(self.detected_scene.people_mask, height, width)
                heat = heat * self._compute_edit_weight(people)
            mask = threshold_heat_map(heat, options.coverage, options.largest_only)
        excluded = self._compute_exclusion_mask(height, width)
        return mask if excluded is None else (mask - excluded).clamp_(min=0)

    @cached_property
    def patch_mask(self) -> Tensor:
        """The region on the image encoder's patch grid."""
        return resize(self.small_mask, ENCODER_GRID, ENCODER_GRID).clamp(min=0)

    @property
    def subject(self) -> Tensor:
        """The subject mask for a look's lighting and focus effects: the region plus all people."""
        return self.small_mask.maximum(resize(self.detected_scene.people_mask, *self.heat.shape))

    @property
    def box(self) -> tuple[int, int, int, int]:
        """The bounding box in pixels of the whole photo: left, top, right, bottom."""
        return self.photo.get_pixel_box(Box.from_mask(self.small_mask))

    def compute_photo_mask(self) -> Tensor:
        """Return the mask at the size of the whole photo, with 0 in any border area."""
        return self.photo.pad_mask(self.compute_mask(*self.photo.content.shape[-2:]))

    def compute_mask(self, height: int, width: int) -> Tensor:
        """Return the mask as [height, width]. It is feathered unless `options.mask` is set."""
        mask = self.options.mask
        if mask is None:
            working_mask = resize(self.small_mask, *self.detected_scene.pixels.shape[-2:])
            mask = feather_mask(working_mask, self.options.feather)
        if (excluded := self._compute_exclusion_mask(height, width)) is None:
            return resize(mask, height, width)
        return self._compute_edit_weight(excluded).mul_(resize(mask, height, width))

    def compute_repaint_protection(self, content: ImageBuffer) -> Tensor | None:
        """Return the source's blend weight for each pixel of `content`, or None if unprotected."""
        options, size = self.options, content.shape[-2:]
        if options.spare_people and options.whole_frame:
            # A whole-frame repaint changes the lighting, so a box mask would leave visible edges.
            people = compute_people_mask(self.layers, content)
            excluded = merge_masks([options.protect, people], *size)
        else:
            excluded = self._compute_exclusion_mask(*size)
        return None if excluded is None else compute_protection(excluded, content, options.feather)

    def _compute_exclusion_mask(self, height: int, width: int) -> Tensor | None:
        people = self.detected_scene.people_mask if self.options.spare_people else None
        return merge_masks([self.options.protect, people], height, width)

    def _compute_edit_weight(self, excluded: Tensor) -> Tensor:
        """Return a weight that is 0 inside `excluded`, and increases to 1 with distance from it."""
        solid = excluded.masked_fill(excluded >= 0.5, 1)
        return feather_mask(solid, _EXCLUSION_FEATHER * self.options.feather).neg_().add_(1)
