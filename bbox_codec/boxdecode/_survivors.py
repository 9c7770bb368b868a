"""What a family's maths may ask about the candidates that passed the score threshold."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from .._native.heads import Candidates, Heads, Ints, Role, ValueType
from ..geometry import Floats
from ..geometry.planes import sides_of
from ._layout import Layout
from ._options import Options

# Of a box role. "cells" stands for anything that is relative to a cell or an anchor.
Unit = Literal["cells", "pixels", "normalized", "logits"]


def sigmoid(logits: Floats) -> Floats:
    probabilities: Floats = np.reciprocal(1 + np.exp(-logits))
    return probabilities


class Reader:
    """A layout's roles and grids, which are the same for every frame."""

    def __init__(self, layout: Layout, types: Sequence[ValueType], options: Options) -> None:
        self.layout = layout
        self.types = types
        self.options = options
        self.slots = layout.slots
        self.model_sides = sides_of(options.model_size)
        self.roles = {name: Role(fields, types) for name, fields in layout.fields_by_role().items()}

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

    @cached_property
    def cells(self) -> Floats:
        """Planes of the column, row and stride at each position."""
        planes = []
        for block in self.layout.blocks:
            rows, columns = np.divmod(np.arange(block.fields["class"].cells), block.width)
            planes.append([columns, rows, np.full_like(rows, block.stride)])
        return np.concatenate(planes, axis=1).astype(np.float32)

    @cached_property
    def anchors(self) -> Floats:
        """Each anchor's width and height, as (2, blocks, slots)."""
        sizes = np.array([block.anchors for block in self.layout.blocks], np.float32)
        return sizes.transpose(2, 0, 1)


class Survivors:
    """A read-only view of some candidates. Its arrays are planes, with a column for each.

    Attributes:
        logits: whether the scores are logits.
        box_unit, point_unit: what this frame's boxes and keypoints are in.
    """

    __slots__ = ("_candidates", "_heads", "_reader", "box_unit", "logits", "point_unit")

    def __init__(
        self,
        reader: Reader,
        heads: Heads,
        candidates: Candidates,
        logits: bool,
        box_unit: Unit,
        point_unit: Unit = "cells",
    ) -> None:
        self._reader = reader
        self._heads = heads
        self._candidates = candidates
        self.logits = logits
        self.box_unit = box_unit
        self.point_unit = point_unit

    @property
    def count(self) -> int:
        return self._candidates.count

    @property
    def position(self) -> Ints:
        """The number of each one's cell, counted through all blocks."""
        return self._candidates.position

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

    def cells(self) -> tuple[Floats, Floats]:
        """Two planes of column and row, and one of the stride."""
        planes = self._reader.cells.take(self._candidates.position, axis=1)
        return planes[:2], planes[2]

    def blocks(self) -> NDArray[np.intp]:
        """The number of each one's block."""
        return self._reader.first_positions[1:].searchsorted(self._candidates.position, "right")

    def anchors(self) -> Floats:
        """Two planes of the anchor's width and height."""
        return self._reader.anchors[:, self.blocks(), self._candidates.slot]
