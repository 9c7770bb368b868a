"""Writing for every format: an output appears whole or not at all."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO

from ._source import Path


def temporary_name(path: Path) -> str:
    """A new name beside `path`. It is hidden, so that no glob takes what a killed writer left."""
    return os.path.join(os.path.dirname(path), f".bbox-codec-{os.urandom(8).hex()}.partial")


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` if the block succeeds, and is removed if it fails."""
    mode = os.stat(path).st_mode if os.path.exists(path) else None
    is_descriptor = os.fspath(path).startswith(("/dev/std", "/dev/fd/"))
    if mode is not None and (is_descriptor or not stat.S_ISREG(mode)):
        with open(path, "ab") as device:  # a pipe or device cannot be replaced
            yield device
        return
    target = os.path.realpath(path)
    temporary = temporary_name(target)
    try:
        with open(temporary, "xb") as file:
            if mode is not None:
                os.chmod(temporary, stat.S_IMODE(mode))
            yield file
        os.replace(temporary, target)
    except BaseException as error:
        with suppress(OSError):
            os.unlink(temporary)
        if isinstance(error, OSError) and error.errno and error.filename in (None, temporary):
            error.filename = os.fspath(path)
        raise


class _Compressing:
    def __init__(self, file: BinaryIO, compressor: Any) -> None:
        self._file, self._compressor = file, compressor

    def write(self, data: Any) -> None:
        self._file.write(self._compressor.compress(data))


@contextmanager
def open_sink(path: Path) -> Iterator[Any]:
    """As `replacing`, but compresses if the name ends in .gz, .zz, .zlib or .xz."""
    compressor = _compressor(os.path.splitext(path)[1].lower())
    with replacing(path) as file:
        yield _Compressing(file, compressor) if compressor else file
        if compressor:
            file.write(compressor.flush())


def _compressor(suffix: str) -> Any:
    if suffix == ".xz":
        import lzma

        return lzma.LZMACompressor()
    if window_bits := {".gz": 31, ".gzip": 31, ".zz": 15, ".zlib": 15}.get(suffix):
        from isal import isal_zlib

        return isal_zlib.compressobj(wbits=window_bits)
    return None
