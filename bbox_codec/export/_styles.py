"""What a header and a row look like in each format."""

from collections.abc import Callable, Iterable
from itertools import chain, repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._io import printable
from .._native.rows import Column

Columns = dict[str, NDArray[Any]]

_TABLE_WIDTHS = {"frame": 7, "score": 7, "class_id": 10, "track_id": 10}
_TEXT_COLUMNS = ("class_name", "picture", "segmentation")
_COCO_LISTS = {"x": "bbox", "kp0_x": "keypoints"}  # by the column that each starts with


def _cells(columns: Columns, prefixes: Iterable[str]) -> list[Column]:
    named = zip(prefixes, columns.items())
    return [Column(prefix, values, name in _TEXT_COLUMNS) for prefix, (name, values) in named]


def _ended(cells: list[Column], end: str) -> list[Column]:
    return [*cells, Column(end, np.zeros(len(cells[0].values), np.int64), is_text=True)]


def _table_width(name: str) -> int:
    return _TABLE_WIDTHS.get(name, 9)


def _table_header(names: list[str]) -> str:
    cells = [
        f"  {name}" if name in _TEXT_COLUMNS else name.rjust(_table_width(name)) for name in names
    ]
    return "".join(cells) + "\n"


def _table_row(columns: Columns) -> list[Column]:
    cells = []
    for name, values in columns.items():
        if name in _TEXT_COLUMNS:
            cells.append(Column("  ", values, is_text=True))
        else:
            decimals = 3 if name in ("score", "angle") else 1
            cells.append(Column(" ", values, width=_table_width(name) - 1, decimals=decimals))
    return _ended(cells, "\n")


def _jsonl_row(columns: Columns) -> list[Column]:
    first, *others = columns
    prefixes = [f'{{"{first}": ', *(f', "{name}": ' for name in others)]
    return _ended(_cells(columns, prefixes), "}\n")


def _csv_row(columns: Columns) -> list[Column]:
    return _ended(_cells(columns, chain([""], repeat(","))), "\n")


def _coco_row(columns: Columns) -> list[Column]:
    prefixes = []
    in_list = False
    for name in columns:
        if name in ("y", "w", "h") or (name.startswith("kp") and name not in _COCO_LISTS):
            prefixes.append(", ")
            continue
        before = "], " if in_list else ", " if prefixes else ",\n{"
        in_list = name in _COCO_LISTS
        prefixes.append(f'{before}"{_COCO_LISTS[name]}": [' if in_list else f'{before}"{name}": ')
    return _ended(_cells(columns, prefixes), "]}" if in_list else "}")


def _json_string(name: str) -> str:
    import json

    return json.dumps(name)


def _csv_field(name: str) -> str:
    name = printable(name)
    if name.lstrip().startswith(tuple("=+-@")):  # a spreadsheet would run it as a formula
        name = "'" + name
    return '"{}"'.format(name.replace('"', '""'))


class _Style(NamedTuple):
    header: Callable[[list[str]], str]
    row: Callable[[Columns], list[Column]]
    quote: Callable[[str], str]
    no_name: str = ""


STYLES = {
    "table": _Style(_table_header, _table_row, printable),
    "jsonl": _Style(lambda _: "", _jsonl_row, _json_string, "null"),
    "csv": _Style(lambda names: ",".join(names) + "\n", _csv_row, _csv_field),
    "coco": _Style(lambda _: "[", _coco_row, str),
}
