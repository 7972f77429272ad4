"""The depth terms of the segmentation head's loss."""

import torch

from emokgedit.perception.layers.segmentation_head import MASK_CLASSES
from emokgedit.training.layers.annotated_dataset import create_empty_targets
from emokgedit.training.layers.losses import compute_layer_loss


def compute_depth_only_loss(depth_logits, target, weight):
    """Return the loss of one sample whose mask logits are 0."""
    logits = torch.zeros(target.shape)
    logits[-1] = depth_logits
    return compute_layer_loss(logits[None], target[None], weight[None])


def test_annotated_depth_has_lower_loss_than_its_inversion():
    target, weight = create_empty_targets()
    ramp = torch.linspace(-2, 2, target.shape[1])[:, None]
    target[-1], weight[-1] = ramp.sigmoid(), 1
    correct, inverted = (compute_depth_only_loss(sign * ramp, target, weight) for sign in (1, -1))
    assert correct < inverted


def test_unannotated_subject_has_lower_loss_in_front_of_background():
    target, weight = create_empty_targets()
    subject_mask = target[MASK_CLASSES.index("subject")]
    subject_mask[10:40, 10:30] = 1
    near, far = (compute_depth_only_loss(sign * subject_mask, target, weight) for sign in (4, -4))
    assert near < far
