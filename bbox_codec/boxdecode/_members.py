"""Reads a few small files from a tar archive or a folder, within limits, extracting nothing."""

import os
from collections.abc import Callable, Iterator

from .._io import Source, Stream, open_source, read_bytes
from ..errors import FormatError

Wanted = Callable[[str], object]

MAX_ARCHIVE_SIZE = 2**32  # unpacked
MAX_MEMBERS = 10_000
MAX_WANTED_SIZE = 2**24
_MAX_TAR_HEADER_SIZE = 2**14
_MAX_PADDING = 2**21


def read_members(source: Source, is_wanted: Wanted) -> dict[str, bytes]:
    """The content, by path, of the files whose name is wanted."""
    if isinstance(source, (str, os.PathLike)) and os.path.isdir(source):
        return dict(_files_in_folder(os.fspath(source), is_wanted))
    return dict(_files_in_tar(source, is_wanted))


def _check_limits(file: str | None, members: int, wanted_size: int) -> None:
    if members > MAX_MEMBERS:
        raise FormatError(f"expected at most {MAX_MEMBERS} files in a model archive", file=file)
    if wanted_size > MAX_WANTED_SIZE:
        raise FormatError(f"expected at most {MAX_WANTED_SIZE} bytes of settings", file=file)


def _files_in_folder(folder: str, is_wanted: Wanted) -> Iterator[tuple[str, bytes]]:
    members = wanted_size = 0
    for parent, folders, names in os.walk(folder):
        members += len(folders) + len(names)
        paths = [
            path
            for name in names
            if is_wanted(name) and os.path.isfile(path := os.path.join(parent, name))
        ]
        wanted_size += sum(map(os.path.getsize, paths))
        _check_limits(folder, members, wanted_size)
        for path in paths:
            yield os.path.relpath(path, folder), read_bytes(path, MAX_WANTED_SIZE, "settings")


def looks_like_tar(stream: Stream) -> bool:
    return stream.peek(262)[257:] == b"ustar"


def _files_in_tar(source: Source, is_wanted: Wanted) -> Iterator[tuple[str, bytes]]:
    import tarfile

    with open_source(source, looks_like_tar) as stream:
        content = _ForwardOnly(stream)
        wanted_size = 0
        try:
            for members, member in enumerate(tarfile.TarFile(fileobj=content), 1):  # type: ignore[arg-type]
                wanted = member.isreg() and is_wanted(os.path.basename(member.name))
                wanted_size += member.size if wanted else 0
                _check_limits(None, members, wanted_size)
                if wanted:
                    yield member.name, content.take(member.size)
        except FormatError:
            raise
        except (tarfile.TarError, ValueError, IndexError, RecursionError) as error:
            raise FormatError(
                f"expected a tar archive, but it is damaged: {error}", byte=content.tell()
            ) from None
        # tarfile takes a damaged header for the end. Reading on also verifies the gzip checksum.
        ending = content.last_read + content.take(_MAX_PADDING)
        if not content.last_read or ending.strip(b"\0") or stream.peek(1):
            raise FormatError(
                "expected a tar archive to end in zeros, but it is damaged", byte=content.tell()
            )


class _ForwardOnly:
    """The file that tarfile reads, which refuses a size before reading towards it."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._position = 0
        self._header_bytes = 0
        self.last_read = b""

    def tell(self) -> int:
        return self._position

    def seek(self, position: int) -> None:
        self._check(position - self._position)
        while self._position < position and self.take(min(position - self._position, 2**16)):
            pass

    def read(self, size: int) -> bytes:
        self._header_bytes += size
        if size > _MAX_TAR_HEADER_SIZE or self._header_bytes > 2048 * MAX_MEMBERS:
            raise FormatError("found tar headers of an implausible size", byte=self._position)
        self.last_read = self.take(size)
        return self.last_read

    def take(self, size: int) -> bytes:
        self._check(size)
        data = memoryview(bytearray(size))
        count = self._stream.read_full(data)
        self._position += count
        return data[:count].tobytes()

    def _check(self, size: int) -> None:
        if not 0 <= size <= MAX_ARCHIVE_SIZE - self._position:
            problem = f"expected an archive of at most {MAX_ARCHIVE_SIZE} bytes unpacked"
            raise FormatError(problem, byte=self._position)
