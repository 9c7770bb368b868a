"""gzip, zlib and xz. Readers know them by content, and writers by the name's suffix."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Protocol

from ..errors import FormatError

MAGIC_SIZE = 6
_BY_SUFFIX = {".gz": "gzip", ".gzip": "gzip", ".zz": "zlib", ".zlib": "zlib", ".xz": "xz"}
_WINDOW_BITS = {"gzip": 31, "zlib": 15}  # zlib's way to choose the wrapper
_STEP = 256 * 1024  # keeps what a decompressor returns in the cache until it is copied
_MAX_XZ_MEMORY = 2**30


class Sink(Protocol):
    """What a writer needs of a binary file."""

    def write(self, data: bytes | memoryview, /) -> object: ...
    def flush(self) -> object: ...


def split_compression_suffix(path: str | os.PathLike[str]) -> tuple[str, str]:
    """As `os.path.splitext`, but only for a suffix that asks for compression."""
    stem, suffix = os.path.splitext(path)
    return (stem, suffix) if suffix.lower() in _BY_SUFFIX else (os.fspath(path), "")


class _Compressing:
    def __init__(self, file: Sink, compression: str) -> None:
        self._file = file
        self._compressor: Any
        if compression == "xz":
            import lzma

            self._compressor = lzma.LZMACompressor()
        else:
            from isal import isal_zlib

            self._compressor = isal_zlib.compressobj(wbits=_WINDOW_BITS[compression])

    def write(self, data: bytes | memoryview, /) -> None:
        self._file.write(self._compressor.compress(data))

    def flush(self) -> None:
        """Leaves the compressor alone, since flushing that would make the file larger."""
        self._file.flush()

    def finish(self) -> None:
        self._file.write(self._compressor.flush())


@contextmanager
def compressing(file: Sink, name: str | os.PathLike[str]) -> Iterator[Sink]:
    """The file itself, or a way into it through the compression that `name` asks for."""
    _, suffix = split_compression_suffix(name)
    if not suffix:
        yield file
        return
    sink = _Compressing(file, _BY_SUFFIX[suffix.lower()])
    yield sink
    sink.finish()


def compression_of(head: bytes) -> str | None:
    if head.startswith(b"\x1f\x8b\x08"):
        return "gzip"
    if head.startswith(b"\xfd7zXZ\0"):
        return "xz"
    if len(head) < 2:
        return None
    is_deflate = head[0] & 0x8F == 8  # with a window of at most 32 KiB
    needs_dictionary = head[1] & 0x20
    check_is_right = int.from_bytes(head[:2], "big") % 31 == 0
    return "zlib" if is_deflate and check_is_right and not needs_dictionary else None


class Decompressor:
    """Unlike the libraries' file objects, this hands over all the data before a cut or a pause."""

    def __init__(self, compression: str, read: Callable[[memoryview], int], head: bytes) -> None:
        self._compression = compression
        self._read = read
        self._input = head
        self._scratch = memoryview(bytearray(_STEP))
        self._error: Any
        self._start: Callable[[], Any]
        if compression == "xz":
            import lzma

            self._start = lambda: lzma.LZMADecompressor(lzma.FORMAT_XZ, memlimit=_MAX_XZ_MEMORY)
            self._error = lzma.LZMAError
        else:
            from isal import igzip_lib

            wrapper = igzip_lib.DECOMP_GZIP if compression == "gzip" else igzip_lib.DECOMP_ZLIB
            self._start = lambda: igzip_lib.IgzipDecompressor(flag=wrapper)
            self._error = igzip_lib.IsalError
        self._member = self._start()

    def readinto(self, into: memoryview) -> int:
        while not self._member.eof or self._start_next_member():
            if self._member.needs_input and not (self._input or self._refill()):
                raise FormatError(f"the {self._compression} data is cut short")
            try:
                plain = self._member.decompress(self._input, min(len(into), _STEP))
            except self._error as error:
                raise FormatError(f"the {self._compression} data is damaged: {error}") from None
            self._input = self._member.unused_data if self._member.eof else b""
            if plain:
                into[: len(plain)] = plain
                return len(plain)
        return 0

    def _refill(self) -> bool:
        self._input = self._scratch[: self._read(self._scratch)].tobytes()
        return bool(self._input)

    def _start_next_member(self) -> bool:
        while not (rest := self._input.lstrip(b"\0")):  # gzip and xz allow padding
            if not self._refill():
                return False
        self._input = rest
        self._member = self._start()
        return True
