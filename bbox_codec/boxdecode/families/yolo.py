"""The vendor's generic YOLO: per-level heads whose boxes are already in model pixels."""

from collections.abc import Iterator

import numpy as np

from ...geometry import Floats
from .._heads import Head
from .._layout import Depths, Family, Layout, as_map, grids_text, levels
from .._options import Options
from .._survivors import Survivors
from ._shared import corners

_PLAIN: Depths = {"box": 4, "class": None}
_ANCHORED: Depths = {"centre": 2, "size": 2, "objectness": 1, "class": None}


def _plain_boxes(found: Survivors) -> Floats:
    return corners(*np.split(found.read("box"), 2))


def _anchored_boxes(found: Survivors) -> Floats:
    return corners(found.read("centre"), found.read("size"))


def _layouts(heads: list[Head], options: Options, channels: str) -> Iterator[Layout]:
    if blocks := levels(heads, options, channels, _PLAIN, heads_per_level=2):
        yield Layout("per level", channels, blocks, _plain_boxes)
    shallowest = min(
        (found[1].channels for head in heads if (found := as_map(head, channels))), default=0
    )
    for anchors, count in (shallowest // 2, 3), (3, 1):
        if anchors and (
            blocks := levels(
                heads, options, channels, _ANCHORED, anchors=anchors, heads_per_level=count
            )
        ):
            yield Layout("per level", channels, blocks, _anchored_boxes)


def _expected(options: Options) -> str:
    return (
        f"for each grid ({grids_text(options)}) heads of depth 4 and nc; or 2A, 2A and A(1 + nc); "
        "or one of depth 3(5 + nc)"
    )


TYPES = {"yolo": Family(_layouts, _expected)}
