"""The half of the geometric steps that moves labels: rows, outlines, corners and keypoints."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import annotations, geometry
from .._native.pictures import size_of_planes
from ..annotations import Annotations, Coordinates
from ..geometry import Floats, Size, rings
from ..geometry.polygons import Polygons
from ._samples import Labels, Matrix, Sample, Scene, Tile, Window, objects_of, rows_of

_LEAST_SIDE = 2  # pixels
_MOST_ASPECT = 100
_LEAST_SHARE = 0.1  # of a box's area that must stay in view
_ROUNDING = 0.01  # pixels
_BEHIND_THE_HORIZON = 1e-6


def placed(tile: Tile, canvas: Size) -> Labels:
    """A tile's labels on a canvas that holds all of it."""
    if not isinstance(tile.sample[1], Annotations):
        return np.asarray(_rows_in_pixels(tile) / (1, *canvas, *canvas), np.float32)
    objects = _shifted(tile, canvas)
    if objects.polygons is not None and not objects.is_rotated:
        objects.polygons = _within(objects.polygons, tile.window(canvas))
    return objects


def warped(scene: Scene, matrix: Matrix, size: Size) -> Labels:
    """The labels of a scene that stay in view."""
    if not isinstance(scene.tiles[0].sample[1], Annotations):
        return _warped_rows(scene, matrix, size)
    parts = [_shifted(tile, scene.size) for tile in scene.tiles]
    objects = annotations.joined(parts)
    objects.size = size
    if objects.polygons is None:
        whole, objects.xyxy = _warped_boxes(objects.xyxy, scene.size, matrix, size)
    else:
        shown = [
            _within(annotations.outlines_or_boxes(part), tile.window(scene.size))
            for part, tile in zip(parts, scene.tiles)
        ]
        whole = _warp_outlines(objects, Polygons.join(shown), matrix)
    if objects.keypoints is not None:
        objects.keypoints = _warped_keypoints(objects, objects.keypoints, matrix)
    objects.xyxy = objects.xyxy.astype(np.float32, copy=False)
    return objects[_is_enough(objects.xyxy, whole).nonzero()[0]]


def mirrored(sample: Sample, axis: int) -> Labels:
    """The labels with x (axis 0) or y (axis 1) reversed."""
    image, labels = sample
    if not isinstance(labels, Annotations):
        rows = labels.copy()
        rows[:, 1 + axis] = 1 - rows[:, 1 + axis]
        return rows
    objects = annotations.changed(objects_of(sample))
    side = size_of_planes(image)[axis]
    objects.xyxy = labels.xyxy.copy()
    objects.xyxy[:, axis::2] = side - labels.xyxy[:, axis::2][:, ::-1]
    if objects.polygons is not None:
        points = objects.polygons.points.copy()
        points[:, axis] = side - points[:, axis]
        objects.polygons = objects.polygons.with_points(points)
    if objects.keypoints is not None:
        keypoints = _with_sides_swapped(objects, objects.keypoints)
        keypoints[..., axis] = (side - keypoints[..., axis]) * (keypoints[..., 2] > 0)
        objects.keypoints = keypoints
    return objects


def joined(sample: Sample, other: Sample) -> Labels:
    if isinstance(sample[1], Annotations):
        return annotations.joined([objects_of(sample), objects_of(other)])
    return np.concatenate([rows_of(sample), rows_of(other)])


def hide_outside(keypoints: Coordinates, window: Window) -> None:
    """Sets to zeros, in place, the points that are outside the window or not labelled."""
    x1, y1, x2, y2 = window
    x, y, visibility = keypoints.T
    is_shown = (x >= x1) & (x <= x2) & (y >= y1) & (y <= y2) & (visibility > 0)
    keypoints *= is_shown.T[..., None]


def _rows_in_pixels(tile: Tile) -> NDArray[Any]:
    size = size_of_planes(tile.sample[0])
    rows: NDArray[Any] = rows_of(tile.sample) * (1, *size, *size) + (0, tile.x, tile.y, 0, 0)
    return rows


def _warped_rows(scene: Scene, matrix: Matrix, size: Size) -> Floats:
    rows = np.concatenate([_rows_in_pixels(tile) for tile in scene.tiles])
    xyxy = geometry.convert(rows[:, 1:], "cxcywh", "xyxy")
    whole, shown = _warped_boxes(xyxy, scene.size, matrix, size)
    rows[:, 1:] = geometry.convert(shown, "xyxy", "cxcywh") / (*size, *size)
    return np.asarray(rows[_is_enough(shown, whole)], np.float32)


