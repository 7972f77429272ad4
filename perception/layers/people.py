"""The full-resolution mask of the people in an image."""

import torch
from torch import Tensor

from ...imaging.buffers import ImageBuffer
from ...imaging.filters import gaussian_blur
from ...imaging.resampling import resize
from ..embeddings import compute_box_coverage
from .layers import Layers
from .matte import compute_matte, upsample_matte
from .postprocessing import SATURATED_LOGIT
from .segmentation_head import MASK_CLASSES

_MATTE_RADIUS = 0.004  # fraction of the longer side within which the edge is refined by colour
_LOGIT_GAIN = 2  # gives the mask more weight against the colour evidence
_INTERIOR_SIGMA, _MIN_INTERIOR_COVERAGE = 0.02, 0.95  # select the mask's interior pixels
_OPAQUE_COEFFICIENTS = 0.0, 0.0, 0.0, 2.0  # of a matte that is 1 for every colour
_MIN_BOX_COVERAGE = 0.15  # fraction of a detected person's box that the mask must cover


def compute_people_mask(layers: Layers, image: ImageBuffer) -> Tensor:
    """Return the mask [H, W] of people in `image`, filling a box if `layers` misses its person."""
    logits = resize(_compute_people_logits(layers), *layers.colours.shape[1:])
    matte = compute_matte(layers.colours, _LOGIT_GAIN * logits, _MATTE_RADIUS)
    # Interior pixels are opaque, so that background-coloured details do not create holes.
    is_interior = gaussian_blur((logits > 0).float(), _INTERIOR_SIGMA) > _MIN_INTERIOR_COVERAGE
    opaque = torch.tensor(_OPAQUE_COEFFICIENTS).view(4, 1, 1)
    matte = matte._replace(coefficients=opaque.where(is_interior, matte.coefficients))
    mask = upsample_matte(matte, image)
    for person in (
        scene_object for scene_object in layers.scene.objects if scene_object.category == "person"
    ):
        box_mask = mask[person.box.get_slices(*mask.shape)]
        if box_mask.mean() < _MIN_BOX_COVERAGE:
            box_mask.fill_(1)
    return mask


def _compute_people_logits(layers: Layers) -> Tensor:
    """Return person logits [1, h, w] from `layers`, limited to the detected people's boxes.

    The subject layer covers a whole person, whereas the people layer has holes in their clothes. So
    the people layer is used alone where another detected object, such as a dog, may be the subject.
    """
    scene = layers.scene
    people, subject = (
        layers.logits[MASK_CLASSES.index(name)][None] for name in ("people", "subject")
    )
    others = (
        scene_object
        for scene_object in scene.objects
        if scene_object.category != "person" and not scene_object.is_environment
    )
    is_shared, is_detected = (
        resize(patch_mask[None], *people.shape[1:]) > 0
        for patch_mask in (compute_box_coverage(others), scene.people_mask)
    )
    return people.where(is_shared, people.maximum(subject)).where(is_detected, -SATURATED_LOGIT)
