"""YOLOv6: no anchors, and four plain distances from a cell's centre to the box's sides."""

from collections.abc import Iterator

from ...geometry import Floats
from .._family import Family, Match, Maths
from .._layout import Head, Layout
from .._matching import Depths, grids_text, levels, tables, usual_cell_count
from .._options import Options
from .._survivors import Survivors
from ._selected import EFFICIENT_NMS, selected
from ._shared import DECODED_CENTRES, around_cells

_APART: Depths = {"box": 4, "class": None}
_JOINED: Depths = {"class": None, "box": 4}
_EXPORTED: Depths = {"box": 4, "constant": 1, "class": None}


def _boxes(found: Survivors) -> Floats:
    return around_cells(found, found.read("box"))


def _matches(heads: list[Head], options: Options, channels: str) -> Iterator[Match]:
    if blocks := levels(heads, options, channels, _APART, heads_per_level=2):
        yield Match(Layout("per level", channels, blocks), Maths(_boxes))
    if blocks := levels(heads, options, channels, _JOINED, heads_per_level=1):
        yield Match(Layout("per level", channels, blocks), Maths(_boxes, scoring="probability"))
    if len(heads) == 1 and (layout := tables(heads, options, channels, _EXPORTED)):
        yield Match(layout, DECODED_CENTRES)
    yield from selected([EFFICIENT_NMS], heads)


def _expected(options: Options) -> str:
    return (
        f"for each grid ({grids_text(options)}) heads of depth 4 and nc, or one of nc + 4; or "
        f"[1, {usual_cell_count(options)}, 5 + nc]; or EfficientNMS's four outputs"
    )


TYPES = {"yolov6": Family(_matches, _expected)}
