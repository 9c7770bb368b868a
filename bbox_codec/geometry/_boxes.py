"""The functions on boxes."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._choices import BoxFormat, check_choice
from .._native.wire import are_finite_rows
from . import planes

_TO_XYXY = {"xywh": planes.xywh_to_xyxy, "cxcywh": planes.cxcywh_to_xyxy}
_FROM_XYXY = {"xywh": planes.xyxy_to_xywh, "cxcywh": planes.xyxy_to_cxcywh}


def convert(boxes: ArrayLike, source: BoxFormat, target: BoxFormat) -> NDArray[Any]:
    """Converts boxes to another format, in pixels or normalized alike.

    Args:
        boxes: values of shape (..., 4).
        source: their format: "xyxy", "xywh" or "cxcywh".
        target: the format to return.

    Returns:
        A new array of the same shape.

    Raises:
        ValueError: for another shape or format.
    """
    for name in source, target:
        if name != "xyxy" and name not in _TO_XYXY:
            check_choice("the format", name, BoxFormat)
    matrix = _MATRICES.get((source, target))
    if matrix is not None and type(boxes) is np.ndarray and are_finite_rows(boxes):
        rows: NDArray[Any] = boxes.dot(matrix)
        return rows
    return _converted(boxes, source, target)


def _converted(boxes: ArrayLike, source: str, target: str) -> NDArray[Any]:
    values = planes.of_boxes(boxes)
    if source not in (target, "xyxy"):
        _TO_XYXY[source](values)
    if target not in (source, "xyxy"):
        _FROM_XYXY[target](values)
    return values.T


# The same arithmetic as one product, which spares rows a transposition. These three round only
# once, so the results are identical; but a product would spread NaN or infinity along its row.
_MATRICES = {
    pair: _converted(np.eye(4, dtype=np.float32), *pair).copy()
    for pair in (("xywh", "xyxy"), ("cxcywh", "xyxy"), ("xyxy", "xywh"))
}


def normalize(boxes: ArrayLike, width: int, height: int) -> NDArray[Any]:
    """Scales boxes from pixels to 0..1.

    Args:
        boxes: values of shape (..., 4), in any of the three formats.
        width: the picture's width.
        height: the picture's height.

    Returns:
        A new array of the same shape.

    Raises:
        ValueError: for another shape, or a size that is not in whole pixels.
    """
    result, values, sides = _copy_beside_sides(boxes, width, height)
    values /= sides
    return result


def denormalize(boxes: ArrayLike, width: int, height: int) -> NDArray[Any]:
    """Scales boxes from 0..1 to pixels.

    Args:
        boxes: values of shape (..., 4), in any of the three formats.
        width: the picture's width.
        height: the picture's height.

    Returns:
        A new array of the same shape.

    Raises:
        ValueError: for another shape, or a size that is not in whole pixels.
    """
    result, values, sides = _copy_beside_sides(boxes, width, height)
    values *= sides
    return result


def clamp(xyxy: ArrayLike, width: int, height: int) -> NDArray[Any]:
    """Limits corners to 0..width and 0..height inclusive.

    Args:
        xyxy: corners of shape (..., 4).
        width: the picture's width.
        height: the picture's height.

    Returns:
        A new array of the same shape.

    Raises:
        ValueError: for another shape, or a size that is not in whole pixels.
    """
    result, values, sides = _copy_beside_sides(xyxy, width, height)
    planes.clamp(values, sides, out=values)
    return result


def _copy_beside_sides(boxes: ArrayLike, width: int, height: int) -> tuple[NDArray[Any], ...]:
    """A copy of the boxes, a view of it to work on, and the picture's sides to go with that."""
    if planes.are_few_rows(boxes):
        rows = boxes.copy()
        _, sides = planes.row_limits(width, height)
        return rows, rows, sides[: len(rows)]
    values = planes.of_boxes(boxes)
    return values.T, planes.flat(values), planes.sides_of((width, height))


def warp(xyxy: ArrayLike, matrix: ArrayLike) -> NDArray[Any]:
    """Moves boxes through a projective map.

    Args:
        xyxy: corners of shape (..., 4).
        matrix: the 3 x 3 map.

    Returns:
        The bounds of each box's moved corners, or NaN for a box behind the map's horizon.

    Raises:
        ValueError: for another shape.
    """
    boxes = planes.of_boxes(xyxy)
    values = planes.flat(boxes)
    matrix = np.asarray(matrix)
    corners = values[[0, 2, 2, 0, 1, 1, 3, 3]].reshape(2, -1)
    moved = (matrix[:, :2] @ corners + matrix[:, 2:]).reshape(3, 4, -1)
    points = moved[:2] / np.where(moved[2] > 0, moved[2], np.nan)
    values[:2] = points.min(axis=1)
    values[2:] = points.max(axis=1)
    return boxes.T


def obb_hull(obb: ArrayLike) -> NDArray[Any]:
    """Finds the upright boxes around rotated ones.

    Args:
        obb: rows of cx, cy, w, h and radians.

    Returns:
        Rows of x1, y1, x2 and y2.

    Raises:
        ValueError: if a row does not have five values.
    """
    return planes.obb_hull(planes.of_boxes(obb, 5)).T


def obb_corners(obb: ArrayLike) -> NDArray[Any]:
    """Finds the corners of rotated boxes.

    Args:
        obb: rows of cx, cy, w, h and radians.

    Returns:
        Points of shape (..., 4, 2), clockwise on screen.

    Raises:
        ValueError: if a row does not have five values.
    """
    cx, cy, w, h, angle = planes.of_boxes(obb, 5)
    along = np.multiply.outer(np.array([-0.5, 0.5, 0.5, -0.5], cx.dtype), w)
    across = np.multiply.outer(np.array([-0.5, -0.5, 0.5, 0.5], cx.dtype), h)
    cos = np.cos(angle)
    sin = np.sin(angle)
    return np.stack([cx + along * cos - across * sin, cy + along * sin + across * cos]).T


def exif_matrix(orientation: int) -> NDArray[np.float64]:
    """The 3 x 3 map from 0..1 of a picture as stored to 0..1 of it as EXIF turns it."""
    x, y, one = np.eye(3)
    by_orientation = {
        1: (x, y),
        2: (one - x, y),
        3: (one - x, one - y),
        4: (x, one - y),
        5: (y, x),
        6: (one - y, x),
        7: (one - y, one - x),
        8: (y, one - x),
    }
    return np.array([*by_orientation[orientation], one])
