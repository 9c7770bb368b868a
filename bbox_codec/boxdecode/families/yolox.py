"""YOLOX: no anchors, objectness, and sizes as logarithms."""

from collections.abc import Iterator

import numpy as np

from ...geometry import Floats
from .._heads import Head
from .._layout import (
    Block,
    Depths,
    Family,
    Layout,
    cell_count,
    exported,
    grids_text,
    levels,
    split_by_level,
)
from .._options import Options
from .._survivors import Survivors
from ._shared import corners, decoded_boxes

_DEPTHS: Depths = {"box": 4, "objectness": 1, "class": None}
_LARGEST_LOGARITHM = 16


def _boxes(found: Survivors) -> Floats:
    values, (cell, stride) = found.read("box"), found.cells()
    return corners((values[:2] + cell) * stride, np.exp(values[2:]) * stride)


def _exported_boxes(found: Survivors) -> Floats:
    decoded = found.options.coords or found.any_above("size", _LARGEST_LOGARITHM)
    return decoded_boxes(found) if decoded else _boxes(found)


def _layouts(heads: list[Head], options: Options, channels: str) -> Iterator[Layout]:
    if blocks := levels(heads, options, channels, _DEPTHS):
        yield Layout("per level", channels, blocks, _boxes)
    for table in exported(heads, options, channels, _DEPTHS):
        table = Block(table.fields | {"size": table.fields["box"].part(2, 2)})
        blocks = list(split_by_level(table, options))
        yield Layout("exported", channels, blocks, _exported_boxes, activated=True)


def _expected(options: Options) -> str:
    return (
        f"for each grid ({grids_text(options)}) depths 4, 1 and nc, apart or joined; "
        f"or [1, {cell_count(options)}, 5 + nc]"
    )


TYPES = {"yolox": Family(_layouts, _expected, "letterbox-top-left")}
