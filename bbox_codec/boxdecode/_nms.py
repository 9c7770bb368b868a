"""Non-maximum suppression."""

import operator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._native.nms import suppress

Indices = NDArray[np.int64]

_FLOAT32 = np.dtype(np.float32)
_INT32 = np.dtype(np.int32)
_INT64 = np.dtype(np.int64)


def nms(
    xyxy: ArrayLike,
    score: ArrayLike,
    iou_threshold: float,
    *,
    class_id: ArrayLike | None = None,
    top_k: int | None = None,
) -> Indices:
    """Greedy non-maximum suppression. Overlaps are computed in float32.

    Args:
        xyxy: corners of shape (N, 4).
        score: one for each box. Ties keep their given order.
        iou_threshold: a box is dropped if its IoU with a kept one is above this.
        class_id: one for each box, so that only boxes of one class suppress each other.
        top_k: the most boxes to keep.

    Returns:
        The indices of the boxes to keep, best first.

    Raises:
        FormatError: if a corner is not finite, or a score is NaN.
        ValueError: if the shapes disagree, or a limit is out of range.
    """
    boxes = np.asarray(xyxy, _FLOAT32)
    score = np.asarray(score)
    if score.ndim != 1 or (boxes.shape != (len(score), 4) and boxes.size + score.size):
        raise ValueError(f"expected shapes (N, 4) and (N,), found {boxes.shape} and {score.shape}")
    if not 0 <= iou_threshold <= 1:
        raise ValueError(f"expected iou_threshold from 0 to 1, found {iou_threshold}")
    if top_k is not None and operator.index(top_k) < 0:
        raise ValueError(f"expected top_k of 0 or more, found {top_k}")
    groups = None if class_id is None else _narrowed(np.asarray(class_id), _INT32)
    if groups is not None and groups.shape != score.shape:
        raise ValueError(f"expected class_id of shape {score.shape}, found {groups.shape}")
    planar = boxes.strides[0] == 4
    if planar or not boxes.flags.carray:
        boxes = _packed(boxes.T if planar else boxes)
    if score.dtype is not _FLOAT32 or not score.flags.carray:
        score = _narrowed(score, _FLOAT32)
    kept = suppress(boxes, planar, score, groups, iou_threshold, top_k)
    return kept if kept.dtype is _INT64 else kept.astype(_INT64)


def _packed(array: NDArray[Any]) -> NDArray[Any]:
    flags = array.flags
    return array if flags.c_contiguous and flags.aligned else array.copy()


def _narrowed(values: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    """Values of that type which order and tie as the given ones do."""
    if values.dtype == dtype:
        return _packed(values)
    if values.dtype.kind in "biu" or values.dtype.kind == dtype.kind:
        with np.errstate(over="ignore"):
            narrow = values.astype(dtype)
        if (narrow == values).all():
            return narrow
    ranks = np.unique(values, return_inverse=True)[1].astype(dtype).reshape(values.shape)
    return np.where(values != values, np.nan, ranks).astype(dtype) if dtype == _FLOAT32 else ranks
