"""CenterNet: objects are the peaks of a heatmap."""

from collections.abc import Iterator

from ...geometry import Floats
from .._heads import Head
from .._layout import Depths, Family, Layout, grids_text, levels
from .._options import Options
from .._survivors import Survivors
from ._shared import corners

_STRIDES = (4,)
_ORDERS: list[Depths] = [  # they differ with two classes
    {"class": None, "size": 2, "offset": 2},
    {"size": 2, "class": None, "offset": 2},
    {"size": 2, "offset": 2, "class": None},
]


def _boxes(found: Survivors) -> Floats:
    cell, stride = found.cells()
    return corners((cell + found.read("offset")) * stride, found.read("size") * stride)


def _layouts(heads: list[Head], options: Options, channels: str) -> Iterator[Layout]:
    for depths in _ORDERS:
        blocks = levels(heads, options, channels, depths, strides=_STRIDES, heads_per_level=3)
        if len(blocks) == 1:
            yield Layout(
                "per level", channels, blocks, _boxes, nms=False, every_class=True, peaks=True
            )


def _expected(options: Options) -> str:
    return f"heads of depth nc, 2 and 2 on a grid of {grids_text(options, _STRIDES)}"


TYPES = {"centernet": Family(_layouts, _expected, "letterbox", _STRIDES[0])}
