"""Between per-level maps and tables with one row for each cell and anchor."""

from dataclasses import dataclass

import numpy as np


@dataclass
class Grid:
    """Where each row of a table comes from: by level, then row, column and anchor."""

    shapes: list[tuple[int, int]]  # rows and columns of each level
    anchor_count: int
    level: np.ndarray  # (n,)
    anchor: np.ndarray  # (n,)
    cell: np.ndarray  # (n, 2) of column and row
    stride: np.ndarray  # (n, 1)

    @classmethod
    def of(cls, model, default_strides=(8, 16, 32), anchor_count=1):
        strides = model.strides or default_strides
        shapes = [model.grid(stride) for stride in strides]
        places = []
        for level, shape in enumerate(shapes):
            row, column, anchor = np.indices((*shape, anchor_count)).reshape(3, -1)
            places.append([np.full_like(row, level), anchor, column, row])
        level, anchor, column, row = np.hstack(places)
        cell = np.column_stack([column, row])
        stride = np.array(strides)[level, None]
        return cls(shapes, anchor_count, level, anchor, cell, stride)

    def __len__(self):
        return len(self.level)

    def to_table(self, maps):
        """Maps hold all channels of the first anchor, then all of the next."""
        tables = []
        for head in maps:
            channels_last = np.moveaxis(head[0], 0, -1)
            depth = channels_last.shape[-1] // self.anchor_count
            tables.append(channels_last.reshape(-1, depth))
        return np.vstack(tables)

    def to_maps(self, table):
        maps = []
        for level, (rows, columns) in enumerate(self.shapes):
            channels_last = table[self.level == level].reshape(1, rows, columns, -1)
            maps.append(np.moveaxis(channels_last, -1, 1))
        return maps

    def anchor_sizes(self, anchors):
        """Each row's (w, h), from a list of them for each level."""
        return np.array(anchors, float)[self.level, self.anchor]
