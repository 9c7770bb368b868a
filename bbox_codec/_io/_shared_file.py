"""Reads by position from a file that threads and forked workers share."""

import io
import os
import pickle
import threading
from typing import Any, Protocol

from ..errors import FormatError
from ._source import Stream, is_system_file


class SharedFile(Protocol):
    def read(self, start: int, size: int) -> bytes: ...
    def close(self) -> None:
        """Closes what this opened. The next read opens it again."""


def shared_file(source: Any, stream: Stream) -> SharedFile:
    """For a plain, seekable source, of which `stream` is open."""
    if isinstance(source, (str, os.PathLike)) and not hasattr(source, "fs"):
        return _ByPath(os.path.abspath(source))
    stream.seek(0)
    origin = stream.file.tell()
    if hasattr(source, "fs") and hasattr(source, "path"):
        return _Remote(source.fs, source.path, origin)
    if is_system_file(source):
        return _ByDescriptor(source, origin)
    is_buffer = isinstance(source, (bytes, bytearray, memoryview))
    return _BySeeking(io.BytesIO(source) if is_buffer else source, origin)


def _version(status: os.stat_result) -> tuple[int, int]:
    return status.st_size, status.st_mtime_ns


class _ByPath:
    _file: io.FileIO | None = None

    def __init__(self, path: str) -> None:
        self._path = path
        self._version = _version(os.stat(path))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_file": None}

    def __del__(self) -> None:
        self.close()

    def read(self, start: int, size: int) -> bytes:
        file = self._file or self._open()
        return os.pread(file.fileno(), size, start)  # it uses no position, so readers cannot clash

    def close(self) -> None:
        if self._file is not None:
            self._file.close()
            self._file = None

    def _open(self) -> io.FileIO:
        file = io.FileIO(self._path)
        if _version(os.fstat(file.fileno())) != self._version:
            file.close()
            raise FormatError("the file has changed since it was opened", file=self._path)
        self._file = file
        return file


class _ByDescriptor:
    def __init__(self, file: Any, origin: int) -> None:
        self._file = file
        self._origin = origin

    def read(self, start: int, size: int) -> bytes:
        return os.pread(self._file.fileno(), size, self._origin + start)

    def close(self) -> None:
        """The file is the caller's."""


class _BySeeking:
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


class _Remote:
    """An fsspec file, which each process opens for itself."""

    def __init__(self, file_system: Any, path: str, origin: int) -> None:
        self._file_system = file_system
        self._path = path
        self._origin = origin
        self._process = os.getpid()
        self._file: Any = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_file": None}

    def read(self, start: int, size: int) -> bytes:
        with _seek_lock:
            if self._process != os.getpid():
                # Connections and event loops do not survive a fork. Unpickling makes new ones.
                self._file_system = pickle.loads(pickle.dumps(self._file_system))
                self._file = None
                self._process = os.getpid()
            if self._file is None:
                self._file = self._file_system.open(self._path, "rb")
            self._file.seek(self._origin + start)
            return bytes(self._file.read(size))

    def close(self) -> None:
        with _seek_lock:
            if self._file is not None and self._process == os.getpid():
                self._file.close()
            self._file = None


# One for all files, since two readers may have been given the same one.
_seek_lock = threading.Lock()


def _renew_lock() -> None:
    """The thread that held it at the fork does not exist in the child."""
    global _seek_lock
    _seek_lock = threading.Lock()


os.register_at_fork(after_in_child=_renew_lock)
