"""What a family's maths may ask about the candidates that passed the score threshold."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._native.candidates import Candidates
from .._native.heads import CellTable, Heads, Role, ValueType
from ..geometry import Floats
from ..geometry.planes import sides_of
from ._layout import Layout
from ._options import Options

# Of a box role. "cells" stands for anything that is relative to a cell or an anchor.
Unit = Literal["cells", "pixels", "normalized", "logits"]


_ONE = np.array(1, np.float32)


def sigmoid(logits: Floats) -> Floats:
    """In place."""
    np.exp(np.negative(logits, logits), logits)
    logits += _ONE
    return np.reciprocal(logits, logits)


class Grid(NamedTuple):
    """Planes with a column for each slot of each cell."""

    cell: Floats  # column and row
    stride: Floats  # twice, for x and y
    anchor: Floats  # width and height


Constants = Callable[[Grid], Sequence[ArrayLike]]  # gives planes, or stacks of them


class Reader:
    """A layout's roles and grids, which are the same for every frame."""

    def __init__(self, layout: Layout, types: Sequence[ValueType], options: Options) -> None:
        self.layout = layout
        self.types = types
        self.options = options
        self.slots = layout.slots
        self.model_sides = sides_of(options.model_size)
        self.roles = {name: Role(fields, types) for name, fields in layout.fields_by_role().items()}
        self._constants: dict[Constants, CellTable] = {}

    def part(self, role: str, first: int, most_channels: int) -> Role:
        """A role of some of another's channels."""
        fields = [block.fields[role] for block in self.layout.blocks]
        channels = min(most_channels, fields[0].channels - first)
        return Role([field.part(first, channels) for field in fields], self.types)

    @cached_property
    def first_positions(self) -> NDArray[np.int64]:
        """Of each block, and then the end."""
        return np.cumsum(
            [0, *(block.fields["class"].cells for block in self.layout.blocks)], dtype=np.int64
        )

    def constants(self, make: Constants) -> CellTable:
        """A family's planes for every position and slot, which are made once."""
        table = self._constants.get(make)
        if table is None:
            table = CellTable(np.vstack(make(self._grid())), self.slots)
            self._constants[make] = table
        return table

    def _grid(self) -> Grid:
        parts = []
        for block in self.layout.blocks:
            cell, slot = np.indices((block.fields["class"].cells, self.slots)).reshape(2, -1)
            row, column = np.divmod(cell, block.width)
            stride = np.full((2, len(cell)), block.stride)
            parts.append(np.vstack([column, row, stride, np.array(block.anchors)[slot].T]))
        return Grid(*np.split(np.hstack(parts).astype(np.float32), 3))


class Survivors:
    """A read-only view of some candidates. Its arrays are planes, with a column for each.

    Attributes:
        logits: whether the scores are logits.
        unit: what this frame's boxes are in, or its keypoints when those are asked for.
    """

    __slots__ = ("_candidates", "_heads", "_reader", "logits", "unit")

    def __init__(
        self, reader: Reader, heads: Heads, candidates: Candidates, logits: bool, unit: Unit
    ) -> None:
        self._reader = reader
        self._heads = heads
        self._candidates = candidates
        self.logits = logits
        self.unit = unit

    @property
    def count(self) -> int:
        return self._candidates.count

    @property
    def options(self) -> Options:
        return self._reader.options

    @property
    def model_sides(self) -> Floats:
        """A column of the model's width, height, width and height."""
        return self._reader.model_sides

    def read(self, role: str) -> Floats:
        """A new plane for each of the role's channels, dequantized."""
        reader = self._reader
        return self._heads.gather(reader.roles[role], self._candidates, reader.slots)

    def constants(self, make: Constants) -> Floats:
        """Their columns of the planes that `make` works out from the grid.

        Each NumPy call on a frame's few survivors costs more than its work, so whatever depends
        only on the cell belongs here.
        """
        return self._reader.constants(make).columns_of(self._candidates)

    def look_up(self, table: CellTable) -> Floats:
        """The same for planes that do not follow from the grid."""
        return table.columns_of(self._candidates)
