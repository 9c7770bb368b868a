"""Parsing Examples, whole or into columns."""

from collections.abc import Sequence
from mmap import mmap
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._ffi import NULL, byte_pointer, fault, ffi, format_error, lib, pointer

Data = bytes | mmap
Starts = NDArray[np.int64]
Value = NDArray[np.int64] | NDArray[np.float32] | list[bytes] | None

NO_KIND: int = lib.BBC_NO_KIND
BYTES_LIST: int = lib.BBC_BYTES_LIST
FLOAT_LIST: int = lib.BBC_FLOAT_LIST
INT64_LIST: int = lib.BBC_INT64_LIST
FEATURE_LIST: int = lib.BBC_FEATURE_LIST

_INT64 = np.dtype(np.int64)
_FLOAT32 = np.dtype(np.float32)
_NO_FLOATS = np.empty(0, _FLOAT32)
_HEADER_WORDS = lib.BBC_PARSED_HEADER_WORDS
_ENTRY_WORDS = lib.BBC_ENTRY_WORDS
_USUAL_WORDS = 512  # for one record; more are made if it needs them
_PROBLEMS = {
    lib.BBC_CUT_SHORT: "expected an Example, found a protobuf field that is cut short",
    lib.BBC_BAD_FIELD: "expected an Example, found an invalid protobuf field",
    lib.BBC_TOO_DEEP: f"expected protobuf groups at most {lib.BBC_MAX_GROUP_DEPTH} deep",
    lib.BBC_BAD_TEXT: "expected a feature name in UTF-8",
}


class Parsed(NamedTuple):
    """Some records' features. The five lists after the first have an item for each feature."""

    record_ends: list[int]  # how many features there are up to each record's end
    key_starts: list[int]  # in the data; -1 for a step of the FEATURE_LIST before it
    key_ends: list[int]
    kinds: list[int]
    firsts: list[int]  # a feature holds the values of its kind from first to end - 1
    ends: list[int]
    texts: list[bytes]
    floats: NDArray[np.float32]
    ints: NDArray[np.int64]


