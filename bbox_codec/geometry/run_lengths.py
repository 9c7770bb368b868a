"""Masks as COCO stores them: the lengths of runs down the columns, starting with background."""

import numpy as np
from numpy.typing import NDArray

from ..errors import FormatError
from .sizes import Size

Counts = NDArray[np.int64]

# In COCO's packed text, each character holds five bits of a number, lowest first.
_FIRST_CHARACTER = ord("0")
_BITS = 5
_DIGIT = 0x1F
_SIGN = 0x10
_MORE = 0x20
_MOST_DIGITS = 12


def of_mask(mask: NDArray[np.bool_], size: Size | None = None, corner: Size = (0, 0)) -> Counts:
    """The runs of a mask; or of a picture of `size`, in which it starts at `corner`."""
    rows, columns = mask.shape
    width, height = size or (columns, rows)
    left, top = corner
    padded = np.zeros((columns, rows + 2), np.bool_)
    padded[:, 1:-1] = mask.T
    column, row = np.divmod(np.flatnonzero(padded[:, 1:] != padded[:, :-1]), rows + 1)
    edges = (column.astype(np.int64) + left) * height + row + top
    # A run that reaches the bottom and goes on at the next top has two edges in one place.
    joins = np.flatnonzero(edges[1:] == edges[:-1])
    if len(joins):
        edges = np.delete(edges, np.concatenate([joins, joins + 1]))
    counts: Counts = np.append(edges, width * height)
    counts[1:] -= edges
    return counts[:-1] if len(counts) > 1 and not counts[-1] else counts


def check(counts: Counts, size: Size) -> None:
    width, height = size
    pixels = width * height
    if not ((counts >= 0) & (counts <= pixels)).all() or counts.sum() != pixels:
        raise FormatError(
            f"expected run lengths that add up to {width}x{height} pixels, found {counts.sum()}"
        )


def to_mask(counts: Counts, size: Size) -> NDArray[np.bool_]:
    """bool (height, width)."""
    check(counts, size)
    is_object = np.arange(len(counts)) % 2 == 1
    by_column: NDArray[np.bool_] = is_object.repeat(counts.astype(np.intp)).reshape(size)
    return by_column.T


def pack(counts: Counts) -> str:
    """The text form. From the fourth on, each count is stored as its change from two before."""
    numbers = counts.astype(np.int64)
    numbers[3:] -= counts[1:-2]
    magnitudes = np.where(numbers < 0, ~numbers, numbers)
    limits = 1 << (_BITS * np.arange(1, _MOST_DIGITS + 1, dtype=np.int64) - 1)
    lengths = limits.searchsorted(magnitudes, "right") + 1
    places = np.arange(lengths.max(initial=1))
    digits = numbers[:, None] >> (_BITS * places) & _DIGIT
    digits[places < lengths[:, None] - 1] |= _MORE
    used = digits[places < lengths[:, None]] + _FIRST_CHARACTER
    return str(used.astype(np.uint8).tobytes(), "ascii")


def unpack(text: str) -> Counts:
    """The counts in the text form."""
    digits = np.frombuffer(text.encode(errors="replace"), np.uint8).astype(np.int64)
    digits -= _FIRST_CHARACTER
    if not len(digits):
        return digits
    ends = np.flatnonzero(digits & _MORE == 0) + 1
    lengths = np.diff(ends, prepend=0)
    is_valid = ((digits >= 0) & (digits < 2 * _MORE)).all() and not digits[-1] & _MORE
    if not is_valid or lengths.max() > _MOST_DIGITS:
        raise FormatError(f"expected COCO's packed run lengths, found {text[:20]!r}")
    starts = ends - lengths
    places = np.arange(len(digits)) - starts.repeat(lengths)
    counts: Counts = np.add.reduceat((digits & _DIGIT) << (_BITS * places), starts)
    is_negative = digits[ends - 1] & _SIGN != 0
    counts -= is_negative.astype(np.int64) << (_BITS * lengths)
    counts[1::2] = counts[1::2].cumsum()
    counts[2::2] = counts[2::2].cumsum()
    return counts
