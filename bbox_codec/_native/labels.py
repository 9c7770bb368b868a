"""YOLO label text."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._ffi import checked, ffi, lib, pointer, struct_dtype

_ROW = struct_dtype("bbc_label_row")
_USUAL_LEAST_ROW_SIZE = 16


class ParsedLabels(NamedTuple):
    rows: NDArray[Any]  # a bbc_label_row for each line that is neither blank nor a comment
    values: NDArray[np.float32]  # which the rows with points refer to


def parse_labels(texts: Sequence[bytes], pose_columns: int) -> ParsedLabels:
    text = b"".join(texts)
    starts = np.fromiter(accumulate(map(len, texts), initial=0), np.int64)
    source = text, len(text), pointer(starts), len(texts)
    capacity = len(text) // _USUAL_LEAST_ROW_SIZE + 1
    values = np.empty(len(text) // 2 + len(texts), np.float32)
    while True:
        rows = np.empty(capacity, _ROW)
        out = ffi.from_buffer("bbc_label_row[]", rows)
        count = checked(lib.bbc_parse_labels(*source, pose_columns, out, capacity, pointer(values)))
        if count <= capacity:
            return ParsedLabels(rows[:count], values)
        capacity = count
