"""Keeps scaled pictures on disk. Whatever happens to the folder, it costs only time."""

import hashlib
import os
import re
import shutil
import struct
from contextlib import suppress

import numpy as np
from isal.isal_zlib import crc32

from .._io import Path, cache_folder, replacing
from .files import Picture, fitted_size, load

DEFAULT_CACHE_SIZE = 16 * 2**30
_ENTRY_NAME = re.compile(r"[0-9a-f]{32}-\d+\.rgb")
# The picture's file as it was, its width and height, and the checksum of the pixels.
_HEADER = struct.Struct("<5q3I")
# A process measures the folder each time it has added this share of the limit, and frees room for
# that many processes to do so.
_STEPS, _PROCESSES = 64, 8

Stamp = tuple[int, ...]


class DiskCache:
    """Past `limit` bytes, or half of the disk's free space, the least recently used entries go."""

    def __init__(self, folder: Path | None, limit: int = DEFAULT_CACHE_SIZE) -> None:
        self._folder = os.path.abspath(cache_folder("pictures") if folder is None else folder)
        self._limit = limit
        self._room = 0  # bytes that may be added before the folder is measured again

    def load(self, path: str, side: int) -> Picture:
        try:
            status = os.stat(path)
        except OSError:
            return load(path, side)  # which words the error
        stamp = side, status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino % 2**63
        name = hashlib.sha256(os.fsencode(path)).hexdigest()[:32]
        entry = os.path.join(self._folder, f"{name}-{side}.rgb")
        picture = _read_entry(entry, stamp, side)
        if picture is None:
            picture = load(path, side)
            with suppress(OSError):  # the folder may be gone, full or read-only
                self._add_entry(entry, stamp, picture)
        return picture

    def _add_entry(self, entry: str, stamp: Stamp, picture: Picture) -> None:
        os.makedirs(self._folder, 0o700, exist_ok=True)
        size = _HEADER.size + picture.pixels.nbytes
        if size > self._room:
            self._room = self._make_room(size)
        if size > self._room:
            return
        self._room -= size
        with replacing(entry) as file:
            file.write(_HEADER.pack(*stamp, *picture.source_size, crc32(picture.pixels.data)))
            file.write(picture.pixels.data)

    def _make_room(self, needed: int) -> int:
        """Deletes entries until there is room for the next step, and returns that step's size."""
        entries = self._entries()
        total = sum(size for _, size, _ in entries)
        limit = min(self._limit, (total + shutil.disk_usage(self._folder).free) // 2)
        step = max(limit // _STEPS, needed)
        most = limit - max(step, _PROCESSES * limit // _STEPS)
        for _, size, path in sorted(entries):
            if total <= most:
                break
            with suppress(FileNotFoundError):  # another worker was quicker
                os.unlink(path)
            total -= size
        return min(step, limit - total)

    def _entries(self) -> list[tuple[float, int, str]]:
        """When each was last used, its size and its path. Other files are not ours to delete."""
        entries = []
        with os.scandir(self._folder) as listing:
            for entry in filter(lambda entry: _ENTRY_NAME.fullmatch(entry.name), listing):
                with suppress(FileNotFoundError):
                    status = entry.stat()
                    last_used = max(status.st_atime, status.st_mtime)
                    entries.append((last_used, status.st_size, entry.path))
        return entries


def _read_entry(entry: str, stamp: Stamp, side: int) -> Picture | None:
    """None if it is missing, damaged or out of date."""
    try:
        data = np.fromfile(entry, np.uint8)
        *stored_stamp, width, height, checksum = _HEADER.unpack_from(data.data)
        pixels = data[_HEADER.size :]
        if tuple(stored_stamp) != stamp or crc32(pixels.data) != checksum:
            return None
        fitted_width, fitted_height = fitted_size((width, height), side)
        return Picture(pixels.reshape(3, fitted_height, fitted_width), (width, height))
    except (OSError, ValueError, struct.error):
        return None
