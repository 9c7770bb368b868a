"""CenterNet: objects are the peaks of a heatmap."""

from collections.abc import Iterator

import numpy as np

from ...geometry import Floats
from .._family import Family, Match, Maths
from .._layout import Head, Layout
from .._matching import Depths, grids_text, levels
from .._options import Options
from .._policy import EVERY_CLASS
from .._survivors import Survivors
from ._shared import in_cells, placed

_STRIDES = (4,)
_DEPTHS: Depths = {"class": None, "size": 2, "offset": 2}


def _boxes(found: Survivors) -> Floats:
    planes = np.concatenate([found.read("offset"), found.read("size")])
    return placed(planes, found.constants(in_cells))


def _matches(heads: list[Head], options: Options, channels: str) -> Iterator[Match]:
    blocks = levels(heads, options, channels, _DEPTHS, strides=_STRIDES, heads_per_level=3)
    if len(blocks) == 1:
        layout = Layout("per level", channels, blocks)
        yield Match(layout, Maths(_boxes), EVERY_CLASS._replace(peaks=True))


def _expected(options: Options) -> str:
    return f"heads of depth nc, 2 and 2 on a grid of {grids_text(options, _STRIDES)}"


TYPES = {"centernet": Family(_matches, _expected, "letterbox", _STRIDES[0])}
