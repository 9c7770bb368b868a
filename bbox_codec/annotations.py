"""The labelled objects of a picture."""

from collections.abc import Sequence
from copy import copy
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import geometry
from ._arrays import checked_copy, selected_rows
from .detections import Rows
from .geometry import Size, rings, run_lengths
from .geometry.polygons import Polygons
from .geometry.sizes import checked_pair

Coordinates = NDArray[np.floating[Any]]

FLAGS = ("crowd", "difficult", "truncated")
FRACTIONS = (1, 1)  # the size at which coordinates run from 0 to 1
_COLUMNS = ("xyxy", "class_id", *FLAGS, "keypoints", "run_lengths")


class RunLengths(NamedTuple):
    """A mask that covers a whole picture, as COCO stores it."""

    counts: run_lengths.Counts
    size: Size

    def mask(self, size: Size | None = None) -> NDArray[np.bool_]:
        """bool (height, width); at another `size`, what lies under each pixel's centre."""
        mask = run_lengths.to_mask(self.counts, self.size)
        if size is None or size == self.size:
            return mask
        columns, rows = (
            ((np.arange(new) + 0.5) * old / new).astype(np.intp)
            for new, old in zip(size, self.size)
        )
        return mask[np.ix_(rows, columns)]


class Annotations:
    """One picture's objects, in its pixels. A mask, slice or list of rows selects from every array.

    Args:
        xyxy: corners, kept as float32 (n, 4).
        class_id: kept as int32 (n,).
        size: the picture's (width, height).
        crowd: for each, whether it is a region with many objects. By default none is.
        difficult: for each, whether scoring may ignore it.
        truncated: for each, whether part of it is outside the picture or the box.
        keypoints: x, y and visibility, kept as float32 (n, K, 3). Visibility is 0 for a point that
            is not labelled, 1 for a hidden one and 2 for a visible one.
        polygons: for each, a list of parts, which are rows of x and y.
        obb: rotated boxes as cx, cy, w, h and radians. They take the place of `polygons`.

    Attributes:
        polygons: None, or the outlines. `polygons[i]` lists an object's parts, and may be empty.
        run_lengths: None, or for each object None or its mask as COCO stores it.
        is_rotated: whether the outlines are the four corners of rotated boxes.
        flip_idx: None, or the keypoint that each becomes in a mirror. Training samples have it.

    Raises:
        TypeError: if an array does not hold numbers.
        ValueError: if the shapes disagree.
    """

    xyxy: Coordinates
    class_id: NDArray[np.int32]
    crowd: NDArray[np.bool_]
    difficult: NDArray[np.bool_]
    truncated: NDArray[np.bool_]
    size: Size
    keypoints: Coordinates | None = None
    polygons: Polygons | None = None
    run_lengths: NDArray[np.object_] | None = None
    is_rotated = False
    flip_idx: Sequence[int] | None = None

    def __init__(
        self,
        xyxy: ArrayLike,
        class_id: ArrayLike,
        size: Size,
        *,
        crowd: ArrayLike | None = None,
        difficult: ArrayLike | None = None,
        truncated: ArrayLike | None = None,
        keypoints: ArrayLike | None = None,
        polygons: Sequence[Sequence[ArrayLike]] | None = None,
        obb: ArrayLike | None = None,
    ) -> None:
        self.xyxy = checked_copy("xyxy", xyxy, np.float32, (None, 4))
        count = len(self.xyxy)
        self.class_id = checked_copy("class_id", class_id, np.int32, (count,))
        self.size = checked_pair(size)
        for name, flags in zip(FLAGS, (crowd, difficult, truncated)):
            values = np.zeros(count, np.bool_) if flags is None else flags
            setattr(self, name, checked_copy(name, values, np.bool_, (count,)))
        if keypoints is not None:
            self.keypoints = checked_copy("keypoints", keypoints, np.float32, (count, None, 3))
        if obb is not None:
            corners = geometry.obb_corners(checked_copy("obb", obb, np.float32, (count, 5)))
            self.polygons = Polygons.of_corners(corners)
            self.is_rotated = True
        elif polygons is not None:
            if len(polygons) != count:
                raise ValueError(f"expected polygons for {count} objects, found {len(polygons)}")
            self.polygons = Polygons.of(polygons)

    def __len__(self) -> int:
        return len(self.class_id)

    def __getitem__(self, index: int | np.integer[Any] | Rows) -> "Annotations":
        """A copy of some objects. An integer selects one."""
        selected = selected_rows(index, len(self))
        if isinstance(selected, slice):
            rows = np.arange(*selected.indices(len(self)))
        else:
            rows = np.array([range(len(self))[selected]]) if isinstance(selected, int) else selected
        chosen = copy(self)
        for name in _COLUMNS:
            if (column := getattr(self, name)) is not None:
                setattr(chosen, name, column.take(rows, 0))
        if self.polygons is not None:
            chosen.polygons = self.polygons.take(rows)
        return chosen

    def __repr__(self) -> str:
        extras = {"keypoints": self.keypoints, "outlines": self.polygons, "masks": self.run_lengths}
        held = "".join(f", {name}" for name, column in extras.items() if column is not None)
        return "<Annotations: {} boxes{} in {}x{}>".format(len(self), held, *self.size)

    @property
    def obb(self) -> NDArray[np.float32] | None:
        """Rotated boxes as float32 (n, 5) of cx, cy, w, h and radians, or None."""
        if not self.is_rotated or self.polygons is None:
            return None
        corners = self.polygons.points.reshape(-1, 4, 2)
        return rings.enclosing_rectangles(corners).astype(np.float32)

    def has_outline(self) -> NDArray[np.bool_]:
        """Tells which objects have more than a box.

        Returns:
            For each, whether it has a polygon or a run-length mask.
        """
        has_outline = np.zeros(len(self), np.bool_)
        if self.polygons is not None:
            has_outline |= self.polygons.part_counts() > 0
        has_outline[run_length_rows(self)] = True
        return has_outline

    def masks(self, size: Size | None = None) -> NDArray[np.bool_]:
        """Draws each object's mask: the pixels whose centres are inside its outline, or its box.

        Args:
            size: the (width, height) to draw at; by default, the picture's.

        Returns:
            bool (n, height, width).
        """
        size = self.size if size is None else checked_pair(size)
        polygons = outlines_or_boxes(self)
        masks = polygons.with_points(polygons.points * np.divide(size, self.size)).masks(size)
        for row, stored in run_lengths_in(self):
            masks[row] = stored.mask(size)
        return masks


