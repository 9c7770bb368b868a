"""EfficientDet: nine anchors a cell, each scored for every class."""

from collections.abc import Iterator

import numpy as np

from ...geometry import Floats
from .._heads import Head
from .._layout import Depths, Family, Layout, grids_text, levels
from .._options import Options
from .._survivors import Survivors
from ._shared import corners, with_slots

_STRIDES = (8, 16, 32, 64, 128)


def _usual_anchors(stride: int) -> list[tuple[float, float]]:
    sides = [4 * stride * 2 ** (octave / 3) for octave in range(3)]
    return [(side * x, side * y) for side in sides for x, y in ((1, 1), (1.4, 0.7), (0.7, 1.4))]


def _boxes(found: Survivors) -> Floats:
    deltas, anchor, (cell, stride) = found.read("box")[[1, 0, 3, 2]], found.anchors(), found.cells()
    return corners((cell + 0.5) * stride + deltas[:2] * anchor, np.exp(deltas[2:]) * anchor)


def _slots(options: Options) -> int:
    return len(options.anchors[0]) if options.anchors else 9


def _layouts(heads: list[Head], options: Options, channels: str) -> Iterator[Layout]:
    box: Depths = {"box": 4 * _slots(options)}
    for depths in {**box, "class": None}, {"class": None, **box}:  # they differ with four classes
        blocks = levels(heads, options, channels, depths, strides=_STRIDES, heads_per_level=2)
        if blocks := with_slots(blocks, options.anchors, _usual_anchors):
            yield Layout(
                "per level", channels, blocks, _boxes, every_class=True, clip_to_picture=True
            )


def _expected(options: Options) -> str:
    slots = _slots(options)
    return (
        f"for each grid ({grids_text(options, _STRIDES)}) heads of depth {slots}nc and {4 * slots}"
    )


TYPES = {"effdet": Family(_layouts, _expected, "letterbox-top-left")}
