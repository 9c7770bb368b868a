"""The files that one conversion to records writes."""

import errno
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import pairwise

from ...._io import Outputs, compressing
from ....tfrecord import Writer, shard_path, shards_of
from ..._writing import Writing


@contextmanager
def record_outputs(writing: Writing) -> Iterator[Outputs]:
    """Refuses at once what may not be replaced."""
    if os.path.isdir(writing.path) or writing.path.endswith(os.sep):
        raise IsADirectoryError(errno.EISDIR, "expected a file name for the TFRecord", writing.path)
    paths = _paths(writing)
    with Outputs(replace=writing.force, make_folders=True) as outputs:
        # An older copy in another number of shards would be read along with the new one.
        for older in sorted({writing.path, *shards_of(writing.path)}.difference(paths)):
            if os.path.isfile(older):
                outputs.remove(older)
        for path in paths:
            outputs.check(path)
        yield outputs


def write_shards(
    outputs: Outputs, writing: Writing, count: int, write: Callable[[Writer, range], None]
) -> None:
    """Calls `write` for each shard in turn, with the numbers of the records that it holds."""
    paths = _paths(writing)
    edges = [count * number // len(paths) for number in range(len(paths) + 1)]
    for path, rows in zip(paths, pairwise(edges)):
        with outputs.open(path) as file, compressing(file, path) as sink, Writer(sink) as writer:
            write(writer, range(*rows))


def _paths(writing: Writing) -> list[str]:
    if writing.shards is None or writing.shards == 1:
        return [writing.path]
    return [shard_path(writing.path, number, writing.shards) for number in range(writing.shards)]
