"""YOLO label text."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._ffi import checked, ffi, lib, pointer, struct_dtype

_ROW = struct_dtype("bbc_label_row")
_USUAL_LEAST_ROW_SIZE = 16


def parse_labels(texts: Sequence[bytes], pose_columns: int) -> NDArray[Any]:
    """A bbc_label_row for each line of these files that is neither blank nor a comment."""
    text = b"".join(texts)
    starts = np.fromiter(accumulate(map(len, texts), initial=0), np.int64)
    source = text, len(text), pointer(starts), len(texts)
    capacity = len(text) // _USUAL_LEAST_ROW_SIZE + 1
    while True:
        rows = np.empty(capacity, _ROW)
        out = ffi.from_buffer("bbc_label_row[]", rows)
        count = checked(lib.bbc_parse_labels(*source, pose_columns, out, capacity))
        if count <= capacity:
            return rows[:count]
        capacity = count
