"""A pipe or device whose reader can be stopped between two reads, so that nothing read is lost."""

import io
import os
import select
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from ._signals import STOP_SIGNALS, handling

_PATIENCE_SECONDS = 0.1  # how long a stop can go unnoticed


class Stopped(Exception):
    """Raised in place of a read, once a stop has been asked for."""


class LiveSource(io.RawIOBase):
    """Reads what has arrived, until `stop` is called."""

    def __init__(self, file: IO[bytes]) -> None:
        self.name = file.name
        self.stop_signal: int | None = None
        self._descriptor = file.fileno()
        self._has_drained = False

    def stop(self, signal_number: int) -> None:
        self.stop_signal = signal_number

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while self.stop_signal is None:
            if self._has_data(_PATIENCE_SECONDS):
                return os.readv(self._descriptor, [buffer])
        if self._has_drained or not self._has_data(0):
            raise Stopped
        # What was sent before the stop still counts, but a busy sender must not hold us up.
        count = os.readv(self._descriptor, [buffer])
        self._has_drained = len(buffer) > io.DEFAULT_BUFFER_SIZE
        return count

    def _has_data(self, seconds: float) -> bool:
        readable, _, _ = select.select([self._descriptor], [], [], seconds)
        return bool(readable)


@contextmanager
def stoppable(file: IO[bytes]) -> Iterator[LiveSource]:
    """The file as a source that Ctrl-C, SIGTERM and SIGHUP stop, in place of the program."""
    source = LiveSource(file)
    with handling(STOP_SIGNALS, source.stop):
        yield source
