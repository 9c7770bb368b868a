"""Reading, checking and writing label files."""

import os
import pathlib
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .... import geometry
from ...._io import NOT_UTF8, Path, printable, replacing
from ...._native.labels import parse_labels
from ...._native.rows import Column, Texts
from ....errors import FormatError
from ....geometry import Floats, planes
from ._config import MAX_CLASSES

MAX_LABEL_FILE_SIZE = 2**24
MAX_LABEL_LINES = 2**17
_PARSED_AT_A_TIME = 2**21
_NOISE = 1e-4
_LARGEST_COORDINATE = 2


class Problem(NamedTuple):
    """Something in a data set that was repaired, ignored or skipped. Lines count from 1."""

    path: pathlib.Path
    line: int | None
    message: str

    @property
    def is_damage(self) -> bool:
        """Whether a picture was left out, which only on_error="skip" allows."""
        return self.message.startswith("skipped")

    def __str__(self) -> str:
        return printable(str(FormatError(self.message, file=self.path, line=self.line)))


class Labels:
    """The rows of many label files. A path of None is a picture with no file."""

    def __init__(
        self, paths: Sequence[str | None], classes: Collection[int] | None, pose_columns: int
    ) -> None:
        self.notes: list[Problem] = []
        self.errors: dict[int, FormatError] = {}  # the first in each bad file
        self.unused_geometry: Counter[str] = Counter()
        self._paths, self._pose_columns, self._noted_confidence = paths, pose_columns, False
        self._classes = None if classes is None else np.array(list(classes))
        files, rows = zip(*(self._parse(first, texts) for first, texts in self._read()))
        self.rows: Floats = np.concatenate(rows)
        self.offsets = np.concatenate(files).searchsorted(np.arange(len(paths) + 1))

    def _read(self) -> Iterator[tuple[int, list[bytes]]]:
        texts: list[bytes] = []
        size = 0
        for index, path in enumerate(self._paths):
            try:
                texts.append(_read_small_file(path) if path else b"")
            except (OSError, FormatError) as error:
                self.errors[index] = FormatError(getattr(error, "strerror", str(error)), file=path)
                texts.append(b"")
            if (size := size + len(texts[-1])) > _PARSED_AT_A_TIME:
                yield index + 1 - len(texts), texts
                texts, size = [], 0
        yield len(self._paths) - len(texts), texts

    def _parse(self, first: int, texts: list[bytes]) -> tuple[NDArray[Any], Floats]:
        """The file of each good row, and the rows as class, cx, cy, w and h."""
        rows = parse_labels(texts, self._pose_columns)
        is_bad = np.zeros(len(texts), np.bool_)
        for row, expected in self._refused(rows):
            is_bad[row["file"]] = True
            index, line = first + int(row["file"]), int(row["line"])
            if index not in self.errors or line < (self.errors[index].line or 0):
                problem = _quoting(expected, texts[row["file"]], line)
                self.errors[index] = FormatError(problem, file=self._paths[index], line=line)
        rows = rows[~is_bad[rows["file"]]] if is_bad.any() else rows
        rows["file"] += first
        boxes, kept = self._repaired(rows)
        self.unused_geometry += Counter(
            polygons=int(np.count_nonzero(kept & (rows["is_polygon"] != 0))),
            keypoints=int(np.count_nonzero(kept & (rows["columns"] == self._pose_columns))),
        )
        labels = np.empty((len(rows), 5), np.float32)
        labels[:, 0], labels[:, 1:] = rows["class_id"], boxes.T
        return rows["file"][kept], labels.compress(kept, axis=0)

    def _refused(self, rows: NDArray[Any]) -> Iterator[tuple[Any, str]]:
        """For each rule, the first row in each file that breaks it."""
        class_id, columns, is_box = (
            rows["class_id"].copy(),
            rows["columns"],
            rows["is_polygon"] == 0,
        )
        box = rows["box"].T.copy()
        pose = f"; {self._pose_columns} with keypoints" if self._pose_columns else ""
        widths = f"5 columns (6 with a confidence; an odd number for a polygon{pose})"
        rules = {
            "only finite numbers": rows["is_readable"] == 0,
            widths: is_box & (columns != 5) & (columns != 6) & (columns != self._pose_columns),
            "a whole class number from 0": class_id != np.floor(class_id).clip(0, MAX_CLASSES - 1),
            "coordinates from 0 to 1, not pixels": box.max(axis=0) > _LARGEST_COORDINATE,
            "a width and a height that are not negative": is_box & (np.minimum(*box[2:]) < 0),
        }
        if self._classes is not None:
            known = f"a class that has a name, from {self._classes.min()} to {self._classes.max()}"
            rules[known] = ~np.isin(class_id, self._classes)
        for expected, is_broken in rules.items():
            if np.count_nonzero(is_broken):
                broken = rows[is_broken]
                firsts = np.unique(broken["file"], return_index=True)[1]
                yield from ((row, expected) for row in broken[firsts])

    def _repaired(self, rows: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        """Planes of cx, cy, w and h, and which rows to keep."""
        written, is_polygon = rows["box"].T.copy(), rows["is_polygon"] != 0
        corners = written.copy()
        planes.cxcywh_to_xyxy(corners)
        np.copyto(corners, written, where=is_polygon)
        boxes = geometry.clamp(corners.T, 1, 1).T
        overhang = abs(boxes - corners).max(axis=0)
        planes.xyxy_to_cxcywh(boxes)
        np.copyto(boxes, written, where=(overhang == 0) & ~is_polygon)
        is_repeat = _repeats(rows)
        kept = (np.minimum(*boxes[2:]).astype(np.float32) > 0) & ~is_repeat
        self._note(rows, is_repeat, "dropped a duplicate row")
        self._note(rows, ~(kept | is_repeat), "dropped a box that has no area in the picture")
        self._note(rows, kept & (overhang >= _NOISE), "clipped a box that overhangs the picture")
        if not self._noted_confidence and np.count_nonzero(scored := rows["columns"] == 6):
            scored[scored.argmax() + 1 :], self._noted_confidence = False, True
            self._note(rows, scored, "ignored a sixth column, here and elsewhere, as a confidence")
        return boxes, kept

    def _note(self, rows: NDArray[Any], which: NDArray[np.bool_], message: str) -> None:
        if np.count_nonzero(which):
            for file, line in zip(rows["file"][which].tolist(), rows["line"][which].tolist()):
                self.notes.append(Problem(pathlib.Path(self._paths[file] or ""), line, message))


def _read_small_file(path: str) -> bytes:
    file = os.open(path, os.O_RDONLY | os.O_NONBLOCK)  # open() takes three times as long
    try:
        text = os.read(file, 2**15)
        while len(text) <= MAX_LABEL_FILE_SIZE and (more := os.read(file, 8 * len(text))):
            text += more
    finally:
        os.close(file)
    if len(text) > MAX_LABEL_FILE_SIZE:
        raise FormatError(f"expected a label file of at most {MAX_LABEL_FILE_SIZE} bytes")
    if len(text) > MAX_LABEL_LINES and max(map(text.count, (b"\n", b"\r"))) > MAX_LABEL_LINES:
        raise FormatError(f"expected a label file of at most {MAX_LABEL_LINES} rows")
    return text


def _repeats(rows: NDArray[Any]) -> NDArray[np.bool_]:
    """Which rows have the same numbers as an earlier row of their file."""
    hashes, is_repeat = np.sort(rows["hash"]), np.zeros(len(rows), np.bool_)
    if len(repeated := hashes[1:][hashes[1:] == hashes[:-1]]):
        suspects = np.flatnonzero(np.isin(rows["hash"], repeated))
        keys = np.column_stack(
            [rows[name][suspects] for name in ("hash", "file", "class_id", "box")]
        )
        is_repeat[np.delete(suspects, np.unique(keys, axis=0, return_index=True)[1])] = True
    return is_repeat


def _quoting(expected: str, text: bytes, line: int) -> str:
    if b"\0" in text:
        return NOT_UTF8
    found = text.splitlines()[line - 1].decode("utf-8-sig", "replace").strip()
    return f"expected {expected}, found {found[:80]!r}{'...' * (len(found) > 80)}"


def read_labels(path: Path, *, kpt_shape: tuple[int, int] | None = None) -> Floats:
    """One label file as float32 (n, 5) of class, cx, cy, w and h, checked as a `Dataset` does."""
    os.stat(path)
    labels = Labels([os.fspath(path)], None, 5 + kpt_shape[0] * kpt_shape[1] if kpt_shape else 0)
    if labels.errors:
        raise labels.errors[0]
    return labels.rows


def write_labels(path: Path, labels: ArrayLike) -> None:
    """Writes rows of class, cx, cy, w and h in 0..1, with digits that read back the same."""
    text = label_text(labels)
    with replacing(path) as file:
        file.write(text)


def label_text(labels: ArrayLike) -> bytes:
    rows = np.asarray(labels, np.float64)
    if rows.shape[1:] != (5,) and rows.shape != (0,):
        raise ValueError(f"expected labels of shape (n, 5), found {rows.shape}")
    class_id, *box = values = rows.reshape(-1, 5).T
    good = (class_id >= 0) & (class_id < MAX_CLASSES) & (np.floor(class_id) == class_id)
    good &= (abs(values[1:]) <= _LARGEST_COORDINATE).all(axis=0) & (values[3:] >= 0).all(axis=0)
    if not good.all():
        raise ValueError(
            f"expected a whole class from 0 and a box in 0..1, found {rows[good.argmin()].tolist()}"
        )
    line_end = Column("\n", np.zeros(len(rows), np.int64), is_text=True)
    columns = [
        Column("", class_id.astype(np.int64)),
        *(Column(" ", plane) for plane in box),
        line_end,
    ]
    return b"".join(map(bytes, Texts([""]).rows(columns)))