def _warped_boxes(
    xyxy: Coordinates, canvas: Size, matrix: Matrix, size: Size
) -> tuple[Coordinates, Coordinates]:
    """The bounds of each moved box, and of the part of it that is in view."""
    whole, on_canvas = geometry.warp(np.array([xyxy, geometry.clamp(xyxy, *canvas)]), matrix)
    return whole, geometry.clamp(on_canvas, *size)


def _is_enough(shown: Coordinates, whole: Coordinates) -> NDArray[np.bool_]:
    width, height = shown.T[2:] - shown.T[:2]
    whole_width, whole_height = whole.T[2:] - whole.T[:2]
    short = np.minimum(width, height)
    long = np.maximum(width, height)
    is_mostly_lost = width * height < _LEAST_SHARE * whole_width * whole_height
    has_a_shape = (short >= _LEAST_SIDE) & (long <= _MOST_ASPECT * short)
    is_enough: NDArray[np.bool_] = has_a_shape & ~is_mostly_lost & np.isfinite(whole_width)
    return is_enough


def _shifted(tile: Tile, canvas: Size) -> Annotations:
    objects = annotations.changed(objects_of(tile.sample), size=canvas)
    shift = np.array([tile.x, tile.y, tile.x, tile.y], np.float32)
    objects.xyxy = objects.xyxy + shift
    if objects.polygons is not None:
        objects.polygons = objects.polygons.with_points(objects.polygons.points + shift[:2])
    if objects.keypoints is not None:
        objects.keypoints = objects.keypoints + np.array([tile.x, tile.y, 0], np.float32)
        hide_outside(objects.keypoints, tile.window(canvas))
    return objects


def _within(polygons: Polygons, window: Window) -> Polygons:
    x1, y1, x2, y2 = window
    return polygons.clipped((x2, y2), (x1, y1))


def _projected(points: Coordinates, matrix: Matrix) -> Coordinates:
    """float32 rows of x and y. A point behind the horizon goes far out of view."""
    moved = matrix[:, :2] @ points.T + matrix[:, 2:]
    depth = np.maximum(moved[2], _BEHIND_THE_HORIZON)
    return np.ascontiguousarray((moved[:2] / depth).T, np.float32)


def _warp_outlines(objects: Annotations, on_canvas: Polygons, matrix: Matrix) -> Coordinates:
    """Gives the objects their outlines in view and those boxes, and returns their whole bounds."""
    before = annotations.outlines_or_boxes(objects)
    whole = before.with_points(_projected(before.points, matrix))
    shown = on_canvas.with_points(_projected(on_canvas.points, matrix)).clipped(objects.size)
    whole_bounds = whole.bounds()
    objects.xyxy = shown.bounds()
    was_cut = (abs(objects.xyxy - whole_bounds) > _ROUNDING).any(axis=1)
    rings.trim_bridges(objects.xyxy, shown, np.flatnonzero(was_cut), objects.size)
    if objects.is_rotated:
        # A cut or sheared box is a rectangle again, and still points the way that its object does.
        shown = rings.rectangles_around(shown, _longer_sides(whole.points.reshape(-1, 4, 2)))
    objects.polygons = shown
    return whole_bounds


def _longer_sides(corners: Coordinates) -> Coordinates:
    first = corners[:, 1] - corners[:, 0]
    second = corners[:, 2] - corners[:, 1]
    is_first_longer = np.hypot(*first.T) >= np.hypot(*second.T)
    return np.where(is_first_longer[:, None], first, second)


def _warped_keypoints(objects: Annotations, keypoints: Coordinates, matrix: Matrix) -> Coordinates:
    (gain_x, skew_x, _), (skew_y, gain_y, _), _ = matrix.tolist()
    is_mirror = gain_x * gain_y < skew_x * skew_y and np.linalg.det(matrix) < 0
    moved = _with_sides_swapped(objects, keypoints) if is_mirror else keypoints.copy()
    points = moved.reshape(-1, 3)[:, :2]
    points[:] = _projected(points, matrix)
    hide_outside(moved, (0, 0, *objects.size))
    return moved


def _with_sides_swapped(objects: Annotations, keypoints: Coordinates) -> Coordinates:
    if objects.flip_idx is None:
        raise ValueError("mirroring keypoints needs their flip_idx, to tell left from right")
    return keypoints.take(objects.flip_idx, axis=1)
