"""The arithmetic itself, on *planes*: arrays with a row for each coordinate and a column a box.

Each step is then a few contiguous vector operations. Most of these work in place.
"""

from functools import lru_cache
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .sizes import Size, checked_size

Floats = NDArray[np.float32]
Planes = NDArray[Any]

FEW_BOXES = 1024  # up to here, NumPy takes longer to set up a broadcast than to do the work

_add, _maximum, _minimum = np.add, np.maximum, np.minimum
_FLOAT32 = np.dtype(np.float32)
_ROW_STRIDES = (16, 4)
_ZERO = np.array(0, np.float32)
_HALF = np.array(0.5, np.float32)


def of_boxes(boxes: ArrayLike, columns: int = 4) -> Planes:
    """A float copy with the axes reversed. float32 stays float32, and the rest becomes float64."""
    array = np.asarray(boxes)
    if array.shape == (0,):
        array = array.reshape(0, columns)
    if array.shape[-1:] != (columns,):
        raise ValueError(f"expected {columns} values for each box, found shape {array.shape}")
    return array.T.astype(np.float32 if array.dtype == np.float32 else np.float64, order="C")


def are_few_rows(boxes: ArrayLike) -> TypeGuard[Floats]:
    """Whether these are worked on fastest as they lie, beside operands with as many rows."""
    if type(boxes) is not np.ndarray or boxes.dtype is not _FLOAT32:
        return False
    return boxes.strides == _ROW_STRIDES and boxes.shape[1] == 4 and len(boxes) <= FEW_BOXES


def flat(planes: Planes) -> Planes:
    """A view with one axis for all boxes."""
    return planes.reshape(len(planes), -1)


def sides_to_corners(near: Planes, far: Planes) -> None:
    """Turns `far` from width and height into x2 and y2."""
    _add(far, near, far)


def xywh_to_xyxy(planes: Planes) -> None:
    sides_to_corners(planes[:2], planes[2:4])


def cxcywh_to_xyxy(planes: Planes) -> None:
    near = planes[:2]
    far = planes[2:4]
    half = far * _HALF
    _add(near, half, far)
    near -= half


def xyxy_to_xywh(planes: Planes) -> None:
    far = planes[2:4]
    far -= planes[:2]


def xyxy_to_cxcywh(planes: Planes) -> None:
    xyxy_to_xywh(planes)
    planes[:2] += planes[2:4] * 0.5


def clamp(
    planes: Planes, high: Planes, low: Planes | None = None, out: Planes | None = None
) -> Planes:
    """Limits the values to low..high, or 0..high. The result is a new array, unless `out` is given.

    Either way, `planes` is changed.
    """
    if low is None:
        low = _ZERO
        if planes.size > 4 * FEW_BOXES and high.shape[1] == 1:
            return planes.clip(low, high, out=out)  # one pass, vectorised for constant limits only
    clamped: Planes = _minimum(_maximum(planes, low, out=planes), high, out=out)
    return clamped


@lru_cache(maxsize=1024, typed=True)
def corner_limits(width: Any, height: Any, count: int = 1) -> tuple[Size, Floats]:
    """The checked size, and the limits of x1, y1, x2 and y2 in planes of `count` boxes."""
    size = checked_size(width, height)
    return size, np.array(size * 2, np.float32)[:, None].repeat(count, axis=1)


@lru_cache(maxsize=256, typed=True)
def row_limits(width: Any, height: Any) -> tuple[Size, Floats]:
    """The checked size, and `FEW_BOXES` rows of limits, of which a slice serves any count."""
    size = checked_size(width, height)
    return size, np.array([size * 2], np.float32).repeat(FEW_BOXES, axis=0)


def sides_of(size: Size) -> Floats:
    """A column of width, height, width and height."""
    return corner_limits(*size)[1]


def frame_limits(
    sizes: Size | NDArray[np.int64], offsets: NDArray[np.int64], first: int, last: int
) -> Floats:
    """The limits for all boxes of frames first to last - 1 in a batch."""
    if isinstance(sizes, tuple):
        return sides_of(sizes)
    sides = sizes[first:last].T
    limits = np.concatenate([sides, sides], dtype=np.float32)
    counts = offsets[first + 1 : last + 1] - offsets[first:last]
    return limits.repeat(counts.astype(np.intp, copy=False), axis=1)


def obb_hull(planes: Planes) -> Planes:
    """New xyxy planes around planes of cx, cy, w, h and radians."""
    hull = planes[:4].copy()
    sides = hull[2:]
    angle = planes[4]
    _add(abs(sides * np.cos(angle)), abs(sides[::-1] * np.sin(angle)), sides)
    cxcywh_to_xyxy(hull)
    return hull
