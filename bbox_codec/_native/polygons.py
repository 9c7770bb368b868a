"""Filling and clipping rings of points."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._ffi import checked, lib, pointer

Starts = NDArray[np.int64]


class Rings(NamedTuple):
    """Ring i is points starts[i] to starts[i + 1] - 1."""

    points: NDArray[np.floating[Any]]  # (count, 2)
    starts: Starts


def _struct_of(rings: Rings) -> list[tuple[Any, ...]]:
    points = np.ascontiguousarray(rings.points, np.float32)
    starts = np.ascontiguousarray(rings.starts, np.int64)
    return [(pointer(points), points.size // 2, pointer(starts), len(starts) - 1)]


def fill(
    rings: Rings,
    planes: NDArray[np.uint8] | NDArray[np.bool_],
    plane_of: NDArray[np.integer[Any]],
    value_of: NDArray[np.integer[Any]],
) -> None:
    """Sets the pixels whose centres are inside each ring in turn, in its plane, to its value."""
    if not len(plane_of) == len(value_of) == len(rings.starts) - 1:
        raise RuntimeError("expected a plane and a value for each ring")
    count, height, width = planes.shape
    targets = pointer(plane_of.astype(np.int32)), pointer(value_of.astype(np.uint8))
    crossings = pointer(np.zeros((height + 1) * width, np.uint8))
    out = pointer(planes), count, width, height
    checked(lib.bbc_fill_rings(_struct_of(rings), *targets, *out, crossings))


def clip(rings: Rings, limit: float, is_y: bool, keeps_lower: bool) -> Rings:
    """The rings on one side of a line, in float32. Some may be left without points."""
    points = np.empty((2 * len(rings.points), 2), np.float32)
    starts = np.empty(len(rings.starts), np.int64)
    out = pointer(points), len(points), pointer(starts)
    count = checked(lib.bbc_clip_rings(_struct_of(rings), [(limit, is_y, keeps_lower)], *out))
    return Rings(points[:count], starts)