def parse_example(record: bytes) -> dict[str, Value]:
    """One Example without framing. For so few features, making a `Parsed` would take longer."""
    work = _filled_work((record, len(record), NULL, 1, False), _USUAL_WORDS)
    _, features, text_count, float_count, int_count = work[:_HEADER_WORDS].tolist()
    entries_at = _HEADER_WORDS + 1
    spans_at = entries_at + _ENTRY_WORDS * features
    numbers_at = spans_at + 2 * text_count
    words = work[:numbers_at].tolist()
    ints = work[numbers_at : numbers_at + int_count + (float_count + 1) // 2].copy()
    floats = ints[int_count:].view(_FLOAT32) if float_count else _NO_FLOATS
    texts = [record[words[at] : words[at + 1]] for at in range(spans_at, numbers_at, 2)]
    values_by_kind: tuple[Any, ...] = None, texts, floats, ints
    example = {}
    for at in range(entries_at, spans_at, _ENTRY_WORDS):
        key_start, key_end, kind, first, end = words[at : at + _ENTRY_WORDS]
        value = None if kind == NO_KIND else values_by_kind[kind][first:end]
        example[record[key_start:key_end].decode()] = value
    return example


def parse_sequence(record: bytes) -> Parsed:
    """One SequenceExample without framing."""
    return _parse(record, (record, len(record), NULL, 1, True), _USUAL_WORDS)


def parse_framed(data: Data, starts: Starts) -> Parsed:
    """The Examples at `starts`, up to the first bad one. That raises only if it is the first."""
    count = len(starts) - 1
    arguments = byte_pointer(data), len(data), pointer(starts), count, False
    return _parse(data, arguments, count * _USUAL_WORDS // 2)


def _filled_work(arguments: tuple[Any, ...], capacity: int) -> NDArray[np.int64]:
    while True:
        work = np.empty(capacity, _INT64)
        needed = lib.bbc_parse_examples(*arguments, pointer(work), capacity)
        if needed < 0:
            raise format_error(needed, _PROBLEMS)
        if needed <= capacity:
            return work
        capacity = needed


def _parse(data: Data, arguments: tuple[Any, ...], capacity: int) -> Parsed:
    work = _filled_work(arguments, capacity)
    records, features, text_count, float_count, int_count = work[:_HEADER_WORDS].tolist()
    spans_at = records + _ENTRY_WORDS * features
    numbers_at = _HEADER_WORDS + spans_at + 2 * text_count
    words = work[_HEADER_WORDS:numbers_at].tolist()
    numbers = work[numbers_at : numbers_at + int_count + (float_count + 1) // 2].copy()
    text_spans = zip(words[spans_at::2], words[spans_at + 1 :: 2])
    return Parsed(
        words[:records],
        words[records:spans_at:_ENTRY_WORDS],
        words[records + 1 : spans_at : _ENTRY_WORDS],
        words[records + 2 : spans_at : _ENTRY_WORDS],
        words[records + 3 : spans_at : _ENTRY_WORDS],
        words[records + 4 : spans_at : _ENTRY_WORDS],
        [data[start:end] for start, end in text_spans],
        numbers[int_count:].view(_FLOAT32),
        numbers,
    )


class ColumnSpec(NamedTuple):
    name: str
    kind: int
    row_length: int | None  # the number of values that a row must have
    raw_size: int | None  # if given, a row is one bytes value of this size, which is copied
    is_optional: bool  # a feature that is absent or has no kind is an empty row


class Column:
    """Where one feature's values go: numbers, raw rows, or a start and an end for each bytes value.

    A struct does not keep alive what it points to, so each pointer is also kept here.
    """

    def __init__(self, spec: ColumnSpec, struct: Any) -> None:
        self.name = spec.name
        self._struct = struct
        self._key = byte_pointer(spec.name.encode())
        struct.key = self._key
        struct.key_size = len(self._key)
        struct.kind = spec.kind
        struct.optional = spec.is_optional
        struct.row_length = -1 if spec.row_length is None else spec.row_length
        struct.raw_size = -1 if spec.raw_size is None else spec.raw_size

    @property
    def used(self) -> int:
        return int(self._struct.used)

    def fill(self, values: NDArray[Any], used: int = 0) -> None:
        """From now on, values go into this array after the first `used`."""
        self._values = byte_pointer(values)
        self._struct.values = self._values
        self._struct.capacity = len(values)
        self._struct.used = used

    def note_row_ends(self, ends: NDArray[np.int64]) -> None:
        """The next call of the parser writes `used` here after each row."""
        self._ends = pointer(ends)
        self._struct.ends = self._ends


class ColumnFull(Exception):
    """The argument is the column's name. Give it a larger array, and parse again."""


class ColumnMismatch(Exception):
    """The argument is the name of a column that the first record does not fit."""


class ColumnParser:
    def __init__(self, specs: Sequence[ColumnSpec]) -> None:
        self._structs = ffi.new("bbc_column[]", len(specs))
        as_c_searches = sorted(
            specs, key=lambda spec: (len(spec.name.encode()), spec.name.encode())
        )
        self._sorted = [Column(spec, self._structs + i) for i, spec in enumerate(as_c_searches)]
        self.columns = {column.name: column for column in self._sorted}

    def parse(self, data: Data, starts: Starts, count: int) -> int:
        """Adds a row to every column for each of up to `count` records, and returns how many."""
        source = byte_pointer(data), len(data), pointer(starts), count
        rows: int = lib.bbc_parse_columns(*source, self._structs, len(self._structs))
        if rows >= 0:
            return rows
        code, index = fault(rows)
        if code == lib.BBC_TOO_LARGE:
            raise ColumnFull(self._sorted[index].name)
        if code == lib.BBC_MISMATCH:
            raise ColumnMismatch(self._sorted[index].name)
        raise format_error(rows, _PROBLEMS)
