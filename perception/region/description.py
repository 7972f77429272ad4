"""Labelling and captioning the objects in a region, with the image and text encoders."""

from dataclasses import dataclass

from torch import Tensor

from ...core.box import Box
from ...core.scene import Scene, SceneObject
from ..layers.user_layers import describe_depth_problem
from ..objects.caption import Caption, write_caption
from ..objects.caption_parser import apply_user_caption
from ..objects.labelling import LabelClassifier
from ..objects.subject import label_region_subject
from .region import Region

_MIN_VISIBLE_FRACTION = 0.3  # of the smaller of an object's box and the frame, to be captioned
_INSIDE_OVERLAP = 0.4  # an object with at least this overlap belongs to the region
_MIN_OVERLAP = 0.05  # an object with less overlap is never in the region


@dataclass(frozen=True, eq=False)
class RegionDescription:
    """The objects and captions of one region. Accessing its attributes runs no model."""

    scene: Scene  # the detected scene, corrected by the region's pixels and the user's caption
    detected_objects: tuple[SceneObject, ...]  # before that correction
    objects: tuple[SceneObject, ...]  # those of `scene` in the region, most salient first
    user_caption: str
    photo_parts: Caption  # of the generated caption for the whole photo
    crop_parts: Caption  # of the generated caption for the frame that a repaint receives
    warning: str  # about the user's caption or depth map

    @property
    def caption(self) -> str:
        """The caption of the whole photo."""
        return self.user_caption or self.photo_parts.format_sentence()

    @property
    def crop_caption(self) -> str:
        """The caption of the crop that is passed to the diffusion model."""
        return self.user_caption or self.crop_parts.format_sentence()


def describe_region(region: Region, labeller: LabelClassifier) -> RegionDescription:
    """Label the subject of `region`, apply the user's caption, and generate the captions."""
    options, patch_mask = region.options, region.patch_mask
    scene = labelled_scene = label_region_subject(region.detected_scene, patch_mask, labeller)
    warnings = []
    if options.caption:
        user_mask = None if options.mask is None else patch_mask
        scene = apply_user_caption(labelled_scene, options.caption, labeller, user_mask)
        warnings.append(_describe_absent_noun(scene, labelled_scene))
    if options.depth is not None:
        warnings.append(describe_depth_problem(options.depth, region.coarse_layers))
    objects = _find_objects_in_mask(scene, patch_mask)

    def write_frame_caption(frame: Box) -> Caption:
        visible_objects = (
            scene_object for scene_object in scene.objects if _is_visible(scene_object.box, frame)
        )
        return write_caption(scene, labeller.vocabulary, visible_objects, objects)

    crop_box = Box.from_mask(region.small_mask).add_context_margin().compute_intersection(Box())
    return RegionDescription(
        scene,
        region.detected_scene.objects,
        objects,
        options.caption,
        write_frame_caption(Box()),
        write_frame_caption(Box() if options.whole_frame else crop_box),
        " ".join(filter(None, warnings)),
    )


def _find_objects_in_mask(scene: Scene, patch_mask: Tensor) -> tuple[SceneObject, ...]:
    """Return the objects of `scene` in `patch_mask`, or else the object with the most overlap."""

    def compute_overlap(scene_object: SceneObject) -> float:
        # Dividing by the smaller area gives a high overlap if either mask contains the other.
        smaller_area = min(scene_object.patch_mask.sum(), patch_mask.sum()).clamp(min=1e-6)
        return float((scene_object.patch_mask * patch_mask).sum() / smaller_area)

    def compute_salience(scene_object: SceneObject) -> tuple[bool, float]:
        is_near_figure = (
            "animate" in scene_object.traits and "distant" not in scene_object.attributes
        )
        return is_near_figure, float((scene_object.patch_mask * patch_mask).sum())

    overlaps = {scene_object: compute_overlap(scene_object) for scene_object in scene.objects}
    threshold = min(_INSIDE_OVERLAP, max([*overlaps.values(), _MIN_OVERLAP]))
    inside = (scene_object for scene_object, overlap in overlaps.items() if overlap >= threshold)
    return tuple(sorted(inside, key=compute_salience, reverse=True))


def _is_visible(box: Box, frame: Box) -> bool:
    return box.compute_intersection(frame).area >= _MIN_VISIBLE_FRACTION * min(box.area, frame.area)


def _describe_absent_noun(captioned_scene: Scene, labelled_scene: Scene) -> str:
    """Return a warning if `captioned_scene` has an object absent from `labelled_scene`, or ""."""
    detected_kinds = {scene_object.category for scene_object in labelled_scene.objects}
    for scene_object in captioned_scene.objects:
        is_foreground = not scene_object.is_background and "plant" not in scene_object.traits
        if is_foreground and scene_object.category not in detected_kinds:
            return f'The caption\'s "{scene_object.name}" was not found in this photo.'
    return ""
