"""The vendor's generic YOLO: per-level heads whose boxes are already in model pixels."""

from collections.abc import Iterator

from ...geometry import Floats
from .._heads import Head
from .._layout import Depths, Family, Layout, as_map, grids_text, levels
from .._options import Options
from .._survivors import Survivors
from ._shared import corners

_PLAIN: Depths = {"centre": 2, "size": 2, "class": None}
_ANCHORED: Depths = {"centre": 2, "size": 2, "objectness": 1, "class": None}


def _boxes(found: Survivors) -> Floats:
    return corners(found.read("centre"), found.read("size"))


def _layouts(heads: list[Head], options: Options, channels: str) -> Iterator[Layout]:
    depths = [found[1].channels for head in heads if (found := as_map(head, channels))]
    split_anchors = max(min(depths, default=0) // 2, 1)
    for roles, anchors, count, box_depths in (
        (_PLAIN, 1, 2, {4}),
        (_ANCHORED, split_anchors, 3, {2 * split_anchors}),
        (_ANCHORED, 3, 1, set()),
    ):
        blocks = levels(heads, options, channels, roles, anchors=anchors, heads_per_level=count)
        if blocks and box_depths <= set(depths):
            yield Layout("per level", channels, blocks, _boxes)


def _expected(options: Options) -> str:
    return (
        f"for each grid ({grids_text(options)}) heads of depth 4 and nc; or 2A, 2A and A(1 + nc); "
        "or one of depth 3(5 + nc)"
    )


TYPES = {"yolo": Family(_layouts, _expected)}
