"""Reading for every format: paths, files, sockets and bytes, compressed or not."""

import io
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, TYPE_CHECKING, Any, TypeAlias

from ..errors import FormatError
from ._compression import MAGIC_SIZE, Decompressor, compression_of
from ._inputs import note_inputs

if TYPE_CHECKING:
    from socket import socket

Path: TypeAlias = str | os.PathLike[str]
Source: TypeAlias = "Path | bytes | bytearray | memoryview | IO[bytes] | io.IOBase | socket"

MAX_ITEM_SIZE = 2**30  # of one frame or record
_PATHS = (str, os.PathLike)
_FAILED_DOWNLOADS = {
    rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|head|\?xml)": "a web page (HTML)",
    rb"version https://git-lfs": "a Git LFS pointer",
    rb"(?i)[45]\d\d:? [a-z]|(entry )?not found": "a web server's error message",
}


class Stream:
    """The plain content of a source."""

    def __init__(self, file: Any, name: str | None) -> None:
        self.name = name
        self.compression: str | None = None
        self.file = file
        # These would decompress everything to answer a seek.
        seeks_slowly = type(file).__module__ in ("gzip", "bz2", "lzma", "isal.igzip")
        can_seek = hasattr(file, "seekable") and file.seekable() and not seeks_slowly
        self._origin = file.tell() if can_seek else None
        self._read_file = _reader(file, live=self._origin is None)
        self._read = self._read_file
        self._peeked = b""

    @property
    def seekable(self) -> bool:
        return self._origin is not None and self.compression is None

    def stored_size(self) -> int | None:
        """The size as stored, which for a plain source is that of the content. None for a pipe."""
        if self._origin is None:
            return None
        position = self.file.tell()
        self.file.seek(0, os.SEEK_END)
        end: int = self.file.tell()
        self.file.seek(position)
        return int(end - self._origin)

    def size(self) -> int | None:
        """The size of the content, where that is known without reading it."""
        return self.stored_size() if self.seekable else None

    def seek(self, position: int) -> None:
        self._peeked = b""
        self.file.seek(position + (self._origin or 0))

    def read_at(self, position: int, size: int) -> bytes:
        """A few bytes of a seekable stream. Seek before any other read."""
        if type(self.file) is io.FileIO:
            return os.pread(self.file.fileno(), size, position + (self._origin or 0))
        self.seek(position)
        return self.peek(size)

    def peek(self, size: int) -> bytes:
        """The next bytes, which stay unread. Fewer come back only at the end."""
        while len(self._peeked) < size:
            more = bytearray(size - len(self._peeked))
            count = self._read(memoryview(more))
            if not count:
                break
            self._peeked += more[:count]
        return self._peeked[:size]

    def read_some(self, into: memoryview) -> int:
        """Reads what has arrived, waiting for one byte at most. Returns 0 at the end."""
        if not self._peeked:
            return self._read(into)
        count = min(len(into), len(self._peeked))
        into[:count] = self._peeked[:count]
        self._peeked = self._peeked[count:]
        return count

    def read_full(self, into: memoryview) -> int:
        """Fills `into`, unless the content ends first."""
        filled = 0
        while filled < len(into) and (count := self.read_some(into[filled:])):
            filled += count
        return filled

    def detect_compression(self) -> None:
        self.compression = compression_of(self.peek(MAGIC_SIZE))
        if self.compression:
            self._read = Decompressor(self.compression, self._read_file, self._peeked).readinto
            self._peeked = b""

    def refuse_failed_download(self) -> None:
        """Call this where the content is not of the expected format, to name a likelier cause."""
        for pattern, cause in _FAILED_DOWNLOADS.items():
            if re.match(pattern, self.peek(64)):
                raise FormatError(f"found {cause} in place of the data: its download failed")


@contextmanager
def open_source(source: Source, looks_plain: Callable[[Stream], bool]) -> Iterator[Stream]:
    """Opens a source, and adds its name to any `FormatError`. An open file stays open.

    Plain data can start like compressed data, so each format says first how to tell its own.
    """
    file, is_ours = _as_file(source)
    try:
        _note_as_input(source, file)
        name = getattr(file, "name", None) or getattr(file, "path", None)
        stream = Stream(file, os.fspath(name) if isinstance(name, _PATHS) else None)
        try:
            if not looks_plain(stream):
                stream.detect_compression()
                if not looks_plain(stream):
                    stream.refuse_failed_download()
            yield stream
        except FormatError as error:
            raise error.within(stream.name) from None
    finally:
        if is_ours:
            file.close()


def _as_file(source: Any) -> tuple[Any, bool]:
    """A binary file, and whether it was opened here."""
    if hasattr(source, "fs") and not hasattr(source, "read"):  # what `fsspec.open` returns
        return source.fs.open(source.path, "rb"), True
    if isinstance(source, _PATHS):
        return io.FileIO(os.fspath(source)), True
    if isinstance(source, (bytes, bytearray, memoryview)):
        return io.BytesIO(source), True
    if hasattr(source, "makefile"):
        return source.makefile("rb", buffering=0), True
    if isinstance(source, io.TextIOBase) or not hasattr(source, "read"):
        kind = type(source).__name__
        raise TypeError(f"expected a path, bytes or a file opened in binary mode, found {kind}")
    return source, False


def _note_as_input(source: Any, file: Any) -> None:
    if isinstance(source, _PATHS):
        note_inputs([source])
    elif is_system_file(file):
        note_inputs([file.fileno()])


def is_system_file(file: Any) -> bool:
    """Whether its descriptor holds its bytes, unlike that of a gzip file or an archive's member."""
    return isinstance(getattr(file, "raw", file), io.FileIO)


def _reader(file: Any, live: bool) -> Callable[[memoryview], int]:
    """A `readinto` that does not wait on a live source for more than has arrived."""
    can_read1 = getattr(type(file), "read1", io.BufferedIOBase.read1) is not io.BufferedIOBase.read1
    direct = hasattr(file, "readinto") and not (live and can_read1)

    def read(into: memoryview) -> int:
        try:
            if direct:
                result = file.readinto(into)
            elif can_read1:
                result = file.read1(len(into))
            else:
                result = file.read(len(into))
        except Exception as error:
            # The caller may have opened the file through a decompressor of their own.
            if isinstance(error, EOFError) or type(error).__module__ in ("gzip", "zlib", "_lzma"):
                raise FormatError(f"the compressed data is damaged: {error}") from None
            raise
        if result is None:
            raise BlockingIOError("expected a blocking source, found one with no data ready")
        if direct:
            return int(result)
        into[: len(result)] = result
        return len(result)

    return read