def adopt(
    xyxy: Coordinates, class_id: NDArray[np.int32], size: Size, **columns: Any
) -> Annotations:
    """Wraps arrays that a reader or a step has made, without checks or copies."""
    objects = object.__new__(Annotations)
    objects.xyxy = xyxy
    objects.class_id = class_id
    objects.size = size
    for name in FLAGS:
        if name not in columns:
            setattr(objects, name, np.zeros(len(class_id), np.bool_))
    vars(objects).update(columns)
    return objects


def changed(objects: Annotations, **columns: Any) -> Annotations:
    """The same objects with some other attributes. The rest are shared."""
    other = object.__new__(Annotations)
    other.__dict__ = vars(objects) | columns
    return other


def run_length_rows(objects: Annotations) -> list[int]:
    return [row for row, _ in run_lengths_in(objects)]


def run_lengths_in(objects: Annotations) -> list[tuple[int, RunLengths]]:
    if objects.run_lengths is None:
        return []
    return [(row, each) for row, each in enumerate(objects.run_lengths) if each is not None]


def run_length_column(by_row: dict[int, RunLengths], count: int) -> NDArray[np.object_] | None:
    if not by_row:
        return None
    column = np.full(count, None, object)
    for row, stored in by_row.items():
        column[row] = stored
    return column


def outlines_or_boxes(objects: Annotations) -> Polygons:
    """Each object's polygons, or else its rectangle."""
    if objects.polygons is None:
        return Polygons.of_boxes(objects.xyxy)
    bare = np.flatnonzero(objects.polygons.part_counts() == 0)
    return objects.polygons.with_others(bare, Polygons.of_boxes(objects.xyxy[bare]))


