"""YOLOv5 and YOLOv7: anchors, objectness, and a sigmoid on the boxes."""

from collections.abc import Iterator
from itertools import chain

from ...geometry import Floats
from .._family import Family, Match, Maths
from .._layout import Anchors, Head, Layout
from .._matching import USUAL_STRIDES, grids_text, levels, tables, usual_cell_count
from .._options import Options
from .._survivors import Grid, Survivors, sigmoid
from ._masks import PROTOTYPES, segmenting
from ._selected import EFFICIENT_NMS, YOLOV7_ROWS, selected
from ._shared import DECODED_CENTRES, placed

_V5_ANCHORS = (
    ((10, 13), (16, 30), (33, 23)),
    ((30, 61), (62, 45), (59, 119)),
    ((116, 90), (156, 198), (373, 326)),
)
_V7_ANCHORS = (
    ((12, 16), (19, 36), (40, 28)),
    ((36, 75), (76, 55), (72, 146)),
    ((142, 110), (192, 243), (459, 401)),
)


def _doubled(grid: Grid) -> list[Floats]:
    """The centre is (2p - 0.5 + cell) * stride, and the size (2p)^2 * anchor."""
    return [2 * grid.stride, 4 * grid.anchor, (grid.cell - 0.5) * grid.stride]


def _boxes(found: Survivors) -> Floats:
    values = found.read("box")
    if found.logits:
        sigmoid(values)
    sizes = values[2:]
    sizes *= sizes
    return placed(values, found.constants(_doubled))


def _without_raw_levels(heads: list[Head]) -> list[Head]:
    """Some exports add the levels that their table was made from. The table needs no anchors."""
    flat = [head for head in heads if len(head.shape) <= 3]
    others = [head for head in heads if head not in flat]
    if len(flat) == 1 and all(head.shape[4:] == flat[0].shape[-1:] for head in others):
        return flat
    return heads


def _family(usual_anchors: Anchors, extras: dict[str, int]) -> Family:
    depths = {"box": 4, "objectness": 1, "class": None, **extras}

    def matches(heads: list[Head], options: Options, channels: str) -> Iterator[Match]:
        anchors = options.anchors or usual_anchors
        per_cell = len(anchors[0])
        sizes = list(chain(*anchors))
        strides = None if options.anchors else USUAL_STRIDES
        blocks = levels(heads, options, channels, depths, anchors=per_cell, strides=strides)
        if len(blocks) == len(sizes):
            blocks = [block._replace(anchors=[size]) for block, size in zip(blocks, sizes)]
            yield Match(Layout("per level", channels, blocks), Maths(_boxes))
        table = _without_raw_levels(heads)
        if len(table) == 1 and (layout := tables(table, options, channels, depths, per_cell)):
            yield Match(layout, DECODED_CENTRES)
        if len(heads) > 1 or not tables(heads, options, "last", depths, per_cell):
            yield from selected([YOLOV7_ROWS, EFFICIENT_NMS], heads, extras)

    def expected(options: Options) -> str:
        per_cell = len((options.anchors or usual_anchors)[0])
        depth = f"{5 + sum(extras.values())} + nc"
        rows = "" if extras else "; or [N, 7]; or EfficientNMS's four outputs"
        return (
            f"for each grid ({grids_text(options)}; others need `anchors`) a head of depth "
            f"{per_cell}({depth}); or [1, {per_cell * usual_cell_count(options)}, {depth}]{rows}"
        )

    return Family(matches, expected)


TYPES = {
    "yolov5": _family(_V5_ANCHORS, {}),
    "yolov5-seg": segmenting(_family(_V5_ANCHORS, {"coefficients": PROTOTYPES})),
    "yolov7": _family(_V7_ANCHORS, {}),
    "yolov7-seg": segmenting(_family(_V7_ANCHORS, {"coefficients": PROTOTYPES})),
}
