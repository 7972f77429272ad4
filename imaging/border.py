"""Detect a uniform border around a photo, such as letterbox bars or a print margin."""

from statistics import fmean
from typing import NamedTuple

import torch
from torch import Tensor

from ..core.box import Box
from .buffers import ImageBuffer, view_area

_SAMPLES_PER_LINE = 192
_COLOUR_TOLERANCE = 6 / 255  # mean over the channels; above the noise of JPEG
_MAX_UNIFORM_COVERAGE = 0.03  # fraction of a border line that may differ from the border colour
_MIN_STRAIGHT_COVERAGE = 0.9  # fraction of the first content line that must differ from it
_MIN_PARTIAL_COVERAGE = 0.4  # that fraction if part of the content has the border colour
_RINGING_WIDTH = 8  # lines next to an edge with JPEG ringing artefacts
_MIN_CONTENT_AREA = 0.15  # fraction of the image, between two bars
_MIN_FRAMED_AREA = 0.35  # fraction of the image, inside four unequal margins
_MIN_AREA_BESIDE_STRIP = 0.65  # fraction of the image, next to one black or white strip
_MIN_FRAMED_COVERAGE = 0.7  # of a frame's sides, whose corners may be rounded
_MIN_TEXT_COVERAGE = 0.005  # fraction of a strip that a caption covers
_MIN_SPAN_COVERAGE = 0.6  # of a content line, relative to the line with the highest coverage
_MAT_TOLERANCE, _BAR_TOLERANCE = 2, 1  # pixels by which equal margins or bars may differ
_MIN_IMAGE_SIZE = 4 * _RINGING_WIDTH  # pixels; a smaller image is not searched for a border
_MAX_NESTING = 2  # for example, letterbox bars inside a white margin


class _Side(NamedTuple):
    """The measurements of the border on one side of an image."""

    thickness: int  # in lines
    coverage: float  # fraction of the first content line that differs from the border colour

    @property
    def is_straight(self) -> bool:
        return self.thickness > 0 and self.coverage >= _MIN_STRAIGHT_COVERAGE


def find_content_box(image: ImageBuffer) -> Box:
    """Return the box inside the border of `image`, or the whole image if it has no border."""
    height, width = image.shape[-2:]
    top, bottom, left, right = 0, height, 0, width
    for _ in range(_MAX_NESTING):
        margins = _measure_margins(view_area(image, (slice(top, bottom), slice(left, right))))
        if not any(margins):
            break
        top, bottom = top + margins[0], bottom - margins[1]
        left, right = left + margins[2], right - margins[3]
    return Box(left / width, top / height, right / width, bottom / height)


