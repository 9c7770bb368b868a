"""YOLO-NAS: a table of pixel corners and one of probabilities, with a row for each cell."""

from collections.abc import Iterator

from .._family import Family, Match
from .._layout import Head
from .._matching import tables, usual_cell_count
from .._options import Options
from ._selected import EFFICIENT_NMS, selected
from ._shared import DECODED_CORNERS


def _matches(heads: list[Head], options: Options, channels: str) -> Iterator[Match]:
    layout = tables(heads, options, channels, {"box": 4, "class": None})
    if layout and len(heads) == 2:
        yield Match(layout, DECODED_CORNERS._replace(units=("pixels",)))
    yield from selected([EFFICIENT_NMS], heads)


def _expected(options: Options) -> str:
    cells = usual_cell_count(options)
    return f"[1, {cells}, 4] and [1, {cells}, nc]; or EfficientNMS's four outputs"


TYPES = {"yolo-nas": Family(_matches, _expected)}
