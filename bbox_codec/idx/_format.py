"""Reading and writing IDX."""

import math
import operator
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._io import MAX_ITEM_SIZE, Path, Source, Stream, open_sink, open_source
from .._native import fault, format_error, lib, new
from ..errors import FormatError

_DTYPES = {
    code: np.dtype(name)
    for code, name in {
        0x08: "u1",
        0x09: "i1",
        0x0B: "i2",
        0x0C: "i4",
        0x0D: "f4",
        0x0E: "f8",
    }.items()
}
IDX_DTYPES = tuple(_DTYPES.values())
_CODES = {dtype: code for code, dtype in _DTYPES.items()}
_PROBLEMS = {
    lib.BBC_CUT_SHORT: "expected an IDX header, but the data ends",
    lib.BBC_BAD_MAGIC: "expected an IDX header, which starts with two zero bytes",
    lib.BBC_BAD_TYPE: "expected an IDX type of 08, 09, 0b, 0c, 0d or 0e",
    lib.BBC_BAD_COUNT: f"expected at most {lib.BBC_IDX_MAX_RANK} dimensions",
    lib.BBC_TOO_LARGE: "expected dimensions that a file could hold",
}
_STEP = 2**20
_USUAL_COMPRESSION_RATIO, _MOST_COMPRESSION_RATIO = 8, 10_000  # xz reaches 7,000 on zeros


class Header(NamedTuple):
    """An IDX array's element type, in native byte order, and its shape."""

    dtype: np.dtype[Any]
    shape: tuple[int, ...]

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def pack(self) -> bytes:
        if len(self.shape) > lib.BBC_IDX_MAX_RANK or max(self.shape, default=0) >= 2**32:
            raise ValueError(f"IDX cannot hold the shape {self.shape}")
        return struct.pack(
            f">2xBB{len(self.shape)}I", _CODES[self.dtype], len(self.shape), *self.shape
        )


def read_header(source: Source) -> Header:
    """The type and shape of an IDX file, whose values are neither read nor checked."""
    with open_source(source, looks_like_idx) as stream:
        return _read_header(stream)


def read(source: Source, *, mmap: bool = False) -> NDArray[Any]:
    """An IDX file, plain or compressed, as a writable array in native byte order.

    With `mmap`, it is a read-only, big-endian view of a plain file, and changes if the file does.
    """
    with open_idx(source) as (header, stream):
        if mmap:
            return _map(header, stream, source)
        values = _read_values(stream, header, 0, header.nbytes).reshape(header.shape)
        _expect_end(stream, header)
        return values


def write(path: Path, array: ArrayLike) -> None:
    """Writes an array as IDX, compressed if the name ends in .gz, .zz or .xz.

    Other types than IDX's six are stored as one that holds every value exactly, or refused.
    """
    values = storable(np.asarray(array))
    with open_sink(path) as out:
        out.write(Header(values.dtype, values.shape).pack())
        write_values(out, values)


def one_hot(labels: ArrayLike, num_classes: int) -> NDArray[np.float32]:
    """Rows of zeros with a one at each label."""
    labels, num_classes = np.asarray(labels), operator.index(num_classes)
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
        header, size = _read_header(stream), stream.size()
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
            yield _read_values(stream, header, first * row_size, rows * row_size).reshape(
                rows, *row_shape
            )
        _expect_end(stream, header)


def _values_start(header: Header) -> int:
    return 4 + 4 * len(header.shape)


def _read_header(stream: Stream) -> Header:
    magic = stream.peek(4)
    data = stream.peek(4 + 4 * min(magic[3], lib.BBC_IDX_MAX_RANK)) if len(magic) == 4 else magic
    parsed = new("bbc_idx_header *")
    size = lib.bbc_parse_idx_header(data, len(data), parsed)
    if size >= 0:
        stream.read_full(memoryview(bytearray(size)))
        return Header(_DTYPES[parsed.type], tuple(parsed.shape[0 : parsed.rank]))
    if magic[2:] == b"\0\0" and magic[1] in _DTYPES:
        raise FormatError("expected a big-endian IDX header, found its bytes swapped", byte=0)
    error = format_error(size, _PROBLEMS)
    if fault(size)[0] != lib.BBC_CUT_SHORT:
        error.problem += f", found {data[:16].hex(' ', -4)}"
    raise error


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


def write_values(out: Any, values: NDArray[Any]) -> None:
    flat, stored = values.reshape(-1), values.dtype.newbyteorder(">")
    for start in range(0, len(flat), _STEP):
        out.write(np.ascontiguousarray(flat[start : start + _STEP], stored).view(np.uint8).data)
