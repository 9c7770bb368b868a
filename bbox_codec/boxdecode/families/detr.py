"""DETR and RT-DETR: a row of class scores and a normalized box for each query."""

from collections.abc import Iterator
from functools import partial

from ...geometry import Floats, cxcywh_planes_to_xyxy
from .._heads import Head
from .._layout import Block, Family, Layout, as_table
from .._options import Options
from .._survivors import Survivors, sigmoid


def _boxes(found: Survivors) -> Floats:
    planes, coords = found.read("box"), found.options.coords
    if not coords and (found.any_below("box", -0.05) or found.any_above("box", 1.05)):
        planes = sigmoid(planes)
    if coords != "pixels":
        planes *= found.model_sides()
    cxcywh_planes_to_xyxy(planes)
    return planes


def _layouts(softmax: bool, heads: list[Head], options: Options, channels: str) -> Iterator[Layout]:
    tables = [table for head in heads if (table := as_table(head, channels))]
    if len(heads) != 2 or len(tables) != 2 or channels != (options.channels or "last"):
        return
    for box, scores in tables, tables[::-1]:
        count = scores.channels - softmax
        if box.channels == 4 and box.cells == scores.cells and count:
            fields = {"box": box, "class": scores.part(0, count)}
            if softmax:
                fields["background"] = scores.part(count, 1)
            yield Layout(
                "queries", channels, [Block(fields)], _boxes, nms=False, every_class=not softmax
            )


TYPES = {
    "detr": Family(partial(_layouts, True), lambda _: "[1, Q, nc + 1] and [1, Q, 4]", "stretch"),
    "detr-focal": Family(partial(_layouts, False), lambda _: "[1, Q, nc] and [1, Q, 4]", "stretch"),
}
