"""Reading and checking label files."""

import os
import pathlib
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .... import annotations
from ...._io import NOT_UTF8, Path, read_bytes
from ...._native.labels import parse_labels
from ....annotations import FRACTIONS, Annotations
from ....errors import FormatError
from ....geometry import Floats, convert, planes
from ....geometry.polygons import Polygons, spans, starts_of
from ..._index import LARGEST_COORDINATE
from ..._problems import Problem
from ._rules import Broken, broken_rules

MAX_LABEL_FILE_SIZE = 2**24
MAX_LABEL_LINES = 2**17
BOX_COLUMNS = 5
_SCORED_COLUMNS = 6
_PARSED_AT_A_TIME = 2**21
_NOISE = 1e-4

Rows = NDArray[Any]  # of bbc_label_row


class Labels:
    """The objects of many label files, in fractions. A path of None is a picture with no file.

    Attributes:
        offsets: where each file's objects start, and then their end.
        lines: the line of each object.
        errors: the first in each bad file, by the file's number.
    """

    def __init__(
        self,
        paths: Sequence[str | None],
        classes: Collection[int] | None,
        kpt_shape: tuple[int, int] | None,
    ) -> None:
        self.notes: list[Problem] = []
        self.errors: dict[int, FormatError] = {}
        self._paths = paths
        self._classes = None if classes is None else np.array(list(classes))
        self._kpt_shape = kpt_shape
        self._pose_columns = BOX_COLUMNS + kpt_shape[0] * kpt_shape[1] if kpt_shape else 0
        self._has_noted_confidence = False
        parts = [self._parse(first, texts) for first, texts in self._read()]
        rows, self.objects = parts[0]
        if len(parts) > 1:
            rows = np.concatenate([rows[["file", "line"]] for rows, _ in parts])
            self.objects = annotations.joined([objects for _, objects in parts])
        self.offsets = rows["file"].searchsorted(np.arange(len(paths) + 1)).astype(np.int64)
        self.lines = rows["line"].copy()

    def _read(self) -> Iterator[tuple[int, list[bytes]]]:
        """Runs of files, each with the number of its first."""
        texts: list[bytes] = []
        size = 0
        for number, path in enumerate(self._paths):
            try:
                texts.append(_read_file(path) if path else b"")
            except (OSError, FormatError) as error:
                problem = error.strerror if isinstance(error, OSError) else error.problem
                self.errors[number] = FormatError(str(problem), file=path)
                texts.append(b"")
            size += len(texts[-1])
            if size > _PARSED_AT_A_TIME:
                yield number + 1 - len(texts), texts
                texts = []
                size = 0
        yield len(self._paths) - len(texts), texts

    def _parse(self, first: int, texts: list[bytes]) -> tuple[Rows, Annotations]:
        rows, values = parse_labels(texts, self._pose_columns)
        broken = self._broken_rules(rows, values)
        if np.count_nonzero(list(broken.values())):
            rows = rows[~np.isin(rows["file"], self._refuse(rows, broken, first, texts))]
        rows["file"] += first
        corners, is_kept = self._repaired(rows)
        if not is_kept.all():
            rows = rows[is_kept]
            corners = corners[:, is_kept]
        objects = annotations.adopt(corners.T.copy(), rows["class_id"].astype(np.int32), FRACTIONS)
        if rows["is_polygon"].any():
            objects.polygons = _polygons(rows, values)
        if self._kpt_shape:
            objects.keypoints = _keypoints(rows, values, self._kpt_shape)
        return rows, objects

    def _broken_rules(self, rows: Rows, values: Floats) -> Broken:
        class_id = rows["class_id"].copy()
        columns = rows["columns"].copy()
        is_box = rows["is_polygon"] == 0
        is_usual = (columns == BOX_COLUMNS) | (columns == _SCORED_COLUMNS)
        pose = f"{self._pose_columns} with" if self._kpt_shape else "a kpt_shape in the config for"
        widths = f"5 columns (6 with a confidence; an odd number for a polygon; {pose} keypoints)"
        is_readable = rows["is_readable"] != 0
        rules = {
            "only finite numbers": ~is_readable,
            widths: is_box & ~is_usual & (columns != self._pose_columns),
            **broken_rules(class_id, rows["box"].T.copy(), is_box),
        }
        if self._classes is not None:
            known = f"a class that has a name, from {self._classes.min()} to {self._classes.max()}"
            rules[known] = ~np.isin(class_id, self._classes)
        if self._kpt_shape:
            points = _keypoints(rows, values, self._kpt_shape)[..., :2]
            rules["keypoints from 0 to 1, not pixels"] = (
                points.max(axis=(1, 2)) > LARGEST_COORDINATE
            )
        return rules

    def _refuse(self, rows: Rows, broken: Broken, first: int, texts: list[bytes]) -> list[int]:
        """Keeps each bad file's first error, and returns those files."""
        bad_files = []
        for expected, is_broken in broken.items():
            breaking = rows[is_broken]
            files, firsts = np.unique(breaking["file"], return_index=True)
            for file, line in zip(files.tolist(), breaking["line"][firsts].tolist()):
                bad_files.append(file)
                earlier = self.errors.get(first + file)
                if earlier is None or line < (earlier.line or 0):
                    problem = _quoting(expected, texts[file], line)
                    path = self._paths[first + file]
                    self.errors[first + file] = FormatError(problem, file=path, line=line)
        return bad_files

    def _repaired(self, rows: Rows) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        """Planes of corners within the picture, and which rows to keep."""
        written = rows["box"].T.copy()
        corners = written.copy()
        planes.cxcywh_to_xyxy(corners)
        np.copyto(corners, written, where=rows["is_polygon"] != 0)
        inside = planes.clamp(corners.copy(), planes.sides_of(FRACTIONS))
        is_repeat = _repeats(rows)
        has_area = (inside[2:] - inside[:2]).min(axis=0).astype(np.float32) > 0
        is_kept = has_area & ~is_repeat
        overhangs = abs(inside - corners).max(axis=0) >= _NOISE
        self._note(rows, is_repeat, "dropped a duplicate row")
        self._note(rows, ~(has_area | is_repeat), "dropped a box that has no area in the picture")
        self._note(rows, is_kept & overhangs, "clipped a box that overhangs the picture")
        is_scored = rows["columns"] == _SCORED_COLUMNS
        if not self._has_noted_confidence and is_scored.any():
            self._has_noted_confidence = True
            is_scored[is_scored.argmax() + 1 :] = False
            self._note(
                rows, is_scored, "ignored a sixth column, here and elsewhere, as a confidence"
            )
        return inside, is_kept

    def _note(self, rows: Rows, which: NDArray[np.bool_], message: str) -> None:
        if np.count_nonzero(which):
            for file, line in zip(rows["file"][which].tolist(), rows["line"][which].tolist()):
                self.notes.append(Problem(pathlib.Path(self._paths[file] or ""), line, message))


