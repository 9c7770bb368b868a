"""A chunk's objects as the rows of one task."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....annotations import FRACTIONS, changed
from ....geometry.polygons import Polygons, lengths_of
from ..._chunks import Chunk, boxes_inside, drop_flags, single_rings, without_crowds
from ..._index import Task
from ..._writing import Writing
from ._text import file_of, ragged_lines, table_lines

_ROUNDING = 1.5  # pixels, by which tools' boxes differ from their polygons' bounds


def label_files(chunk: Chunk, task: Task, point_depth: int, writing: Writing) -> list[bytes]:
    """Each picture's text."""
    chunk = _with_area(without_crowds(chunk, writing), writing)
    objects = chunk.objects
    drop_flags(objects, writing)
    if task == "segment":
        lines = _polygon_lines(objects.class_id, _outlines(chunk, writing))
    elif task == "obb" and objects.polygons is not None:
        lines = _polygon_lines(objects.class_id, objects.polygons)
    else:
        writing.drop("polygons", objects.has_outline())
        lines = table_lines(objects.class_id, _boxes_and_points(chunk, point_depth, writing))
    files = []
    for start, end in chunk.spans():
        distinct = list(dict.fromkeys(lines[start:end]))  # readers drop the others
        writing.drop("duplicates", end - start - len(distinct))
        files.append(file_of(distinct))
    return files


def _with_area(chunk: Chunk, writing: Writing) -> Chunk:
    inside = boxes_inside(chunk, writing)
    has_area = _have_area(inside)
    writing.drop("empty boxes", ~has_area)
    return chunk._replace(objects=changed(chunk.objects, xyxy=inside)).only(has_area)


def _have_area(xyxy: NDArray[Any]) -> NDArray[np.bool_]:
    corners = xyxy.astype(np.float32)
    have_area: NDArray[np.bool_] = (corners[:, 2] > corners[:, 0]) & (corners[:, 3] > corners[:, 1])
    return have_area


def _outlines(chunk: Chunk, writing: Writing) -> Polygons:
    """One ring in the picture for each object, as a file cannot mix boxes and polygons."""
    xyxy = chunk.objects.xyxy
    rings = single_rings(chunk.objects, writing).clipped(FRACTIONS)
    is_ring = _have_area(rings.bounds()) & (lengths_of(rings.point_starts()) >= 3)
    flat = np.flatnonzero(~is_ring)
    writing.drop("empty outlines", len(flat))
    rings = rings.with_others(flat, Polygons.of_boxes(xyxy[flat]))
    differences = abs(rings.bounds() - xyxy) * np.tile(chunk.sizes(), 2)
    writing.drop("boxes unlike their outlines", (differences > _ROUNDING).any(axis=1))
    return rings


def _polygon_lines(class_id: NDArray[np.int32], polygons: Polygons) -> list[bytes]:
    return ragged_lines(class_id, polygons.points.ravel(), 2 * polygons.point_starts())


def _boxes_and_points(chunk: Chunk, point_depth: int, writing: Writing) -> NDArray[Any]:
    low = chunk.objects.xyxy[:, :2]
    high = chunk.objects.xyxy[:, 2:]
    columns: list[NDArray[Any]] = [(low + high) / 2, high - low]
    if chunk.objects.keypoints is not None:
        points = chunk.objects.keypoints.copy()
        is_outside = are_outside(points)
        writing.drop("keypoints outside their pictures", is_outside)
        points[is_outside] = 0  # Ultralytics would refuse the picture
        columns.append(
            points[..., :point_depth].reshape(len(points), points.shape[1] * point_depth)
        )
    return np.hstack(columns)


def are_outside(keypoints: NDArray[Any]) -> NDArray[np.bool_]:
    is_outside: NDArray[np.bool_] = (abs(keypoints[..., :2] - 0.5) > 0.501).any(axis=2)
    return is_outside
