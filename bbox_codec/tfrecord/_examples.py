"""Records as dicts of features."""

from collections.abc import Iterator
from itertools import chain, islice, pairwise
from typing import Any

from .._native import examples as native
from .._native.examples import Value
from ..errors import FormatError
from ._framing import Run, Shard, Sources, runs

Example = dict[str, Value]
Record = bytes | bytearray | memoryview


def parse_example(record: Record) -> Example:
    """Parses one Example.

    Args:
        record: its bytes.

    Returns:
        Its features by name: int64 or float32 arrays, lists of bytes, or None if without a kind.

    Raises:
        FormatError: if the bytes are not valid protobuf.
    """
    return native.parse_example(_as_bytes(record))


def parse_sequence_example(record: Record) -> tuple[Example, dict[str, list[Value]]]:
    """Parses one SequenceExample.

    Args:
        record: its bytes.

    Returns:
        Its context, as `parse_example` gives it, and each feature list with a value for each step.

    Raises:
        FormatError: if the bytes are not valid protobuf.
    """
    data = _as_bytes(record)
    parsed = native.parse_sequence(data)
    context: Example = {}
    lists: dict[str, list[Value]] = {}
    steps: list[Value] = []
    for (name, value), key_start, kind in zip(
        _features(data, parsed), parsed.key_starts, parsed.kinds
    ):
        if kind == native.FEATURE_LIST:
            steps = lists[name] = []
        elif key_start < 0:
            steps.append(value)
        else:
            context[name] = value
    return context, lists


def read_examples(source: Sources, *, shard: Shard = None) -> Iterator[Example]:
    """Streams the Examples of TFRecord files.

    Args:
        source: as for `read_records`.
        shard: as for `read_records`.

    Returns:
        Each record as `parse_example` gives it.

    Raises:
        FormatError: at a bad record, once those before it have been yielded.
    """
    return chain.from_iterable(map(_examples_in, runs(source, shard)))


def _as_bytes(record: Record) -> bytes:
    return record if type(record) is bytes else memoryview(record).tobytes()


def _examples_in(run: Run) -> Iterator[Example]:
    while len(run.numbers):
        try:
            parsed = native.parse_framed(run.buffer, run.starts)
        except FormatError as error:
            raise run.locate(error) from None
        features = _features(run.buffer, parsed)
        for start, end in pairwise([0, *parsed.record_ends]):
            yield dict(islice(features, end - start))
        run = run.rest(len(parsed.record_ends))


class _Nothing:
    def __getitem__(self, _: slice) -> None:
        return None


_NOTHING = _Nothing()


def _features(data: native.Data, parsed: native.Parsed) -> Iterator[tuple[str, Value]]:
    values_by_kind: tuple[Any, ...] = _NOTHING, parsed.texts, parsed.floats, parsed.ints, _NOTHING
    names = [data[start:end].decode() for start, end in zip(parsed.key_starts, parsed.key_ends)]
    spans = zip(parsed.kinds, parsed.firsts, parsed.ends)
    return zip(names, [values_by_kind[kind][first:end] for kind, first, end in spans])
