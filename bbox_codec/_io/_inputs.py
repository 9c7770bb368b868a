"""Remembers what a job reads, so that none of its outputs can replace that.

Readers note their files here, because only they know all of them: a config leads to lists, and
lists to pictures and labels.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

File = str | os.PathLike[str] | int  # a path or a descriptor


class _Inputs:
    def __init__(self) -> None:
        # Most jobs replace nothing, so the files are looked at only when one does.
        self.unexamined: list[File] = []
        self._identities: set[tuple[int, int]] = set()

    def includes(self, status: os.stat_result) -> bool:
        while self.unexamined:
            with suppress(OSError):
                found = os.stat(self.unexamined.pop())
                self._identities.add((found.st_dev, found.st_ino))
        return (status.st_dev, status.st_ino) in self._identities


_current: ContextVar[_Inputs | None] = ContextVar("inputs", default=None)


@contextmanager
def guarding_inputs() -> Iterator[None]:
    """Makes the block one job. Inside another job, it is part of that one."""
    token = _current.set(_current.get() or _Inputs())
    try:
        yield
    finally:
        _current.reset(token)


def note_inputs(files: Iterable[File]) -> None:
    if inputs := _current.get():
        inputs.unexamined.extend(files)


def refuse_if_input(path: str, status: os.stat_result) -> None:
    inputs = _current.get()
    if inputs and inputs.includes(status):
        raise ValueError(f"{path} is also an input: choose another output")
