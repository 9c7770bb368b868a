"""Checks on pictures' sizes, which are always (width, height)."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Size = tuple[int, int]
Side = int | float | np.integer[Any] | np.floating[Any]
FrameSizes = Size | NDArray[np.int64] | None

MAX_SIDE = 2**24  # the last size at which float32 holds every pixel
USUAL_MODEL_SIZE = (640, 640)


def checked_size(width: Any, height: Any) -> Size:
    """A picture's size as two ints. Whole floats pass, since OpenCV reports a camera's size so."""
    for side in width, height:
        is_number = isinstance(side, (int, Real)) and not isinstance(side, bool)
        if side is not None and not is_number:
            raise TypeError(f"expected numbers for width and height, found {side!r}")
        if side is None or not 0 < side <= MAX_SIDE or side % 1:
            raise ValueError(
                f"expected a width and a height in whole pixels from 1 to {MAX_SIDE}, "
                f"found {width} and {height}"
            )
    return int(width), int(height)


def checked_pair(size: Any) -> Size:
    """The same for one (width, height)."""
    if np.shape(size) != (2,):
        raise ValueError(f"expected (width, height), found {size!r}")
    return checked_size(*size)


def frame_sizes(width: ArrayLike | None, height: ArrayLike | None, frame_count: int) -> FrameSizes:
    """None, one checked size for all frames, or a (frame_count, 2) array of them."""
    if width is None and height is None:
        return None
    if not hasattr(width, "__len__") and not hasattr(height, "__len__"):
        return checked_size(width, height)
    sides = np.asarray(width), np.asarray(height)
    if any(side.shape not in ((), (frame_count,)) for side in sides):
        found = " and ".join(str(side.shape) for side in sides)
        raise ValueError(
            f"expected one size, or one for each of {frame_count} frames, found {found}"
        )
    sizes = np.stack([np.broadcast_to(side, frame_count) for side in sides], axis=1)
    suspects = sizes
    if sizes.dtype.kind in "iu":
        suspects = sizes[((sizes < 1) | (sizes > MAX_SIDE)).any(axis=1)]
    for size in suspects.tolist():
        checked_size(*size)
    return sizes.astype(np.int64)


def size_of_frame(sizes: FrameSizes, index: int) -> Size | None:
    """One frame's size. A row of zeros stands for an unknown one."""
    if not isinstance(sizes, np.ndarray):
        return sizes
    width, height = sizes[index].tolist()
    return (width, height) if width else None
