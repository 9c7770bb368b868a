"""YOLOv5 and YOLOv7: anchors, objectness, and a sigmoid on the boxes."""

from collections.abc import Iterator
from itertools import chain

from ...geometry import Floats
from .._heads import Head
from .._layout import (
    USUAL_STRIDES,
    Anchors,
    Family,
    Layout,
    cell_count,
    exported,
    grids_text,
    levels,
)
from .._options import Options
from .._survivors import Survivors, sigmoid
from ._shared import PROTOTYPES, corners, decoded_boxes, segmenting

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


def _boxes(found: Survivors) -> Floats:
    values = found.read("box")
    doubled = 2 * (sigmoid(values) if found.logits else values)
    cell, stride = found.cells()
    return corners((doubled[:2] - 0.5 + cell) * stride, doubled[2:] ** 2 * found.anchors())


def _family(usual_anchors: Anchors, extras: dict[str, int]) -> Family:
    depths = {"box": 4, "objectness": 1, "class": None, **extras}

    def layouts(heads: list[Head], options: Options, channels: str) -> Iterator[Layout]:
        anchors = options.anchors or usual_anchors
        per_cell, sizes = len(anchors[0]), list(chain(*anchors))
        strides = None if options.anchors else USUAL_STRIDES
        blocks = levels(heads, options, channels, depths, anchors=per_cell, strides=strides)
        if len(blocks) == len(sizes):
            blocks = [block._replace(anchors=[size]) for block, size in zip(blocks, sizes)]
            yield Layout("per level", channels, blocks, _boxes)
        if blocks := exported(heads, options, channels, depths, per_cell):
            yield Layout("exported", channels, blocks, decoded_boxes, activated=True)

    def expected(options: Options) -> str:
        per_cell, depth = (
            len((options.anchors or usual_anchors)[0]),
            f"{5 + sum(extras.values())} + nc",
        )
        return (
            f"for each grid ({grids_text(options)}; others need anchors) a head of depth "
            f"{per_cell}({depth}); or [1, {per_cell * cell_count(options)}, {depth}]"
        )

    return Family(layouts, expected)


TYPES = {
    "yolov5": _family(_V5_ANCHORS, {}),
    "yolov5-seg": segmenting(_family(_V5_ANCHORS, {"coefficients": PROTOTYPES})),
    "yolov7": _family(_V7_ANCHORS, {}),
    "yolov7-seg": segmenting(_family(_V7_ANCHORS, {"coefficients": PROTOTYPES})),
}
