"""Records as dicts of features."""

from collections.abc import Iterator
from itertools import chain, islice, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._native import NULL, byte_pointer, format_error, lib, pointer
from ..errors import FormatError
from ._framing import Run, Shard, Sources, Starts, runs

Value = NDArray[np.int64] | NDArray[np.float32] | list[bytes] | None
Example = dict[str, Value]

_INT64, _FLOAT32 = np.dtype(np.int64), np.dtype(np.float32)
_HEADER_WORDS, _ENTRY_WORDS = lib.BBC_PARSED_HEADER_WORDS, lib.BBC_ENTRY_WORDS
_PROBLEMS = {
    lib.BBC_CUT_SHORT: "expected an Example, found a protobuf field that is cut short",
    lib.BBC_BAD_FIELD: "expected an Example, found an invalid protobuf field",
    lib.BBC_TOO_DEEP: f"expected protobuf groups at most {lib.BBC_MAX_GROUP_DEPTH} deep",
    lib.BBC_BAD_TEXT: "expected a feature name in UTF-8",
}


def parse_example(record: bytes | bytearray | memoryview) -> Example:
    """An Example's features: int64 or float32 arrays, lists of bytes, or None if without a kind."""
    _, names, values, _ = _parse(_as_bytes(record), None, sequence=False)
    return dict(zip(names, values))


def parse_sequence_example(
    record: bytes | bytearray | memoryview,
) -> tuple[Example, dict[str, list[Value]]]:
    """A SequenceExample's context, and each feature list as one value for each step."""
    _, names, values, entries = _parse(_as_bytes(record), None, sequence=True)
    context: Example = {}
    lists: dict[str, list[Value]] = {}
    steps: list[Value] = []
    for name, value, key_start, kind in zip(
        names, values, entries[::_ENTRY_WORDS], entries[2::_ENTRY_WORDS]
    ):
        if kind == lib.BBC_FEATURE_LIST:
            steps = lists[name] = []
        elif key_start < 0:
            steps.append(value)
        else:
            context[name] = value
    return context, lists


def read_examples(source: Sources, *, shard: Shard = None) -> Iterator[Example]:
    """Each record as `parse_example` gives it. The arguments are those of `read_records`."""
    return chain.from_iterable(map(_examples_in, runs(source, shard)))


def protobuf_error(result: int) -> FormatError:
    return format_error(result, _PROBLEMS)


def _as_bytes(record: Any) -> bytes:
    return record if type(record) is bytes else memoryview(record).tobytes()


def _examples_in(run: Run) -> Iterator[Example]:
    while run.numbers:
        try:
            ends, names, values, _ = _parse(run.buffer, run.starts, sequence=False)
        except FormatError as error:
            raise run.locate(error) from None
        features = zip(names, values)
        for start, end in pairwise([0, *ends]):
            yield dict(islice(features, end - start))
        run = run.rest(len(ends))


class _Nothing:
    def __getitem__(self, _: slice) -> None:
        return None


_NOTHING = _Nothing()


def _parse(
    data: Any, starts: Starts | None, sequence: bool
) -> tuple[list[int], list[str], list[Value], list[int]]:
    """Each good record's last entry, and the entries' names, values and words."""
    if starts is None:
        arguments, capacity = (data, len(data), NULL, 1, sequence), 512
    else:
        arguments, capacity = (
            (byte_pointer(data), len(data), pointer(starts), len(starts) - 1, sequence),
            256 * len(starts),
        )
    while True:
        work = np.empty(capacity, _INT64)
        if (needed := lib.bbc_parse_examples(*arguments, pointer(work), capacity)) < 0:
            raise protobuf_error(needed)
        if needed <= capacity:
            break
        capacity = needed
    records, entry_count, bytes_count, float_count, int_count = work[:_HEADER_WORDS].tolist()
    spans_at = records + _ENTRY_WORDS * entry_count
    ints_at = _HEADER_WORDS + spans_at + 2 * bytes_count
    words, numbers = work[_HEADER_WORDS:ints_at].tolist(), work[ints_at:needed].copy()
    entries, spans = words[records:spans_at], iter(words[spans_at:])
    by_kind: tuple[Any, ...] = (
        _NOTHING,
        [data[start:end] for start, end in zip(spans, spans)],
        numbers[int_count:].view(_FLOAT32) if float_count else _NO_FLOATS,
        numbers,
        _NOTHING,
    )
    names, values, fields = [], [], iter(entries)
    for key_start, key_end, kind, first, end in zip(fields, fields, fields, fields, fields):
        names.append(data[key_start:key_end].decode())
        values.append(by_kind[kind][first:end])
    return words[:records], names, values, entries


_NO_FLOATS = np.empty(0, _FLOAT32)
