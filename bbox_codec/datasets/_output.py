"""Where a conversion writes."""

import errno
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise

from .._io import Outputs, compressing
from ..tfrecord import Writer, shard_path, shards_of


@dataclass
class Output:
    path: str
    force: bool
    shards: int | None

    @contextmanager
    def folder(self) -> Iterator[Outputs]:
        """For files in the folder `path`, which need not exist."""
        if self.shards is not None:
            raise ValueError("only TFRecords can be written in shards")
        if os.path.lexists(self.path) and not os.path.isdir(self.path):
            raise NotADirectoryError(errno.ENOTDIR, "expected a folder", self.path)
        with Outputs(replace=self.force, make_folders=True) as outputs:
            yield outputs

    def write_records(self, count: int, write: Callable[[Writer, range], None]) -> None:
        """Calls `write` for each shard in turn, with the numbers of the records that it holds."""
        if os.path.isdir(self.path) or self.path.endswith(os.sep):
            raise IsADirectoryError(
                errno.EISDIR, "expected a file name for the TFRecord", self.path
            )
        paths = self._record_paths()
        edges = [count * index // len(paths) for index in range(len(paths) + 1)]
        with Outputs(replace=self.force, make_folders=True) as outputs:
            # An older copy in another number of shards would be read along with the new one.
            for older in sorted({self.path, *shards_of(self.path)}.difference(paths)):
                if os.path.isfile(older):
                    outputs.remove(older)
            for path in paths:
                outputs.check(path)
            for path, rows in zip(paths, pairwise(edges)):
                with (
                    outputs.open(path) as file,
                    compressing(file, path) as sink,
                    Writer(sink) as writer,
                ):
                    write(writer, range(*rows))

    def _record_paths(self) -> list[str]:
        if self.shards is None or self.shards == 1:
            return [self.path]
        return [shard_path(self.path, index, self.shards) for index in range(self.shards)]
