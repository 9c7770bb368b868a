"""Where a writer's bytes go: a path, a file from fsspec, or a file that the caller has opened."""

import errno
import io
import os
import posixpath
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, Any, NamedTuple, Protocol, TypeAlias

from .._io import Path, Sink, compressing, is_stream, open_sink, replacing

_SUFFIXES = {"gzip": ".gz", "xz": ".xz"}  # by fsspec's names


class UnopenedFile(Protocol):
    """What `fsspec.open` returns."""

    @property
    def fs(self) -> object: ...
    @property
    def path(self) -> str: ...


Destination: TypeAlias = "Path | UnopenedFile | IO[bytes] | Sink"


class Output(NamedTuple):
    sink: Sink
    name: str | None
    can_block: bool  # for ever, as a pipe can


@contextmanager
def open_output(destination: Any, unfinished: bytes) -> Iterator[Output]:
    """Opens a destination, compressed if its name's suffix asks for that.

    If the block fails, a file that this opened never gets its name. One that the caller opened
    cannot be taken back, so it gets `unfinished` at its end, which must make readers refuse it.
    """
    if hasattr(destination, "write"):
        name = _stored_name(destination)
        can_block = _can_block(destination)
        with _marking_failure(destination, name, b"" if can_block else unfinished) as sink:
            yield Output(sink, name, can_block)
    elif hasattr(destination, "fs"):
        path = destination.path
        suffixed = _name_with_compression(destination)
        with _replacing_in(destination.fs, path) as file, compressing(file, suffixed) as sink:
            yield Output(sink, path, can_block=False)
    elif isinstance(destination, (str, os.PathLike)):
        with open_sink(destination) as sink:
            yield Output(sink, os.fspath(destination), is_stream(destination))
    else:
        raise TypeError(f"expected a path or a binary file, found {type(destination).__name__}")


def _stored_name(file: Any) -> str | None:
    """The name of a file that stores bytes as they come, unlike one from `gzip.open`."""
    if isinstance(file, io.TextIOBase):
        raise TypeError("expected a file opened in binary mode, found one for text")
    if hasattr(file, "fs"):
        name = getattr(file, "path", None)
    elif isinstance(getattr(file, "raw", file), io.FileIO):
        name = file.name
    else:
        return None
    return os.fspath(name) if isinstance(name, (str, os.PathLike)) else None


def _can_block(file: Any) -> bool:
    is_upload = hasattr(file, "fs")  # it cannot seek either, but it times out
    return not is_upload and hasattr(file, "seekable") and not file.seekable()


def _name_with_compression(file: Any) -> str:
    """A name whose suffix says how to compress, given the options of `fsspec.open`."""
    mode = getattr(file, "mode", "wb")
    if mode != "wb":
        raise ValueError(f'expected a file from `fsspec.open(url, "wb")`, found the mode {mode!r}')
    compression = getattr(file, "compression", None)
    if compression is None:
        return str(file.path)
    if compression not in _SUFFIXES:
        raise ValueError(f"expected a `compression` of gzip or xz, found {compression!r}")
    return f"{file.path}{_SUFFIXES[compression]}"


@contextmanager
def _marking_failure(file: Sink, name: str | None, unfinished: bytes) -> Iterator[Sink]:
    process = os.getpid()
    with ExitStack() as compression:
        sink = compression.enter_context(compressing(file, name or ""))
        try:
            yield sink
        except GeneratorExit:
            raise  # the writer was dropped, and the file may have another use by now
        except BaseException:
            if unfinished and os.getpid() == process:
                with suppress(Exception):  # the first error says more
                    sink.write(unfinished)
                    compression.close()  # or the mark would stay in the compressor
                    file.flush()
            raise
    if sink is not file:
        file.flush()  # the compressor's last bytes


@contextmanager
def _replacing_in(file_system: Any, path: str) -> Iterator[Sink]:
    """Writes under a hidden name, since many file systems show a file before it is whole."""
    folder = posixpath.dirname(path)
    if type(file_system).__name__ == "LocalFileSystem":
        if file_system.auto_mkdir:
            os.makedirs(folder, exist_ok=True)
        with replacing(path) as file:
            yield file
        return
    if file_system.isdir(path):  # a move would put the draft inside it
        raise IsADirectoryError(errno.EISDIR, "expected the name of a file", path)
    process = os.getpid()
    draft = posixpath.join(folder, f".bbox-codec-{os.urandom(8).hex()}.partial")
    upload = file_system.open(draft, "wb")
    try:
        yield upload
        upload.close()
        file_system.mv(draft, path)
    except BaseException:
        if os.getpid() == process:
            with suppress(Exception):  # the first error says more
                upload.close()
            with suppress(Exception):
                file_system.rm_file(draft)
        else:
            with suppress(AttributeError):
                upload.closed = True  # or a forked child would end its parent's upload
        raise
