"""Python values in the two plain forms that the C encoder turns into Examples."""

import math
import struct
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache, partial
from itertools import accumulate, chain, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._native import NULL, byte_pointer, lib, pointer
from ._schema import Ragged, Raw, Schema, Spec, as_bytes, check_schema, exactly

_INT64, _FLOAT32 = np.dtype(np.int64), np.dtype(np.float32)
_BYTES, _FLOATS, _INTS = lib.BBC_BYTES_LIST, lib.BBC_FLOAT_LIST, lib.BBC_INT64_LIST
_word, _list_header = struct.Struct("<q").pack, struct.Struct("<2q").pack
_one_bytes_header = partial(struct.Struct("<4q").pack, _BYTES, 1, 0)
_one_int = partial(struct.Struct("<3q").pack, _INTS, 1)
_one_float = partial(struct.Struct("<2qf").pack, _FLOATS, 1)
_TEXT_TYPES = (bytes, str, bytearray, memoryview)
_ENCODED_AT_A_TIME = 2**19


def _naming(name: str, error: Exception) -> Exception:
    if isinstance(error, (struct.error, OverflowError)):
        return ValueError(f"feature {name!r}: found a number that int64 or float32 cannot hold")
    return (TypeError if isinstance(error, TypeError) else ValueError)(f"feature {name!r}: {error}")


# ---- One Example at a time


def stage_example(features: Mapping[str, Any]) -> bytes:
    """The features as bbc_encode_staged takes them, sorted by name."""
    count, keys = _sorted_keys(tuple(features))
    parts, stager_for = [count], _STAGERS.get
    try:
        for name, key in keys:
            value = features[name]
            if type(value) is bytes:
                parts += key, _one_bytes_header(len(value)), value
            else:
                parts += key, stager_for(type(value), _stage_any)(value)
    except (TypeError, ValueError, OverflowError, struct.error) as error:
        raise _naming(name, error) from None
    return b"".join(parts)


@lru_cache(maxsize=1024)
def _sorted_keys(names: tuple[str, ...]) -> tuple[bytes, list[tuple[str, bytes]]]:
    if not all(isinstance(name, str) for name in names):
        raise TypeError("expected a mapping from str names to values")
    return _word(len(names)), [
        (name, _word(len(name.encode())) + name.encode()) for name in sorted(names)
    ]


def _stage_texts(values: Any) -> bytes:
    items = list(map(as_bytes, values))
    header = struct.pack(f"<{len(items) + 3}q", _BYTES, len(items), 0, *accumulate(map(len, items)))
    return b"".join([header, *items])


def _stage_array(array: NDArray[Any]) -> bytes:
    kind = array.dtype.kind
    if kind == "O" and array.size:
        return _stage_list(array.ravel().tolist())
    if kind in "SUTO":
        return _stage_texts(array.ravel().tolist())
    values = exactly(array, _FLOAT32 if kind == "f" else _INT64)
    return _list_header(_FLOATS if kind == "f" else _INTS, values.size) + values.tobytes()


def _stage_list(values: list[Any] | tuple[Any, ...]) -> bytes:
    if not values:
        raise ValueError(
            "an empty list has no type: pass np.array([], np.int64), np.float32 or bytes"
        )
    types = set(map(type, values))
    if types <= _INT_TYPES:
        return struct.pack(f"<{len(values) + 2}q", _INTS, len(values), *values)
    if types <= _NUMBER_TYPES:
        return struct.pack(f"<2q{len(values)}f", _FLOATS, len(values), *values)
    if isinstance(values[0], _TEXT_TYPES):
        return _stage_texts(values)
    if types & {list, tuple, np.ndarray}:
        _check_rectangular(values)
    if isinstance(values[0], (list, tuple)):
        return _stage_list(list(chain.from_iterable(values)))
    return _stage_numbers(np.asarray(values))


def _check_rectangular(rows: list[Any] | tuple[Any, ...]) -> None:
    """A feature is flat, so nothing in it could say where rows of different lengths end."""
    lengths = {_row_length(row) for row in rows}
    if len(lengths) > 1:
        raise ValueError(
            "expected nested lists of one length, as a feature is flat: store the values and the "
            "rows' lengths as two features"
        )


def _row_length(row: Any) -> int | None:
    is_row = isinstance(row, (list, tuple)) or (isinstance(row, np.ndarray) and row.ndim > 0)
    return len(row) if is_row else None


def _stage_numbers(array: NDArray[Any]) -> bytes:
    if array.dtype.kind not in "biuf":
        raise TypeError("expected numbers, bytes or str, or a list or array of one of those")
    return _stage_array(array)


def _stage_any(value: Any) -> bytes:
    return (
        _stage_texts([value])
        if isinstance(value, _TEXT_TYPES)
        else _stage_numbers(np.asarray(value))
    )


