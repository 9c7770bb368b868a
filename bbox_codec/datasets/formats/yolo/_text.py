"""Label rows as text, with digits that read back the same."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...._io import Path, replacing
from ...._native.rows import Column, Texts
from ....geometry.polygons import Starts
from ._rules import broken_rules


def ragged_lines(class_id: NDArray[Any], values: NDArray[Any], starts: Starts) -> list[bytes]:
    """For each object, its class and then its values from `starts`, of which it has some."""
    classes, class_numbers = np.unique(class_id, return_inverse=True)
    separators = Texts([" ", *(f"\n{int(each)} " for each in classes.tolist())])
    before_each = np.zeros(len(values), np.int64)
    before_each[starts[:-1]] = class_numbers + 1
    columns = [Column("", before_each, is_text=True), Column("", values)]
    return b"".join(map(bytes, separators.rows(columns))).split(b"\n")[1:]


def table_lines(class_id: NDArray[Any], table: NDArray[Any]) -> list[bytes]:
    starts = np.arange(len(table) + 1, dtype=np.int64) * table.shape[1]
    return ragged_lines(class_id, table.ravel(), starts)


def file_of(lines: list[bytes]) -> bytes:
    return b"\n".join([*lines, b""])


def write_labels(path: Path, labels: ArrayLike) -> None:
    """Writes a label file, with digits that read back the same.

    Args:
        path: the file.
        labels: rows of class, cx, cy, w and h in 0..1.

    Raises:
        ValueError: for a row that `read_labels` would refuse.
    """
    rows = np.asarray(labels, np.float64)
    if rows.shape[1:] != (5,) and rows.shape != (0,):
        raise ValueError(f"expected labels of shape (n, 5), found {rows.shape}")
    rows = rows.reshape(-1, 5)
    rules = {"only finite numbers": ~np.isfinite(rows).all(axis=1)}
    for expected, is_broken in (rules | broken_rules(rows[:, 0], rows[:, 1:].T)).items():
        if is_broken.any():
            raise ValueError(f"expected {expected}, found {rows[is_broken.argmax()].tolist()}")
    text = file_of(table_lines(rows[:, 0], rows[:, 1:]))
    with replacing(path) as file:
        file.write(text)
