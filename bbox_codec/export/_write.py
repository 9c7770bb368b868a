"""Writes results as rows of text."""

import os
from collections.abc import Sequence
from contextlib import nullcontext
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from .._choices import TextFormat, check_choice
from .._io import Path, Sink, guarding_inputs, open_sink, split_compression_suffix
from .._native.rows import Texts
from ..detections import Box, DetectionBatch, Names, names_by_id
from ..geometry import convert
from ._numbering import Results, numbered_batches
from ._styles import STYLES, Columns

Ids = int | Sequence[int]

_BY_SUFFIX: dict[str, TextFormat] = {".jsonl": "jsonl", ".csv": "csv", ".json": "coco"}
_PLAIN_COLUMNS = ("frame", *Box._fields, "track_id")
_LARGEST_ID = 2**62


def write(
    results: Results,
    file: Path | IO[bytes] | Sink,
    format: TextFormat | None = None,
    *,
    names: Names | None = None,
    min_score: float | None = None,
    extras: bool = False,
    image_ids: Ids = 0,
    category_ids: Ids = 0,
) -> None:
    """Streams one row for each box. Frames count on from one batch to the next.

    Args:
        results: one frame, one batch, or any number of either, such as `read_recording` yields.
        file: a path or a binary file.
        format: by default that of the suffix .csv, .jsonl or .json (COCO), and otherwise "jsonl".
        names: adds a `class_name` to each row, except in COCO results. By default they are the
            results' own.
        min_score: leaves out boxes that score below this.
        extras: adds rotated boxes and keypoints, except in COCO results.
        image_ids: for COCO results, the id of each frame; or the first of ids that count up.
        category_ids: the same for classes.

    Raises:
        ValueError: if a frame or class has no id, or the rows would not fit one header.
    """
    sink: Any = nullcontext(file)
    if isinstance(file, (str, os.PathLike)):
        sink = open_sink(file)
        format = format or format_of(file)
    format = format or "jsonl"
    check_choice("format", format, TextFormat)
    table = None
    with guarding_inputs(), sink as out:
        for batch in numbered_batches(results):
            table = table or _Table(format, batch.names if names is None else names)
            columns = _columns(batch, extras and format != "coco", min_score)
            if format == "coco":
                columns = _as_coco(columns, image_ids, category_ids)
            table.add(columns, batch, out)
            if hasattr(out, "flush"):
                out.flush()  # a live recording is shown as it arrives
        if table:
            table.finish(out)


def format_of(path: Path) -> TextFormat | None:
    """Tells which format a file's name asks for.

    Args:
        path: the name, which may end in a suffix for compression too.

    Returns:
        The format, or None if the suffix is not one of ours.
    """
    plain_name, _ = split_compression_suffix(path)
    return _BY_SUFFIX.get(os.path.splitext(plain_name)[1].lower())


class _Table:
    """Turns each batch's columns into text."""

    # Places among the texts, which start with the empty one that ends a row.
    _NO_NAME = 1
    _FIRST_NAME = 2

    def __init__(self, format: TextFormat, names: Names | None) -> None:
        self._format = format
        self._style = STYLES[format]
        self._has_names = names is not None and format != "coco"
        known = dict(sorted(names_by_id(names).items()))
        self._texts = Texts(["", self._style.no_name, *map(self._style.quote, known.values())])
        self._known_ids = np.array([*known, _LARGEST_ID])
        self._header: list[str] = []
        self._has_rows = False

    def add(self, columns: Columns, batch: DetectionBatch, out: Sink) -> None:
        if self._has_names:
            index = self._known_ids.searchsorted(columns["class_id"])
            is_known = self._known_ids[index] == columns["class_id"]
            columns["class_name"] = np.where(is_known, index + self._FIRST_NAME, self._NO_NAME)
        if not self._header:
            self._header = list(columns)
            out.write(self._style.header(self._header).encode())
        elif list(columns) != self._header and self._format != "jsonl":
            raise ValueError(
                f"frame {batch.first_frame} has {batch.layout}, unlike those before it, "
                "so the rows would not fit the header"
            )
        for text in self._texts.rows(self._style.row(columns)):
            has_a_spare_comma = self._format == "coco" and not self._has_rows
            out.write(text[1:] if has_a_spare_comma else text)
            self._has_rows = True

    def finish(self, out: Sink) -> None:
        if self._format == "coco":
            out.write(b"\n]\n")


def _columns(batch: DetectionBatch, extras: bool, min_score: float | None) -> Columns:
    columns = batch.columns()
    if not extras:
        columns = {name: columns[name] for name in _PLAIN_COLUMNS if name in columns}
    elif batch.keypoints is not None:
        for index, point in enumerate(batch.keypoints.transpose(1, 2, 0)):
            columns |= zip((f"kp{index}_x", f"kp{index}_y", f"kp{index}_v"), point)
    if min_score is not None:
        kept = np.flatnonzero(batch.score >= np.float32(min_score))
        columns = {name: values[kept] for name, values in columns.items()}
    return columns


def _as_coco(columns: Columns, image_ids: Ids, category_ids: Ids) -> Columns:
    xyxy = np.array([columns[name] for name in ("x1", "y1", "x2", "y2")]).T
    return {
        "image_id": _look_up(image_ids, columns["frame"], "frame"),
        "category_id": _look_up(category_ids, columns["class_id"], "class"),
        **dict(zip("xywh", convert(xyxy, "xyxy", "xywh").T)),
        "score": columns["score"],
    }


def _look_up(ids: Ids, numbers: NDArray[Any], what: str) -> NDArray[Any]:
    table = np.asarray(ids)
    if table.dtype.kind not in "iu" or np.abs(table).max() >= _LARGEST_ID:
        raise ValueError(f"expected whole numbers under 2**62 as {what} ids")
    if table.ndim == 0:
        return numbers.astype(np.int64) + int(table)
    missing = numbers[(numbers < 0) | (numbers >= len(table))]
    if len(missing):
        raise ValueError(f"{what} {missing[0]} has no id: only {len(table)} were given")
    found: NDArray[Any] = table[numbers]
    return found
