"""A data set's labels as one task needs them, made once so that forked workers share them."""

import pathlib
from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

import cv2
import numpy as np

from .. import annotations
from ..annotations import FRACTIONS, Annotations
from ..datasets import DatasetIndex, Problem
from ..datasets.formats.yolo.files import as_rows
from ..geometry import Floats, Size
from ..geometry.polygons import Indices, Polygons, starts_of
from ..pictures.description import Description

Task = Literal["detect", "segment", "pose", "obb"]

OUTLINE_TASKS = ("segment", "obb")
_PARSED_AT_ONCE = 4096  # outlines, to bound the memory that their text and doubles take


class LabelTable:
    """Every picture's objects but the crowds, in fractions, in flat arrays.

    Attributes:
        flip_idx: for the pose task, the point that each becomes in a mirror, if that is known.
    """

    def __init__(self, index: DatasetIndex, task: Task | None, flip_idx: Sequence[int] | None):
        self._index = index
        self._task = task
        rows, starts = index.rows_of(slice(None))
        is_single = ~index.objects.crowd[rows]
        rows = rows[is_single]
        self._starts = starts_of(is_single)[starts]
        self._objects = index.objects_at(rows, outlines=False)
        self._rows = as_rows(self._objects)
        self._outlines = _outlines_of(index, rows, task) if task in OUTLINE_TASKS else None
        self._keypoints = None
        self.flip_idx = None
        if task == "pose":
            self._keypoints = _keypoints_of(index, self._objects)
            stated = index.pose.flip if flip_idx is None else flip_idx
            self.flip_idx = _checked_flip(stated, self._keypoints.shape[1], index.source)

    @property
    def object_count(self) -> int:
        return len(self._rows)

    def rows(self, number: int, picture: Description | None) -> Floats:
        """float32 (n, 5) in 0..1 of the upright picture, or as drawn if there is none."""
        first, end = self._starts[number : number + 2].tolist()
        orientation = self._index.orientation_of_labels(number, picture) if picture else 1
        if orientation == 1:
            return self._rows[first:end].copy()
        return as_rows(annotations.turned(self._objects[first:end], orientation))

    def objects(self, number: int, picture: Description, size: Size) -> Annotations:
        """In the pixels of the upright picture, once that is scaled to `size`."""
        orientation = self._index.orientation_of_labels(number, picture)
        upright = annotations.turned(self._as_drawn(number), orientation)
        objects = annotations.resized(upright, size)
        if self._task == "obb" and objects.polygons is not None:
            if not self._objects.is_rotated:
                objects.polygons = smallest_rectangles(objects.polygons)
            objects.is_rotated = True
        return objects

    def _as_drawn(self, number: int) -> Annotations:
        first, end = self._starts[number : number + 2].tolist()
        every = self._objects
        objects = annotations.adopt(
            every.xyxy[first:end],
            every.class_id[first:end].copy(),
            FRACTIONS,
            difficult=every.difficult[first:end].copy(),
            truncated=every.truncated[first:end].copy(),
        )
        if self._outlines is not None:
            objects.polygons = self._outlines.between(first, end)
        if self._keypoints is not None:
            objects.keypoints = self._keypoints[first:end]
            objects.flip_idx = self.flip_idx
        return objects


def smallest_rectangles(outlines: Polygons) -> Polygons:
    """The four corners of the rotated box of least area around each outline."""
    points = outlines.points.astype(np.float32)
    starts = outlines.point_starts().tolist()
    corners = np.zeros((len(outlines), 4, 2), np.float32)
    for row, (first, end) in enumerate(pairwise(starts)):
        if end > first:
            corners[row] = cv2.boxPoints(cv2.minAreaRect(points[first:end]))
    return Polygons.of_corners(corners)


def _outlines_of(index: DatasetIndex, rows: Indices, task: Task | None) -> Polygons:
    pieces = [Polygons.none_for(0)]
    bare_count = 0
    for first in range(0, len(rows), _PARSED_AT_ONCE):
        objects = index.objects_at(rows[first : first + _PARSED_AT_ONCE])
        bare_count += int((~objects.has_outline()).sum())
        outlines = annotations.traced_outlines(objects)
        pieces.append(outlines.with_points(outlines.points.astype(np.float32)))
    if bare_count and bare_count == len(rows):
        raise _lacking(index, task, "outlines or rotated boxes")
    if bare_count:
        message = f"{bare_count} of {len(rows)} objects have no outline, so their boxes are used"
        problem = Problem(pathlib.Path(index.source), None, message)
        if problem not in index.problems:
            index.problems.append(problem)
    return Polygons.join(pieces)


def _keypoints_of(index: DatasetIndex, objects: Annotations) -> Floats:
    if objects.keypoints is None:
        raise _lacking(index, "pose", "keypoints (a YOLO config declares them with kpt_shape)")
    return objects.keypoints.astype(np.float32, copy=False)


def _lacking(index: DatasetIndex, task: Task | None, needed: str) -> ValueError:
    return ValueError(f"{index.source}: task={task!r} needs {needed}, and it has none")


def _checked_flip(flip: Sequence[int] | None, count: int, source: str) -> tuple[int, ...] | None:
    if flip is None:
        return (0,) if count == 1 else None
    if sorted(flip) != list(range(count)):
        raise ValueError(
            f"{source}: expected flip_idx to hold each of 0 to {count - 1} once, found {list(flip)}"
        )
    return tuple(map(int, flip))
