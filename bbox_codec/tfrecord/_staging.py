"""One Example's Python values, in the plain form that the C encoder takes."""

import struct
from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from itertools import accumulate, chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._native.examples import BYTES_LIST, FLOAT_LIST, INT64_LIST, NO_KIND
from ..errors import about
from ._schema import as_bytes, exactly

_INT64 = np.dtype(np.int64)
_FLOAT32 = np.dtype(np.float32)
_word = struct.Struct("<q").pack
_list_header = struct.Struct("<2q").pack
_one_int = partial(struct.Struct("<3q").pack, INT64_LIST, 1)
_one_float = partial(struct.Struct("<2qf").pack, FLOAT_LIST, 1)
TEXT_TYPES = (bytes, str, bytearray, memoryview)


def naming(name: str, error: Exception) -> Exception:
    if isinstance(error, (struct.error, OverflowError)):
        return ValueError(f"feature {name!r}: found a number that int64 or float32 cannot hold")
    return about(f"feature {name!r}", error)


def stage_example(features: Mapping[str, Any]) -> bytes:
    """The features as the C encoder takes them, sorted by name."""
    count, keys = _sorted_keys(tuple(features))
    parts = [count]
    try:
        for name, key, before_int, before_bytes in keys:
            value = features[name]
            kind = type(value)
            if kind is int:
                parts += before_int, _word(value)
            elif kind is bytes:
                parts += before_bytes, _word(len(value)), value
            else:
                parts += key, _STAGERS.get(kind, _stage_any)(value)
    except (TypeError, ValueError, OverflowError, struct.error) as error:
        raise naming(name, error) from None
    return b"".join(parts)


@lru_cache(maxsize=1024)
def _sorted_keys(names: tuple[str, ...]) -> tuple[bytes, list[tuple[str, bytes, bytes, bytes]]]:
    if not all(isinstance(name, str) for name in names):
        raise TypeError("expected a mapping from str names to values")
    return _word(len(names)), list(map(_staged_key, sorted(names)))


def _staged_key(name: str) -> tuple[str, bytes, bytes, bytes]:
    """The name, its key, and all that goes before one int or the size of one bytes value."""
    key = _word(len(name.encode())) + name.encode()
    before_int = key + _list_header(INT64_LIST, 1)
    before_bytes = key + _list_header(BYTES_LIST, 1) + _word(0)
    return name, key, before_int, before_bytes


def _stage_texts(values: Any) -> bytes:
    items = list(map(as_bytes, values))
    header = struct.pack(
        f"<{len(items) + 3}q", BYTES_LIST, len(items), 0, *accumulate(map(len, items))
    )
    return b"".join([header, *items])


def _stage_array(array: NDArray[Any]) -> bytes:
    if array.dtype is _FLOAT32:
        return _list_header(FLOAT_LIST, array.size) + array.tobytes()
    if array.dtype is _INT64:
        return _list_header(INT64_LIST, array.size) + array.tobytes()
    kind = array.dtype.kind
    if kind == "O" and array.size:
        return _stage_list(array.ravel().tolist())
    if kind in "SUTO":
        return _stage_texts(array.ravel().tolist())
    values = exactly(array, _FLOAT32 if kind == "f" else _INT64)
    return _list_header(FLOAT_LIST if kind == "f" else INT64_LIST, values.size) + values.tobytes()


def _stage_list(values: list[Any] | tuple[Any, ...]) -> bytes:
    if not values:
        raise ValueError(
            "an empty list has no type: pass np.array([], np.int64), np.float32 or bytes"
        )
    types = set(map(type, values))
    if types <= _INT_TYPES:
        return struct.pack(f"<{len(values) + 2}q", INT64_LIST, len(values), *values)
    if types <= _NUMBER_TYPES:
        return struct.pack(f"<2q{len(values)}f", FLOAT_LIST, len(values), *values)
    if isinstance(values[0], TEXT_TYPES):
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
    if isinstance(value, TEXT_TYPES):
        return _stage_texts([value])
    return _stage_numbers(np.asarray(value))


_INT_TYPES: set[type] = {int, bool, *(np.dtype(code).type for code in np.typecodes["AllInteger"])}
_NUMBER_TYPES = _INT_TYPES | {float, np.float32, np.float64}
_STAGERS: dict[type, Callable[[Any], bytes]] = {
    **dict.fromkeys(_NUMBER_TYPES, _one_float),
    **dict.fromkeys(_INT_TYPES, _one_int),
    type(None): lambda _: _list_header(NO_KIND, 0),
    np.ndarray: _stage_array,
    list: _stage_list,
    tuple: _stage_list,
}
