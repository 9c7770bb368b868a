"""Non-maximum suppression."""

import operator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._native import NULL, checked, fault, lib, pointer
from ..errors import FormatError
from ..geometry import Floats

Indices = NDArray[np.int64]

_FLOAT32, _INT32, _INT64 = np.dtype(np.float32), np.dtype(np.int32), np.dtype(np.int64)


def nms(
    xyxy: ArrayLike,
    score: ArrayLike,
    iou_threshold: float,
    *,
    class_id: ArrayLike | None = None,
    top_k: int | None = None,
) -> Indices:
    """Greedy NMS: the indices of the boxes to keep, best first, with ties in their given order.

    A box is dropped if its IoU with a kept one, of the same class if classes are given, is above
    `iou_threshold`. Overlaps are computed in float32.
    """
    boxes, score = np.asarray(xyxy, _FLOAT32), np.asarray(score)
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
    boxes = _packed(boxes.T if planar else boxes)
    return suppress(boxes, planar, _narrowed(score, _FLOAT32), groups, iou_threshold, top_k)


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


def suppress(
    boxes: Floats,
    planar: bool,
    score: Floats,
    groups: NDArray[np.int32] | None,
    threshold: float,
    top_k: int | None,
) -> Indices:
    """NMS on checked arrays: xyxy as rows or planes, or five planes of sorted rotated boxes."""
    count = len(score)
    if count > lib.BBC_MAX_NMS_BOXES:
        raise ValueError(f"expected at most {lib.BBC_MAX_NMS_BOXES} boxes for NMS, found {count}")
    top_k = count if top_k is None or top_k > count else top_k
    work, kept = np.empty(lib.bbc_nms_work_length(count), _INT32), np.empty(top_k, _INT64)
    grouped = NULL if groups is None else pointer(groups)
    if planar and len(boxes) == 5:
        result = lib.bbc_nms_rotated(
            pointer(boxes), grouped, count, threshold, top_k, pointer(work), pointer(kept)
        )
    else:
        result = lib.bbc_nms(
            pointer(boxes),
            planar,
            pointer(score),
            grouped,
            count,
            threshold,
            top_k,
            pointer(work),
            pointer(kept),
        )
    if result < 0 and (found := fault(result))[0] == lib.BBC_NOT_FINITE:
        raise FormatError(
            f"expected finite corners and a score, found NaN or infinity in box {found[1]}"
        )
    return kept[: checked(result)]
