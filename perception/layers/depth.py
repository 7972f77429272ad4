"""Splitting one depth map into a land (non-sky background) depth map and a subject depth map.

Maps and opacities are [1, h, w] in 0..1, and a depth of 1 is nearest. Sigmas are fractions of the
longer side, and each range gives the two edges of a smoothstep.
"""

import torch
from torch import Tensor

from ...imaging.filters import apply_normalised_convolution, gaussian_blur, smoothstep
from ...imaging.resampling import make_coordinate_grid
from .user_layers import calibrate_depth

# The estimated depth is blurred, so near an edge it is valid for neither side. These select the
# land away from the subject and the sky, and the subject's interior, from the blurred opacities.
_SUBJECT_MARGIN_SIGMA, _SUBJECT_MARGIN_RANGE = 0.025, (0.12, 0.01)
_SKY_MARGIN_SIGMA, _SKY_MARGIN_RANGE = 0.015, (0.45, 0.1)
_INTERIOR_SIGMA, _INTERIOR_RANGE = 0.012, (0.6, 0.98)

_LAND_WEIGHT_FLOOR, _SUBJECT_WEIGHT_FLOOR = 1e-5, 1e-3  # for a layer that has no interior
_LAND_SIGMA, _SUBJECT_SIGMA = 0.008, 0.01  # smoothing of each estimated layer
_USER_DEPTH_SIGMA = 0.003  # smaller, since a user's map has sharp edges
_TOP_ROW_GAIN, _VERTICAL_GAIN = 0.45, 0.55  # a linear ramp on outdoor depth, to 1 at the bottom


def estimate_layer_depths(depth: Tensor, sky: Tensor, subject: Tensor, is_outdoors: bool) -> Tensor:
    """Return the land's and the subject's depth [2, 1, h, w], each extrapolated from `depth`."""
    subject_margin = gaussian_blur(subject, _SUBJECT_MARGIN_SIGMA)
    is_reliable = smoothstep(*_SUBJECT_MARGIN_RANGE, subject_margin)
    is_reliable = is_reliable * smoothstep(
        *_SKY_MARGIN_RANGE, gaussian_blur(sky, _SKY_MARGIN_SIGMA)
    )
    land_weight = (1 - sky) * (1 - subject) * (is_reliable + _LAND_WEIGHT_FLOOR)
    land_depth = apply_normalised_convolution(depth, land_weight, _LAND_SIGMA)
    interior = smoothstep(*_INTERIOR_RANGE, gaussian_blur(subject, _INTERIOR_SIGMA))
    subject_weight = interior + _SUBJECT_WEIGHT_FLOOR * subject
    subject_depth = apply_normalised_convolution(depth, subject_weight, _SUBJECT_SIGMA)
    if is_outdoors:  # an aerial view of a town has no ground plane, but still recedes upward
        y, _ = make_coordinate_grid(*depth.shape[1:])
        land_depth = land_depth * (_TOP_ROW_GAIN + _VERTICAL_GAIN * y)
    return torch.stack([land_depth, subject_depth])


def split_user_depth(nearness: Tensor, estimate: Tensor, sky: Tensor, subject: Tensor) -> Tensor:
    """Calibrate `nearness` against `estimate`, and return land and subject depths [2, 1, h, w]."""
    land = (1 - sky) * (1 - subject)
    depth = calibrate_depth(nearness, estimate, land > 0.5)
    return torch.stack(
        [
            apply_normalised_convolution(depth, opacity**2, _USER_DEPTH_SIGMA)
            for opacity in (land, subject + _SUBJECT_WEIGHT_FLOOR)
        ]
    )
