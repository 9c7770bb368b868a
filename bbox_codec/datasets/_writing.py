"""Where a conversion writes, and what it could not keep."""

import errno
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._io import Outputs


@dataclass
class Writing:
    """What the formats share while one destination is written.

    Attributes:
        dropped: how many of each kind of thing the format could not hold.
        notes: what else the user should know about the output.
    """

    path: str
    force: bool = False
    shards: int | None = None
    dropped: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)

    def drop(self, kind: str, which: NDArray[Any] | np.bool_ | int) -> None:
        """Counts a number, or the true values of an array."""
        if count := which if isinstance(which, int) else int(np.count_nonzero(which)):
            self.dropped[kind] += int(count)

    @contextmanager
    def folder(self) -> Iterator[Outputs]:
        """For files in the folder `path`, which need not exist."""
        if self.shards is not None:
            raise ValueError("only TFRecords can be written in shards")
        if os.path.lexists(self.path) and not os.path.isdir(self.path):
            raise NotADirectoryError(errno.ENOTDIR, "expected a folder", self.path)
        with Outputs(replace=self.force, make_folders=True) as outputs:
            yield outputs

    def refuse_others(self, others: list[str]) -> None:
        """For old files that would be read as part of the new set. They are not ours to delete."""
        if others:
            problem = "it would be taken for part of the new set: move it, or choose another folder"
            raise FileExistsError(errno.EEXIST, problem, min(others))
