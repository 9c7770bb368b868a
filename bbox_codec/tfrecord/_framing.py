"""Finding and verifying records: in one file, in several, or in one shard of them."""

import errno
import glob
import operator
import os
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from mmap import mmap
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._io import Source, Stream, Window, open_source
from .._native import records as native
from .._native.records import FOOTER_SIZE as FOOTER_SIZE
from .._native.records import HEADER_SIZE as HEADER_SIZE
from ..errors import FormatError
from ._shards import check_glob

Sources: TypeAlias = "Source | Iterable[Source]"
Shard = tuple[int, int] | None
Starts = NDArray[np.int64]

_RECORDS_AT_A_TIME = 4096
_PAGE_SIZE = 4096


class Run(NamedTuple):
    """Verified records in a buffer, which the next run reuses."""

    buffer: bytes | mmap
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
    """Streams the records of TFRecord files, verifying both checksums of each.

    Args:
        source: a path, a glob, a binary file, bytes, or a list of those; plain or compressed.
        shard: (index, count), for that many readers to share the records between them.

    Returns:
        Each record's bytes.

    Raises:
        FormatError: at a bad record, once those before it have been yielded.
        FileNotFoundError: if a file is missing, or a glob lacks one of a set of shards.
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
        return chain.from_iterable(_runs_in_file(file, 0, 1) for file in files[index::count])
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
    is_buffer = isinstance(source, (bytes, bytearray, memoryview))
    if is_buffer or hasattr(source, "read") or not isinstance(source, Iterable):
        return [source]
    if not (files := [file for part in source for file in list_files(part)]):
        raise ValueError("expected at least one file, found an empty list")
    return files


def looks_like_records(stream: Stream) -> bool:
    head = stream.peek(HEADER_SIZE)
    return not head or native.claimed_size(head, len(head)) is not None


def placed(error: FormatError, record: int, position: int) -> FormatError:
    """An error in the framing of the record that starts at `position`."""
    error.record = record
    error.byte = position
    if error.problem == native.BAD_LENGTH and not position:
        error.problem += ", so this may not be a TFRecord"
    return error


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
        wanted = None if stop is None else stop - window.position
        try:
            _fill_one_record(window, wanted)
            if not window.size:
                return
            starts = native.split(window.buffer, window.size, _RECORDS_AT_A_TIME)
        except FormatError as error:
            raise placed(error, record, window.position) from None
        if wanted is not None:
            starts = starts[: starts[:-1].searchsorted(wanted) + 1]
        numbers = range(record, record + len(starts) - 1)
        yield Run(window.buffer, starts, window.stream.name, numbers, starts + window.position)
        record = numbers.stop
        window.consume(starts.item(-1))


def _fill_one_record(window: Window, wanted: int | None) -> None:
    if window.fill(HEADER_SIZE, wanted):
        window.fill(native.claimed_size(window.buffer, window.size) or 0, wanted)


def walk_headers(stream: Stream, size: int) -> Iterator[Starts]:
    """Where a plain file's records start, found without reading the data of large ones."""
    buffer = np.empty(16 * _PAGE_SIZE, np.uint8)
    position = 0
    record = 0
    step = HEADER_SIZE
    while position < size:
        stream.seek(position)
        filled = stream.read_full(buffer.data[:step])
        try:
            starts = native.split(buffer, filled, _RECORDS_AT_A_TIME, headers_only=True) + position
        except FormatError as error:
            raise placed(error, record, position) from None
        yield starts[:-1]
        record += len(starts) - 1
        last_start, position = starts[-2:].tolist()
        if position > size:
            raise FormatError(native.CUT_SHORT, record=record - 1, byte=last_start)
        step = len(buffer) if position - last_start < _PAGE_SIZE else HEADER_SIZE


def _first_record_from(stream: Stream, size: int, position: int) -> tuple[int, int]:
    """The number and the start of the first record that starts at or after `position`."""
    record = 0
    for starts in walk_headers(stream, size):
        before = int(starts.searchsorted(position))
        if before < len(starts):
            return record + before, starts.item(before)
        record += before
    return record, size
