"""Reading and writing IDX."""

import math
import operator
import os
import stat
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._io import MAX_ITEM_SIZE, Path, Sink, Source, Stream, open_sink, open_source, read_bytes
from .._native.idx import MAX_RANK, parse_header
from ..errors import FormatError

_DTYPES: dict[int, np.dtype[Any]] = {
    0x08: np.dtype(np.uint8),
    0x09: np.dtype(np.int8),
    0x0B: np.dtype(np.int16),
    0x0C: np.dtype(np.int32),
    0x0D: np.dtype(np.float32),
    0x0E: np.dtype(np.float64),
}
IDX_DTYPES = tuple(_DTYPES.values())
_CODES = {dtype: code for code, dtype in _DTYPES.items()}
_MAGIC_SIZE = 4
_STEP = 2**20
_SMALL_FILE_SIZE = 2**16
_USUAL_COMPRESSION_RATIO = 8
_MOST_COMPRESSION_RATIO = 10_000  # xz reaches 7,000 on zeros


class Header(NamedTuple):
    """What an IDX file says of its array.

    Attributes:
        dtype: its element type, in native byte order.
        shape: the length of each axis.
    """

    dtype: np.dtype[Any]
    shape: tuple[int, ...]

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def pack(self) -> bytes:
        if len(self.shape) > MAX_RANK or max(self.shape, default=0) >= 2**32:
            raise ValueError(f"IDX cannot hold the shape {self.shape}")
        return struct.pack(
            f">2xBB{len(self.shape)}I", _CODES[self.dtype], len(self.shape), *self.shape
        )


def read_header(source: Source) -> Header:
    """Reads an IDX file's type and shape. Its values are neither read nor checked.

    Args:
        source: a path, bytes or a binary file; plain or compressed.

    Returns:
        The header.

    Raises:
        FormatError: if the source does not start with one.
    """
    with open_source(source, looks_like_idx) as stream:
        return _read_header(stream)


def read(source: Source, *, mmap: bool = False) -> NDArray[Any]:
    """Reads an IDX file.

    Args:
        source: a path, bytes or a binary file; plain or compressed.
        mmap: gives a read-only, big-endian view of a plain file, which changes if the file does.

    Returns:
        A writable array in native byte order, unless `mmap` is set.

    Raises:
        FormatError: if the file is damaged, or has missing or extra bytes.
        ValueError: for `mmap` on compressed or streamed data.
    """
    if not mmap and (small := _read_if_small(source)) is not None:
        return small
    with open_idx(source) as (header, stream):
        if mmap:
            return _map(header, stream, source)
        values = _read_values(stream, header, 0, header.nbytes).reshape(header.shape)
        _expect_end(stream, header)
        return values


def _read_if_small(source: Source) -> NDArray[Any] | None:
    """A small, plain and sound file, for which setting up a stream takes longer than reading."""
    if not isinstance(source, (str, os.PathLike)) or hasattr(source, "fs"):
        return None
    status = os.stat(source)
    if not stat.S_ISREG(status.st_mode) or status.st_size > _SMALL_FILE_SIZE:
        return None
    if os.fspath(source).startswith("/dev/"):  # its position may be shared, and so read only once
        return None
    try:
        data = read_bytes(source, _SMALL_FILE_SIZE, "IDX")
        type_code, shape, start = parse_header(data)
    except FormatError:
        return None
    dtype = _DTYPES[type_code]
    if len(data) - start != math.prod(shape) * dtype.itemsize:
        return None
    return np.ndarray(shape, dtype.newbyteorder(">"), data, start).astype(dtype)


def write(path: Path, array: ArrayLike) -> None:
    """Writes an IDX file.

    Args:
        path: its name. It is compressed if that ends in .gz, .zz or .xz.
        array: the values. A type that IDX lacks is stored as one that holds each value exactly.

    Raises:
        TypeError: if the values are not real numbers.
        ValueError: if no IDX type holds them exactly.
    """
    values = storable(np.asarray(array))
    with open_sink(path) as out:
        write_array(out, values)


def write_array(out: Sink, values: NDArray[Any]) -> None:
    """A whole file, for values that are `storable`."""
    out.write(Header(values.dtype, values.shape).pack())
    write_values(out, values)


def one_hot(labels: ArrayLike, num_classes: int) -> NDArray[np.float32]:
    """Turns class numbers into rows of zeros with a one at each.

    Args:
        labels: integers of any shape.
        num_classes: the length of each row.

    Returns:
        float32 of shape (..., num_classes).

    Raises:
        TypeError: if the labels are not integers.
        ValueError: if one is not from 0 to num_classes - 1.
    """
    labels = np.asarray(labels)
    num_classes = operator.index(num_classes)
    if labels.size and labels.dtype.kind not in "iu":
        raise TypeError(f"expected integer labels, found {labels.dtype}")
    if labels.size and not 0 <= int(labels.min()) <= int(labels.max()) < num_classes:
        found = f"{labels.min()} to {labels.max()}"
        raise ValueError(f"expected labels from 0 to {num_classes - 1}, found {found}")
    rows = np.zeros((*labels.shape, num_classes), np.float32)
    rows.reshape(-1)[np.arange(labels.size) * num_classes + labels.ravel().astype(np.intp)] = 1
    return rows


