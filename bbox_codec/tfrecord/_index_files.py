"""The index format of DALI and the `tfrecord` package: each record's offset and size on a line."""

from collections.abc import Iterator

import numpy as np

from .._io import MAX_ITEM_SIZE, Path, read_text
from .._native.rows import Column, Texts
from ..errors import FormatError
from ._framing import FOOTER_SIZE, HEADER_SIZE, Starts, starts_of

_FRAMING_SIZE = HEADER_SIZE + FOOTER_SIZE


def index_text(starts: Starts) -> Iterator[memoryview]:
    """In pieces, each of which the next overwrites. `starts` ends with the file's size."""
    offsets = Column("", starts[:-1])
    sizes = Column(" ", np.diff(starts))
    line_ends = Column("", np.zeros(len(starts) - 1, np.int64), is_text=True)
    return Texts(["\n"]).rows([offsets, sizes, line_ends])


def read_index(path: Path, file_size: int) -> Starts:
    """Each record's start, and then the end."""
    text = read_text(path, MAX_ITEM_SIZE)
    starts = _parse_as_written(text.encode())
    if starts is None:
        starts = _parse_by_line(text, path)
    if starts[-1] != file_size:
        raise FormatError(
            f"expected an index of {file_size} bytes of records, found one of {starts[-1]}",
            file=path,
        )
    return starts


def _parse_as_written(text: bytes) -> Starts | None:
    """The quick way, for a sound index with one space and one newline to a line."""
    separators = text.translate(None, b"0123456789")
    lines = len(separators) // 2
    if not lines or separators != b" \n" * lines:
        return None
    numbers = np.fromstring(text, np.int64, sep=" ")
    if len(numbers) != 2 * lines or not text.endswith(b"\n") or numbers.max() >= 10**18:
        return None
    offsets, sizes = numbers.reshape(lines, 2).T
    starts = starts_of(sizes)
    is_sound = sizes.min() >= _FRAMING_SIZE and np.array_equal(offsets, starts[:-1])
    return starts if is_sound else None


def _parse_by_line(text: str, path: Path) -> Starts:
    starts = [0]
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if not (words := line.split()):
            continue
        if len(words) != 2 or not all(word.isdecimal() and len(word) < 19 for word in words):
            raise FormatError(
                f"expected an offset and a size, found {line[:40]!r}", file=path, line=number
            )
        offset, size = map(int, words)
        if offset != starts[-1] or size < _FRAMING_SIZE:
            raise FormatError(
                f"expected a record at offset {starts[-1]}, found {line!r}", file=path, line=number
            )
        starts.append(offset + size)
    return np.array(starts, np.int64)
