"""YOLOX: no anchors, objectness, and sizes as logarithms."""

from collections.abc import Iterator

from ...geometry import Floats
from .._family import Family, Match, Maths
from .._layout import Head, Layout
from .._matching import Depths, grids_text, levels, split_by_level, tables, usual_cell_count
from .._options import Options
from .._survivors import Survivors
from ._selected import EFFICIENT_NMS, selected
from ._shared import DECODED_CENTRES, from_centres, in_cells, placed, with_exponential_sizes

_DEPTHS: Depths = {"box": 4, "objectness": 1, "class": None}


def _boxes(found: Survivors) -> Floats:
    return placed(with_exponential_sizes(found.read("box")), found.constants(in_cells))


def _exported_boxes(found: Survivors) -> Floats:
    return _boxes(found) if found.unit == "cells" else from_centres(found)


_EXPORTED = DECODED_CENTRES._replace(boxes=_exported_boxes, units=("cells", "pixels"))


def _matches(heads: list[Head], options: Options, channels: str) -> Iterator[Match]:
    if blocks := levels(heads, options, channels, _DEPTHS):
        yield Match(Layout("per level", channels, blocks), Maths(_boxes))
    if len(heads) == 1 and (layout := tables(heads, options, channels, _DEPTHS)):
        yield Match(split_by_level(layout, options.model_size), _EXPORTED)
    yield from selected([EFFICIENT_NMS], heads)


def _expected(options: Options) -> str:
    return (
        f"for each grid ({grids_text(options)}) depths 4, 1 and nc, apart or joined; "
        f"or [1, {usual_cell_count(options)}, 5 + nc]; or EfficientNMS's four outputs"
    )


TYPES = {"yolox": Family(_matches, _expected, "letterbox-top-left")}
