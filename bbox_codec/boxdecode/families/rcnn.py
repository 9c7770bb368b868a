"""Faster R-CNN: torchvision's whole model, and the region proposals of its first stage."""

import math
from collections.abc import Iterator

import numpy as np

from ...geometry import Floats
from .._family import Family, Match, Maths
from .._layout import Head, Layout
from .._matching import grids_text, levels
from .._options import Options
from .._policy import Policy
from .._survivors import Grid, Survivors
from ._selected import TORCHVISION, selected
from ._shared import placed, with_exponential_sizes, with_slots

_STRIDES = (4, 8, 16, 32, 64)
_LARGEST_LOGARITHM = math.log(1000 / 16)
_POLICY = Policy(every_class=True, clip_to_picture=True, proposals_per_level=1000, min_side=0.001)


def _usual_anchors(stride: int) -> list[tuple[float, float]]:
    half = 4 * stride
    roots = map(math.sqrt, (0.5, 1, 2))
    return [(2 * round(half / root), 2 * round(half * root)) for root in roots]


def _anchored(grid: Grid) -> list[Floats]:
    return [grid.anchor, grid.anchor, grid.cell * grid.stride]


def _boxes(found: Survivors) -> Floats:
    deltas = found.read("box")
    logarithms = deltas[2:]
    np.minimum(logarithms, _LARGEST_LOGARITHM, out=logarithms)
    return placed(with_exponential_sizes(deltas), found.constants(_anchored))


def _slots(options: Options) -> int:
    return len(options.anchors[0]) if options.anchors else 3


def _proposals(heads: list[Head], options: Options, channels: str) -> Iterator[Match]:
    depths = {"box": 4 * _slots(options), "class": _slots(options)}
    blocks = levels(heads, options, channels, depths, strides=_STRIDES, heads_per_level=2)
    if blocks := with_slots(blocks, options.anchors, _usual_anchors):
        yield Match(Layout("per level", channels, blocks), Maths(_boxes), _POLICY)


def _whole_model(heads: list[Head], _options: Options, _channels: str) -> Iterator[Match]:
    return selected(TORCHVISION, heads)


def _expected(options: Options) -> str:
    slots = _slots(options)
    return f"for each grid ({grids_text(options, _STRIDES)}) heads of depth {slots} and {4 * slots}"


TYPES = {
    "rcnn": Family(
        _whole_model,
        lambda _: "boxes [N, 4], integer labels [N] and scores [N]",
        "stretch",
        has_grids=False,
    ),
    "rcnn-stage1": Family(_proposals, _expected, "letterbox-top-left", _STRIDES[0]),
}