def _measure_margins(image: ImageBuffer) -> list[int]:
    """Return the thickness of the top, bottom, left and right border, in pixels."""
    height, width = image.shape[-2:]
    no_border = [0, 0, 0, 0]
    if min(height, width) < _MIN_IMAGE_SIZE:
        return no_border
    columns = slice(None, None, max(1, width // _SAMPLES_PER_LINE))
    rows = slice(None, None, max(1, height // _SAMPLES_PER_LINE))
    edges = image[:, :1, columns], image[:, -1:, columns], image[:, rows, :1], image[:, rows, -1:]
    if (colour := _find_uniform_colour(edges)) is None:
        return no_border
    # For each row, and for each column: the distance of its samples from the border colour.
    by_row = (image[..., columns] - colour).abs_().mean(0)
    by_column = (image[:, rows] - colour).abs_().mean(0).T
    row_span, column_span = _find_content_span(by_row), _find_content_span(by_column)
    if not (row_span and column_span):
        return no_border
    sides = [
        *_measure_sides(by_row, row_span, column_span, columns.step),
        *_measure_sides(by_column, column_span, row_span, rows.step),
    ]
    top, bottom, left, right = sides
    thicknesses = [*_get_thicknesses(top, bottom), *_get_thicknesses(left, right)]
    if sum(side.thickness > 0 for side in sides) > 2:
        is_border = _is_frame(sides, _compute_content_area(thicknesses, height, width))
        return thicknesses if is_border else no_border
    if _is_bar_pair(top, bottom) or _is_bar_pair(left, right):
        is_border = _compute_content_area(thicknesses, height, width) >= _MIN_CONTENT_AREA
        return thicknesses if is_border else no_border
    # A blank white band at the top is more likely an overexposed sky above a sea horizon.
    is_blank = _compute_coverage(by_row[: top.thickness].flatten()) < _MIN_TEXT_COVERAGE
    is_white = colour.min() > 1 - _COLOUR_TOLERANCE and not (top.thickness and is_blank)
    is_border = (
        (is_white or colour.max() < _COLOUR_TOLERANCE)
        and any(side.is_straight for side in sides)
        and _compute_content_area(thicknesses, height, width) >= _MIN_AREA_BESIDE_STRIP
    )
    return thicknesses if is_border else no_border


def _compute_content_area(margins: list[int], height: int, width: int) -> float:
    """Return the fraction of the image inside `margins` (top, bottom, left, right)."""
    return (1 - sum(margins[:2]) / height) * (1 - sum(margins[2:]) / width)


def _is_frame(sides: list[_Side], content_area: float) -> bool:
    """Return whether `sides` form a frame. A small `content_area` needs four equal margins.

    A small rectangle with unequal margins is more likely an object on a uniform background.
    """
    thicknesses, coverages = zip(*sides, strict=True)
    is_mat = max(thicknesses) - min(thicknesses) <= _MAT_TOLERANCE
    has_edges = min(coverages) >= _MIN_FRAMED_COVERAGE or (
        fmean(coverages) >= _MIN_FRAMED_COVERAGE and any(side.is_straight for side in sides)
    )
    return has_edges and content_area >= (_MIN_CONTENT_AREA if is_mat else _MIN_FRAMED_AREA)


def _is_bar_pair(first: _Side, second: _Side) -> bool:
    """Return whether the opposite sides `first` and `second` are letterbox or pillarbox bars."""
    is_symmetric = abs(first.thickness - second.thickness) <= _BAR_TOLERANCE
    min_coverage = _MIN_PARTIAL_COVERAGE if is_symmetric else _MIN_STRAIGHT_COVERAGE
    has_both = first.thickness > 0 and second.thickness > 0
    return has_both and max(first.coverage, second.coverage) >= min_coverage


def _find_uniform_colour(edges: tuple[Tensor, ...]) -> Tensor | None:
    """Return the colour [3, 1, 1] of the first uniform edge in `edges`, or None."""
    for edge in edges:
        colour = edge.flatten(1).median(1).values.view(3, 1, 1)
        if _compute_coverage((edge - colour).abs().mean(0).flatten()) <= _MAX_UNIFORM_COVERAGE:
            return colour
    return None


def _compute_coverage(distances: Tensor) -> Tensor:
    """Return the fraction of `distances` [..., N] above `_COLOUR_TOLERANCE` on the last axis."""
    return (distances > _COLOUR_TOLERANCE).float().mean(-1)


def _find_content_span(distances: Tensor) -> range:
    """Return the index range of the content lines in `distances`, excluding subtitles in a bar."""
    coverage = _compute_coverage(distances)
    [indices] = torch.where(coverage > _MIN_SPAN_COVERAGE * coverage.max())
    return range(int(indices[0]), int(indices[-1]) + 1) if len(indices) else range(0)


def _measure_sides(distances: Tensor, span: range, cross_span: range, step: int) -> list[_Side]:
    """Return the borders before and after `span` in `distances` [lines, samples].

    Only samples in `cross_span` are used. `step` is the sample stride within a line.
    """
    distances = distances[:, cross_span.start // step : (cross_span.stop - 1) // step + 1]
    return [
        _measure_side(distances, span.start),
        _measure_side(distances.flip(0), len(distances) - span.stop),
    ]


def _measure_side(distances: Tensor, content_start: int) -> _Side:
    """Measure the border before line `content_start` of `distances` [lines, samples]."""
    coverage = _compute_coverage(distances)
    [uniform_lines] = torch.where(coverage[:content_start] <= _MAX_UNIFORM_COVERAGE)
    if not len(uniform_lines):
        return _Side(0, 1.0)
    start = int(uniform_lines[-1])
    # The edge is the largest gradient, because ringing and chroma subsampling blur it.
    steps = distances[start : start + _RINGING_WIDTH + 2].mean(1).diff()
    thickness = start + 1 + int(steps.argmax())
    contrast = (distances[thickness] - distances[max(0, thickness - 2)]).abs()
    return _Side(thickness, float(_compute_coverage(contrast)))


def _get_thicknesses(first: _Side, second: _Side) -> list[int]:
    """Return the thicknesses of the opposite sides `first` and `second`.

    A side with low coverage is clamped to the thickness of the other side.
    """
    return [
        side.thickness
        if side.coverage >= _MIN_PARTIAL_COVERAGE
        else min(side.thickness, opposite.thickness)
        for side, opposite in ((first, second), (second, first))
    ]
