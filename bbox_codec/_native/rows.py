"""Columns of numbers and names to rows of text, through the C formatter."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._ffi import checked, lib, pointer

_TEXT_AT_A_TIME = 2**21


class Column(NamedTuple):
    """Numbers, or indices into the writer's texts, with what goes before each."""

    prefix: str
    values: NDArray[Any]
    is_text: bool = False
    width: int = 0
    decimals: int = -1


class Texts:
    """The strings that text cells choose from."""

    def __init__(self, texts: list[str]) -> None:
        encoded = [text.encode() for text in texts]
        self._data = b"".join(encoded)
        self._starts = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
        self._longest = max(lib.BBC_NUMBER_MAX_SIZE, *map(len, encoded))

    def rows(self, columns: list[Column]) -> Iterator[memoryview]:
        """The columns' text in pieces, each of which the next one overwrites."""
        cell_sizes = [
            self._longest if cell.is_text else lib.BBC_NUMBER_MAX_SIZE for cell in columns
        ]
        row_size = sum(cell_sizes) + len(columns) * lib.BBC_PREFIX_MAX_SIZE
        count = len(columns[0].values)
        step = _TEXT_AT_A_TIME // row_size + 1
        out = np.empty(min(count, step) * row_size, np.uint8)
        texts = self._data, pointer(self._starts), len(self._starts) - 1
        for first in range(0, count, step):
            structs = [_struct_of(column, slice(first, first + step)) for column in columns]
            rows = min(step, count - first)
            size = lib.bbc_format_rows(structs, len(structs), rows, *texts, pointer(out), len(out))
            yield out.data[: checked(size)]


def _struct_of(column: Column, rows: slice) -> tuple[Any, ...]:
    is_float = column.values.dtype.kind == "f"
    values = np.ascontiguousarray(column.values[rows], np.float32 if is_float else np.int64)
    if is_float:
        kind = lib.BBC_CELL_FLOAT32
    elif column.is_text:
        kind = lib.BBC_CELL_TEXT
    else:
        kind = lib.BBC_CELL_INT64
    prefix = column.prefix.encode()
    return prefix, len(prefix), kind, pointer(values), column.width, column.decimals
