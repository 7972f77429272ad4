"""Measurements of the sky layer: its suitability for replacement, and the horizon."""

from torch import Tensor

from ...imaging.filters import gaussian_blur, smoothstep
from .matte import Matte

# Each range gives the two edges of a smoothstep.
_INTERIOR_SIGMA = 0.015  # gaps narrower than this fraction of the longer side have no interior
_INTERIOR_RANGE = 0.8, 0.97  # of the blurred opacity
_OPEN_COVERAGE_RANGE = 0.008, 0.025  # fraction of the image that the interior must cover
_FULL_COVERAGE_RANGE = 0.8, 0.95  # a sky that fills the image is exempt from the edge test
_ROW_COVERAGE_RANGE = 0.02, 0.2  # fraction of a row that must be sky for a sky row
_MIN_HORIZON = 0.12  # fraction of the height, so that sky effects have a non-zero extent


def estimate_sky_openness(sky: Matte) -> float:
    """Return 1 for a wide `sky` with a distinct edge, and 0 for gaps in foliage or a hazy edge."""
    coverage = smoothstep(*_INTERIOR_RANGE, gaussian_blur(sky.opacity, _INTERIOR_SIGMA)).mean()
    edge_confidence = max(sky.edge_confidence, float(smoothstep(*_FULL_COVERAGE_RANGE, coverage)))
    return float(smoothstep(*_OPEN_COVERAGE_RANGE, coverage)) * edge_confidence


def estimate_horizon(sky_logits: Tensor) -> float:
    """Return the y coordinate, in 0..1, of the lowest row with sky in `sky_logits` [1, h, w]."""
    row_coverage = sky_logits.sigmoid().mean(2)[0]
    is_above_horizon = smoothstep(*_ROW_COVERAGE_RANGE, row_coverage).flip(0).cummax(0).values
    return max(_MIN_HORIZON, float(is_above_horizon.mean()))