_INT_TYPES: set[type] = {int, bool, *(np.dtype(code).type for code in np.typecodes["AllInteger"])}
_NUMBER_TYPES = _INT_TYPES | {float, np.float32, np.float64}
_STAGERS: dict[type, Callable[[Any], bytes]] = {
    **dict.fromkeys(_NUMBER_TYPES, _one_float),
    **dict.fromkeys(_INT_TYPES, _one_int),
    type(None): lambda _: _list_header(lib.BBC_NO_KIND, 0),
    np.ndarray: _stage_array,
    list: _stage_list,
    tuple: _stage_list,
}


# ---- Columns


def stage_columns(
    columns: Mapping[str, Any], schema: Schema
) -> Iterator[tuple[list[tuple[Any, ...]], int]]:
    """Checks every column, and then gives them as bbc_encode_columns takes them, in pieces."""
    check_schema(schema)
    if set(columns) != set(schema):
        raise ValueError(f"expected the schema's columns {sorted(schema)}, found {sorted(columns)}")
    checked = []
    for name in sorted(schema):
        try:
            checked.append(_Column(name, schema[name], columns[name]))
        except (TypeError, ValueError) as error:
            raise _naming(name, error) from None
    if len({column.rows for column in checked}) > 1:
        lengths = {column.name: column.rows for column in checked}
        raise ValueError(f"expected columns of one length, found {lengths}")
    rows = checked[0].rows
    size = sum(column.nbytes + rows * (len(column.name) + 64) for column in checked)
    edges = [*range(0, rows, rows * _ENCODED_AT_A_TIME // max(size, 1) + 1), rows]
    return (
        ([column.piece(first, end) for column in checked], end - first)
        for first, end in pairwise(edges)
    )


class _Column:
    """A column as flat values: a list of bytes, or an array with one item for each value."""

    def __init__(self, name: str, spec: Spec, data: Any) -> None:
        self.name, self._spec, self._key = name, spec, byte_pointer(name.encode())
        self._starts: NDArray[np.int64] | None = None
        self._row_length = 1 if isinstance(spec, Raw) else math.prod(spec.shape)
        holds_bytes = spec.kind == _BYTES and not isinstance(spec, Raw)
        if isinstance(data, _TEXT_TYPES):
            raise TypeError("expected one value for each row, found a single bytes or str")
        if isinstance(spec, Raw) and isinstance(data, list) and set(map(type, data)) == {bytes}:
            data = [np.frombuffer(row, spec.dtype) for row in data]
        if isinstance(spec, Ragged):
            data, self._starts = _flattened(data, None if holds_bytes else spec.dtype)
        array = np.array(data, object) if holds_bytes else exactly(data, spec.dtype)
        if not array.ndim or (
            array.shape[1:] not in (spec.shape, (math.prod(spec.shape),)) and len(array)
        ):
            raise ValueError(
                f"expected rows of shape {spec.shape}, found an array of shape {array.shape}"
            )
        self.rows = len(array) if self._starts is None else len(self._starts) - 1
        self._values: Any = array if isinstance(spec, Raw) else array.reshape(-1)
        if holds_bytes:
            self._values = [
                value if type(value) is bytes else as_bytes(value)
                for value in self._values.tolist()
            ]
        self.nbytes = sum(map(len, self._values)) if holds_bytes else array.nbytes

    def piece(self, first: int, end: int) -> tuple[Any, ...]:
        row_starts = value_starts = NULL
        if self._starts is None:
            values = self._values[first * self._row_length : end * self._row_length]
        else:
            values = self._values[self._starts[first] : self._starts[end]]
            row_starts = pointer(self._starts[first : end + 1] - self._starts[first])
        if isinstance(values, list):
            value_starts = pointer(np.fromiter(accumulate(map(len, values), initial=0), _INT64))
        data = byte_pointer(
            b"".join(values) if isinstance(values, list) else np.ascontiguousarray(values)
        )
        value_size = self._spec.nbytes if isinstance(self._spec, Raw) else 0
        return (
            self._key,
            len(self._key),
            self._spec.kind,
            data,
            len(data),
            row_starts,
            self._row_length,
            value_starts,
            len(values),
            value_size,
        )


def _flattened(column: Any, dtype: np.dtype[Any] | None) -> tuple[Any, NDArray[np.int64]]:
    """The values and offsets of a ragged column, given as those or as a sequence of rows."""
    if hasattr(column, "offsets"):
        values, offsets = column.values, exactly(column.offsets, _INT64).copy()
        if (
            offsets.ndim != 1
            or not len(offsets)
            or offsets[0]
            or offsets[-1] != len(values)
            or (np.diff(offsets) < 0).any()
        ):
            raise ValueError(f"expected offsets that rise from 0 to {len(values)}")
        return values, offsets
    rows = list(column)
    if any(isinstance(row, _TEXT_TYPES) for row in rows):
        raise TypeError("expected a list of values for each row, found a single bytes or str")
    offsets = np.fromiter(accumulate(map(len, rows), initial=0), _INT64)
    if dtype is not None and rows and all(isinstance(row, np.ndarray) for row in rows):
        return np.concatenate([exactly(row, dtype) for row in rows]), offsets
    return list(chain.from_iterable(rows)), offsets
