"""Records by number, and the index format of DALI and the `tfrecord` package."""

import io
import operator
import os
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._io import MAX_ITEM_SIZE, Path, Source, open_source, opened, read_lines, replacing
from .._native import lib
from ..errors import FormatError
from ._framing import (
    FOOTER_SIZE,
    HEADER_SIZE,
    Starts,
    framing_error,
    looks_like_records,
    walk_headers,
)

_seek_lock = threading.Lock()


class RecordFile:
    """A plain TFRecord file as a sequence of records, each verified when it is read.

    Opening reads every record's header, unless `index` names a file from `write_index`. One that
    was opened by path can be pickled, and shared by threads and forked workers.
    """

    _file: Any = None

    def __init__(self, source: Source, index: Path | None = None) -> None:
        source = opened(source)
        self._path = os.path.abspath(source) if isinstance(source, (str, os.PathLike)) else None
        with open_source(source, looks_like_records) as stream:
            if (size := stream.size()) is None:
                found = stream.compression or "streamed"
                raise ValueError(f"random access needs a plain file, found {found} data")
            if index is None:
                self._starts = np.concatenate([*walk_headers(stream, size), [size]])
            else:
                self._starts = _read_index(index, size)
            self._name = stream.name
            if self._path is None:
                stream.seek(0)
                self._file, self._origin = stream.file, stream.file.tell()

    def __len__(self) -> int:
        return len(self._starts) - 1

    def __getitem__(self, number: int) -> bytes:
        starts = self._starts
        number = range(len(starts) - 1)[operator.index(number)]
        start = starts.item(number)
        size = starts.item(number + 1) - start
        framed = self._read(start, size) if size <= MAX_ITEM_SIZE else b""
        if (found := lib.bbc_verify_record(framed, len(framed))) == size:
            return framed[HEADER_SIZE:-FOOTER_SIZE]
        if size > MAX_ITEM_SIZE or found > 0:
            expected = (
                f"the index's {size} bytes" if found > 0 else f"at most {MAX_ITEM_SIZE} bytes"
            )
            raise FormatError(
                f"expected a record of {expected}", file=self._name, record=number, byte=start
            )
        raise framing_error(found, number, start).within(self._name)

    def __iter__(self) -> Iterator[bytes]:
        return map(self.__getitem__, range(len(self)))

    def __enter__(self) -> "RecordFile":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __del__(self) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | ({"_file": None} if self._path else {})

    def close(self) -> None:
        """Closes the file if this opened it. The next read opens it again."""
        if self._file is not None and self._path:
            self._file.close()
            self._file = None

    def write_index(self, path: Path) -> None:
        """Writes each record's offset and size, with its framing, on a line."""
        if self._path and os.path.exists(path) and os.path.samefile(path, self._path):
            raise ValueError(f"{path} is the TFRecord itself: choose another name for its index")
        rows = zip(self._starts.tolist(), np.diff(self._starts).tolist())
        with replacing(path) as file:
            file.writelines(b"%d %d\n" % row for row in rows)

    def _read(self, start: int, size: int) -> bytes:
        if self._path is None:
            with _seek_lock:
                self._file.seek(self._origin + start)
                return bytes(self._file.read(size))
        if (file := self._file) is None:
            file = self._file = io.FileIO(self._path)
        return os.pread(file.fileno(), size, start)  # no position, so forked workers cannot clash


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
