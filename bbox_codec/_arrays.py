"""Checks on the arrays and indices that users give to a table of objects."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

_BOOL = np.dtype(np.bool_)
_NOT_ROWS = "expected an integer, a slice, or a 1-D mask or list of rows"


def checked_copy(
    name: str, values: ArrayLike, dtype: DTypeLike, shape: tuple[int | None, ...]
) -> NDArray[Any]:
    """A C-ordered copy in that type. None in `shape` allows any length."""
    given = np.asarray(values)
    if given.dtype.kind not in "biuf":
        raise TypeError(f"expected numbers for {name}, found {given.dtype}")
    if given.shape == (0,):
        given = given.reshape(0, *(length or 0 for length in shape[1:]))
    if given.shape != shape and not _fits(given.shape, shape):
        wanted = ", ".join("any" if length is None else str(length) for length in shape)
        raise ValueError(f"expected {name} of shape ({wanted}), found {given.shape}")
    if given.dtype == dtype:
        return given.copy()
    array = _converted(given, dtype)
    if array.dtype.kind != "f" and np.count_nonzero(array != given):
        raise ValueError(f"expected {name} to hold whole numbers that fit {array.dtype}")
    return array


def _fits(found: tuple[int, ...], wanted: tuple[int | None, ...]) -> bool:
    for length, actual in zip(wanted, found):  # a generator would take as long as the copy
        if length != actual and length is not None:
            return False
    return len(found) == len(wanted)


def _converted(values: NDArray[Any], dtype: DTypeLike) -> NDArray[Any]:
    if values.dtype.kind != "f":
        return values.astype(dtype, order="C")
    with np.errstate(invalid="ignore"):
        return values.astype(dtype, order="C")


def selected_rows(index: Any, count: int) -> int | slice | NDArray[np.intp]:
    """An index into `count` rows as one row, a slice, or an array of rows."""
    if type(index) is not np.ndarray:
        if isinstance(index, slice):
            return index
        if isinstance(index, (int, np.integer)):
            return int(index)
        if isinstance(index, tuple):
            raise IndexError(_NOT_ROWS)
        index = np.asarray(index)  # NumPy would take a tensor of one value for an integer
    if index.dtype is _BOOL and index.shape == (count,):
        rows: NDArray[np.intp] = index.nonzero()[0]
        return rows
    if index.shape == (0,) and index.dtype != _BOOL:
        return np.empty(0, np.intp)
    if index.ndim > 1 or (index.ndim == 0 and index.dtype == _BOOL):
        raise IndexError(_NOT_ROWS)
    rows = np.arange(count)[index]  # which checks the index as NumPy does
    return rows if rows.ndim else int(rows)
