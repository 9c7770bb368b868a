"""Writing TFRecord files."""

import os
import threading
import warnings
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._io import MAX_ITEM_SIZE, signals_that_raise, uninterrupted
from .._native.example_encoding import Encoder, encode_one
from .._native.records import seal
from ._columns import pieces_of
from ._destination import Destination, open_output
from ._framing import FOOTER_SIZE, HEADER_SIZE, starts_of
from ._schema import RaggedColumn, Schema
from ._staging import stage_example

Features = Mapping[str, ArrayLike | bytearray | memoryview | None]
Column = ArrayLike | RaggedColumn | Sequence[ArrayLike]

_FLUSH_SIZE = 10**6  # holding back signals costs as much as writing 50 KB, once for each flush
_FRAMING_SIZE = HEADER_SIZE + FOOTER_SIZE
# A header with a wrong checksum. Cutting the file would not do: TensorFlow takes that for its end.
_UNFINISHED = b"\xff" * _FRAMING_SIZE


def encode_example(features: Features) -> bytes:
    """Encodes one Example without writing it.

    Args:
        features: as for `Writer.write_example`.

    Returns:
        The bytes that `Writer.write_example` would store.

    Raises:
        TypeError: for a value of a wrong type.
        ValueError: for a value that a feature cannot hold.
    """
    return encode_one(stage_example(features))


class Writer:
    """Writes a TFRecord file, compressed if its name ends in .gz, .zz or .xz.

    The file takes its name only on `close`, or when a `with` block ends without an exception. Until
    then an older file of that name stays as it was. A refused value writes nothing, and a Ctrl-C
    that you catch loses nothing. Threads may share a writer; processes need one each.

    Args:
        file: a path, or what `fsspec.open(url, "wb")` returns. Or an open binary file, which stays
            open: if writing fails, it gets a bad last record, so no reader takes it for whole.

    Raises:
        TypeError: for anything else, such as a file opened for text.
        ValueError: for an fsspec file with another mode, or a compression other than gzip or xz.
    """

    _state = "has failed"

    def __init__(self, file: Destination) -> None:
        self._files = ExitStack()
        self._lock = threading.RLock()  # a signal's handler may close the writer
        # At most one of these two has anything, which keeps the order.
        self._records: list[bytes] = []
        self._examples: list[bytes] = []
        self._pending_size = 0
        self._encoder = Encoder()
        output = self._files.enter_context(open_output(file, _UNFINISHED))
        self._name = output.name or "a TFRecord"
        self._file = output.sink
        self._can_block = output.can_block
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
        """Writes one record.

        Args:
            record: any bytes.

        Raises:
            ValueError: if it is too large to be read back, or the writer is closed.
        """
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

    def write_example(self, features: Features) -> None:
        """Writes one Example.

        Args:
            features: by name, a number, bytes or str, or a list or array of one of those.

        Raises:
            TypeError: for a value of another type.
            ValueError: for a number that does not fit, an empty list, or lists of unequal lengths.
        """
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

    def write_batch(self, columns: Mapping[str, Column], schema: Schema) -> None:
        """Writes one Example for each row of some columns.

        Args:
            columns: like those that `read_batches` gives. A ragged one may be a sequence of rows.
            schema: a `Fixed`, `Raw` or `Ragged` for each column.

        Raises:
            TypeError: for a value of a wrong type.
            ValueError: if a column does not fit the schema, or the columns differ in length.
        """
        pieces = pieces_of(columns, schema)
        with self._lock, self._whole_step():
            self._write_pending()
            for piece, rows in pieces:
                self._seal_and_write(self._encoder.columns(piece, rows))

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
            self._seal_and_write(self._encoder.staged(b"".join(self._examples)))
        if self._records:
            self._seal_and_write(_unsealed(self._records))
        self._examples.clear()
        self._records.clear()
        self._pending_size = 0

    def _seal_and_write(self, framed: NDArray[np.uint8]) -> None:
        if len(framed) > MAX_ITEM_SIZE:
            _check_each_size(framed)
        seal(framed)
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
    """The records with their lengths, and room for their checksums."""
    spaced = bytearray(_FRAMING_SIZE).join([b"", *records, b""])
    framed = np.frombuffer(spaced, np.uint8)[FOOTER_SIZE:-HEADER_SIZE]
    lengths = np.fromiter(map(len, records), np.int64, len(records))
    word_at_each_byte = np.ndarray(len(framed) - 7, "<i8", framed, strides=(1,))
    word_at_each_byte[starts_of(lengths + _FRAMING_SIZE)[:-1]] = lengths
    return framed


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
