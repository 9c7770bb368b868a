"""Records as batches of columns."""

import math
import operator
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._native import examples as native
from ..errors import FormatError
from ._examples import parse_example
from ._framing import FOOTER_SIZE, HEADER_SIZE, Run, Shard, Sources, checked_shard, runs
from ._gathering import chosen_runs
from ._random_access import RecordFile, catalog_of
from ._schema import Ragged, RaggedColumn, Raw, Schema, Spec, check_schema
from ._shuffling import Seed, shuffled_runs

Batch = dict[str, Any]

_FIRST_BUFFER_SIZE = 2**24
_ZERO = np.zeros(1, np.int64)


def read_batches(
    source: "Sources | RecordFile",
    schema: Schema,
    batch_size: int = 4096,
    *,
    shuffle: bool = False,
    seed: Seed = None,
    shard: Shard = None,
    buffer_bytes: int = 2**27,
) -> Iterator[Batch]:
    """Streams the Examples of TFRecord files as columns, each once.

    Args:
        source: as for `read_records`; or a `RecordFile`, which saves finding the records again.
        schema: a `Fixed`, `Raw` or `Ragged` for each feature to read.
        batch_size: the number of rows in each batch but the last.
        shuffle: whether the order is random. Plain files are shuffled as a whole. If any is
            compressed, streamed or remote, records are shuffled `buffer_bytes` at a time.
        seed: decides the order. Give each epoch its own, as in `seed=epoch` or `seed=(42, epoch)`.
            Without one, each call has a new order.
        shard: (index, count), for that many readers to share the records between them. With
            `shuffle` all need the same `seed`, and their shares differ by one record at most.
        buffer_bytes: the memory for records that wait to be shuffled.

    Returns:
        Dicts of columns. A `Fixed` or `Raw` feature gives an array, or a list if it holds bytes,
        and a `Ragged` one a `RaggedColumn`.

    Raises:
        FormatError: at a record that is bad or does not fit, once the rows before it are yielded.
            A shuffle reads ahead, and so may raise sooner.
        FileNotFoundError: if a file is missing, or a glob lacks one of a set of shards.
        ValueError: for shuffled shards without a `seed`.
    """
    check_schema(schema)
    if operator.index(batch_size) < 1:
        raise ValueError(f"expected a `batch_size` of 1 or more, found {batch_size}")
    if operator.index(buffer_bytes) < 1:
        raise ValueError(f"expected `buffer_bytes` of 1 or more, found {buffer_bytes}")
    if shuffle:
        all_runs = shuffled_runs(source, seed, checked_shard(shard), buffer_bytes)
    elif isinstance(source, RecordFile):
        index, count = checked_shard(shard)
        numbers = range(len(source) * index // count, len(source) * (index + 1) // count)
        all_runs = chosen_runs(catalog_of(source), numbers, buffer_bytes)
    else:
        all_runs = runs(source, shard)
    return _batches(all_runs, _Builder(schema, batch_size), batch_size)


def _batches(all_runs: Iterator[Run], builder: "_Builder", batch_size: int) -> Iterator[Batch]:
    try:
        for run in all_runs:
            while len(run.numbers):
                wanted = min(len(run.numbers), batch_size - builder.rows)
                run = run.rest(builder.add(run, wanted))
                if builder.rows == batch_size:
                    yield builder.take()
    except FormatError:
        if builder.rows:
            yield builder.take()
        raise
    if builder.rows:
        yield builder.take()


def _has_uneven_rows(spec: Spec) -> bool:
    return isinstance(spec, Ragged) or spec.default is not None


def _native_spec(name: str, spec: Spec) -> native.ColumnSpec:
    row_length = None if isinstance(spec, Ragged) else spec.row_length
    raw_size = spec.nbytes if isinstance(spec, Raw) else None
    return native.ColumnSpec(name, spec.kind, row_length, raw_size, _has_uneven_rows(spec))


class _Column:
    """One feature's part of the batch that is being built."""

    def __init__(self, spec: Spec, target: native.Column, batch_size: int) -> None:
        self.name = target.name
        self.spec = spec
        self._target = target
        self._holds_bytes = spec.holds_bytes
        self._is_uneven = _has_uneven_rows(spec)
        self._value_type: np.dtype[Any] = spec.dtype
        if spec.holds_bytes:
            self._value_type = np.dtype((np.int64, (2,)))  # a start and an end in the record
        self._value_shape = spec.shape if isinstance(spec, Raw) else ()
        value_size = max(math.prod(self._value_shape) * self._value_type.itemsize, 1)
        values_in_batch = batch_size * spec.row_length
        self._most = math.inf if isinstance(spec, Ragged) else values_in_batch
        # A schema can ask for more than the file has, so a large buffer grows with the rows.
        self._capacity = min(values_in_batch, _FIRST_BUFFER_SIZE // value_size)
        self._values: Any = None
        self._texts: list[bytes] = []
        self._ends: list[NDArray[np.int64]] = []

    def _allocate(self, used: int = 0) -> None:
        self._values = np.empty((self._capacity, *self._value_shape), self._value_type)
        self._target.fill(self._values, used)

    def grow(self) -> None:
        filled = self._values[: self._target.used]
        self._capacity = int(min(4 * self._capacity + 1, self._most))
        self._allocate(len(filled))
        self._values[: len(filled)] = filled

    def prepare(self, rows: int) -> None:
        if self._values is None:
            self._allocate()
        if self._is_uneven:
            self._new_ends = np.empty(rows, np.int64)
            self._target.note_row_ends(self._new_ends)

    def collect(self, rows: int, buffer: native.Data) -> None:
        if self._is_uneven:
            self._ends.append(self._new_ends[:rows])
        if self._holds_bytes:  # now, before the buffer is reused
            starts, ends = self._values[len(self._texts) : self._target.used].T.tolist()
            self._texts += [buffer[start:end] for start, end in zip(starts, ends)]

    def take(self, rows: int) -> Any:
        values = self._texts if self._holds_bytes else self._values[: self._target.used]
        ends = self._ends
        self._values = None
        self._texts = []
        self._ends = []
        if isinstance(self.spec, Raw):
            return values
        if isinstance(self.spec, Ragged):
            return RaggedColumn(values, np.concatenate([_ZERO, *ends]))
        if not self._holds_bytes:
            return self._fixed_rows(np.asarray(values), rows, ends)
        if not self.spec.shape and len(values) == rows:
            return values
        return self._fixed_rows(np.array(values, object), rows, ends).tolist()

    def _fixed_rows(
        self, found: NDArray[Any], rows: int, ends: list[NDArray[np.int64]]
    ) -> NDArray[Any]:
        spec = self.spec
        if len(found) == rows * spec.row_length:
            return found.reshape(rows, *spec.shape)
        is_present = np.diff(np.concatenate([_ZERO, *ends])) > 0
        values = np.tile(spec.default, (rows, 1))
        values[is_present] = found.reshape(-1, spec.row_length)
        return values.reshape(rows, *spec.shape)


class _Builder:
    def __init__(self, schema: Schema, batch_size: int) -> None:
        self.rows = 0
        self._parser = native.ColumnParser([_native_spec(*item) for item in schema.items()])
        self._columns = {
            name: _Column(spec, self._parser.columns[name], batch_size)
            for name, spec in schema.items()
        }

    def add(self, run: Run, count: int) -> int:
        """Adds some of the run's first `count` records, and returns how many."""
        for column in self._columns.values():
            column.prepare(count)
        try:
            rows = self._parse(run, count)
        except FormatError as error:
            raise run.locate(error) from None
        for column in self._columns.values():
            column.collect(rows, run.buffer)
        self.rows += rows
        return rows

    def _parse(self, run: Run, count: int) -> int:
        while True:
            try:
                return self._parser.parse(run.buffer, run.starts, count)
            except native.ColumnFull as full:
                self._columns[full.args[0]].grow()
            except native.ColumnMismatch as mismatch:
                raise _mismatch(run, self._columns[mismatch.args[0]]) from None

    def take(self) -> Batch:
        batch = {name: column.take(self.rows) for name, column in self._columns.items()}
        self.rows = 0
        return batch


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
