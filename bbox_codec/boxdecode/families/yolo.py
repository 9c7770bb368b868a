"""The vendor's generic YOLO: per-level heads whose boxes are already in model pixels."""

from collections.abc import Iterator

import numpy as np

from ...geometry import Floats
from ...geometry.planes import cxcywh_to_xyxy
from .._family import Family, Match, Maths
from .._layout import Head, Layout
from .._matching import Depths, as_map, grids_text, levels
from .._options import Options
from .._survivors import Survivors
from ._shared import from_centres

_PLAIN: Depths = {"box": 4, "class": None}
_ANCHORED: Depths = {"centre": 2, "size": 2, "objectness": 1, "class": None}


def _anchored_boxes(found: Survivors) -> Floats:
    planes = np.concatenate([found.read("centre"), found.read("size")])
    if found.unit == "normalized":
        planes *= found.model_sides
    cxcywh_to_xyxy(planes)
    return planes


def _matches(heads: list[Head], options: Options, channels: str) -> Iterator[Match]:
    if blocks := levels(heads, options, channels, _PLAIN, heads_per_level=2):
        yield Match(Layout("per level", channels, blocks), Maths(from_centres, units=("pixels",)))
    depths = [found.field.channels for head in heads if (found := as_map(head, channels))]
    anchors_if_apart = min(depths, default=0) // 2
    for anchors, count in (anchors_if_apart, 3), (3, 1):
        if not anchors:
            continue
        blocks = levels(heads, options, channels, _ANCHORED, anchors=anchors, heads_per_level=count)
        if blocks:
            maths = Maths(_anchored_boxes, units=("pixels",))
            yield Match(Layout("per level", channels, blocks), maths)


def _expected(options: Options) -> str:
    return (
        f"for each grid ({grids_text(options)}) heads of depth 4 and nc; or 2A, 2A and A(1 + nc); "
        "or one of depth 3(5 + nc)"
    )


TYPES = {"yolo": Family(_matches, _expected)}
