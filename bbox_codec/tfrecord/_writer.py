"""Writing TFRecord files."""

import struct
import warnings
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._io import MAX_ITEM_SIZE, Path, open_sink
from .._native import byte_pointer, checked, lib, pointer
from ._framing import FOOTER_SIZE, HEADER_SIZE
from ._schema import Schema
from ._staging import stage_columns, stage_example

_FLUSH_SIZE = 2**18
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
    then an older file of that name stays as it was. A refused value writes nothing.
    """

    _state = "failed"

    def __init__(self, path: Path) -> None:
        self._path = path
        self._files = ExitStack()
        self._file = self._files.enter_context(open_sink(path))
        self._state = "open"
        self._records = bytearray()  # at most one of these two has anything, which keeps the order
        self._examples = bytearray()
        self._encoded = np.empty(0, np.uint8)

    def __enter__(self) -> "Writer":
        return self

    def __exit__(
        self,
        _kind: object,
        error: BaseException | None,
        _trace: object,
    ) -> None:
        if error is None:
            self.close()
        else:
            self._abandon(error)

    def __del__(self) -> None:
        if self._state == "open":
            message = f"{self._path} was not written, because its Writer was never closed"
            warnings.warn(message, RuntimeWarning, stacklevel=1)

    def close(self) -> None:
        if self._state != "closed":
            self._flush()
            self._state = "failed"  # unless the next line succeeds
            self._files.close()
            self._state = "closed"

    def write(self, record: bytes | bytearray | memoryview) -> None:
        """Writes one record of any bytes."""
        data = record if type(record) is bytes else memoryview(record).tobytes()
        if self._examples or self._state != "open" or len(data) > _FLUSH_SIZE:
            _check_size(HEADER_SIZE + len(data) + FOOTER_SIZE)
            self._flush()
        pending = self._records
        pending += _unsealed_header(len(data))
        pending += data
        pending += _UNSEALED_FOOTER
        if len(pending) > _FLUSH_SIZE:
            self._flush()

    def write_example(self, features: Mapping[str, Any]) -> None:
        """Writes one Example. A value is a number, bytes or str, or a list or array of those."""
        staged = stage_example(features)
        if self._records or self._state != "open":
            self._flush()
        self._examples += staged
        if len(self._examples) > _FLUSH_SIZE:
            self._flush()

    def write_batch(self, columns: Mapping[str, Any], schema: Schema) -> None:
        """Writes one Example for each row of columns like those that `read_batches` gives.

        A ragged column may also be a sequence of rows.
        """
        pieces = stage_columns(columns, schema)
        self._flush()
        for piece, rows in pieces:
            self._write_encoded(lib.bbc_encode_columns, piece, len(piece), rows)

    def _flush(self) -> None:
        if self._state != "open":
            raise ValueError(f"this writer has {self._state}")
        if self._examples:
            staged, self._examples = self._examples, bytearray()
            self._write_encoded(lib.bbc_encode_staged, byte_pointer(staged), len(staged))
        if self._records:
            framed, self._records = self._records, bytearray()
            self._seal_and_write(np.frombuffer(framed, np.uint8))

    def _write_encoded(self, encoder: Callable[..., int], *arguments: Any) -> None:
        self._encoded, size = _encode(encoder, arguments, self._encoded)
        self._seal_and_write(self._encoded[:size])

    def _seal_and_write(self, framed: NDArray[np.uint8]) -> None:
        try:
            if len(framed) > MAX_ITEM_SIZE:
                _check_each_size(framed)
            checked(lib.bbc_seal_records(pointer(framed), len(framed)))
            self._file.write(framed.data)
        except BaseException as error:  # records are lost, so the file must never pass for whole
            self._abandon(error)
            raise

    def _abandon(self, error: BaseException) -> None:
        self._state = "failed"
        self._files.__exit__(type(error), error, error.__traceback__)


def _encode(
    encoder: Callable[..., int], arguments: tuple[Any, ...], out: NDArray[np.uint8]
) -> tuple[NDArray[np.uint8], int]:
    """The buffer, which is a new one if `out` is too small, and the size of what it holds."""
    while (size := checked(encoder(*arguments, pointer(out), len(out)))) > len(out):
        out = np.empty(size + size // 4, np.uint8)
    return out, size


def _check_size(size: int) -> None:
    if size > MAX_ITEM_SIZE:
        raise ValueError(
            f"a record of {size} bytes could not be read back: the limit is {MAX_ITEM_SIZE}"
        )


def _check_each_size(framed: NDArray[np.uint8]) -> None:
    while len(framed):
        size = HEADER_SIZE + int.from_bytes(framed.data[:8], "little") + FOOTER_SIZE
        _check_size(size)
        framed = framed[size:]
