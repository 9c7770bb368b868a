"""What a header and a row look like in each format."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._io import printable
from .._native.rows import Column

Columns = dict[str, NDArray[Any]]

_TABLE_WIDTHS = {"frame": 7, "score": 7, "class_id": 10}


def _cells(columns: Columns, prefixes: Iterable[str], end: str) -> list[Column]:
    cells = [
        Column(p, values, name == "class_name")
        for p, (name, values) in zip(prefixes, columns.items())
    ]
    return [*cells, Column(end, np.zeros(len(cells[0].values), np.int64), is_text=True)]


def _table_header(names: list[str]) -> str:
    cells = (f"  {n}" if n == "class_name" else n.rjust(_TABLE_WIDTHS.get(n, 9)) for n in names)
    return "".join(cells) + "\n"


def _table_row(columns: Columns) -> list[Column]:
    *cells, end = _cells(columns, ["  " if name == "class_name" else " " for name in columns], "\n")
    return [
        *(
            cell._replace(
                width=_TABLE_WIDTHS.get(name, 9) - 1,
                decimals=3 if name in ("score", "angle") else 1,
            )
            for name, cell in zip(columns, cells)
        ),
        end,
    ]


def _jsonl_row(columns: Columns) -> list[Column]:
    return _cells(
        columns, (f'{", " if i else "{"}"{name}": ' for i, name in enumerate(columns)), "}\n"
    )


def _csv_row(columns: Columns) -> list[Column]:
    return _cells(columns, ["", *"," * len(columns)], "\n")


def _coco_row(columns: Columns) -> list[Column]:
    prefixes = (
        ',\n{"image_id": ',
        ', "category_id": ',
        ', "bbox": [',
        ", ",
        ", ",
        ", ",
        '], "score": ',
    )
    return _cells(columns, prefixes, "}")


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