def looks_like_idx(stream: Stream) -> bool:
    return stream.peek(2) == b"\0\0"


@contextmanager
def open_idx(source: Source) -> Iterator[tuple[Header, Stream]]:
    """The header, and the stream at the first value. A plain file's size is checked at once."""
    with open_source(source, looks_like_idx) as stream:
        header = _read_header(stream)
        size = stream.size()
        if size is not None and (found := size - _values_start(header)) != header.nbytes:
            raise _wrong_size(header, found)
        yield header, stream


def rows_per_piece(row_size: int) -> int:
    return _STEP // max(row_size, 1) + 1


def read_rows(source: Source) -> Iterator[NDArray[Any]]:
    """The array in pieces along its first axis."""
    with open_idx(source) as (header, stream):
        count, *row_shape = header.shape or (1,)
        row_size = header.nbytes // max(count, 1)
        step = rows_per_piece(row_size)
        for first in range(0, count, step):
            rows = min(step, count - first)
            values = _read_values(stream, header, first * row_size, rows * row_size)
            yield values.reshape(rows, *row_shape)
        _expect_end(stream, header)


def _values_start(header: Header) -> int:
    return _MAGIC_SIZE + 4 * len(header.shape)


def _read_header(stream: Stream) -> Header:
    magic = stream.peek(_MAGIC_SIZE)
    rank = min(magic[3], MAX_RANK) if len(magic) == _MAGIC_SIZE else 0
    is_swapped = magic[2:] == b"\0\0" and magic[1] in _DTYPES
    if is_swapped:
        raise FormatError("expected a big-endian IDX header, found its bytes swapped", byte=0)
    parsed = parse_header(stream.peek(_MAGIC_SIZE + 4 * rank))
    stream.read_full(memoryview(bytearray(parsed.size)))
    return Header(_DTYPES[parsed.type_code], parsed.shape)


def _read_values(stream: Stream, header: Header, start: int, size: int) -> NDArray[Any]:
    # The header may lie, so memory follows what is really stored, and then what really arrives.
    stored = stream.stored_size()
    trusted = max(_USUAL_COMPRESSION_RATIO * (stored or 0), _STEP)
    if stored is not None and size > max(_MOST_COMPRESSION_RATIO * stored, MAX_ITEM_SIZE):
        raise FormatError(
            f"expected a shape that {stored} compressed bytes can hold, found {header.shape}"
        )
    data = np.empty(min(size, trusted), np.uint8)
    filled = stream.read_full(data.data)
    while len(data) == filled < size:
        data.resize(min(size, 2 * filled), refcheck=False)
        filled += stream.read_full(data.data[filled:])
    if filled < size:
        raise _wrong_size(header, start + filled)
    values = data.view(header.dtype)
    if values.itemsize > 1:
        values[:] = data.view(header.dtype.newbyteorder(">"))
    return values


def _expect_end(stream: Stream, header: Header) -> None:
    if stream.peek(1):  # reaching the end is also what verifies a compressed file's checksum
        raise _wrong_size(header, None)


def _wrong_size(header: Header, found: int | None) -> FormatError:
    expected = f"{header.nbytes} bytes of values for {header.dtype} {header.shape}"
    byte = _values_start(header) + min(header.nbytes, header.nbytes if found is None else found)
    return FormatError(
        f"expected {expected}, found {'more' if found is None else found}", byte=byte
    )


def _map(header: Header, stream: Stream, source: Source) -> NDArray[Any]:
    stored = header.dtype.newbyteorder(">")
    if isinstance(source, (bytes, bytearray, memoryview)) and stream.seekable:
        view = memoryview(source).toreadonly()
        return np.frombuffer(view, stored, offset=_values_start(header)).reshape(header.shape)
    if not stream.seekable:
        raise ValueError(f"mmap needs a plain file, found {stream.compression or 'streamed'} data")
    end = stream.file.seek(0, os.SEEK_END)
    whole_file = np.memmap(stream.file, np.uint8, "r")
    return whole_file[end - header.nbytes :].view(stored).reshape(header.shape)


def storable(array: NDArray[Any]) -> NDArray[Any]:
    """The array in an IDX type that holds its values exactly."""
    native = array.dtype.newbyteorder("=")
    if native in _CODES:
        return array.astype(native, copy=False)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"expected an array of real numbers, found {array.dtype}")
    for dtype in (np.float32, np.float64) if array.dtype.kind == "f" else (np.uint8, np.int32):
        with np.errstate(over="ignore"):
            narrowed = array.astype(dtype)
        if np.array_equal(narrowed, array, equal_nan=array.dtype.kind == "f"):
            return narrowed
    raise ValueError(
        f"no IDX type holds these {array.dtype} values exactly, from {array.min()} to {array.max()}"
    )


def write_values(out: Sink, values: NDArray[Any]) -> None:
    flat = values.reshape(-1)
    stored = values.dtype.newbyteorder(">")
    for start in range(0, len(flat), _STEP):
        out.write(np.ascontiguousarray(flat[start : start + _STEP], stored).view(np.uint8).data)
