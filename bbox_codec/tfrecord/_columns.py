"""Columns of many Examples, checked and cut into pieces for the C encoder."""

import math
from collections.abc import Iterator, Mapping
from itertools import accumulate, chain, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._native.example_encoding import SourceColumn
from ._schema import Ragged, Raw, Schema, Spec, as_bytes, check_schema, exactly
from ._staging import TEXT_TYPES, naming

_INT64 = np.dtype(np.int64)
_ENCODED_AT_A_TIME = 2**20
_FEATURE_OVERHEAD = 64  # at least what a feature takes beyond its name and values

Piece = tuple[list[SourceColumn], int]  # with its number of rows


def pieces_of(columns: Mapping[str, Any], schema: Schema) -> Iterator[Piece]:
    """Checks every column at once, so that a refused batch writes nothing."""
    check_schema(schema)
    if set(columns) != set(schema):
        raise ValueError(f"expected the schema's columns {sorted(schema)}, found {sorted(columns)}")
    checked = []
    for name in sorted(schema):
        try:
            checked.append(_Column(name, schema[name], columns[name]))
        except (TypeError, ValueError) as error:
            raise naming(name, error) from None
    lengths = {column.name: column.rows for column in checked}
    if len(set(lengths.values())) > 1:
        raise ValueError(f"expected columns of one length, found {lengths}")
    rows = checked[0].rows
    size = sum(column.nbytes + rows * (len(column.name) + _FEATURE_OVERHEAD) for column in checked)
    rows_in_piece = rows * _ENCODED_AT_A_TIME // max(size, 1) + 1
    edges = [*range(0, rows, rows_in_piece), rows]
    return (
        ([column.piece(first, end) for column in checked], end - first)
        for first, end in pairwise(edges)
    )


class _Column:
    """A column as flat values: a list of bytes, or an array with one item for each value."""

    def __init__(self, name: str, spec: Spec, data: Any) -> None:
        self.name = name
        self._spec = spec
        self._row_starts: NDArray[np.int64] | None = None
        if isinstance(data, TEXT_TYPES):
            raise TypeError("expected one value for each row, found a single bytes or str")
        if isinstance(spec, Ragged):
            data, self._row_starts = _flattened(data, None if spec.holds_bytes else spec.dtype)
        array = _rows_of(spec, data)
        self.rows = len(array) if self._row_starts is None else len(self._row_starts) - 1
        self._values: Any = array if isinstance(spec, Raw) else array.reshape(-1)
        self.nbytes = array.nbytes
        if spec.holds_bytes:
            items = self._values.tolist()
            self._values = [item if type(item) is bytes else as_bytes(item) for item in items]
            self.nbytes = sum(map(len, self._values))

    def piece(self, first: int, end: int) -> SourceColumn:
        spec = self._spec
        if self._row_starts is None:
            row_starts = None
            values = self._values[first * spec.row_length : end * spec.row_length]
        else:
            row_starts = self._row_starts[first : end + 1] - self._row_starts[first]
            values = self._values[self._row_starts[first] : self._row_starts[end]]
        return SourceColumn(
            key=self.name.encode(),
            kind=spec.kind,
            values=b"".join(values) if spec.holds_bytes else np.ascontiguousarray(values),
            value_count=len(values),
            row_starts=row_starts,
            row_length=spec.row_length,
            value_starts=_starts_of(values) if spec.holds_bytes else None,
            value_size=spec.nbytes if isinstance(spec, Raw) else 0,
        )


def _rows_of(spec: Spec, data: Any) -> NDArray[Any]:
    if isinstance(spec, Raw) and isinstance(data, list) and set(map(type, data)) == {bytes}:
        data = [np.frombuffer(row, spec.dtype) for row in data]
    array = np.array(data, object) if spec.holds_bytes else exactly(data, spec.dtype)
    rows_fit = array.shape[1:] in (spec.shape, (math.prod(spec.shape),))
    if not array.ndim or (len(array) and not rows_fit):
        raise ValueError(
            f"expected rows of shape {spec.shape}, found an array of shape {array.shape}"
        )
    return array


def _starts_of(items: list[Any]) -> NDArray[np.int64]:
    return np.fromiter(accumulate(map(len, items), initial=0), _INT64)


def _flattened(column: Any, dtype: np.dtype[Any] | None) -> tuple[Any, NDArray[np.int64]]:
    """The values and offsets of a ragged column, given as those or as a sequence of rows."""
    if hasattr(column, "offsets"):
        return column.values, _checked_offsets(column.offsets, len(column.values))
    rows = list(column)
    if any(isinstance(row, TEXT_TYPES) for row in rows):
        raise TypeError("expected a list of values for each row, found a single bytes or str")
    if dtype is not None and rows and all(isinstance(row, np.ndarray) for row in rows):
        return np.concatenate([exactly(row, dtype) for row in rows]), _starts_of(rows)
    return list(chain.from_iterable(rows)), _starts_of(rows)


def _checked_offsets(given: Any, count: int) -> NDArray[np.int64]:
    offsets = exactly(given, _INT64).copy()
    spans_all = offsets.ndim == 1 and len(offsets) and offsets[0] == 0 and offsets[-1] == count
    if not spans_all or (np.diff(offsets) < 0).any():
        raise ValueError(f"expected offsets that rise from 0 to {count}")
    return offsets
