"""Reads by position from a file that threads and forked workers share."""

import io
import os
import pickle
import resource
import threading
import weakref
from collections import deque
from contextlib import nullcontext, suppress
from typing import Any, Protocol

from ..errors import FormatError
from ._source import Stream, is_system_file

_MOST_OPEN_FILES = 1024


class SharedFile(Protocol):
    def read(self, start: int, size: int) -> bytes:
        """Fewer bytes come back only at the end."""

    def read_into(self, start: int, into: memoryview) -> int:
        """The same into a buffer. Returns how many."""
        data = self.read(start, len(into))
        into[: len(data)] = data
        return len(data)

    def close(self) -> None:
        """Closes what this opened. The next read opens it again."""


def shared_file(source: Any, stream: Stream) -> SharedFile:
    """For a plain, seekable source, of which `stream` is open."""
    if isinstance(source, (str, os.PathLike)) and not hasattr(source, "fs"):
        return _ByPath(os.path.abspath(source))
    stream.seek(0)
    origin = stream.file.tell()
    if hasattr(source, "fs") and hasattr(source, "path"):
        if type(source.fs).__name__ == "LocalFileSystem" and not origin:
            return _ByPath(source.path)
        return _Remote(source.fs, source.path, origin)
    if is_system_file(source):
        return _ByDescriptor(source, origin)
    is_buffer = isinstance(source, (bytes, bytearray, memoryview))
    return _BySeeking(io.BytesIO(source) if is_buffer else source, origin)


def _version(status: os.stat_result) -> tuple[int, int]:
    return status.st_size, status.st_mtime_ns


class _Descriptor:
    """Closes when its last user lets go, so that no thread can close it under another."""

    def __init__(self, number: int) -> None:
        self.number = number
        self._close = os.close  # the module may be gone when Python exits

    def __del__(self) -> None:
        self._close(self.number)


class _ByPath(SharedFile):
    _descriptor: _Descriptor | None = None

    def __init__(self, path: str) -> None:
        self._path = path
        self._version = _version(os.stat(path))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_descriptor": None}

    def read(self, start: int, size: int) -> bytes:
        descriptor = self._descriptor or self._open()
        return os.pread(descriptor.number, size, start)  # with no position, readers cannot clash

    def read_into(self, start: int, into: memoryview) -> int:
        descriptor = self._descriptor or self._open()
        return os.preadv(descriptor.number, [into], start)

    def close(self) -> None:
        self._descriptor = None

    def _open(self) -> _Descriptor:
        _make_room_for(self)
        descriptor = _Descriptor(os.open(self._path, os.O_RDONLY))
        if _version(os.fstat(descriptor.number)) != self._version:
            raise FormatError("the file has changed since it was opened", file=self._path)
        self._descriptor = descriptor
        return descriptor


_opened: deque[weakref.ref[SharedFile]] = deque()  # the oldest first


def _make_room_for(file: SharedFile) -> None:
    """A data set can have more files than a process may open, so the oldest ones are closed."""
    allowed, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    is_scarce = 0 <= allowed < 4 * _MOST_OPEN_FILES
    most = max(allowed // 4, 1) if is_scarce else _MOST_OPEN_FILES
    with suppress(IndexError):  # another thread took the last one
        while len(_opened) >= most:
            if oldest := _opened.popleft()():
                oldest.close()
    _opened.append(weakref.ref(file))


class _ByDescriptor(SharedFile):
    def __init__(self, file: Any, origin: int) -> None:
        self._file = file
        self._origin = origin

    def read(self, start: int, size: int) -> bytes:
        return os.pread(self._file.fileno(), size, self._origin + start)

    def close(self) -> None:
        """The file is the caller's."""


class _BySeeking(SharedFile):
    """Any other file. Its position may live in a descriptor that a fork would share."""

    def __init__(self, file: Any, origin: int) -> None:
        self._file = file
        self._origin = origin
        self._process = os.getpid()

    def read(self, start: int, size: int) -> bytes:
        if self._process != os.getpid():
            self._enter_new_process()
        with _seek_lock:
            self._file.seek(self._origin + start)
            return bytes(self._file.read(size))

    def close(self) -> None:
        """The file is the caller's."""

    def _enter_new_process(self) -> None:
        if not isinstance(self._file, io.BytesIO):
            kind = type(self._file).__name__
            raise ValueError(f"processes cannot share a {kind}: pass a path, or open one in each")
        self._process = os.getpid()


class _Remote(SharedFile):
    """An fsspec file. Each read asks for its own range, as an open file would read far ahead."""

    def __init__(self, file_system: Any, path: str, origin: int) -> None:
        self._file_system = file_system
        self._path = path
        self._origin = origin
        self._process = os.getpid()

    def read(self, start: int, size: int) -> bytes:
        if self._process != os.getpid():
            # Connections and event loops do not survive a fork. Unpickling makes new ones.
            self._file_system = pickle.loads(pickle.dumps(self._file_system))
            self._process = os.getpid()
        start += self._origin
        # Others, such as FTP, may have one connection or one position for all their readers.
        serves_threads = getattr(self._file_system, "async_impl", False)
        with nullcontext() if serves_threads else _seek_lock:
            return bytes(self._file_system.cat_file(self._path, start=start, end=start + size))

    def close(self) -> None:
        """Nothing stays open."""


# One for all files, since two readers may have been given the same one.
_seek_lock = threading.Lock()


def _renew_lock() -> None:
    """The thread that held it at the fork does not exist in the child."""
    global _seek_lock
    _seek_lock = threading.Lock()


os.register_at_fork(after_in_child=_renew_lock)
