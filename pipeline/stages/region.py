"""The region stage: running perception on a photo, and locating the region to edit."""

from collections.abc import Mapping

from ...imaging.masks import validate_mask
from ...perception.layers.layers import Layers
from ...perception.layers.user_layers import check_sky_mask
from ...perception.perceiver import Perceiver
from ...perception.region.region import MASK_ROLES, Region, RegionOptions
from ...photos.masks import Mask, open_mask
from ...photos.photo import Photo
from ..options import EditOptions


def open_masks(options: EditOptions) -> dict[str, Mask]:
    """Open the masks and the depth map of `options`, and return them by option name."""
    sources = {role: getattr(options, role) for role in MASK_ROLES}
    return {role: open_mask(source, role) for role, source in sources.items() if source is not None}


def create_region_options(
    photo: Photo,
    options: EditOptions,
    masks: Mapping[str, Mask],
    whole_frame: bool = True,
    largest_only: bool = False,
) -> RegionOptions:
    """Return the `RegionOptions` for `options`, with `masks` cropped to the content of `photo`.

    Each mask is first checked by `validate_mask`.
    """
    validated = {
        role: validate_mask(mask.values, photo.buffer, role) for role, mask in masks.items()
    }
    return RegionOptions(
        options.coverage,
        options.feather,
        options.spare_people,
        options.caption or "",
        whole_frame,
        largest_only,
        **{role: photo.crop_mask(mask) for role, mask in validated.items() if mask is not None},
    )


def locate_region(perceiver: Perceiver, photo: Photo, options: RegionOptions) -> Region:
    """Return the `Region` of `photo`, computed from the (cached) maps of `perceiver`."""
    [(scene, maps)] = perceiver.compute_maps([photo.thumbnail])
    if options.sky is not None:
        check_sky_mask(options.sky, maps.layer_logits)
    return Region(photo, scene, maps.heat, maps.layer_logits, options)


def estimate_layers(perceiver: Perceiver, photo: Photo) -> Layers:
    """Return the sky, subject and depth layers of `photo`, with default options."""
    return locate_region(perceiver, photo, create_region_options(photo, EditOptions(), {})).layers
