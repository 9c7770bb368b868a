"""Reading chosen records of plain files, in any order, as runs."""

from collections.abc import Iterator
from itertools import pairwise
from mmap import mmap

import numpy as np
from numpy.typing import NDArray

from .._io import MAX_ITEM_SIZE
from .._native import records as native
from ..errors import FormatError
from ._catalog import Catalog
from ._framing import RUN_SIZE, Run, Scratch, Starts, starts_of

Numbers = NDArray[np.int64]

BOOKKEEPING_SIZE = 96  # about what the arrays that describe a waiting record take
_LARGE_RECORD = 2**13  # copying so many bytes takes as long as one more call to the system
_MOST_AT_A_TIME = 2**20


def chosen_runs(catalog: Catalog, order: range | Numbers, buffer_bytes: int) -> Iterator[Run]:
    """The records with these numbers, verified."""
    reader = _Reader(catalog)
    mean_size = catalog.size // max(catalog.count, 1)
    step = min(buffer_bytes // (mean_size + BOOKKEEPING_SIZE) + 1, _MOST_AT_A_TIME)
    for first in range(0, len(order), step):
        numbers = _as_array(order[first : first + step])
        sizes = catalog.starts[numbers + 1] - catalog.starts[numbers]
        if sizes.max() > MAX_ITEM_SIZE:
            raise catalog.error_in(numbers.item(sizes.argmax()))
        # Records differ in size, so these may be more than the buffer holds.
        for part in parts_of(starts_of(sizes), buffer_bytes):
            yield from reader.runs(numbers[part], sizes[part])


def _as_array(numbers: range | Numbers) -> Numbers:
    if isinstance(numbers, range):
        return np.arange(numbers.start, numbers.stop, dtype=np.int64)
    return numbers


def parts_of(starts: Starts, size: int) -> Iterator[slice]:
    """Cuts records into parts of at most `size` bytes, or of one record."""
    size = min(size, starts.item(-1))
    first = 0
    while first < len(starts) - 1:
        fitting_end = int(starts.searchsorted(starts.item(first) + size, "right")) - 1
        end = max(fitting_end, first + 1)
        yield slice(first, end)
        first = end


def gathered(
    data: NDArray[np.uint8], starts: Starts, sizes: Starts, scratch: Scratch
) -> Iterator[tuple[mmap, Starts, slice]]:
    """Copies records that lie anywhere in `data` together, a run at a time.

    Gives the buffer, the records' starts in it, and which of the records those are.
    """
    ends = starts + sizes
    joined = starts_of(sizes)
    for part in parts_of(joined, RUN_SIZE):
        in_buffer = joined[part.start : part.stop + 1] - joined[part.start]
        buffer = scratch.of_size(in_buffer.item(-1))
        native.gather(data, starts[part], ends[part], buffer)
        yield buffer, in_buffer, part


class _Reader:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._firsts = np.array(catalog.firsts, np.int64)
        self._origins = np.array(catalog.origins, np.int64)
        self._scratch = Scratch()
        self._waiting = np.empty(0, np.uint8)

    def runs(self, numbers: Numbers, sizes: Starts) -> Iterator[Run]:
        are_large = sizes.sum() >= _LARGE_RECORD * len(sizes)
        return self._large_runs(numbers, sizes) if are_large else self._small_runs(numbers, sizes)

    def _large_runs(self, numbers: Numbers, sizes: Starts) -> Iterator[Run]:
        """Each record goes straight to its place in a run."""
        files, positions = self._locate(numbers)
        joined = starts_of(sizes)
        for part in parts_of(joined, 2 * RUN_SIZE):
            starts = joined[part.start : part.stop + 1] - joined[part.start]
            buffer = self._scratch.of_size(starts.item(-1))
            self._read_each(numbers[part], files[part], positions[part], starts, memoryview(buffer))
            yield from self._verified(buffer, starts, numbers[part])

    def _small_runs(self, numbers: Numbers, sizes: Starts) -> Iterator[Run]:
        """Records are read in the order of the files, so that neighbours share a read."""
        as_stored = np.argsort(numbers)
        stored_starts = starts_of(sizes[as_stored])
        self._load(numbers[as_stored], stored_starts)
        waiting_at = np.empty_like(sizes)
        waiting_at[as_stored] = stored_starts[:-1]
        for buffer, starts, part in gathered(self._waiting, waiting_at, sizes, self._scratch):
            yield from self._verified(buffer, starts, numbers[part])

    def _locate(self, numbers: Numbers) -> tuple[Numbers, Starts]:
        """Each record's file, and its position there."""
        files = self._firsts.searchsorted(numbers, "right") - 1
        return files, self._catalog.starts[numbers] - self._origins[files]

    def _load(self, numbers: Numbers, starts: Starts) -> None:
        """Puts records, whose numbers rise, at these starts among the waiting ones."""
        size = starts.item(-1)
        if len(self._waiting) < size:
            self._waiting = np.empty(size + size // 8, np.uint8)
        files, positions = self._locate(numbers)
        extent = self._catalog.starts[numbers[-1] + 1] - self._catalog.starts[numbers[0]]
        are_far_apart = extent > _LARGE_RECORD * len(numbers)
        if are_far_apart:
            self._read_each(numbers, files, positions, starts, self._waiting.data)
            return
        starts_block = (np.diff(files) != 0) | (np.diff(positions // RUN_SIZE) != 0)
        edges = [0, *(np.flatnonzero(starts_block) + 1).tolist(), len(numbers)]
        for first, end in pairwise(edges):
            block = slice(first, end)
            self._read_block(
                numbers[block], files.item(first), positions[block], starts[first : end + 1]
            )

    def _read_block(self, numbers: Numbers, file: int, positions: Starts, starts: Starts) -> None:
        """Reads neighbours with whatever lies between them, and keeps only them."""
        in_block = positions - positions[0]
        ends = in_block + (starts[1:] - starts[:-1])
        size = ends.item(-1)
        out = self._waiting[starts.item(0) : starts.item(-1)]
        has_gaps = size > len(out)
        block = memoryview(self._scratch.of_size(size))[:size] if has_gaps else out.data
        filled = self._catalog.files[file].read_into(positions.item(0), block)
        if filled < size:
            raise self._catalog.error_in(numbers.item(ends.searchsorted(filled, "right")))
        if has_gaps:
            native.gather(block, in_block, ends, out)

    def _read_each(
        self, numbers: Numbers, files: Numbers, positions: Starts, starts: Starts, out: memoryview
    ) -> None:
        all_files = self._catalog.files
        # Views give Python's integers one at a time, where lists would hold them all.
        spans = zip(files.data, positions.data, starts.data, starts[1:].data)
        for index, (file, position, start, end) in enumerate(spans):
            if all_files[file].read_into(position, out[start:end]) < end - start:
                raise self._catalog.error_in(numbers.item(index))

    def _verified(self, buffer: mmap, starts: Starts, numbers: Numbers) -> Iterator[Run]:
        """The run up to its first bad record, and then that one's error."""
        good = _count_good(buffer, starts)
        if good:
            yield Run(buffer, starts[: good + 1], self._catalog.place_of, numbers[:good])
        if good < len(numbers):
            raise self._catalog.error_in(numbers.item(good))


def _count_good(buffer: mmap, starts: Starts) -> int:
    """How many records in a row have the right checksums, and the sizes that were expected."""
    try:
        found = native.split(buffer, starts.item(-1), len(starts) - 1)
    except FormatError:
        return 0
    differs = found != starts[: len(found)]
    return (int(differs.argmax()) if differs.any() else len(found)) - 1
