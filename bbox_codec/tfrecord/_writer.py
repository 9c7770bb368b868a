"""Writing TFRecord files."""

import os
import struct
import threading
import warnings
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from .._io import MAX_ITEM_SIZE, Path, Sink, is_stream, open_sink, signals_that_raise, uninterrupted
from .._native import checked, lib, pointer
from ._framing import FOOTER_SIZE, HEADER_SIZE
from ._schema import Schema
from ._staging import stage_columns, stage_example

_FLUSH_SIZE = 2**19
_FRAMING_SIZE = HEADER_SIZE + FOOTER_SIZE
_unsealed_header = struct.Struct("<Q4x").pack
_UNSEALED_FOOTER = bytes(FOOTER_SIZE)


def encode_example(features: Mapping[str, Any]) -> bytes:
    """The bytes of an Example, as `Writer.write_example` stores them."""
    staged = stage_example(features)
    out, size = _encode(
        lib.bbc_encode_staged, (staged, len(staged)), np.empty(2 * len(staged) + 64, np.uint8)
    )
    return out[HEADER_SIZE : size - FOOTER_SIZE].tobytes()


class Writer:
    """Writes a TFRecord file, compressed if its name ends in .gz or .zz.

    The file takes its name only on `close`, or when a `with` block ends without an exception. Until
    then an older file of that name stays as it was. A refused value writes nothing, and a Ctrl-C
    that you catch loses nothing. Threads may share a writer; processes need one each.

    Args:
        file: a path; or a binary file, which is written to as it is and stays open.
    """

    _state = "has failed"

    def __init__(self, file: Path | IO[bytes] | Sink) -> None:
        self._files = ExitStack()
        self._lock = threading.RLock()  # a signal's handler may close the writer
        # At most one of these two has anything, which keeps the order.
        self._records: list[bytes] = []
        self._examples: list[bytes] = []
        self._pending_size = 0
        self._encoded = np.empty(0, np.uint8)
        self._name = file if isinstance(file, (str, os.PathLike)) else "a TFRecord"
        self._file: Sink
        if isinstance(file, (str, os.PathLike)):
            self._file = self._files.enter_context(open_sink(file))
            self._can_block = is_stream(file)
        else:
            self._file = file
            self._can_block = not file.seekable() if hasattr(file, "seekable") else False
        self._state = "is open"
        _writers.add(self)

    def __enter__(self) -> "Writer":
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        if error is None:
            self.close()
        else:
            self._abandon(error)

    def __del__(self) -> None:
        if self._state == "is open":
            message = f"{self._name} was not written, because its Writer was never closed"
            warnings.warn(message, RuntimeWarning, stacklevel=1)

    def close(self) -> None:
        """Writes what is pending, and gives the file its name."""
        with self._lock:
            if self._state != "is closed":
                with self._whole_step():
                    self._write_pending()
                    self._files.close()
                    self._state = "is closed"

    def write(self, record: bytes | bytearray | memoryview) -> None:
        """Writes one record of any bytes."""
        data = record if type(record) is bytes else memoryview(record).tobytes()
        size = len(data) + _FRAMING_SIZE
        if size > MAX_ITEM_SIZE:
            raise _too_large(size)
        with self._lock:
            if self._examples or self._state != "is open":
                self._flush()
            self._records.append(data)
            self._pending_size += size
            if self._pending_size > _FLUSH_SIZE:
                self._flush()

    def write_example(self, features: Mapping[str, Any]) -> None:
        """Writes one Example. A value is a number, bytes or str, or a list or array of those."""
        staged = stage_example(features)
        size = len(staged)
        if size > MAX_ITEM_SIZE // 2:  # only encoding it tells whether it is too large
            self.write(encode_example(features))
            return
        with self._lock:
            if self._records or self._state != "is open":
                self._flush()
            self._examples.append(staged)
            self._pending_size += size
            if self._pending_size > _FLUSH_SIZE:
                self._flush()

    def write_batch(self, columns: Mapping[str, Any], schema: Schema) -> None:
        """Writes one Example for each row of columns like those that `read_batches` gives.

        A ragged column may also be a sequence of rows.
        """
        pieces = stage_columns(columns, schema)
        with self._lock, self._whole_step():
            self._write_pending()
            for piece, rows in pieces:
                self._write_encoded(lib.bbc_encode_columns, piece, len(piece), rows)

    def _flush(self) -> None:
        with self._whole_step():
            self._write_pending()

    @contextmanager
    def _whole_step(self) -> Iterator[None]:
        """Ctrl-C waits for the step. If that fails, records are lost, so the whole file must go."""
        if self._state != "is open":
            raise ValueError(f"this writer {self._state}")
        # A pipe can block for ever, so writing to one must stay open to Ctrl-C.
        with uninterrupted([] if self._can_block else signals_that_raise()):
            try:
                yield
            except BaseException as error:
                self._abandon(error)
                raise

    def _write_pending(self) -> None:
        if self._examples:
            staged = b"".join(self._examples)
            self._write_encoded(lib.bbc_encode_staged, staged, len(staged))
        if self._records:
            self._seal_and_write(_unsealed(self._records))
        self._examples.clear()
        self._records.clear()
        self._pending_size = 0

    def _write_encoded(self, encoder: Callable[..., int], *arguments: Any) -> None:
        self._encoded, size = _encode(encoder, arguments, self._encoded)
        self._seal_and_write(self._encoded[:size])

    def _seal_and_write(self, framed: NDArray[np.uint8]) -> None:
        if len(framed) > MAX_ITEM_SIZE:
            _check_each_size(framed)
        checked(lib.bbc_seal_records(pointer(framed), len(framed)))
        self._file.write(framed.data)
        self._file.flush()  # a forked child would otherwise write the buffer a second time

    def _abandon(self, error: BaseException) -> None:
        with self._lock:
            if self._state == "is open":
                self._state = "has failed"
                self._files.__exit__(type(error), error, error.__traceback__)

    def _disown(self) -> None:
        self._lock = threading.RLock()
        if self._state == "is open":
            self._state = "belongs to another process: give each process a file of its own"


_writers: weakref.WeakSet[Writer] = weakref.WeakSet()


def _disown_all() -> None:
    for writer in _writers:
        writer._disown()


os.register_at_fork(after_in_child=_disown_all)


def _unsealed(records: list[bytes]) -> NDArray[np.uint8]:
    parts: list[bytes] = []
    for data in records:
        parts += _unsealed_header(len(data)), data, _UNSEALED_FOOTER
    return np.frombuffer(bytearray().join(parts), np.uint8)


def _encode(
    encoder: Callable[..., int], arguments: tuple[Any, ...], out: NDArray[np.uint8]
) -> tuple[NDArray[np.uint8], int]:
    """The buffer, which is a new one if `out` is too small, and the size of what it holds."""
    while (size := checked(encoder(*arguments, pointer(out), len(out)))) > len(out):
        out = np.empty(size + size // 4, np.uint8)
    return out, size


def _too_large(size: int) -> ValueError:
    return ValueError(
        f"a record of {size} bytes could not be read back: the limit is {MAX_ITEM_SIZE}"
    )


def _check_each_size(framed: NDArray[np.uint8]) -> None:
    while len(framed):
        size = HEADER_SIZE + int.from_bytes(framed.data[:8], "little") + FOOTER_SIZE
        if size > MAX_ITEM_SIZE:
            raise _too_large(size)
        framed = framed[size:]
