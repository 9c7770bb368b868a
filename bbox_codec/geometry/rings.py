"""Outlines as one ring an object, for formats that hold neither parts nor holes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .polygons import Indices, Points, Polygons, lengths_of
from .sizes import Size

_MOST_COMPARED = 64  # points of each ring, in looking for a short bridge


def traced(mask: NDArray[np.bool_]) -> Points:
    """One ring along the edges of a mask's pixels, which fills to exactly that mask."""
    padded = np.pad(mask, 1)
    is_corner = padded[:-1, :-1] ^ padded[:-1, 1:] ^ padded[1:, :-1] ^ padded[1:, 1:]
    rows, columns = np.nonzero(is_corner)
    # Along each row and each column, an edge joins the first corner to the second, and so on.
    by_column = np.argsort(columns, kind="stable")
    along_column = np.empty_like(by_column)
    along_column[by_column] = by_column[np.arange(len(by_column)) ^ 1]
    corners = np.column_stack([columns, rows]).astype(np.float64)
    return bridged([corners[ring] for ring in _rings(along_column.tolist())])


def _rings(along_column: list[int]) -> list[list[int]]:
    is_used = [False] * len(along_column)
    rings = []
    for first in range(len(along_column)):
        ring: list[int] = []
        corner = first
        while not is_used[corner]:
            along_row = corner ^ 1
            is_used[corner] = is_used[along_row] = True
            ring += corner, along_row
            corner = along_column[along_row]
        if ring:
            rings.append(ring)
    return rings


def bridged(parts: Sequence[Points]) -> Points:
    """One ring that visits each part over a bridge without width, and comes back over it."""
    if not parts:
        return np.empty((0, 2))
    going: list[Points] = []
    returning: list[Points] = []
    part = parts[0]
    for following in parts[1:]:
        exit_at, entry_at = _nearest(part, following)
        going.append(part[: exit_at + 1])
        returning += part[:1], part[exit_at:]
        part = np.concatenate([following[entry_at:], following[:entry_at]])
    pieces = [*going, part, part[:1], *reversed(returning)]
    return np.concatenate(pieces[:-1])  # the last point would repeat the first


def _nearest(one: Points, other: Points) -> tuple[int, int]:
    step = len(one) // _MOST_COMPARED + 1
    other_step = len(other) // _MOST_COMPARED + 1
    offsets = one[::step, None] - other[::other_step]
    distances = np.einsum("ijk,ijk->ij", offsets, offsets)
    row, column = divmod(int(distances.argmin()), distances.shape[1])
    return row * step, column * other_step


def trim_bridges(xyxy: NDArray[Any], polygons: Polygons, rows: Indices, size: Size) -> None:
    """Shrinks these rows' bounds to their pixels, where a cut bridge may stick out of them."""
    starts = polygons.point_starts().tolist()
    keys = np.ascontiguousarray(polygons.points, np.float32).view(np.int64).ravel()
    for row in rows.tolist():
        points = keys[starts[row] : starts[row + 1]].tolist()
        if len(set(points)) > len(points) - 2:  # a bridge passes both of its ends twice
            continue
        (mask,) = polygons.take(np.array([row])).masks(size)
        for axis in 0, 1:
            filled = np.flatnonzero(mask.any(axis=axis))
            low, high = (filled[0], filled[-1] + 1) if len(filled) else (0, 0)
            xyxy[row, axis::2] = xyxy[row, axis::2].clip(low, high)


def as_single_rings(polygons: Polygons) -> Polygons:
    rows = np.flatnonzero(polygons.part_counts() > 1)
    joined = [[bridged([part for part in polygons[row] if len(part)])] for row in rows.tolist()]
    return polygons.with_others(rows, Polygons.of(joined))


def enclosing_rectangles(corners: NDArray[Any]) -> NDArray[Any]:
    """Rows of cx, cy, w, h and radians around (n, points, 2), with w along each first side."""
    first_side = corners[:, 1] - corners[:, 0]
    angle = np.arctan2(first_side[:, 1], first_side[:, 0])
    cos = np.cos(angle)
    sin = np.sin(angle)
    axes = np.stack([cos, sin, -sin, cos], axis=1).reshape(-1, 2, 2)
    along_axes = corners @ axes.swapaxes(1, 2)
    low = along_axes.min(axis=1)
    high = along_axes.max(axis=1)
    centre = ((low + high)[:, None] / 2 @ axes)[:, 0]
    return np.column_stack([centre, high - low, angle])


def rectangles_around(polygons: Polygons, directions: NDArray[Any]) -> Polygons:
    """For each object, the four corners around it whose first side runs in its (x, y) direction."""
    # As complex numbers, points turn by a multiplication.
    turns = np.exp(1j * np.arctan2(directions[:, 1], directions[:, 0]))
    point_counts = lengths_of(polygons.point_starts())
    level = _as_complex(polygons.points) * turns.conj().repeat(point_counts)
    level_boxes = Polygons.of_boxes(polygons.with_points(_as_points(level)).bounds())
    corners = _as_complex(level_boxes.points) * turns.repeat(4)
    return level_boxes.with_points(_as_points(corners).astype(np.float32))


def _as_complex(points: Points) -> NDArray[np.complex128]:
    return np.ascontiguousarray(points, np.float64).view(np.complex128).ravel()


def _as_points(numbers: NDArray[Any]) -> Points:
    return numbers.view(np.float64).reshape(-1, 2)
