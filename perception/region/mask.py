"""Converting a heat map to a binary mask that is aligned with the image's edges."""

import networkx as nx
import numpy as np
import torch
from torch import Tensor

from ...imaging.filters import box_blur
from ...imaging.layout import to_channels_first, to_channels_last
from ...imaging.resampling import downscale, resize

MASK_SIDE = 224  # maximum longer side of a heat map, in pixels

_GUIDE_RADIUS = 2  # pixels, of the guided filter's window
_MIN_EDGE_CONTRAST = 0.04  # the root of the guided filter's regulariser
_MIN_COVERAGE, _MAX_COVERAGE = 0.03, 0.85  # fractions of the image, unless a coverage is set
_HEAT_EXPONENT = 1.7  # moves the moderate heat around a subject into the background class
_HISTOGRAM_BINS = 64
_SMOOTHING_RADIUS = 2  # pixels, of the majority filter
# A component is kept if it reaches either fraction: of the largest one, or of the image.
_MIN_RELATIVE_COMPONENT_AREA, _MIN_COMPONENT_AREA = 0.1, 0.02
# Holes below these fractions of the image are filled: at the image's border, and enclosed.
_MIN_BORDER_HOLE_AREA, _MIN_ENCLOSED_HOLE_AREA = 0.02, 0.06


def snap_to_edges(heat: Tensor, guide_image: Tensor) -> Tensor:
    """Upsample `heat` [h, w] to `guide_image` [3, H, W] with the guided filter (He et al.)."""
    guide = downscale(guide_image, MASK_SIDE // 2)
    heat = resize(heat, *guide.shape[-2:])
    mean_colour, mean_heat = box_blur(guide, _GUIDE_RADIUS), box_blur(heat, _GUIDE_RADIUS)
    regulariser = torch.eye(3).view(3, 3, 1, 1) * _MIN_EDGE_CONTRAST**2
    covariance = box_blur(guide[:, None] * guide, _GUIDE_RADIUS) + regulariser
    covariance -= mean_colour[:, None] * mean_colour
    cross_covariance = box_blur(guide * heat, _GUIDE_RADIUS) - mean_colour * mean_heat
    # `solve` takes one 3 x 3 system for each pixel, on the last axes.
    slope = torch.linalg.solve(covariance.permute(2, 3, 0, 1), to_channels_last(cross_covariance))
    slope = to_channels_first(slope)
    coefficients = torch.cat([slope, mean_heat - (slope * mean_colour).sum(0, keepdim=True)])
    coefficients = resize(box_blur(coefficients, _GUIDE_RADIUS), *guide_image.shape[-2:])
    return (coefficients[:3] * guide_image).sum(0) + coefficients[3]


def threshold_heat_map(heat: Tensor, coverage: float = 0, largest_only: bool = False) -> Tensor:
    """Return a binary mask [H, W] of the highest fraction `coverage` of `heat` [H, W].

    A `coverage` of 0 uses Otsu's threshold. Small components and holes are removed, and
    `largest_only` keeps only the largest component.
    """
    values = heat.flatten().numpy()
    if not coverage:
        otsu_coverage = _compute_otsu_coverage(np.abs(values) ** _HEAT_EXPONENT)
        coverage = float(np.clip(otsu_coverage, _MIN_COVERAGE, _MAX_COVERAGE))
    count = int(np.clip(round(coverage * len(values)), 1, len(values)))
    mask = np.zeros(len(values), bool)
    mask[np.argpartition(values, -count)[-count:]] = True
    mask = _remove_small_components(_smooth_mask(mask.reshape(heat.shape)), largest_only)
    return torch.from_numpy(_fill_holes(mask)).float()


def label_connected_components(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the label of each pixel of `mask`, and each label's area. Background is 0, of area 0.

    The algorithm merges the pixel runs of adjacent rows. `scipy.ndimage.label` is not used,
    because its import time exceeds this function's total run time in an edit.
    """
    is_start = np.diff(mask.astype(np.int8), prepend=0) > 0
    runs = is_start.cumsum().reshape(mask.shape) * mask
    is_contact = mask[:-1] & mask[1:] & (is_start[:-1] | is_start[1:])
    edges = zip(runs[:-1][is_contact].tolist(), runs[1:][is_contact].tolist(), strict=True)
    run_labels = np.arange(runs.max() + 1)
    for component in nx.connected_components(nx.Graph(list(edges))):
        run_labels[list(component)] = min(component)
    labels = run_labels[runs]
    return labels, np.bincount(labels[mask], minlength=1)


def _compute_otsu_coverage(values: np.ndarray) -> float:
    """Return the fraction of `values` above Otsu's threshold.

    scikit-image's `threshold_otsu` imports SciPy, which would slow down every first edit.
    """
    counts, edges = np.histogram(values, _HISTOGRAM_BINS)
    cdf = counts.cumsum() / counts.sum()
    cumulative_mean = (counts * edges[1:]).cumsum() / counts.sum()
    class_variance = (cumulative_mean[-1] * cdf - cumulative_mean) ** 2 / (cdf * (1 - cdf) + 1e-9)
    return float(1 - cdf[class_variance.argmax()])


def _smooth_mask(mask: np.ndarray) -> np.ndarray:
    """Apply a majority filter to `mask`, unless the result would be empty."""
    radius = _SMOOTHING_RADIUS
    padded = torch.from_numpy(np.pad(mask, radius, "symmetric"))
    smoothed = box_blur(padded, radius)[radius:-radius, radius:-radius].numpy() > 0.5
    return smoothed if smoothed.any() else mask


def _remove_small_components(mask: np.ndarray, largest_only: bool) -> np.ndarray:
    labels, areas = label_connected_components(mask)
    min_area = areas.max()
    if not largest_only:
        min_area = min(_MIN_RELATIVE_COMPONENT_AREA * min_area, _MIN_COMPONENT_AREA * mask.size)
    return (areas >= min_area)[labels]


def _fill_holes(mask: np.ndarray) -> np.ndarray:
    """Fill the small holes of `mask`, unless it would then exceed `_MAX_COVERAGE`."""
    labels, areas = label_connected_components(~mask)
    min_fractions = np.full(len(areas), _MIN_ENCLOSED_HOLE_AREA)
    border_labels = np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]])
    min_fractions[border_labels] = _MIN_BORDER_HOLE_AREA
    filled = mask | (areas < min_fractions * mask.size)[labels]
    return mask if filled.mean() > _MAX_COVERAGE else filled
