"""Saves a live source's frames. They cannot be read again, so they are kept however it ends."""

import os
from collections.abc import Callable, Iterable, Iterator
from itertools import count
from typing import Any

from .._io import Outputs, Sink, Stopped, compressing, is_stream
from ..errors import FormatError
from ._messages import describe


class _UntilItEnds:
    """The batches before a stop or a failure, which is kept for later."""

    def __init__(self, batches: Iterable[Any]) -> None:
        self._batches = batches
        self.frames = 0
        self.ending: Exception | None = None

    def __iter__(self) -> Iterator[Any]:
        try:
            for batch in self._batches:
                self.frames += len(batch)
                yield batch
        except (Stopped, FormatError, OSError) as ending:
            self.ending = ending


def write_capture(
    batches: Iterable[Any], write: Callable[[Iterable[Any], Sink], None], output: str
) -> None:
    """After a stop the frames are in `output`. After a failure they are beside it."""
    source = _UntilItEnds(batches)
    kept_in = output
    try:
        with Outputs() as outputs:
            with outputs.open(output) as file, compressing(file, output) as sink:
                write(source, sink)
            if source.ending and not source.frames:
                raise source.ending  # nothing came, so an older file stays
            has_failed = source.ending and not isinstance(source.ending, Stopped)
            if has_failed and not is_stream(output):
                kept_in = unused_name(output)
                outputs.divert(output, kept_in)
    except Stopped:
        return
    if source.ending and has_failed:
        raise FormatError(f"{describe(source.ending)}; the frames before that are in {kept_in}")


def unused_name(output: str) -> str:
    folder, name = os.path.split(output)
    names = (f"partial{number or ''}-{name}" for number in count())
    paths = (os.path.join(folder, name) for name in names)
    return next(path for path in paths if not os.path.lexists(path))
