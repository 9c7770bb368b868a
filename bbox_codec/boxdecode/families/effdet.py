"""EfficientDet: nine anchors a cell, each scored for every class."""

from collections.abc import Iterator

from ...geometry import Floats
from .._family import Family, Match, Maths
from .._layout import Head, Layout
from .._matching import Depths, grids_text, levels
from .._options import Options
from .._policy import Policy
from .._survivors import Grid, Survivors
from ._shared import columns_first, placed, with_exponential_sizes, with_slots

_STRIDES = (8, 16, 32, 64, 128)


def _usual_anchors(stride: int) -> list[tuple[float, float]]:
    sides = [4 * stride * 2 ** (octave / 3) for octave in range(3)]
    return [(side * x, side * y) for side in sides for x, y in ((1, 1), (1.4, 0.7), (0.7, 1.4))]


def _anchored(grid: Grid) -> list[Floats]:
    return [grid.anchor, grid.anchor, (grid.cell + 0.5) * grid.stride]


def _boxes(found: Survivors) -> Floats:
    deltas = columns_first(found.read("box"))
    return placed(with_exponential_sizes(deltas), found.constants(_anchored))


def _slots(options: Options) -> int:
    return len(options.anchors[0]) if options.anchors else 9


def _matches(heads: list[Head], options: Options, channels: str) -> Iterator[Match]:
    depths: Depths = {"box": 4 * _slots(options), "class": None}
    blocks = levels(heads, options, channels, depths, strides=_STRIDES, heads_per_level=2)
    if blocks := with_slots(blocks, options.anchors, _usual_anchors):
        policy = Policy(every_class=True, clip_to_picture=True)
        yield Match(Layout("per level", channels, blocks), Maths(_boxes), policy)


def _expected(options: Options) -> str:
    slots = _slots(options)
    return (
        f"for each grid ({grids_text(options, _STRIDES)}) heads of depth {slots}nc and {4 * slots}"
    )


TYPES = {"effdet": Family(_matches, _expected, "letterbox-top-left")}
