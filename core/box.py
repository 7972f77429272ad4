"""An axis-aligned box in normalised coordinates."""

from __future__ import annotations

from typing import NamedTuple

from torch import Tensor

_CONTEXT_FRACTION = 0.2  # margin on each side, as a fraction of the box's size
_MIN_CONTEXT_MARGIN = 0.04  # lower bound of that margin, as a fraction of the photo's size
_MIN_UNION_AREA = 1e-9  # avoids a division by zero for two empty boxes


class Box(NamedTuple):
    """A box whose edges are fractions of the photo's width and height."""

    left: float = 0.0
    top: float = 0.0
    right: float = 1.0
    bottom: float = 1.0

    @classmethod
    def from_mask(cls, mask: Tensor) -> Box:
        """Return the bounding box of `mask` [H, W], or the whole frame if `mask` is all 0."""
        rows, columns = mask.amax(1).nonzero(), mask.amax(0).nonzero()
        if not len(rows):
            return cls()
        height, width = mask.shape
        left, right = int(columns[0]) / width, (int(columns[-1]) + 1) / width
        return cls(left, int(rows[0]) / height, right, (int(rows[-1]) + 1) / height)

    @property
    def area(self) -> float:
        """The area as a fraction of the photo's area, or 0 if the edges are inverted."""
        return max(0.0, self.right - self.left) * max(0.0, self.bottom - self.top)

    def add_context_margin(self) -> Box:
        """Return the box with a margin on each side. The result may extend beyond 0..1."""
        margin_x = max(_CONTEXT_FRACTION * (self.right - self.left), _MIN_CONTEXT_MARGIN)
        margin_y = max(_CONTEXT_FRACTION * (self.bottom - self.top), _MIN_CONTEXT_MARGIN)
        return Box(
            self.left - margin_x, self.top - margin_y, self.right + margin_x, self.bottom + margin_y
        )

    def compute_intersection(self, other: Box) -> Box:
        """Return the intersection with `other`. Its area is 0 if the boxes are disjoint."""
        left, top = max(self.left, other.left), max(self.top, other.top)
        return Box(left, top, min(self.right, other.right), min(self.bottom, other.bottom))

    def compute_iou(self, other: Box) -> float:
        """Return the intersection over union of this box and `other`."""
        intersection_area = self.compute_intersection(other).area
        return intersection_area / max(_MIN_UNION_AREA, self.area + other.area - intersection_area)

    def get_slices(self, height: int, width: int) -> tuple[slice, slice]:
        """Return the row and column slices of the box in an image of `height` x `width`."""
        left, top, right, bottom = self.to_pixels(height, width)
        return slice(top, bottom), slice(left, right)

    def to_pixels(self, height: int, width: int) -> tuple[int, int, int, int]:
        """Return (left, top, right, bottom) in pixels of an image of `height` x `width`."""
        left, right = round(self.left * width), round(self.right * width)
        return left, round(self.top * height), right, round(self.bottom * height)
