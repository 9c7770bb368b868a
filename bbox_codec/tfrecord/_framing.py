"""Finding and verifying records: in one file, in several, or in one shard of them."""

import errno
import glob
import operator
import os
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._io import Source, Stream, Window, open_source
from .._native import byte_pointer, fault, format_error, lib, pointer
from ..errors import FormatError
from ._shards import check_glob

Sources: TypeAlias = "Source | Iterable[Source]"
Shard = tuple[int, int] | None
Starts = NDArray[np.int64]

HEADER_SIZE: int = lib.BBC_RECORD_HEADER_SIZE
FOOTER_SIZE: int = lib.BBC_RECORD_FOOTER_SIZE
_RECORDS_AT_A_TIME = 4096
_PAGE_SIZE = 4096
_CUT_SHORT = "expected a whole record, but the file is cut short"


class Run(NamedTuple):
    """Verified records in a buffer, which the next run reuses."""

    buffer: Any  # its slices are bytes
    starts: Starts  # of each record's framing, and then the end
    file: str | None
    numbers: range  # of the records in the file
    positions: Starts  # of the records in the file

    def rest(self, done: int) -> "Run":
        return Run(
            self.buffer, self.starts[done:], self.file, self.numbers[done:], self.positions[done:]
        )

    def share(self, index: int, count: int) -> "Run":
        """The records whose number leaves `index` when divided by `count`."""
        mine = slice((index - self.numbers.start) % count, len(self.numbers), count)
        records = [
            self.buffer[start:end] for start, end in list(pairwise(self.starts.tolist()))[mine]
        ]
        starts = np.cumsum([0, *map(len, records)], dtype=np.int64)
        return Run(b"".join(records), starts, self.file, self.numbers[mine], self.positions[mine])

    def locate(self, error: FormatError) -> FormatError:
        """Places an error that is in the first record, at a byte of the buffer."""
        shift = int(self.positions[0] - self.starts[0])
        return error.within(self.file, record=self.numbers[0], byte=shift)


def read_records(source: Sources, *, shard: Shard = None) -> Iterator[bytes]:
    """Each record's bytes, with both of its checksums verified.

    `source` is a path, a glob, an open binary file, bytes, or a list of those. With `shard` as
    (index, count), that many readers share the records between them.
    """
    return chain.from_iterable(map(_records_in, runs(source, shard)))


def _records_in(run: Run) -> list[bytes]:
    buffer = run.buffer
    return [
        buffer[start + HEADER_SIZE : end - FOOTER_SIZE]
        for start, end in pairwise(run.starts.tolist())
    ]


def runs(source: Sources, shard: Shard) -> Iterator[Run]:
    index, count = map(operator.index, shard or (0, 1))
    if not 0 <= index < count:
        raise ValueError(f"expected shard=(index, count) with 0 <= index < count, found {shard}")
    files = list_files(source)
    if len(files) >= count:
        files, index, count = files[index::count], 0, 1
    return chain.from_iterable(_runs_in_file(file, index, count) for file in files)


def list_files(source: Any) -> list[Source]:
    if isinstance(source, (str, os.PathLike)) and not hasattr(source, "fs"):
        path = os.fspath(source)
        if os.path.exists(path) or not glob.has_magic(path):
            return [path]
        if not (matches := sorted(glob.glob(path, recursive=True))):
            raise FileNotFoundError(errno.ENOENT, "no file matches", path)
        check_glob(path, matches)
        return list(matches)
    if (
        isinstance(source, (bytes, bytearray, memoryview))
        or hasattr(source, "read")
        or not isinstance(source, Iterable)
    ):
        return [source]
    if not (files := [file for part in source for file in list_files(part)]):
        raise ValueError("expected at least one file, found an empty list")
    return files


def looks_like_records(stream: Stream) -> bool:
    head = stream.peek(HEADER_SIZE)
    return not head or lib.bbc_record_size(head, len(head)) >= 0


def framing_error(result: int, record: int, position: int) -> FormatError:
    """The error for a fault in the record that starts at `position`."""
    in_length = fault(result)[1] == 0
    doubt = ", so this may not be a TFRecord" if in_length and not position else ""
    part = "length" if in_length else "data"
    problems = {
        lib.BBC_CUT_SHORT: _CUT_SHORT,
        lib.BBC_BAD_CHECKSUM: f"expected the record's {part} to match its checksum{doubt}",
        lib.BBC_TOO_LARGE: "expected a record length that a file could hold",
    }
    return FormatError(format_error(result, problems).problem, record=record, byte=position)


def _runs_in_file(file: Source, index: int, count: int) -> Iterator[Run]:
    with open_source(file, looks_like_records) as stream:
        if count == 1:
            yield from _read_runs(Window(stream), 0, None)
        elif (size := stream.size()) is not None:
            record, start = _first_record_from(stream, size, size * index // count)
            stream.seek(start)
            yield from _read_runs(Window(stream, start), record, size * (index + 1) // count)
        else:  # there is no way into the middle of a stream, so the shards take records in turns
            yield from (run.share(index, count) for run in _read_runs(Window(stream), 0, None))


def _read_runs(window: Window, record: int, stop: int | None) -> Iterator[Run]:
    """The records that start before byte `stop`."""
    while stop is None or window.position < stop:
        try:
            _fill_one_record(window, stop and stop - window.position)
        except FormatError as error:
            error.record, error.byte = record, window.position
            raise
        if not window.size:
            return
        starts = np.empty(_RECORDS_AT_A_TIME + 1, np.int64)
        count = lib.bbc_split_records(
            byte_pointer(window.buffer), window.size, False, pointer(starts), _RECORDS_AT_A_TIME
        )
        if count < 0:
            raise framing_error(count, record, window.position)
        if stop is not None:
            count = min(count, int(starts[:count].searchsorted(stop - window.position)))
        starts, numbers = starts[: count + 1], range(record, record + count)
        yield Run(window.buffer, starts, window.stream.name, numbers, starts + window.position)
        record += count
        window.consume(starts.item(count))


def _fill_one_record(window: Window, wanted: int | None) -> None:
    if window.fill(HEADER_SIZE, wanted):
        window.fill(lib.bbc_record_size(byte_pointer(window.buffer), window.size), wanted)


def walk_headers(stream: Stream, size: int) -> Iterator[Starts]:
    """Where a plain file's records start, found without reading the data of large ones."""
    buffer, starts = np.empty(16 * _PAGE_SIZE, np.uint8), np.empty(_RECORDS_AT_A_TIME + 1, np.int64)
    position, record, step = 0, 0, HEADER_SIZE
    while position < size:
        stream.seek(position)
        filled = stream.read_full(buffer.data[:step])
        count = lib.bbc_split_records(
            pointer(buffer), filled, True, pointer(starts), _RECORDS_AT_A_TIME
        )
        if count < 0:
            raise framing_error(count, record, position)
        yield starts[:count] + position
        last_start, end = starts[count - 1 : count + 1].tolist()
        if position + end > size:
            raise FormatError(_CUT_SHORT, record=record + count - 1, byte=position + last_start)
        step = len(buffer) if end - last_start < _PAGE_SIZE else HEADER_SIZE
        position, record = position + end, record + count


def _first_record_from(stream: Stream, size: int, position: int) -> tuple[int, int]:
    """The number and the start of the first record that starts at or after `position`."""
    record = 0
    for starts in walk_headers(stream, size):
        before = int(starts.searchsorted(position))
        if before < len(starts):
            return record + before, starts.item(before)
        record += before
    return record, size
