"""Records by number, and the index format of DALI and the `tfrecord` package."""

import operator
import os
from collections.abc import Iterator

import numpy as np

from .._io import (
    MAX_ITEM_SIZE,
    Path,
    Source,
    guarding_inputs,
    note_inputs,
    open_source,
    read_lines,
    replacing,
    shared_file,
)
from .._native.records import verified_size
from ..errors import FormatError
from ._framing import (
    FOOTER_SIZE,
    HEADER_SIZE,
    Starts,
    looks_like_records,
    placed,
    walk_headers,
)


class RecordFile:
    """A plain TFRecord file as a sequence of records, each verified when it is read.

    Opening reads every record's header, unless `index` names a file from `write_index`. Threads
    and forked workers can share one. It pickles unless it was given a file that is already open.

    Args:
        source: a path, bytes, or a binary file that can seek.
        index: a file from `write_index`, or from DALI's tool.

    Raises:
        FormatError: if a header or the index is damaged; later, if a record that is read is.
        ValueError: if the data is compressed or streamed.
    """

    def __init__(self, source: Source, index: Path | None = None) -> None:
        with open_source(source, looks_like_records) as stream:
            if (size := stream.size()) is None:
                found = stream.compression or "streamed"
                raise ValueError(f"random access needs a plain file, found {found} data")
            if index is None:
                self._starts = np.concatenate([*walk_headers(stream, size), [size]])
            else:
                self._starts = _read_index(index, size)
            self._name = stream.name
            self._path = stream.name and os.path.abspath(stream.name)
            self._file = shared_file(source, stream)

    def __len__(self) -> int:
        return len(self._starts) - 1

    def __getitem__(self, number: int) -> bytes:
        starts = self._starts
        number = range(len(starts) - 1)[operator.index(number)]
        start = starts.item(number)
        size = starts.item(number + 1) - start
        try:
            return self._verified(start, size)
        except FormatError as error:
            raise placed(error, number, start).within(self._name) from None

    def _verified(self, start: int, size: int) -> bytes:
        if size > MAX_ITEM_SIZE:
            raise FormatError(f"expected a record of at most {MAX_ITEM_SIZE} bytes")
        framed = self._file.read(start, size)
        if verified_size(framed) != size:
            raise FormatError(f"expected a record of the index's {size} bytes")
        return framed[HEADER_SIZE:-FOOTER_SIZE]

    def __iter__(self) -> Iterator[bytes]:
        return map(self.__getitem__, range(len(self)))

    def __enter__(self) -> "RecordFile":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Closes the file if this opened it. The next read opens it again."""
        self._file.close()

    def write_index(self, path: Path) -> None:
        """Writes each record's offset and size, with its framing, on a line.

        Args:
            path: the index file's name.
        """
        rows = zip(self._starts.tolist(), np.diff(self._starts).tolist())
        with guarding_inputs():
            note_inputs([self._path] if self._path else [])
            with replacing(path) as file:
                file.writelines(b"%d %d\n" % row for row in rows)


def _read_index(path: Path, file_size: int) -> Starts:
    starts = [0]
    for number, line in enumerate(read_lines(path), 1):
        if not (words := line.split()):
            continue
        if len(words) != 2 or not all(word.isdecimal() and len(word) < 19 for word in words):
            raise FormatError(
                f"expected an offset and a size, found {line[:40]!r}", file=path, line=number
            )
        offset, size = map(int, words)
        if offset != starts[-1] or size < HEADER_SIZE + FOOTER_SIZE:
            raise FormatError(
                f"expected a record at offset {starts[-1]}, found {line!r}", file=path, line=number
            )
        starts.append(offset + size)
    if starts[-1] != file_size:
        raise FormatError(
            f"expected an index of {file_size} bytes of records, found one of {starts[-1]}",
            file=path,
        )
    return np.array(starts, np.int64)
