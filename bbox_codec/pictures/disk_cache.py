"""Keeps scaled pictures on disk. Whatever happens to the folder, it costs only time."""

import hashlib
import os
import re
import shutil
import struct
from collections.abc import Callable
from contextlib import suppress

from isal.isal_zlib import crc32

from .._io import Path, cache_folder, replacing
from ..geometry import Fit, Size
from . import recycling
from .description import Description
from .files import Picture

DEFAULT_CACHE_SIZE = 16 * 2**30
_ENTRY_NAME = re.compile(r"[0-9a-f]{32}-[\dx]+\.rgb")
# The file as it was; the picture's format, stored size and orientation; the pixels' checksum.
_HEADER = struct.Struct("<4q8s4I")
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

    def load(self, file: str, key: str, size: Size, load: Callable[[], Picture]) -> Picture:
        """What `load` gives for the picture called `key`, as long as its `file` does not change."""
        try:
            status = os.stat(file)
        except OSError:
            return load()  # which words the error
        stamp = status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino % 2**63
        name = hashlib.sha256(os.fsencode(key)).hexdigest()[:32]
        entry = os.path.join(self._folder, "{}-{}x{}.rgb".format(name, *size))
        picture = _read_entry(entry, stamp, size)
        if picture is None:
            picture = load()
            with suppress(OSError):  # the folder may be gone, full or read-only
                self._add_entry(entry, stamp, picture)
        return picture

    def _add_entry(self, entry: str, stamp: Stamp, picture: Picture) -> None:
        os.makedirs(self._folder, 0o700, exist_ok=True)
        needed = _HEADER.size + picture.pixels.nbytes
        if needed > self._room:
            self._room = self._make_room(needed)
        if needed > self._room:
            return
        self._room -= needed
        with replacing(entry) as file:
            format, size, orientation = picture.description
            checksum = crc32(picture.pixels.data)
            file.write(_HEADER.pack(*stamp, format.encode(), *size, orientation, checksum))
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


def _read_entry(entry: str, stamp: Stamp, size: Size) -> Picture | None:
    """None if it is missing, damaged or out of date."""
    try:
        with open(entry, "rb", buffering=0) as file:
            header = _HEADER.unpack(file.read(_HEADER.size))
            *stored_stamp, format, width, height, orientation, checksum = header
            if tuple(stored_stamp) != stamp:
                return None
            description = Description(format.rstrip(b"\0").decode(), (width, height), orientation)
            fit = Fit.of(description.size, size)
            pixels = recycling.empty((3, fit.height, fit.width))
            is_whole = file.readinto(pixels.data) == pixels.nbytes and not file.read(1)
        return Picture(pixels, description) if is_whole and crc32(pixels.data) == checksum else None
    except (OSError, ValueError, struct.error):
        return None
