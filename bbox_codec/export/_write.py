"""Writes results as rows of text."""

import os
import warnings
from collections.abc import Sequence
from contextlib import nullcontext
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from .._choices import TextFormat, check_choice
from .._io import Path, Sink, guarding_inputs, open_sink, split_compression_suffix
from .._native.rows import Texts
from ..detections import Box, DetectionBatch, Names, names_by_id
from ._coco import LARGEST_ID, Ids, coco_columns, segmentations
from ._numbering import Results, numbered_batches
from ._styles import STYLES, Columns

_BY_SUFFIX: dict[str, TextFormat] = {".jsonl": "jsonl", ".csv": "csv", ".json": "coco"}
_PLAIN_COLUMNS = ("frame", *Box._fields, "track_id")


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
    pictures: Sequence[str] | None = None,
) -> None:
    """Streams one row for each box, with any track id. Frames count on from one batch to the next.

    Args:
        results: one frame, one batch, or any number of either, such as `read_recording` yields.
        file: a path or a binary file.
        format: by default that of the suffix .csv, .jsonl or .json (COCO), and otherwise "jsonl".
        names: adds a `class_name` to each row, except in COCO results. By default they are the
            results' own.
        min_score: leaves out boxes that score below this.
        extras: adds rotated boxes and keypoints. COCO results always have keypoints and masks.
        image_ids: for COCO results, the id of each frame; or the first of ids that count up.
        category_ids: the same for classes.
        pictures: a name for each frame. It ends each row as `picture`, except in COCO results.

    Raises:
        ValueError: if a frame or class has no id, the rows would not fit one header, or COCO
            results have masks from a picture of unknown size.

    Warns:
        UserWarning: for rotated boxes in COCO results, and for masks with `extras` in another
            format. Those have no place for them.
    """
    sink: Any = nullcontext(file)
    if isinstance(file, (str, os.PathLike)):
        sink = open_sink(file)
        format = format or format_of(file)
    format = format or "jsonl"
    check_choice("format", format, TextFormat)
    table = _Table(format, names, pictures)
    warned = False
    with guarding_inputs(), sink as out:
        for batch in numbered_batches(results):
            if not warned and (loss := _unexpected_loss(batch, format, extras)):
                warnings.warn(loss, stacklevel=2)
                warned = True
            kept = None if min_score is None else batch.score >= np.float32(min_score)
            columns = _columns(batch, extras or format == "coco", kept)
            masks = None
            if format == "coco":
                columns = coco_columns(columns, image_ids, category_ids)
                masks = None if batch.masks is None else segmentations(batch, kept)
            table.add(columns, masks, batch, out)
            if hasattr(out, "flush"):
                out.flush()  # a live recording is shown as it arrives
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

    def __init__(
        self, format: TextFormat, names: Names | None, pictures: Sequence[str] | None
    ) -> None:
        self._pictures = pictures
        self._format = format
        self._style = STYLES[format]
        self._has_given_names = names is not None
        self._use_names(None if names is None else names_by_id(names))
        self._header: list[str] = []
        self._has_rows = False

    def _use_names(self, names: dict[int, str] | None) -> None:
        self._names = names
        known = dict(sorted((names or {}).items()))
        texts = map(self._style.quote, [*known.values(), *(self._pictures or ())])
        self._texts = Texts(["", self._style.no_name, *texts])
        self._first_picture = self._FIRST_NAME + len(known)
        self._known_ids = np.array([*known, LARGEST_ID])

    def add(
        self, columns: Columns, masks: list[str] | None, batch: DetectionBatch, out: Sink
    ) -> None:
        if self._format != "coco":
            self._add_names(columns, batch)
            self._add_pictures(columns, batch)
        if not self._has_rows:
            # An empty frame may lack columns, as a tracker's does, so the first row settles them.
            self._header = list(columns)
        if not len(columns["score"]):
            return
        if not self._has_rows:
            self._write_header(out)
        elif list(columns) != self._header and self._format in ("table", "csv"):
            named = ", class names" if "class_name" in columns else ""
            raise ValueError(
                f"frame {batch.first_frame} has {batch.layout}{named}, unlike those before it, "
                "so the rows would not fit the header"
            )
        texts = self._texts
        if masks is not None:
            texts = Texts(["", *masks])
            columns["segmentation"] = np.arange(1, len(masks) + 1)
        for text in texts.rows(self._style.row(columns)):
            has_a_spare_comma = self._format == "coco" and not self._has_rows
            out.write(text[1:] if has_a_spare_comma else text)
            self._has_rows = True

    def _add_names(self, columns: Columns, batch: DetectionBatch) -> None:
        if not self._has_given_names and batch.names not in (None, self._names):
            self._use_names(batch.names)
        if self._names is not None:
            index = self._known_ids.searchsorted(columns["class_id"])
            is_known = self._known_ids[index] == columns["class_id"]
            columns["class_name"] = np.where(is_known, index + self._FIRST_NAME, self._NO_NAME)

    def _add_pictures(self, columns: Columns, batch: DetectionBatch) -> None:
        if self._pictures is None:
            return
        if batch.first_frame + len(batch) > len(self._pictures):
            raise ValueError(f"expected a picture for each frame, found {len(self._pictures)}")
        columns["picture"] = columns["frame"] + self._first_picture

    def _write_header(self, out: Sink) -> None:
        out.write(self._style.header(self._header).encode())

    def finish(self, out: Sink) -> None:
        if not self._has_rows:
            self._write_header(out)
        if self._format == "coco":
            out.write(b"\n]\n")


def _unexpected_loss(batch: DetectionBatch, format: TextFormat, extras: bool) -> str | None:
    """What a format leaves out, though the caller has asked for more than boxes."""
    if format == "coco" and batch.obb is not None:
        return (
            "COCO results cannot hold rotated boxes, so these are the upright boxes around them: "
            "`format='jsonl'` with `extras` keeps them"
        )
    if format != "coco" and extras and batch.masks is not None:
        return f"{format} rows cannot hold masks, so they are left out: `format='coco'` keeps them"
    return None


def _columns(batch: DetectionBatch, extras: bool, kept: NDArray[np.bool_] | None) -> Columns:
    columns = batch.columns()
    if not extras:
        columns = {name: columns[name] for name in _PLAIN_COLUMNS if name in columns}
    elif batch.keypoints is not None:
        for index, point in enumerate(batch.keypoints.transpose(1, 2, 0)):
            columns |= zip((f"kp{index}_x", f"kp{index}_y", f"kp{index}_v"), point)
    if kept is not None:
        rows = np.flatnonzero(kept)
        columns = {name: values[rows] for name, values in columns.items()}
    return columns
