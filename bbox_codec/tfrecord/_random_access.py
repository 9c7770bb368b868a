"""Records by number."""

import operator
import os
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import cast

from .._io import Outputs, Path, guarding_inputs, note_inputs
from ._catalog import Catalog
from ._framing import RUN_SIZE, Sources, list_files, records_in
from ._gathering import chosen_runs
from ._index_files import index_text


class RecordFile:
    """Plain TFRecord files as one sequence of records, each verified when it is read.

    Opening reads every record's header, unless `index` names files from `write_index`. Threads and
    forked workers can share one. It pickles unless it was given a file that is already open.

    Args:
        source: a path, a glob, bytes, a binary file that can seek, or a list of those.
        index: a file from `write_index` or DALI's tool for each of those: a path, glob or list.

    Raises:
        FormatError: if a header or an index is damaged; later, if a record that is read is.
        FileNotFoundError: if a file is missing, or a glob lacks one of a set of shards.
        ValueError: if data is compressed or streamed, or there is not one index for each file.
    """

    def __init__(self, source: Sources, index: Path | Iterable[Path] | None = None) -> None:
        files = list_files(source)
        indexes = None if index is None else cast(list[Path], list_files(index))
        if indexes is not None:
            _check_one_each(indexes, len(files))
        self._catalog = Catalog(files, indexes)
        self._numbers = range(self._catalog.count)

    def __len__(self) -> int:
        return len(self._numbers)

    def __getitem__(self, number: int) -> bytes:
        return self._catalog.read(self._numbers[operator.index(number)])

    def __iter__(self) -> Iterator[bytes]:
        runs = chosen_runs(self._catalog, self._numbers, 8 * RUN_SIZE)
        return chain.from_iterable(map(records_in, runs))

    def __enter__(self) -> "RecordFile":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Closes the files that this opened. The next read opens them again."""
        self._catalog.close()

    def write_index(self, path: Path | Iterable[Path]) -> None:
        """Writes each record's offset and size, with its framing, on a line.

        Args:
            path: the index file's name or, for several files, a list with a name for each.

        Raises:
            ValueError: if there is not one name for each file, or one is a file of records.
        """
        catalog = self._catalog
        paths = [path] if isinstance(path, (str, os.PathLike)) else list(path)
        _check_one_each(paths, len(catalog.files))
        ends = [*catalog.firsts[1:], catalog.count]
        with guarding_inputs(), Outputs() as outputs:
            note_inputs(catalog.paths)
            for name, first, end in zip(paths, catalog.firsts, ends):
                starts = catalog.starts[first : end + 1]
                with outputs.open(name) as file:
                    file.writelines(index_text(starts - starts[0]))


def catalog_of(records: RecordFile) -> Catalog:
    return records._catalog


def _check_one_each(indexes: list[Path], file_count: int) -> None:
    if len(indexes) != file_count:
        raise ValueError(f"expected an index for each of {file_count} files, found {len(indexes)}")
