"""Encoding Examples as framed records, whose checksums are not yet filled in."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._ffi import NULL, byte_pointer, checked, ffi, lib, pointer
from .records import FOOTER_SIZE, HEADER_SIZE

_BYTES = ffi.typeof("uint8_t[]")


class SourceColumn(NamedTuple):
    """One feature of many rows. Its values are divided by starts or, without those, evenly."""

    key: bytes
    kind: int
    values: bytes | NDArray[Any]  # contiguous
    value_count: int
    row_starts: NDArray[np.int64] | None
    row_length: int
    value_starts: NDArray[np.int64] | None  # for bytes values, as is value_size
    value_size: int


def encode_one(staged: bytes) -> bytes:
    """One staged Example, without framing. NumPy would take longer than the encoding."""
    capacity = len(staged) + len(staged) // 4 + 1024
    while True:
        out = ffi.new(_BYTES, capacity)
        size = checked(lib.bbc_encode_staged(staged, len(staged), out, capacity))
        if size <= capacity:
            record: bytes = ffi.buffer(out)[HEADER_SIZE : size - FOOTER_SIZE]
            return record
        capacity = size


class Encoder:
    """Each result is a view of one buffer, which the next call overwrites."""

    def __init__(self) -> None:
        self._out = np.empty(0, np.uint8)

    def staged(self, examples: bytes) -> NDArray[np.uint8]:
        """Examples in the staged form that the header describes."""
        return self._encode(lib.bbc_encode_staged, examples, len(examples))

    def columns(self, columns: Sequence[SourceColumn], rows: int) -> NDArray[np.uint8]:
        structs = [_struct_of(column) for column in columns]
        return self._encode(lib.bbc_encode_columns, structs, len(structs), rows)

    def _encode(self, function: Any, *arguments: Any) -> NDArray[np.uint8]:
        while True:
            size = checked(function(*arguments, pointer(self._out), len(self._out)))
            if size <= len(self._out):
                return self._out[:size]
            self._out = np.empty(size + size // 4, np.uint8)


def _struct_of(column: SourceColumn) -> dict[str, Any]:
    values = byte_pointer(column.values)
    return {
        "key": byte_pointer(column.key),
        "key_size": len(column.key),
        "kind": column.kind,
        "values": values,
        "values_size": len(values),
        "row_starts": NULL if column.row_starts is None else pointer(column.row_starts),
        "row_length": column.row_length,
        "value_starts": NULL if column.value_starts is None else pointer(column.value_starts),
        "value_count": column.value_count,
        "value_size": column.value_size,
    }
