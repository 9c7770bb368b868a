"""Records in a random order: a full shuffle of plain files, and a buffer for anything else."""

import os
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import islice
from mmap import mmap
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._io import Source, Stream, is_stream, open_source
from .._native import records as native
from ._catalog import Catalog
from ._framing import (
    FileRun,
    Place,
    Run,
    Scratch,
    Sources,
    Starts,
    list_files,
    looks_like_records,
    steady_runs,
)
from ._gathering import BOOKKEEPING_SIZE, chosen_runs, gathered
from ._random_access import RecordFile, catalog_of

Seed = int | Sequence[int] | None

_FILES_AT_A_TIME = 8
_FIRST_BUFFER_SIZE = 2**28


def shuffled_runs(
    source: "Sources | RecordFile", seed: Seed, shard: tuple[int, int], buffer_bytes: int
) -> Iterator[Run]:
    """Checks the arguments at once, and reads only when asked for a run."""
    if seed is None and shard[1] > 1:
        raise ValueError(
            "shuffled shards need the same `seed`, or they would overlap and miss records: "
            "pass `seed=epoch` to each"
        )
    rng = np.random.default_rng(np.random.SeedSequence(seed))
    if isinstance(source, RecordFile):
        return _shuffle_all(catalog_of(source), rng, shard, buffer_bytes)
    return _shuffle_files(list_files(source), rng, shard, buffer_bytes)


def _shuffle_files(
    files: list[Source], rng: np.random.Generator, shard: tuple[int, int], buffer_bytes: int
) -> Iterator[Run]:
    if all(map(_allows_random_access, files)):
        with closing(Catalog(files)) as catalog:
            yield from _shuffle_all(catalog, rng, shard, buffer_bytes)
    else:
        yield from _shuffle_in_buffer(files, rng, shard, buffer_bytes)


def _allows_random_access(source: Any) -> bool:
    """Tells without taking a byte from a pipe, or moving an open file."""
    if hasattr(source, "fs"):
        if type(source.fs).__name__ != "LocalFileSystem":
            return False  # a request for each record would be too slow
    elif isinstance(source, (str, os.PathLike)):
        if is_stream(source):
            return False
    elif hasattr(source, "makefile"):
        return False
    is_open = hasattr(source, "read")
    if is_open and not Stream(source, None).seekable:
        return False
    with open_source(source, looks_like_records) as stream:
        if is_open:
            stream.seek(0)
        return stream.seekable


def _shuffle_all(
    catalog: Catalog, rng: np.random.Generator, shard: tuple[int, int], buffer_bytes: int
) -> Iterator[Run]:
    index, count = shard
    order = np.arange(catalog.count, dtype=np.int64)
    rng.shuffle(order)
    order = np.ascontiguousarray(order[index::count])
    yield from chosen_runs(catalog, order, buffer_bytes)


def _shuffle_in_buffer(
    files: list[Source], rng: np.random.Generator, shard: tuple[int, int], buffer_bytes: int
) -> Iterator[Run]:
    """Every shard reads everything, since only that tells how many records there are to share."""
    files = [files[index] for index in rng.permutation(len(files))]
    dealer = _Dealer(shard, rng)
    buffer = _Buffer(buffer_bytes)
    for data, starts, in_file in _interleaved(files):
        mine = dealer.deal(len(starts) - 1)
        if not len(mine):
            continue
        buffer.add(data, starts, in_file, mine)
        if buffer.is_full:
            yield from buffer.drain(rng)
    yield from buffer.drain(rng)


def _interleaved(files: list[Source]) -> Iterator[tuple[mmap, Starts, FileRun]]:
    """Runs from several files in turns, so that one buffer mixes them."""
    unread = map(steady_runs, files)
    readers = deque(islice(unread, _FILES_AT_A_TIME))
    try:
        while readers:
            if run := next(readers[0], None):
                yield run
                readers.rotate(-1)
            else:
                readers.popleft()
                readers.extend(islice(unread, 1))
    finally:
        for reader in readers:
            reader.close()


class _Dealer:
    """Deals records to the shards in rounds, each of which starts at a random shard.

    A fixed start would give a shard only one class of a file whose classes take turns.
    """

    def __init__(self, shard: tuple[int, int], rng: np.random.Generator) -> None:
        self._index, self._count = shard
        self._rng = np.random.default_rng(rng.integers(2**63))  # in step in every shard
        self._dealt = 0
        self._next_round = 0
        self._mine = np.empty(0, np.int64)  # drawn, but not yet dealt

    def deal(self, records: int) -> NDArray[np.int64]:
        """Which of the next so many records are this shard's."""
        first = self._dealt
        self._dealt += records
        rounds = np.arange(self._next_round, self._dealt // self._count + 1, dtype=np.int64)
        self._next_round += len(rounds)
        turns = (self._rng.integers(self._count, size=len(rounds)) + self._index) % self._count
        mine = np.concatenate([self._mine, rounds * self._count + turns])
        self._mine = mine[mine >= self._dealt]
        return mine[mine < self._dealt] - first


class _Buffer:
    """Records that wait to be shuffled, and where each came from."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._data = np.empty(min(capacity, _FIRST_BUFFER_SIZE) + 2**20, np.uint8)
        self._scratch = Scratch()
        self._clear()

    def _clear(self) -> None:
        self._size = 0
        self._count = 0
        self._sizes: list[Starts] = []
        self._origins: list[tuple[str | None, NDArray[np.int64], Starts]] = []

    @property
    def is_full(self) -> bool:
        return self._size + BOOKKEEPING_SIZE * self._count >= self._capacity

    def add(self, data: mmap, starts: Starts, in_file: FileRun, chosen: NDArray[np.int64]) -> None:
        chosen_starts = starts[chosen]
        chosen_ends = starts[chosen + 1]
        sizes = chosen_ends - chosen_starts
        needed = self._size + int(sizes.sum())
        if needed > len(self._data):
            self._data.resize(max(needed, min(2 * needed, self._capacity)), refcheck=False)
        native.gather(data, chosen_starts, chosen_ends, self._data[self._size :])
        self._size = needed
        self._count += len(chosen)
        self._sizes.append(sizes)
        records = chosen + in_file.first_record
        self._origins.append((in_file.file, records, in_file.positions[chosen]))

    def drain(self, rng: np.random.Generator) -> Iterator[Run]:
        if not self._count:
            return
        sizes = np.concatenate(self._sizes)
        order = rng.permutation(self._count)
        waiting_at = (sizes.cumsum() - sizes)[order]
        for buffer, starts, part in gathered(self._data, waiting_at, sizes[order], self._scratch):
            yield Run(buffer, starts, self._place_of, order[part])
        self._clear()

    def _place_of(self, number: int) -> Place:
        for file, records, positions in self._origins:
            if number < len(records):
                return Place(file, records.item(number), positions.item(number))
            number -= len(records)
        raise IndexError(number)
