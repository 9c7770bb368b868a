"""Records as batches of columns."""

import math
import operator
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._native import byte_pointer, fault, lib, new, pointer
from ..errors import FormatError
from ._examples import parse_example, protobuf_error
from ._framing import FOOTER_SIZE, HEADER_SIZE, Run, Shard, Sources, runs
from ._schema import Fixed, Ragged, RaggedColumn, Raw, Schema, Spec, check_schema

Batch = dict[str, Any]

_FIRST_BUFFER_SIZE = 2**24


def read_batches(
    source: Sources, schema: Schema, batch_size: int = 4096, *, shard: Shard = None
) -> Iterator[Batch]:
    """Dicts of columns, with `batch_size` rows in all but the last.

    A `Fixed` or `Raw` feature gives an array, or a list if it holds bytes, and a `Ragged` one a
    `RaggedColumn`. The good rows before a bad record are yielded before its error.
    """
    check_schema(schema)
    if operator.index(batch_size) < 1:
        raise ValueError(f"expected a batch_size of 1 or more, found {batch_size}")
    return _batches(runs(source, shard), _Builder(schema, batch_size), batch_size)


def _batches(all_runs: Iterator[Run], builder: "_Builder", batch_size: int) -> Iterator[Batch]:
    try:
        for run in all_runs:
            while run.numbers:
                run = run.rest(builder.add(run, min(len(run.numbers), batch_size - builder.rows)))
                if builder.rows == batch_size:
                    yield builder.take()
    except FormatError:
        if builder.rows:
            yield builder.take()
        raise
    if builder.rows:
        yield builder.take()


class _Column:
    """One feature's part of the batch that is being built. `native` is what C fills in.

    A struct does not keep alive what it points to, so each pointer is also kept here.
    """

    def __init__(self, name: str, spec: Spec, native: Any, batch_size: int) -> None:
        self.name, self.spec, self._native = name, spec, native
        self._holds_bytes = spec.kind == lib.BBC_BYTES_LIST and not isinstance(spec, Raw)
        self._has_ends = isinstance(spec, Ragged) or spec.default is not None
        self._row_length = math.prod(spec.shape) if isinstance(spec, Fixed) else 1
        self._most = math.inf if isinstance(spec, Ragged) else batch_size * self._row_length
        self._value_shape = (
            (2,) if self._holds_bytes else spec.shape if isinstance(spec, Raw) else ()
        )
        self._dtype = np.dtype(np.int64) if self._holds_bytes else spec.dtype
        value_size = max(math.prod(self._value_shape) * self._dtype.itemsize, 1)

        self._key = native.key = byte_pointer(name.encode())
        native.key_size, native.kind, native.optional = len(self._key), spec.kind, self._has_ends
        native.row_length = -1 if isinstance(spec, Ragged) else self._row_length
        native.raw_size = spec.nbytes if isinstance(spec, Raw) else -1
        # A schema can ask for more than the file has, so a large buffer grows with the rows.
        native.capacity = min(batch_size * self._row_length, _FIRST_BUFFER_SIZE // value_size)
        self._values: Any = None
        self._items: list[bytes] = []
        self._ends: list[Any] = []

    def _allocate(self) -> None:
        self._values = np.empty((self._native.capacity, *self._value_shape), self._dtype)
        self._pointer = self._native.values = byte_pointer(self._values)

    def grow(self) -> None:
        filled = self._values[: self._native.used]
        self._native.capacity = min(4 * self._native.capacity + 1, self._most)
        self._allocate()
        self._values[: len(filled)] = filled

    def prepare(self, rows: int) -> None:
        if self._values is None:
            self._allocate()
        if self._has_ends:
            self._new_ends = np.empty(rows, np.int64)
            self._native.ends = pointer(self._new_ends)

    def collect(self, rows: int, buffer: Any) -> None:
        if self._has_ends:
            self._ends.append(self._new_ends[:rows])
        if self._holds_bytes:  # now, before the buffer is reused
            spans = iter(self._values[len(self._items) : self._native.used].ravel().tolist())
            self._items += [buffer[start:end] for start, end in zip(spans, spans)]

    def take(self, rows: int) -> Any:
        spec, ends = self.spec, self._ends
        values: Any = self._items if self._holds_bytes else self._values[: self._native.used]
        self._native.used, self._values, self._items, self._ends = 0, None, [], []
        if isinstance(spec, Raw):
            return values
        if isinstance(spec, Ragged):
            return RaggedColumn(values, np.concatenate([_ZERO, *ends]))
        if self._holds_bytes:
            if not spec.shape and len(values) == rows:
                return values
            values = np.array(values, object)
        if len(values) < rows * self._row_length:
            present, found = np.diff(np.concatenate([_ZERO, *ends])) > 0, values
            values = np.tile(spec.default, (rows, 1))
            values[present] = found.reshape(-1, self._row_length)
        values = values.reshape(rows, *spec.shape)
        return values.tolist() if self._holds_bytes else values


_ZERO = np.zeros(1, np.int64)


class _Builder:
    def __init__(self, schema: Schema, batch_size: int) -> None:
        self.rows = 0
        self._native = new("bbc_column[]", len(schema))
        names = sorted(schema, key=lambda name: (len(name.encode()), name.encode()))
        self._sorted = [
            _Column(name, schema[name], self._native + i, batch_size)
            for i, name in enumerate(names)
        ]
        by_name = dict(zip(names, self._sorted))
        self._columns = [by_name[name] for name in schema]

    def add(self, run: Run, count: int) -> int:
        """Adds some of the run's first `count` records, and returns how many."""
        for column in self._columns:
            column.prepare(count)
        data, starts = byte_pointer(run.buffer), pointer(run.starts)
        while (
            rows := lib.bbc_parse_columns(
                data, len(data), starts, count, self._native, len(self._native)
            )
        ) < 0:
            code, index = fault(rows)
            if code != lib.BBC_TOO_LARGE:
                raise run.locate(
                    _mismatch(run, self._sorted[index])
                    if code == lib.BBC_MISMATCH
                    else protobuf_error(rows)
                )
            self._sorted[index].grow()
        for column in self._columns:
            column.collect(rows, run.buffer)
        self.rows += rows
        return int(rows)

    def take(self) -> Batch:
        rows, self.rows = self.rows, 0
        return {column.name: column.take(rows) for column in self._columns}


def _mismatch(run: Run, column: _Column) -> FormatError:
    start, end = run.starts[:2].tolist()
    try:
        features = parse_example(run.buffer[start + HEADER_SIZE : end - FOOTER_SIZE])
    except FormatError as error:
        return error.within(byte=start + HEADER_SIZE)
    value = features.get(column.name)
    if column.name not in features:
        found = f"only {', '.join(map(repr, sorted(features)[:20])) or 'an empty Example'}"
    elif isinstance(value, list):
        found = f"{len(value)} bytes values of {sum(map(len, value))} bytes"
    else:
        found = "it without a kind" if value is None else f"{len(value)} {value.dtype} values"
    return FormatError(
        f"expected feature {column.name!r} as {column.spec}, found {found}", byte=start
    )
