"""Outputs that the model has selected itself. They differ only in the order of their columns."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ..._native.heads import MAX_VALUES
from ...geometry import Floats
from .._family import Match, Maths
from .._layout import Block, Field, Head, Layout, Rows
from .._policy import Policy
from .._survivors import Survivors
from ._shared import DECODED_CENTRES, DECODED_CORNERS, columns_first


def _rows_first(found: Survivors) -> Floats:
    """TensorFlow gives y1, x1, y2, x2."""
    planes = columns_first(found.read("box"))
    if found.unit == "normalized":
        planes *= found.model_sides
    return planes


_CORNER_FRACTIONS = DECODED_CORNERS._replace(units=("normalized",))
_CENTRE_FRACTIONS = DECODED_CENTRES._replace(units=("normalized",))
_TENSORFLOW = _CORNER_FRACTIONS._replace(boxes=_rows_first)
_AFTER_NMS = Policy(iou_threshold=None, has_had_nms=True)
_BEST_ROWS = Policy(iou_threshold=None)


class Order(NamedTuple):
    """Each head's columns. "class" is a row's score, and "image" the number of its frame."""

    name: str
    heads: Sequence[str]
    maths: Maths = DECODED_CORNERS
    policy: Policy = _AFTER_NMS
    rank: int | None = None  # of its one head, where nothing else tells it from another order
    first_class: int = 0


WITH_NMS = Order("rows after NMS", ["box class label extras"])
END_TO_END = Order("end to end", ["box class label extras"], policy=_BEST_ROWS)
RT_DETR = Order("RT-DETR rows", ["box class label"], _CENTRE_FRACTIONS, _BEST_ROWS)
D_FINE = Order("D-FINE", ["label", "box", "class"], policy=_BEST_ROWS)
YOLOV7_ROWS = Order("YOLOv7 rows", ["image box label class"], rank=2)
EFFICIENT_NMS = Order("EfficientNMS", ["count", "box", "class", "label"])
TFLITE_1 = Order("TFLite post-process", ["box", "label", "class", "count"], _TENSORFLOW)
TFLITE_2 = Order("TFLite post-process", ["class", "box", "count", "label"], _TENSORFLOW)
DETECTION_OUTPUT = Order(
    "DetectionOutput", ["image label class box"], _CORNER_FRACTIONS, rank=4, first_class=1
)
TORCHVISION = [
    Order("torchvision", ["box", "label", "class"], first_class=1),
    Order("torchvision", ["box", "class", "label"], first_class=1),
]

_USUAL_ROWS = 300
_CELLS_IN_A_TILE = (21, 85)  # a table's rows are a multiple of one of these, at the usual strides


def selected(
    orders: Sequence[Order], heads: list[Head], extras: Mapping[str, int] | None = None
) -> Iterator[Match]:
    """The first of these orders that fits. `extras` are the depths of a task's further columns."""
    for order in orders:
        if len(order.heads) == len(heads) and (layout := _layout(order, heads, extras or {})):
            yield Match(layout, order.maths, order.policy)
            return


def _layout(order: Order, heads: list[Head], extras: Mapping[str, int]) -> Layout | None:
    if extras and not order.heads[0].endswith("extras"):
        return None
    fields: dict[str, Field] = {}
    axes: dict[int, int] = {}
    count_head = None
    for columns, head in zip(order.heads, _in_order(order, heads)):
        depths = _depths(columns, extras)
        if columns == "count":
            count_head = head.number
            if math.prod(head.shape) != 1:
                return None
        elif (axis := _row_axis(head, sum(depths.values()), order)) is not None:
            axes[head.number] = axis
            fields |= _fields(head, depths)
        else:
            return None
    by_number = {head.number: head for head in heads}
    row_counts = {by_number[number].shape[axis] for number, axis in axes.items()}
    if len(row_counts) != 1 or not _has_the_types(fields, by_number, count_head):
        return None
    if len(heads) == 1 and order.rank is None and _counts_cells(*row_counts):
        return None
    image = fields.pop("image", None)
    rows = Rows(axes, count_head, (image.head, image.start) if image else None)
    return Layout(order.name, "last", [Block(fields)], rows=rows, first_class=order.first_class)


def _in_order(order: Order, heads: list[Head]) -> list[Head]:
    """Names outrank positions."""
    by_hint = {head.hint: head for head in heads}
    if set(by_hint) == set(order.heads):
        return [by_hint[columns] for columns in order.heads]
    return heads


def _depths(columns: str, extras: Mapping[str, int]) -> dict[str, int]:
    depths = {
        column: 4 if column == "box" else 1 for column in columns.split() if column != "extras"
    }
    return depths | dict(extras) if columns.endswith("extras") else depths


def _row_axis(head: Head, depth: int, order: Order) -> int | None:
    """Only axes of length 1 may come before it."""
    shape = head.shape
    if not shape or order.rank not in (None, len(shape)):
        return None
    axis = len(shape) - 1 if depth == 1 else len(shape) - 2
    if axis < 0 or (depth > 1 and shape[-1] != depth):
        return None
    return axis if all(length == 1 for length in shape[:axis]) else None


def _fields(head: Head, depths: dict[str, int]) -> dict[str, Field]:
    """For any number of rows, in a C-ordered array."""
    depth = sum(depths.values())
    fields = {}
    start = 0
    for role, channels in depths.items():
        fields[role] = Field(head.number, start, MAX_VALUES, channels, depth, 1)
        start += channels
    return fields


def _has_the_types(
    fields: dict[str, Field], heads: dict[int, Head], count_head: int | None
) -> bool:
    """Without a count to show the order, labels are told from scores by being integers."""
    label = heads[fields["label"].head]
    score = heads[fields["class"].head]
    if label is score or count_head is not None or label.hint:
        return True
    return label.is_integer and not score.is_integer


def _counts_cells(rows: int) -> bool:
    """Such a table is more likely one of two classes, from a model of another size."""
    return rows > _USUAL_ROWS and any(rows % cells == 0 for cells in _CELLS_IN_A_TILE)