def traced_outlines(objects: Annotations) -> Polygons:
    """The same, but with each run-length mask traced as one exact ring."""
    masks = run_lengths_in(objects)
    traced = [[rings.traced(each.mask()) * np.divide(objects.size, each.size)] for _, each in masks]
    rows = np.array([row for row, _ in masks], np.intp)
    return outlines_or_boxes(objects).with_others(rows, Polygons.of(traced))


def resized(objects: Annotations, size: Size, dtype: Any = np.float32) -> Annotations:
    """The objects of the same picture at another size."""
    gain_x, gain_y = np.divide(size, objects.size).tolist()
    result = changed(objects, size=size)
    result.xyxy = (objects.xyxy * (gain_x, gain_y, gain_x, gain_y)).astype(dtype)
    if objects.keypoints is not None:
        result.keypoints = (objects.keypoints * (gain_x, gain_y, 1)).astype(dtype)
    if objects.polygons is not None:
        points = (objects.polygons.points * (gain_x, gain_y)).astype(dtype)
        result.polygons = objects.polygons.with_points(points)
    return result


def turned(objects: Annotations, orientation: int, *, undo: bool = False) -> Annotations:
    """Objects in fractions of a picture as stored, on it as EXIF turns it; or the way back."""
    if orientation == 1:
        return objects
    matrix: NDArray[Any] = geometry.exif_matrix(orientation)
    if undo:
        matrix = np.linalg.inv(matrix)
    linear = matrix[:2, :2].T
    shift = matrix[:2, 2]
    result = changed(objects, xyxy=geometry.warp(objects.xyxy, matrix))
    if objects.keypoints is not None:
        result.keypoints = objects.keypoints.copy()
        result.keypoints[..., :2] = objects.keypoints[..., :2] @ linear + shift
        result.keypoints[objects.keypoints[..., 2] == 0] = 0
    if objects.polygons is not None:
        result.polygons = objects.polygons.with_points(objects.polygons.points @ linear + shift)
    masks = {row: _turned_mask(each, matrix) for row, each in run_lengths_in(objects)}
    result.run_lengths = run_length_column(masks, len(objects))
    return result


def _turned_mask(stored: RunLengths, matrix: NDArray[np.float64]) -> RunLengths:
    is_sideways = not matrix[0, 0]
    mask = stored.mask().T if is_sideways else stored.mask()
    step_x, step_y = matrix[:2, :2].sum(axis=1).round().astype(int).tolist()
    mask = mask[::step_y, ::step_x]
    return RunLengths(run_lengths.of_mask(mask), (mask.shape[1], mask.shape[0]))


def joined(many: Sequence[Annotations]) -> Annotations:
    """The objects of several tables of one size. What only some have is empty for the others."""
    result = changed(many[0])
    for name in "xyxy", "class_id", *FLAGS:
        setattr(result, name, np.concatenate([getattr(each, name) for each in many]))
    point_counts = [each.keypoints.shape[1] for each in many if each.keypoints is not None]
    if point_counts:
        result.keypoints = np.concatenate(
            [_padded_points(each, max(point_counts)) for each in many]
        )
    if any(each.polygons is not None for each in many):
        outlines = [each.polygons or Polygons.none_for(len(each)) for each in many]
        result.polygons = Polygons.join(outlines)
    if any(each.run_lengths is not None for each in many):
        masks = [
            np.full(len(each), None) if each.run_lengths is None else each.run_lengths
            for each in many
        ]
        result.run_lengths = np.concatenate(masks)
    result.is_rotated = any(each.is_rotated for each in many) and all(
        each.is_rotated for each in many if len(each)
    )
    return result


def _padded_points(objects: Annotations, count: int) -> Coordinates:
    points = objects.keypoints
    if points is None:
        return np.zeros((len(objects), count, 3), objects.xyxy.dtype)
    if points.shape[1] == count:
        return points
    return np.pad(points, [(0, 0), (0, count - points.shape[1]), (0, 0)])
