"""How many rows of an already selected output are in use."""

from collections.abc import Sequence

import numpy as np

from .._native.heads import Array, Heads, ValueType
from ..errors import FormatError
from ._layout import Rows


class RowCounter:
    def __init__(self, rows: Rows, types: Sequence[ValueType]) -> None:
        self._head, self._axis = min(rows.axes.items())  # they all agree
        self._count_head = rows.count_head
        self._image_column = rows.image_column
        self._whole = rows.whole
        self._types = types

    def open_heads(self, arrays: Sequence[Array]) -> Heads:
        """The heads, cut after their last row in use."""
        count = arrays[self._head].shape[self._axis]
        if self._count_head is not None:
            count = _stated_count(arrays[self._count_head], self._types[self._count_head], count)
        if self._image_column is not None and count:
            head, column = self._image_column
            frames = arrays[head].reshape(count, -1)[:, column]
            count = _rows_of_one_frame(frames, self._types[head])
        return Heads(arrays, count, self._whole)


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
