"""Detections as text: a table, JSON lines, CSV, or COCO results."""

import os
from collections.abc import Sequence
from contextlib import nullcontext
from typing import IO, Any, Literal

import numpy as np
from numpy.typing import NDArray

from .._io import Path, Sink, guarding_inputs, open_sink, read_names, split_compression_suffix
from .._native.rows import Texts
from ..detections import DetectionBatch, Names, names_by_id
from ..geometry import convert
from ._numbering import Results, numbered_batches
from ._styles import STYLES, Columns

__all__ = ["COCO_CATEGORY_IDS", "format_of", "read_names", "write"]

Format = Literal["table", "jsonl", "csv", "coco"]
Ids = int | Sequence[int]

_BY_SUFFIX: dict[str, Format] = {".jsonl": "jsonl", ".csv": "csv", ".json": "coco"}

# Models number COCO's 80 classes from 0, while its annotations use these ids.
COCO_CATEGORY_IDS = tuple(sorted(set(range(1, 91)) - {12, 26, 29, 30, 45, 66, 68, 69, 71, 83}))


def write(
    results: Results,
    file: Path | IO[bytes] | Sink,
    format: Format | None = None,
    *,
    names: Names | None = None,
    min_score: float | None = None,
    extras: bool = False,
    image_ids: Ids = 0,
    category_ids: Ids = 0,
) -> None:
    """Streams one row for each box to a path or a binary file.

    Args:
        results: one frame, one batch, or any number of either, such as `read_recording` yields.
        format: by default that of the suffix .csv, .jsonl or .json (COCO), and otherwise "jsonl".
        names: adds a `class_name` to each row, except in COCO results.
        min_score: leaves out boxes that score below this.
        extras: adds rotated boxes and keypoints, except in COCO results.
        image_ids, category_ids: for COCO results, the id of each frame and of each class; or one
            number, which is the first of ids that count up.
    """
    if format is None:
        format = (isinstance(file, (str, os.PathLike)) and format_of(file)) or "jsonl"
    if format not in STYLES:
        raise ValueError(f"expected format to be one of {', '.join(STYLES)}, found {format!r}")
    style, known = STYLES[format], dict(sorted(names_by_id(names).items()))
    texts = Texts(["", style.no_name, *map(style.quote, known.values())])
    known_ids = np.array([*known, 2**40])
    sink = open_sink(file) if isinstance(file, (str, os.PathLike)) else nullcontext(file)
    with guarding_inputs(), sink as out:
        header: list[str] = []
        has_rows = False
        for batch in numbered_batches(results):
            columns = _columns(batch, extras and format != "coco", min_score)
            if format == "coco":
                columns = _as_coco(columns, image_ids, category_ids)
            elif names is not None:
                index = known_ids.searchsorted(columns["class_id"])
                columns["class_name"] = np.where(
                    known_ids[index] == columns["class_id"], index + 2, 1
                )
            if not header:
                header = list(columns)
                out.write(style.header(header).encode())
            elif list(columns) != header and format != "jsonl":
                raise ValueError(
                    f"frame {batch.first_frame} has {batch.layout}, unlike those before it, "
                    "so the rows would not fit the header"
                )
            for text in texts.rows(style.row(columns)):
                out.write(text[1:] if format == "coco" and not has_rows else text)
                has_rows = True
            if hasattr(out, "flush"):
                out.flush()  # a live recording is shown as it arrives
        out.write(b"\n]\n" if format == "coco" else b"")


def format_of(path: Path) -> Format | None:
    """The format that a file's suffix asks for, if it has one of ours."""
    plain_name, _ = split_compression_suffix(path)
    return _BY_SUFFIX.get(os.path.splitext(plain_name)[1].lower())


def _columns(batch: DetectionBatch, extras: bool, min_score: float | None) -> Columns:
    columns = batch.columns()
    if not extras:
        columns = dict(list(columns.items())[:7])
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
    if table.dtype.kind not in "iu" or np.abs(table).max() >= 2**62:
        raise ValueError(f"expected whole numbers under 2**62 as {what} ids")
    if table.ndim == 0:
        return numbers.astype(np.int64) + int(table)
    missing = numbers[(numbers < 0) | (numbers >= len(table))]
    if len(missing):
        raise ValueError(f"{what} {missing[0]} has no id: only {len(table)} were given")
    found: NDArray[Any] = table[numbers]
    return found
