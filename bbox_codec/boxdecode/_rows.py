"""How many rows of an already selected output are in use."""

from collections.abc import Sequence

import numpy as np

from .._native.heads import Array, Heads, ValueType
from ..errors import FormatError
from ._layout import Rows


def heads_with_rows(arrays: Sequence[Array], rows: Rows, types: Sequence[ValueType]) -> Heads:
    for head, axis in rows.axes.items():
        count = arrays[head].shape[axis]  # they all agree
    if rows.count_head is not None:
        count = _stated_count(arrays[rows.count_head], types[rows.count_head], count)
    if rows.image_column is not None and count:
        head, column = rows.image_column
        count = _rows_of_one_frame(arrays[head].reshape(count, -1)[:, column], types[head])
    return Heads(arrays, count, rows.whole)


def _real(value: float, value_type: ValueType) -> float:
    return (value - value_type.zero_point) * value_type.scale if value_type.scale else value


def _stated_count(array: Array, value_type: ValueType, most: int) -> int:
    count = _real(_as_numbers(array).item(), value_type)
    if not 0 <= count < most + 0.5:
        raise FormatError(f"expected a count of 0 to {most} detections, found {count:g}")
    return round(count)


def _rows_of_one_frame(column: Array, value_type: ValueType) -> int:
    """The rows before the first whose frame is -1. What follows that one is left over."""
    frames = _as_numbers(column)
    is_different = frames != frames[0]
    end = int(is_different.argmax())
    if _real(frames.item(0), value_type) < -0.5:
        return 0
    if not end:
        return len(frames)
    if not _real(frames.item(end), value_type) < -0.5:
        raise FormatError(
            f"found rows of more than one frame, from row {end} on: pass each frame's own rows"
        )
    return end


def _as_numbers(array: Array) -> Array:
    if array.dtype.names:  # bfloat16 is the upper half of a float32
        upper_halves: Array = array.view(np.uint16).astype(np.uint32) << 16
        return upper_halves.view(np.float32)
    return array
