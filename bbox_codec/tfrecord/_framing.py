"""Finding and verifying records: in one file, in several, or in one shard of them."""

import errno
import glob
import operator
import os
from collections.abc import Callable, Generator, Iterable, Iterator
from itertools import chain, islice
from mmap import ACCESS_COPY, mmap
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

RUN_SIZE = 2**19  # small enough to stay in the processor's cache until it is parsed
_RECORDS_AT_A_TIME = 4096
_PAGE_SIZE = 4096


class Place(NamedTuple):
    """Where a record is stored."""

    file: str | None
    record: int
    byte: int


class Run(NamedTuple):
    """Verified records in a buffer, which the next run reuses."""

    buffer: mmap
    starts: Starts  # of each record's framing, and then the end
    place_of: Callable[[int], Place]  # a record, by its number
    numbers: range | NDArray[np.int64]

    def rest(self, done: int) -> "Run":
        return Run(self.buffer, self.starts[done:], self.place_of, self.numbers[done:])

    def locate(self, error: FormatError) -> FormatError:
        """Places an error that is in the first record, at a byte of the buffer."""
        place = self.place_of(int(self.numbers[0]))
        return error.within(place.file, record=place.record, byte=place.byte - self.starts.item(0))


def _new_buffer(size: int) -> mmap:
    """Unlike a bytearray, a mapping costs nothing until it is touched, and its slices are bytes."""
    return mmap(-1, size, access=ACCESS_COPY)


class Scratch:
    """A buffer that is used again and again, since new memory is slow to touch."""

    def __init__(self) -> None:
        self._buffer = _new_buffer(2 * RUN_SIZE)

    def of_size(self, size: int) -> mmap:
        """At least so many bytes, which hold anything."""
        if size > len(self._buffer):
            self._buffer = _new_buffer(size + size // 4)
        return self._buffer


def starts_of(sizes: NDArray[np.int64]) -> Starts:
    """Where records of these sizes start when they follow one another, and then their end."""
    starts = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=starts[1:])
    return starts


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
    return chain.from_iterable(map(records_in, runs(source, shard)))


def records_in(run: Run) -> Iterator[bytes]:
    """Reads records and the framing between them in turns, which needs no loop in Python."""
    framing = HEADER_SIZE + FOOTER_SIZE
    steps = [framing] * (2 * len(run.numbers) - 1)
    steps[::2] = (run.starts[1:] - run.starts[:-1] - framing).tolist()
    run.buffer.seek(run.starts.item(0) + HEADER_SIZE)
    return islice(map(run.buffer.read, steps), 0, None, 2)


def checked_shard(shard: Shard) -> tuple[int, int]:
    index, count = map(operator.index, shard or (0, 1))
    if not 0 <= index < count:
        raise ValueError(f"expected shard=(index, count) with 0 <= index < count, found {shard}")
    return index, count


def runs(source: Sources, shard: Shard) -> Iterator[Run]:
    index, count = checked_shard(shard)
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
            yield from _read_runs(Window(stream, _new_buffer), 0, None)
        elif (size := stream.size()) is not None:
            record, start = _first_record_from(stream, size, size * index // count)
            stream.seek(start)
            yield from _read_runs(
                Window(stream, _new_buffer, start), record, size * (index + 1) // count
            )
        else:  # there is no way into the middle of a stream, so the shards take records in turns
            scratch = Scratch()
            for run in _read_runs(Window(stream, _new_buffer), 0, None):
                if (first := (index - run.numbers[0]) % count) < len(run.numbers):
                    yield _every_nth(run, slice(first, None, count), scratch)


def _every_nth(run: Run, chosen: slice, scratch: Scratch) -> Run:
    starts = run.starts[:-1][chosen].copy()
    ends = run.starts[1:][chosen].copy()
    new_starts = starts_of(ends - starts)
    buffer = scratch.of_size(new_starts.item(-1))
    native.gather(run.buffer, starts, ends, buffer)
    return Run(buffer, new_starts, run.place_of, run.numbers[chosen])


class FileRun(NamedTuple):
    """Where the records of a run are stored."""

    file: str | None
    first_record: int
    positions: Starts

    def place_of(self, record: int) -> Place:
        return Place(self.file, record, self.positions.item(record - self.first_record))


def _read_runs(window: Window[mmap], record: int, stop: int | None) -> Iterator[Run]:
    """The records that start before byte `stop`."""
    while stop is None or window.position < stop:
        wanted = None if stop is None else stop - window.position
        starts = _split(window, record, wanted)
        if starts is None:
            return
        if wanted is not None:
            starts = starts[: starts[:-1].searchsorted(wanted) + 1]
        numbers = range(record, record + len(starts) - 1)
        in_file = FileRun(window.stream.name, record, starts + window.position)
        yield Run(window.buffer, starts, in_file.place_of, numbers)
        record = numbers.stop
        window.consume(starts.item(-1))


def steady_runs(file: Source) -> Generator[tuple[mmap, Starts, FileRun], None, None]:
    """A file's runs, cut at the same records however its bytes happen to arrive."""
    with open_source(file, looks_like_records) as stream:
        window = Window(stream, _new_buffer)
        record = 0
        while (starts := _split(window, record, RUN_SIZE, at_least=RUN_SIZE)) is not None:
            yield window.buffer, starts, FileRun(stream.name, record, starts + window.position)
            record += len(starts) - 1
            window.consume(starts.item(-1))


def _split(
    window: Window[mmap], record: int, wanted: int | None, at_least: int = 0
) -> Starts | None:
    """Reads one record or more, and verifies those that have arrived. None at the end."""
    try:
        window.fill(max(at_least, HEADER_SIZE), wanted)
        if not window.size:
            return None
        window.fill(native.claimed_size(window.buffer, window.size) or 0, wanted)
        return native.split(window.buffer, window.size, _RECORDS_AT_A_TIME)
    except FormatError as error:
        raise placed(error, record, window.position) from None


def walk_headers(stream: Stream, size: int) -> Iterator[Starts]:
    """Where a plain file's records start, found without reading the data of large ones."""
    buffer = np.empty(RUN_SIZE // 2, np.uint8)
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
        if starts[-1] - starts[-2] >= _PAGE_SIZE:
            starts = np.append(starts, _hop_over_large(stream, starts.item(-1), size))
        yield starts[:-1]
        record += len(starts) - 1
        last_start, position = starts[-2:].tolist()
        if position > size:
            raise FormatError(native.CUT_SHORT, record=record - 1, byte=last_start)
        step = min(16 * step, len(buffer)) if position - last_start < _PAGE_SIZE else HEADER_SIZE


def _hop_over_large(stream: Stream, position: int, size: int) -> Starts:
    """The ends of the large records that follow. It leaves a small or bad one to the caller."""
    ends: list[int] = []
    while position < size and len(ends) < _RECORDS_AT_A_TIME:
        header = stream.read_at(position, HEADER_SIZE)
        claimed = native.claimed_size(header, len(header))
        if claimed is None or claimed < _PAGE_SIZE:
            break
        position += claimed
        ends.append(position)
    return np.array(ends, np.int64)


def _first_record_from(stream: Stream, size: int, position: int) -> tuple[int, int]:
    """The number and the start of the first record that starts at or after `position`."""
    record = 0
    for starts in walk_headers(stream, size):
        before = int(starts.searchsorted(position))
        if before < len(starts):
            return record + before, starts.item(before)
        record += before
    return record, size
