"""Puts finished files in the place of old ones: all of them, or none."""

import errno
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from ._signals import uninterrupted

_SYNC_THREADS = 16  # a disk serves the requests that wait together with one flush


class Move(NamedTuple):
    source: str
    target: str


def hidden_name(folder: str, suffix: str) -> str:
    """A new name in `folder`. It is hidden, so that no glob takes what a killed writer left."""
    return os.path.join(folder, f".bbox-codec-{os.urandom(8).hex()}.{suffix}")


def sync(paths: Sequence[str]) -> None:
    """Returns once these files and folders would survive a power cut."""
    if len(paths) <= 1:
        _sync_each(paths)
        return
    from concurrent.futures import ThreadPoolExecutor

    shares = [paths[first::_SYNC_THREADS] for first in range(min(len(paths), _SYNC_THREADS))]
    with ThreadPoolExecutor(len(shares)) as pool:
        list(pool.map(_sync_each, shares))


def _sync_each(paths: Iterable[str]) -> None:
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        except OSError as error:
            if error.errno != errno.EINVAL:  # which says that the file system cannot sync
                raise
        finally:
            os.close(descriptor)


def commit(arrivals: list[Move], old: list[str]) -> None:
    """Makes the `arrivals`, which may be files or folders, and removes the `old` files."""
    only_its_target_is_old = len(arrivals) == 1 and old in ([], [arrivals[0].target])
    if only_its_target_is_old:
        os.replace(*arrivals[0])  # in one step, so that its name is never missing
        return
    with uninterrupted():
        _swap(arrivals, old)


def _swap(arrivals: list[Move], old: list[str]) -> None:
    """Every old file leaves before a new one arrives.

    After a power cut in between, readers then find files missing and say so. They never find a
    mixture, which they could not tell from a whole.
    """
    folders = {os.path.dirname(path) for path in old}
    shelves = {folder: hidden_name(folder, "old") for folder in folders}
    started: list[Move] = []
    try:
        for shelf in shelves.values():
            os.mkdir(shelf)
        for move in [*_departures(old, shelves), *arrivals]:
            started.append(move)
            os.replace(*move)
        sync([folder for folder in folders if os.access(folder, os.R_OK)])
    except BaseException:
        _undo(started, shelves.values())
        raise
    for shelf in shelves.values():
        shutil.rmtree(shelf, ignore_errors=True)


def _departures(old: list[str], shelves: dict[str, str]) -> Iterator[Move]:
    # What was written last, such as a config, leaves first and arrives last.
    for path in reversed(old):
        folder, name = os.path.split(path)
        yield Move(path, os.path.join(shelves[folder], name))


def _undo(started: list[Move], shelves: Iterable[str]) -> None:
    try:
        for source, target in reversed(started):
            if not os.path.lexists(source):
                os.replace(target, source)
    except OSError as error:
        places = ", ".join(shelves)
        raise OSError(f"could not put the old files back from {places}: {error}") from error
    for shelf in shelves:
        with suppress(OSError):
            os.rmdir(shelf)
