"""Maps a decoder's boxes and points from model pixels to one source picture."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from . import planes
from ._placement import Placement, columns_of, unplace
from .planes import Floats
from .sizes import Size

_ROUNDED_GAINS = 0.01  # a letterbox rounds its sides, so its two gains can differ by this much
# Operands that are this long need no broadcast, which takes NumPy longer than a frame's work.
_BOX_VALUES = 4 * 300
_KEPT_VALUES = 4 * 50  # up to here, slicing the operands is a large part of the work
_POINT_VALUES = 3 * 17 * 24


class Unmapping:
    """Each method may change the array that it is given."""

    def __init__(self, size: Size, placement: Placement) -> None:
        self.size = size
        self.placement = placement
        self._gain, self._pad = columns_of(placement, 4)
        self._limits = planes.sides_of(size)
        self._box_operands = _repeated([placement.gain, placement.pad, (0, 0), size], _BOX_VALUES)
        self._operands_by_count: dict[int, list[Floats]] = {}

    def boxes(self, corners: Floats) -> Floats:
        """From x1, y1, x2 and y2 of one box after another to rows in source pixels, clamped."""
        count = len(corners)
        rows = corners.reshape(-1, 4)
        if count > _BOX_VALUES:
            return self._many_boxes(rows.T.copy()).T
        gain, pad, zeros, limits = self._operands_by_count.get(count) or self._operands(count)
        unplace(corners, gain, pad)
        planes.clamp(corners, limits, zeros, corners)
        return rows

    def _operands(self, count: int) -> list[Floats]:
        operands = [operand[:count] for operand in self._box_operands]
        if count <= _KEPT_VALUES:
            self._operands_by_count[count] = operands
        return operands

    def _many_boxes(self, xyxy: Floats) -> Floats:
        unplace(xyxy, self._gain, self._pad)
        return planes.clamp(xyxy, self._limits, out=xyxy)

    def points(self, points: Floats) -> Floats:
        """From (points, 3, detections) to (detections, points, 3) in source pixels, clamped."""
        rows = points.transpose(2, 0, 1).copy()
        values = rows.reshape(-1)
        gain, pad, low, high = self._point_operands
        for start in range(0, len(values), _POINT_VALUES):
            part = values[start : start + _POINT_VALUES]
            count = len(part)
            unplace(part, gain[:count], pad[:count])
            planes.clamp(part, high[:count], low[:count], part)
        return rows

    @cached_property
    def _point_operands(self) -> tuple[Floats, ...]:
        """These leave each third value, the visibility, as it is."""
        gain, pad = self.placement
        rows = [(*gain, 1), (*pad, 0), (0, 0, -math.inf), (*self.size, math.inf)]
        return _repeated(rows, _POINT_VALUES)

    def rotated(self, obb: Floats) -> Floats:
        """Planes of cx, cy, w, h and radians to source pixels. Returns their clamped hulls."""
        unplace(obb[:2], self._gain[:2], self._pad[:2])
        gain_x, gain_y = self.placement.gain
        if math.isclose(gain_x, gain_y, rel_tol=_ROUNDED_GAINS):
            obb[2:4] /= self._gain[:2]
        else:
            _unstretch(obb, gain_x, gain_y)
        hull = planes.obb_hull(obb)
        return planes.clamp(hull, self._limits, out=hull)

    def clip_in_model(self, xyxy: Floats) -> None:
        """Clamps boxes to where the picture lies, leaving them in model pixels."""
        far_edges = self._limits * self._gain + self._pad
        planes.clamp(xyxy, far_edges, self._pad, xyxy)


def _repeated(patterns: Sequence[Sequence[float]], length: int) -> tuple[Floats, ...]:
    """Each pattern over and over. The start of one fits any count."""
    rows = np.array(patterns, np.float32)
    return tuple(np.tile(rows, length // rows.shape[1]))


def _unstretch(obb: Floats, gain_x: float, gain_y: float) -> None:
    """A stretch changes each side by where it points, and turns it too."""
    width, height, angle = obb[2:]
    cos = np.cos(angle)
    sin = np.sin(angle)
    along_x = cos / gain_x
    along_y = sin / gain_y
    width *= np.hypot(along_x, along_y)
    height *= np.hypot(sin / gain_x, cos / gain_y)
    angle += np.arctan2(cos * along_y - sin * along_x, cos * along_x + sin * along_y)
