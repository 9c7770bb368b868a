"""What a scan found, and the choice among it once each has a box."""

import math
from collections.abc import Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import FormatError
from ._ffi import NULL, checked, fault, ffi, lib, uninitialised

Floats = NDArray[np.float32]
Ints = NDArray[np.int32]

PLANES: int = lib.BBC_CANDIDATE_PLANES
ROTATED_PLANES: int = lib.BBC_ROTATED_PLANES

# These run for each frame, so they make their own arrays' pointers directly.
_from_buffer = ffi.from_buffer
_empty = np.empty
_select = lib.bbc_select
_WORDS = ffi.typeof("int32_t[]")
_LONG_WORDS = ffi.typeof("int64_t[]")
_FLOATS = ffi.typeof("float[]")
_FLOAT32 = np.dtype(np.float32)
_INT32 = np.dtype(np.int32)
_POSITIONS, _CLASSES, _SCORES, _SLOTS = range(PLANES)
_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2
_MOST_BOXES = lib.BBC_MAX_NMS_BOXES


class Verdict(IntEnum):
    INSIDE_OUT = lib.BBC_INSIDE_OUT
    FAR_OUTSIDE = lib.BBC_FAR_OUTSIDE


class ImplausibleBoxes(Exception):
    """The argument is the `Verdict`."""


class BoxRules(NamedTuple):
    """What most boxes that score above `confident` must keep to."""

    confident: float
    least_side: float
    centre_low: Sequence[float]
    centre_high: Sequence[float]


class Selector:
    """The rules, the NMS and the limit that `Candidates.select` applies."""

    __slots__ = ("_pointer", "_rules", "suppresses", "top_k")

    def __init__(
        self, rules: BoxRules | None, iou_threshold: float | None, agnostic: bool, top_k: int | None
    ) -> None:
        self.top_k = top_k or 2**31 - 1
        self.suppresses = iou_threshold is not None
        self._rules = NULL if rules is None else ffi.new("bbc_box_rules *", tuple(rules))
        values = self._rules, self.suppresses, agnostic, iou_threshold or 0, self.top_k
        self._pointer = ffi.new("bbc_selection *", values)


class Candidates:
    """Cells with a class and a score each, best first. Nothing changes them once they are made.

    Args:
        words: a pointer that owns the planes which the header describes. More may follow those.
    """

    __slots__ = ("count", "words")

    def __init__(self, words: Any, count: int) -> None:
        self.words = words
        self.count = count

    @classmethod
    def _of(cls, table: Ints) -> "Candidates":
        return cls(_from_buffer(_WORDS, table), table.shape[1])

    @classmethod
    def kept(cls, selected: "Selected") -> "Candidates":
        """Those that `select` kept, for reading more of their values."""
        _, score, _, words = selected
        return cls(words, len(score))

    @classmethod
    def spread(cls, cells: int, most: int) -> "Candidates":
        """Some of that many cells. Steps of the golden ratio follow no grid's rows or columns."""
        steps = np.arange(min(cells, most))
        table = np.zeros((PLANES, len(steps)), _INT32)
        table[_POSITIONS] = steps if cells <= most else steps * _GOLDEN_RATIO % 1 * cells
        return cls._of(table)

    @classmethod
    def merged(cls, parts: Sequence["Candidates"], first_positions: Sequence[int]) -> "Candidates":
        """The candidates of several roles, as if those were one."""
        table = np.concatenate([part._table() for part in parts], axis=1)
        table[_POSITIONS] += np.repeat(first_positions, [part.count for part in parts])
        best_first = (-table[_SCORES]).argsort(kind="stable")  # positive floats order as their bits
        return cls._of(table.take(best_first, 1))

    def _table(self) -> Ints:
        return np.ndarray((PLANES, self.count), _INT32, ffi.buffer(self.words))

    @property
    def position(self) -> Ints:
        positions: Ints = self._table()[_POSITIONS]
        return positions

    @property
    def score(self) -> Floats:
        bits: Ints = self._table()[_SCORES]
        return bits.view(_FLOAT32)

    def take(self, indices: NDArray[np.intp]) -> "Candidates":
        return Candidates._of(self._table().take(indices, 1))

    def require_finite(self, boxes: Floats) -> None:
        """For C-ordered planes of their boxes that are about to be clipped."""
        if boxes.dtype is not _FLOAT32 or boxes.shape[1] != self.count:
            raise _not_their_planes(boxes, self.count)
        planes = _from_buffer(_FLOATS, boxes)
        result = lib.bbc_survey_boxes(planes, len(boxes), self.words, self.count, NULL)
        if result < 0:
            raise _box_error(result)

    def select(self, boxes: Floats, selector: Selector) -> "Selected":
        """Checks C-ordered planes of their boxes, and keeps the best that NMS leaves."""
        count = self.count
        if count > _MOST_BOXES and selector.suppresses:
            raise ValueError(f"expected at most {_MOST_BOXES} boxes for NMS, found {count}")
        depth, columns = boxes.shape
        if boxes.dtype is not _FLOAT32 or columns != count:
            raise _not_their_planes(boxes, count)
        room = count if count < selector.top_k else selector.top_k
        values = _empty((PLANES + depth) * room, _INT32)
        words = _from_buffer(_WORDS, values)
        work = NULL
        if selector.suppresses:
            work = uninitialised(_LONG_WORDS, lib.bbc_select_work_length(count))
        planes = _from_buffer(_FLOATS, boxes)
        kept = _select(planes, depth, self.words, count, selector._pointer, work, words)
        if kept < 0:
            raise _box_error(kept)
        floats = values.view(_FLOAT32)
        end = PLANES * kept
        class_id = values[_CLASSES * kept : _SCORES * kept]
        score = floats[_SCORES * kept : _SLOTS * kept]
        return floats[end : end + depth * kept], score, class_id, words


# The kept boxes one after another, their scores, their classes, and what `Candidates.kept` needs.
Selected = tuple[Floats, Floats, Ints, Any]


def _not_their_planes(planes: Floats, count: int) -> RuntimeError:
    return RuntimeError(f"expected float32 planes of {count}, found {planes!r}")


def _box_error(result: int) -> Exception:
    code, position = fault(result)
    if code == lib.BBC_MISMATCH:
        return ImplausibleBoxes(Verdict(position))
    if code != lib.BBC_NOT_FINITE:
        checked(result)
    return FormatError(f"expected a finite box at position {position}, found NaN or infinity")


def mean_bins(logits: Floats, bins: int) -> Floats:
    """For each run of that many C-ordered planes, the mean bin under their softmax."""
    depth, count = logits.shape
    if logits.dtype is not _FLOAT32:
        raise RuntimeError(f"expected float32 planes, found {logits.dtype}")
    means = _empty((depth // bins, count), _FLOAT32)
    source = _from_buffer(_FLOATS, logits)
    checked(lib.bbc_mean_bins(source, depth // bins, bins, count, _from_buffer(_FLOATS, means)))
    return means
