"""Heads that were saved with NumPy, away from their model."""

import math
import os
import re
import zlib
from collections.abc import Callable
from typing import IO, TYPE_CHECKING

import numpy as np
from numpy.lib import format as npy

from .._io import MAX_ITEM_SIZE, Path, note_inputs
from .._native.heads import Array
from ..errors import FormatError

if TYPE_CHECKING:
    from zipfile import ZipFile

_NUMBERED_HEAD = re.compile(r"head(\d+)\.npy")
_STEP = 2**20


def read_heads(path: Path) -> list[Array]:
    """Reads heads that were saved with `np.save` or `np.savez`.

    Args:
        path: the .npy or .npz file.

    Returns:
        Its arrays in stored order, or just those called head0, head1 and so on.

    Raises:
        FormatError: if the file is damaged, holds objects, or unpacks to more than 1 GiB.
    """
    import zipfile

    note_inputs([path])
    with open(path, "rb") as file:
        try:
            is_zip = file.read(2) == b"PK"
            file.seek(0)
            return _read_npz(zipfile.ZipFile(file)) if is_zip else [_read_npy(file, _stored)]
        except (ValueError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
            problem = f"expected arrays from np.save or np.savez, but {error}"
            raise FormatError(problem, file=path) from None


def _read_npz(archive: "ZipFile") -> list[Array]:
    members = archive.infolist()
    if sum(member.file_size for member in members) > MAX_ITEM_SIZE:
        raise ValueError(f"it unpacks to more than {MAX_ITEM_SIZE} bytes")
    matches = [(_NUMBERED_HEAD.fullmatch(member.filename), member) for member in members]
    numbered = {int(match[1]): member for match, member in matches if match}
    chosen = [numbered[number] for number in sorted(numbered)] or members
    return [_read_npy(archive.open(member), _unpacked) for member in chosen]


def _read_npy(file: IO[bytes], read_values: Callable[[IO[bytes], int], Array]) -> Array:
    """Unlike `np.load`, this allocates only for the bytes that are really there."""
    major_version, _ = npy.read_magic(file)
    read_header = npy.read_array_header_1_0 if major_version == 1 else npy.read_array_header_2_0
    shape, is_fortran, dtype = read_header(file)
    size = math.prod(shape) * dtype.itemsize
    if size > MAX_ITEM_SIZE:
        raise ValueError(f"an array of shape {shape} has more than {MAX_ITEM_SIZE} bytes")
    data = read_values(file, size)
    if len(data) != size:
        raise ValueError(f"an array of {dtype} {shape} needs {size} bytes, and has {len(data)}")
    return np.frombuffer(data.data, dtype).reshape(shape, order="F" if is_fortran else "C")


def _stored(file: IO[bytes], size: int) -> Array:
    """The rest of a plain file, but little more than `size` bytes."""
    left = os.fstat(file.fileno()).st_size - file.tell()
    return np.fromfile(file, np.uint8, min(left, size + _STEP))


def _unpacked(member: IO[bytes], size: int) -> Array:
    """The same for a zip's member, whose stated size may be a lie."""
    data = bytearray()
    while len(data) <= size and (more := member.read(_STEP)):
        data += more
    return np.frombuffer(data, np.uint8)
