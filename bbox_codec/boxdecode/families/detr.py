"""DETR and its descendants: a row of class scores and a normalized box for each query."""

from collections.abc import Iterator

from ...geometry import Floats
from ...geometry.planes import cxcywh_to_xyxy
from .._family import Family, Match, Maths
from .._layout import Block, Field, Head, Layout
from .._matching import as_table, assign_roles
from .._options import Options
from .._policy import BEST_CLASS, EVERY_CLASS
from .._survivors import Survivors, sigmoid
from ._selected import D_FINE, RT_DETR, selected
from ._shared import DECODED_CENTRES

_SELECTED_DEPTH = 6
_MOST_CLASSES_A_QUERY = 8  # LVIS has 1,203 classes, for 300 queries


def _boxes(found: Survivors) -> Floats:
    planes = found.read("box")
    if found.unit == "logits":
        planes = sigmoid(planes)
    if found.unit != "pixels":
        planes *= found.model_sides
    cxcywh_to_xyxy(planes)
    return planes


_FOCAL = Maths(_boxes, None, "sigmoid", ("normalized", "logits"), "cxcywh")
_SOFTMAX = _FOCAL._replace(scoring="softmax")


def _queries(heads: list[Head], options: Options, channels: str) -> dict[str, Field] | None:
    """The box and class roles of tables with a row for each query."""
    tables = [table for head in heads if (table := as_table(head, channels))]
    has_one_length = len(tables) == len(heads) and len({table.cells for table in tables}) == 1
    if not has_one_length or channels != (options.channels or "last"):
        return None
    # A YOLO table has its cells last, which would pass for thousands of classes.
    depth = sum(table.channels for table in tables)
    if (
        len(heads) == 1
        and depth > _MOST_CLASSES_A_QUERY * tables[0].cells
        and not options.num_classes
    ):
        return None
    return assign_roles(tables, {"box": 4, "class": None})


def _with_background(heads: list[Head], options: Options, channels: str) -> Iterator[Match]:
    roles = _queries(heads, options, channels) if len(heads) == 2 else None
    if roles and roles["class"].channels > 1:
        layout = Layout("queries", channels, [Block(roles)], background=-1)
        yield Match(layout, _SOFTMAX, BEST_CLASS)


def _focal(heads: list[Head], options: Options, channels: str) -> Iterator[Match]:
    roles = _queries(heads, options, channels)
    if roles and len(heads) == 2:
        yield Match(Layout("queries", channels, [Block(roles)]), _FOCAL, EVERY_CLASS)
        return
    # Rows of six are a score and a class, unless the options say that they are two scores.
    is_two_scores = options.num_classes == 2 and options.scores
    if roles and (roles["class"].channels + 4 != _SELECTED_DEPTH or is_two_scores):
        maths = DECODED_CENTRES._replace(units=("normalized",))
        yield Match(Layout("joined queries", channels, [Block(roles)]), maths, BEST_CLASS)
    else:
        yield from selected([D_FINE] if is_two_scores else [RT_DETR, D_FINE], heads)


def _expected_focal(_: Options) -> str:
    return (
        "[1, Q, nc] and [1, Q, 4]; or [1, Q, 4 + nc]; or [1, Q, 6]; or integer labels [1, Q], "
        "boxes [1, Q, 4] and scores [1, Q]"
    )


_FOCAL_FAMILY = Family(_focal, _expected_focal, "stretch", has_grids=False)
TYPES = {
    "detr": Family(
        _with_background, lambda _: "[1, Q, nc + 1] and [1, Q, 4]", "stretch", has_grids=False
    ),
    "detr-focal": _FOCAL_FAMILY,
    "rtdetr": _FOCAL_FAMILY,
}
