"""A conversion's output, which appears only when all of it is written."""

import errno
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise

from .._io import temporary_name
from ..tfrecord import Writer
from ._identify import shard_path, shards_of


@dataclass
class Output:
    path: str
    force: bool
    shards: int | None

    @contextmanager
    def folder(self, names: list[str], inputs: Iterable[str]) -> Iterator[str]:
        """A scratch folder, whose entries then replace those called `names` in the output."""
        if self.shards is not None:
            raise ValueError("only TFRecords can be written in shards")
        if os.path.lexists(self.path) and not os.path.isdir(self.path):
            raise NotADirectoryError(errno.ENOTDIR, "expected a folder", self.path)
        with self._replacing(
            self.path, [os.path.join(self.path, name) for name in names], inputs
        ) as scratch:
            yield scratch

    def write_records(
        self, count: int, write: Callable[[Writer, range], None], inputs: Iterable[str]
    ) -> None:
        """Calls `write` for each shard in turn, with the numbers of the records that it holds."""
        if os.path.isdir(self.path) or self.path.endswith(os.sep):
            raise IsADirectoryError(
                errno.EISDIR, "expected a file name for the TFRecord", self.path
            )
        folder, name = os.path.split(self.path)
        shards = self.shards or 1
        # Shards of another count would be read along with the new ones, so they are replaced too.
        with self._replacing(folder or ".", [self.path, *shards_of(self.path)], inputs) as scratch:
            for index, rows in enumerate(pairwise(count * i // shards for i in range(shards + 1))):
                shard = shard_path(name, index, shards) if shards > 1 else name
                with Writer(os.path.join(scratch, shard)) as writer:
                    write(writer, range(*rows))

    @contextmanager
    def _replacing(self, folder: str, paths: list[str], inputs: Iterable[str]) -> Iterator[str]:
        old = [path for path in paths if os.path.lexists(path)]
        if old and not self.force:
            raise FileExistsError(errno.EEXIST, "it exists; pass --force to replace it", old[0])
        prefixes = tuple(os.path.join(os.path.realpath(path), "") for path in old)
        if old and any(
            os.path.join(os.path.realpath(path), "").startswith(prefixes) for path in inputs
        ):
            raise ValueError(f"{self.path} holds the source: choose another destination")
        nearest = os.path.abspath(folder)
        while not os.path.isdir(nearest):
            nearest = os.path.dirname(nearest)
        scratch = temporary_name(os.path.join(nearest, ""))
        new, aside = os.path.join(scratch, "new"), os.path.join(scratch, "old")
        try:
            os.makedirs(new)
            yield new
            os.makedirs(folder, exist_ok=True)
            os.mkdir(aside)
            names = sorted(os.listdir(new))
            # A file replaces a file in one step, so that its name is never missing.
            in_the_way = [p for p in old if os.path.basename(p) not in names or os.path.isdir(p)]
            _move_all(
                [(path, os.path.join(aside, os.path.basename(path))) for path in in_the_way]
                + [(os.path.join(new, name), os.path.join(folder, name)) for name in names]
            )
        except OSError as error:
            if error.errno and str(error.filename or scratch).startswith(scratch):
                error.filename = self.path
            raise
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def _move_all(moves: list[tuple[str, str]]) -> None:
    """If one fails, those before it are moved back."""
    done = []
    try:
        for source, target in moves:
            os.replace(source, target)
            done.append((source, target))
    except BaseException:
        for source, target in reversed(done):
            os.replace(target, source)
        raise