def _read_file(path: str) -> bytes:
    text = read_bytes(path, MAX_LABEL_FILE_SIZE, "labels", was_named=False)
    if len(text) > MAX_LABEL_LINES and max(map(text.count, (b"\n", b"\r"))) > MAX_LABEL_LINES:
        raise FormatError(f"expected a label file of at most {MAX_LABEL_LINES} rows")
    return text


def _polygons(rows: Rows, values: Floats) -> Polygons:
    is_polygon = rows["is_polygon"] != 0
    firsts = rows["first_value"][is_polygon]
    indices, starts = spans(firsts, firsts + rows["columns"][is_polygon] - 1)
    return Polygons(values[indices].reshape(-1, 2), starts // 2, starts_of(is_polygon))


def _keypoints(rows: Rows, values: Floats, kpt_shape: tuple[int, int]) -> Floats:
    """A row with only a box has no labelled point."""
    count, depth = kpt_shape
    has_points = (rows["columns"] == BOX_COLUMNS + count * depth) & (rows["is_readable"] != 0)
    firsts = rows["first_value"][has_points] + BOX_COLUMNS - 1
    written = values[firsts[:, None] + np.arange(count * depth)].reshape(-1, count, depth)
    keypoints = np.zeros((len(rows), count, 3), np.float32)
    keypoints[has_points, :, :depth] = written
    if depth == 2:  # then a negative point stands for a missing one
        keypoints[has_points, :, 2] = written.min(axis=2) >= 0
    keypoints[keypoints[..., 2] <= 0] = 0
    return keypoints


def _repeats(rows: Rows) -> NDArray[np.bool_]:
    """Which rows have the same numbers as an earlier row of their file."""
    hashes = np.sort(rows["hash"])
    repeated = hashes[1:][hashes[1:] == hashes[:-1]]
    is_repeat = np.zeros(len(rows), np.bool_)
    if len(repeated):
        suspects = np.flatnonzero(np.isin(rows["hash"], repeated))
        keys = [rows[name][suspects] for name in ("hash", "file", "class_id", "box")]
        _, firsts = np.unique(np.column_stack(keys), axis=0, return_index=True)
        is_repeat[np.delete(suspects, firsts)] = True
    return is_repeat


def _quoting(expected: str, text: bytes, line: int) -> str:
    if b"\0" in text:
        return NOT_UTF8
    found = text.splitlines()[line - 1].decode("utf-8-sig", "replace").strip()
    ellipsis = "..." if len(found) > 80 else ""
    return f"expected {expected}, found {found[:80]!r}{ellipsis}"


def as_rows(objects: Annotations) -> Floats:
    """float32 (n, 5) of class, cx, cy, w and h, for objects in fractions."""
    rows = np.empty((len(objects), BOX_COLUMNS), np.float32)
    rows[:, 0] = objects.class_id
    rows[:, 1:] = convert(objects.xyxy, "xyxy", "cxcywh")
    return rows


def read_labels(path: Path, *, kpt_shape: tuple[int, int] | None = None) -> Floats:
    """Reads one label file's boxes, checked and repaired as in a data set.

    Args:
        path: the file.
        kpt_shape: the points and values for each point, if rows have keypoints.

    Returns:
        float32 (n, 5) of class, cx, cy, w and h in 0..1.

    Raises:
        FormatError: naming the first bad line.
    """
    os.stat(path)
    labels = Labels([os.fspath(path)], None, kpt_shape)
    if labels.errors:
        raise labels.errors[0]
    return as_rows(labels.objects)
