"""Non-maximum suppression."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import FormatError
from ._ffi import NULL, checked, fault, ffi, lib, pointer, uninitialised
from .candidates import Floats, Ints

Indices = NDArray[np.intp]

_MAX_BOXES = lib.BBC_MAX_NMS_BOXES
_INT64 = np.dtype(np.int64)
_INDICES_NEED_A_CAST = np.dtype(np.intp) != _INT64
_FLOAT32 = np.dtype(np.float32)
_FLOATS = ffi.typeof("float[]")
_WORDS = ffi.typeof("int32_t[]")
_INDICES = ffi.typeof("int64_t[]")
_from_buffer = ffi.from_buffer


def suppress(
    boxes: Floats,
    planar: bool,
    score: Floats,
    groups: Ints | None,
    threshold: float,
    top_k: int | None,
) -> Indices:
    """The boxes to keep, of aligned and C-ordered rows of corners, or planes of them.

    Only boxes of one group suppress each other.
    """
    count = len(score)
    has_the_types = boxes.dtype == score.dtype == _FLOAT32
    if (
        boxes.size != 4 * count
        or not has_the_types
        or (groups is not None and len(groups) != count)
    ):
        raise RuntimeError(f"expected {count} float32 boxes, found {boxes.dtype} {boxes.shape}")
    if count > _MAX_BOXES:
        raise ValueError(f"expected at most {_MAX_BOXES} boxes for NMS, found {count}")
    if top_k is None or top_k > count:
        top_k = count
    work = uninitialised(_WORDS, lib.bbc_nms_work_length(count))
    kept = np.empty(top_k, _INT64)
    out = _from_buffer(_INDICES, kept)
    values = _from_buffer(_FLOATS, boxes)
    scores = _from_buffer(_FLOATS, score)
    grouped = NULL if groups is None else pointer(groups)
    result = lib.bbc_nms(values, planar, scores, grouped, count, threshold, top_k, work, out)
    if result < 0:
        raise _error(result)
    indices: Any = kept[:result]
    return indices.astype(np.intp) if _INDICES_NEED_A_CAST else indices  # type: ignore[no-any-return]


def _error(result: int) -> FormatError:
    code, index = fault(result)
    if code != lib.BBC_NOT_FINITE:
        checked(result)
    return FormatError(f"expected finite corners and a score, found NaN or infinity in box {index}")
