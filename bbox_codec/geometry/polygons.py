"""Many objects' outlines in flat arrays. An outline has any number of parts, and may have none."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._native import polygons as native
from .sizes import Size

Points = NDArray[np.floating[Any]]  # (count, 2)
Starts = NDArray[np.int64]
Indices = NDArray[np.intp]

_CORNERS_OF_A_BOX = [0, 1, 2, 1, 2, 3, 0, 3]
_MOST_IN_A_BYTE = 255


def starts_of(lengths: ArrayLike) -> Starts:
    """Where runs of these lengths start, and then where the last one ends."""
    lengths = np.asarray(lengths, np.int64)
    starts = np.zeros(len(lengths) + 1, np.int64)
    lengths.cumsum(out=starts[1:])
    return starts


def lengths_of(starts: Starts) -> Indices:
    return (starts[1:] - starts[:-1]).astype(np.intp, copy=False)


def spans(firsts: Starts, ends: Starts) -> tuple[Indices, Starts]:
    """Every index from each first to its end, and where each span starts among those."""
    lengths = (ends - firsts).astype(np.intp, copy=False)
    starts = starts_of(lengths)
    shifts = (firsts - starts[:-1]).astype(np.intp, copy=False)
    return np.arange(starts[-1], dtype=np.intp) + shifts.repeat(lengths), starts


@dataclass(frozen=True, eq=False)
class Polygons:
    """`polygons[i]` is object i's parts, each an array of (x, y) rows.

    Attributes:
        points: the x and y of every part's points, one part after another.
        part_starts: where each part starts among the points, and then their end.
        object_starts: where each object starts among the parts, and then their end.
    """

    points: Points
    part_starts: Starts
    object_starts: Starts

    @classmethod
    def of(cls, objects: Sequence[Sequence[ArrayLike]]) -> "Polygons":
        """From each object's parts, as rows or as flat lists of x and y."""
        parts = [np.asarray(part, np.float64).reshape(-1, 2) for part in chain(*objects)]
        points = np.concatenate([np.empty((0, 2)), *parts])
        return cls(points, starts_of(list(map(len, parts))), starts_of(list(map(len, objects))))

    @classmethod
    def of_corners(cls, corners: NDArray[Any]) -> "Polygons":
        """One part for each object, from an array of shape (objects, points, 2)."""
        count, points, _ = corners.shape
        objects = np.arange(count + 1, dtype=np.int64)
        return cls(corners.reshape(-1, 2), objects * points, objects)

    @classmethod
    def of_boxes(cls, xyxy: NDArray[Any]) -> "Polygons":
        return cls.of_corners(xyxy[:, _CORNERS_OF_A_BOX].reshape(-1, 4, 2))

    @classmethod
    def none_for(cls, count: int) -> "Polygons":
        return cls(
            np.empty((0, 2), np.float32), np.zeros(1, np.int64), np.zeros(count + 1, np.int64)
        )

    @classmethod
    def join(cls, many: Sequence["Polygons"]) -> "Polygons":
        return cls(
            np.concatenate([each.points for each in many]),
            starts_of(np.concatenate([lengths_of(each.part_starts) for each in many])),
            starts_of(np.concatenate([each.part_counts() for each in many])),
        )

    def __len__(self) -> int:
        return len(self.object_starts) - 1

    def __getitem__(self, index: int) -> list[Points]:
        index = range(len(self))[index]
        first, end = self.object_starts[index : index + 2].tolist()
        edges = self.part_starts[first : end + 1].tolist()
        return [self.points[start:stop] for start, stop in pairwise(edges)]

    def part_counts(self) -> Indices:
        return lengths_of(self.object_starts)

    def point_starts(self) -> Starts:
        """Where each object starts among the points, and then their end."""
        return self.part_starts[self.object_starts]

    def take(self, rows: NDArray[np.integer[Any]]) -> "Polygons":
        parts, object_starts = spans(self.object_starts[rows], self.object_starts[rows + 1])
        points, part_starts = spans(self.part_starts[parts], self.part_starts[parts + 1])
        return Polygons(self.points.take(points, 0), part_starts, object_starts)

    def between(self, first: int, end: int) -> "Polygons":
        """A run of objects, which shares its points."""
        object_starts = self.object_starts[first : end + 1]
        part_starts = self.part_starts[object_starts[0] : object_starts[-1] + 1]
        points = self.points[part_starts[0] : part_starts[-1]]
        return Polygons(points, part_starts - part_starts[0], object_starts - object_starts[0])

    def with_points(self, points: Points) -> "Polygons":
        return Polygons(points, self.part_starts, self.object_starts)

    def with_others(self, rows: Indices, others: "Polygons") -> "Polygons":
        """A copy in which the objects at `rows` have the outlines of `others`."""
        if not len(rows):
            return self
        order = np.arange(len(self))
        order[rows] = len(self) + np.arange(len(rows))
        return Polygons.join([self, others]).take(order)

    def bounds(self) -> NDArray[Any]:
        """Each object's x1, y1, x2 and y2, which are zeros if it has no points."""
        starts = self.point_starts()
        has_points = starts[1:] > starts[:-1]
        firsts = starts[:-1][has_points].astype(np.intp)
        xyxy = np.zeros((len(self), 4), self.points.dtype)
        if len(firsts):
            xyxy[has_points, :2] = np.minimum.reduceat(self.points, firsts)
            xyxy[has_points, 2:] = np.maximum.reduceat(self.points, firsts)
        return xyxy

    def areas(self) -> NDArray[np.float64]:
        """The sum of each object's parts."""
        lengths = lengths_of(self.part_starts)
        following = np.arange(1, len(self.points) + 1)
        is_used = lengths > 0
        following[self.part_starts[1:][is_used] - 1] = self.part_starts[:-1][is_used]
        x, y = self.points.T.astype(np.float64)
        crossed = np.concatenate([[0], (x * y[following] - y * x[following]).cumsum()])
        part_areas = abs(np.diff(crossed[self.part_starts])) / 2
        totals: NDArray[np.float64] = np.concatenate([[0], part_areas.cumsum()])
        return np.diff(totals[self.object_starts])

    def clipped(self, size: Size, start: tuple[int, int] = (0, 0)) -> "Polygons":
        """The parts from `start` to `size`. One that lies outside is left without points."""
        rings = native.Rings(self.points, self.part_starts)
        for is_y, low, high in zip((False, True), start, size):
            values = self.points[:, int(is_y)]
            if values.min(initial=low) < low:
                rings = native.clip(rings, low, is_y, keeps_lower=False)
            if values.max(initial=high) > high:
                rings = native.clip(rings, high, is_y, keeps_lower=True)
        return Polygons(rings.points, rings.starts, self.object_starts)

    def masks(self, size: Size) -> NDArray[np.bool_]:
        """For each object, the pixels whose centres are inside any of its parts."""
        width, height = size
        masks = np.zeros((len(self), height, width), np.bool_)
        owners = np.arange(len(self)).repeat(self.part_counts())
        native.fill(
            native.Rings(self.points, self.part_starts), masks, owners, np.ones_like(owners)
        )
        return masks

    def number_map(self, size: Size) -> NDArray[np.uint8] | NDArray[np.int32]:
        """For each pixel, 1 + the last object that holds its centre, or 0. uint8 if that fits."""
        width, height = size
        if len(self) <= _MOST_IN_A_BYTE:
            plane = np.zeros((1, height, width), np.uint8)
            numbers = np.arange(1, len(self) + 1).repeat(self.part_counts())
            rings = native.Rings(self.points, self.part_starts)
            native.fill(rings, plane, np.zeros_like(numbers), numbers)
            return plane.reshape(height, width)
        whole = np.zeros((height, width), np.int32)
        for first in range(0, len(self), _MOST_IN_A_BYTE):
            layer = self.between(first, min(first + _MOST_IN_A_BYTE, len(self))).number_map(size)
            np.copyto(whole, layer.astype(np.int32) + first, where=layer > 0)
        return whole
