"""Reading raw heads where they lie."""

import math
from collections.abc import Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import FormatError
from ._ffi import NULL, checked, fault, ffi, lib

Array = NDArray[Any]
Floats = NDArray[np.float32]
Ints = NDArray[np.int32]

# NumPy has no bfloat16, so its bits travel under a type that no head has otherwise.
BFLOAT16 = np.dtype([("bfloat16", np.uint16)], align=True)
DTYPE_CODES: dict[np.dtype[Any], int] = {
    np.dtype(np.float32): lib.BBC_FLOAT32,
    np.dtype(np.float16): lib.BBC_FLOAT16,
    BFLOAT16: lib.BBC_BFLOAT16,
    np.dtype(np.int8): lib.BBC_INT8,
    np.dtype(np.uint8): lib.BBC_UINT8,
    np.dtype(np.int16): lib.BBC_INT16,
    np.dtype(np.uint16): lib.BBC_UINT16,
    np.dtype(np.int32): lib.BBC_INT32,
    np.dtype(np.int64): lib.BBC_INT64,
}
MAX_FIELDS: int = lib.BBC_MAX_FIELDS
MAX_VALUES = 2**31 - 1
MAX_LABEL = 2**24  # labels are read as float32

# These run several times for each frame, so they make their own arrays' pointers directly.
_from_buffer = ffi.from_buffer
_new = ffi.new
_empty = np.empty
_BYTES = ffi.typeof("uint8_t[]")
_WORDS = ffi.typeof("int32_t[]")
_FLOATS = ffi.typeof("float[]")
_HEADS = ffi.typeof("bbc_head[]")
_FLOAT32 = np.dtype(np.float32)
_INT32 = np.dtype(np.int32)
_PLANES = lib.BBC_CANDIDATE_PLANES
_POSITIONS, _CLASSES, _SCORES, _SLOTS = range(_PLANES)
_SCAN_WORDS = lib.BBC_SCAN_WORDS
_SPARE_CANDIDATES = 256
_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2


class Field(NamedTuple):
    """Some channels of some cells in a head. `start` and the strides count values."""

    head: int
    start: int
    cells: int
    channels: int
    cell_stride: int
    channel_stride: int

    def part(self, first: int, channels: int, step: int = 1) -> "Field":
        """Some of its channels, from `first` on."""
        start = self.start + first * self.channel_stride
        return self._replace(
            start=start, channels=channels, channel_stride=step * self.channel_stride
        )

    def rows(self, first: int, cells: int) -> "Field":
        """Some of its cells, from `first` on."""
        return self._replace(start=self.start + first * self.cell_stride, cells=cells)


class ValueType(NamedTuple):
    """An integer q stands for (q - zero_point) * scale."""

    dtype: np.dtype[Any]
    scale: float = 0
    zero_point: int = 0


class Role:
    """Fields with one meaning. A position counts cells through all of them."""

    __slots__ = ("_fields", "_pointer", "cells", "channels")

    def __init__(self, fields: Sequence[Field], types: Sequence[ValueType]) -> None:
        self.channels = fields[0].channels
        self.cells = sum(field.cells for field in fields)
        self._fields = _new("bbc_field[]", [_struct_of(f, types[f.head]) for f in fields])
        self._pointer = _new("bbc_role *", (self._fields, len(fields)))


def _struct_of(field: Field, value_type: ValueType) -> tuple[Any, ...]:
    # The stride of an axis of length 1 means nothing, and C is fast if a stride is 1.
    if field.channels == 1:
        field = field._replace(channel_stride=1)
    elif field.cells == 1 and field.channel_stride != 1:
        field = field._replace(cell_stride=1)
    return *field, DTYPE_CODES[value_type.dtype], value_type.scale, value_type.zero_point


def _pointer_to(role: Role | None) -> Any:
    return NULL if role is None else role._pointer


class Question:
    """Whether most cells have every channel from `low` to `high`.

    With a `gate`, only cells where that is above 0 have a vote. They should come first.
    """

    __slots__ = ("_pointer", "_roles")

    def __init__(
        self,
        role: Role,
        low: float,
        high: float,
        *,
        gate: Role | None = None,
        zeros_abstain: bool = True,
    ) -> None:
        self._roles = role, gate
        values = role._pointer, _pointer_to(gate), low, high, zeros_abstain
        self._pointer = _new("bbc_question *", values)


class Activation(IntEnum):
    NONE = lib.BBC_PROBABILITY
    SIGMOID = lib.BBC_SIGMOID
    SOFTMAX = lib.BBC_SOFTMAX


class Search(NamedTuple):
    """What to scan for. The header explains each of these under bbc_scan_options."""

    classes: Role
    objectness: Role | None
    labels: Role | None
    activation: Activation
    threshold: float
    every_class: bool
    slots: int
    first_class: int
    peak_width: int
    label_limit: int
    label_tolerance: float
    wanted: bytes | None


class Scan:
    """A `Search`, ready for C."""

    __slots__ = ("_kept_alive", "_pointer", "cells", "per_cell")

    def __init__(self, search: Search) -> None:
        wanted = NULL if search.wanted is None else _from_buffer(_BYTES, search.wanted)
        self._kept_alive = search, wanted
        self.cells = search.classes.cells
        self.per_cell = search.classes.channels if search.every_class else search.slots
        struct = search._asdict() | {
            "classes": search.classes._pointer,
            "objectness": _pointer_to(search.objectness),
            "labels": _pointer_to(search.labels),
            "wanted": wanted,
            "wanted_count": len(search.wanted or b""),
        }
        self._pointer = _new("bbc_scan_options *", struct)


class ScoreTooHigh(Exception):
    """The argument is the position of a probability above 1.05."""


class BadLabel(Exception):
    """The argument is the position of a label that is not a class number."""


class Verdict(IntEnum):
    PLAUSIBLE = lib.BBC_PLAUSIBLE
    INSIDE_OUT = lib.BBC_INSIDE_OUT
    FAR_OUTSIDE = lib.BBC_FAR_OUTSIDE


class BoxRules:
    """What most boxes that score above `confident` must keep to."""

    __slots__ = ("_pointer",)

    def __init__(
        self,
        confident: float,
        least_side: float,
        centre_low: Sequence[float],
        centre_high: Sequence[float],
    ) -> None:
        self._pointer = _new("bbc_box_rules *", (confident, least_side, centre_low, centre_high))


class Candidates:
    """Cells with a class and a score each, best first. Nothing changes them once they are made."""

    __slots__ = ("_table", "_words", "count")

    def __init__(self, table: Ints, words: Any = None) -> None:
        self._table = table
        self._words = words
        self.count: int = table.shape[1]

    @classmethod
    def at(cls, positions: NDArray[np.integer[Any]]) -> "Candidates":
        """Just these cells, to read values from."""
        table = np.zeros((_PLANES, len(positions)), _INT32)
        table[_POSITIONS] = positions
        return cls(table)

    @classmethod
    def spread(cls, cells: int, most: int) -> "Candidates":
        """Some of that many cells. Steps of the golden ratio follow no grid's rows or columns."""
        if cells <= most:
            return cls.at(np.arange(cells))
        return cls.at((np.arange(most) * _GOLDEN_RATIO % 1 * cells).astype(_INT32))

    @classmethod
    def merged(cls, parts: Sequence["Candidates"], first_positions: Sequence[int]) -> "Candidates":
        """The candidates of several roles, as if those were one."""
        table = np.concatenate([part._table for part in parts], axis=1)
        table[_POSITIONS] += np.repeat(first_positions, [part.count for part in parts])
        best_first = np.argsort(
            -table[_SCORES], kind="stable"
        )  # positive floats order as their bits
        return cls(table.take(best_first, 1))

    @property
    def position(self) -> Ints:
        position: Ints = self._table[_POSITIONS]
        return position

    @property
    def class_id(self) -> Ints:
        class_id: Ints = self._table[_CLASSES]
        return class_id

    @property
    def score(self) -> Floats:
        score: Floats = self._table[_SCORES].view(_FLOAT32)
        return score

    @property
    def slot(self) -> Ints:
        slot: Ints = self._table[_SLOTS]
        return slot

    def take(self, indices: NDArray[np.intp]) -> "Candidates":
        return Candidates(self._table.take(indices, 1))

    def copy(self) -> "Candidates":
        """The same without the scan's large buffer, which a result must not keep alive."""
        return Candidates(self._table.copy())

    def survey(self, boxes: Floats, rules: BoxRules | None) -> int:
        """The `Verdict` on their C-ordered planes of boxes, which must all be finite."""
        words = self._words or _from_buffer(_WORDS, self._table)
        planes = _from_buffer(_FLOATS, _checked_planes(boxes, self.count))
        limits = NULL if rules is None else rules._pointer
        verdict: int = lib.bbc_survey_boxes(planes, len(boxes), words, self.count, limits)
        if verdict >= 0:
            return verdict
        code, position = fault(verdict)
        if code == lib.BBC_NOT_FINITE:
            raise FormatError(
                f"expected a finite box at position {position}, found NaN or infinity"
            )
        return checked(verdict)


def _checked_planes(planes: Floats, count: int) -> Floats:
    if planes.dtype is not _FLOAT32 or planes.shape[1] != count:
        raise RuntimeError(
            f"expected float32 planes of {count}, found {planes.dtype} {planes.shape}"
        )
    return planes


_NO_CANDIDATES = np.empty((_PLANES, 0), _INT32)


class Heads:
    """One frame's aligned arrays, with positive strides. It keeps them alive and in place.

    Args:
        rows: if given, each field ends after that many cells; but not those in `whole` heads.
    """

    __slots__ = ("_count", "_pointers", "_structs", "rows")

    def __init__(
        self, arrays: Sequence[Array], rows: int | None = None, whole: Sequence[int] = ()
    ) -> None:
        self.rows = rows
        self._count = len(arrays)
        pointers: list[Any] = []
        self._pointers = pointers
        structs = []
        for number, array in enumerate(arrays):
            data = _from_buffer(_BYTES, array if array.flags.c_contiguous else _underlying(array))
            pointers.append(data)
            structs.append((data, len(data), 0 if not rows or number in whole else rows))
        self._structs = _new(_HEADS, structs)

    def vote(self, question: Question) -> bool:
        if self.rows == 0:
            return False
        answer = lib.bbc_vote(self._structs, self._count, question._pointer)
        return answer == 1 or bool(checked(answer))

    def scan(self, scan: Scan, limit: int) -> Candidates:
        """The best `limit` candidates."""
        most = scan.per_cell * (scan.cells if self.rows is None else self.rows)
        if not most:
            return Candidates(_NO_CANDIDATES)
        if limit > most:
            limit = most
        capacity = min(2 * limit + _SPARE_CANDIDATES, most + 1)
        work = _empty(_SCAN_WORDS * capacity, _INT32)
        words = _from_buffer(_WORDS, work)
        count = lib.bbc_scan(self._structs, self._count, scan._pointer, limit, words, capacity)
        if count < 0:
            raise _scan_error(count)
        return Candidates(work[: _PLANES * count].reshape(_PLANES, count), words)

    def gather(self, role: Role, candidates: Candidates, slots: int = 1) -> Floats:
        """A new plane for each of the role's channels in a slot, dequantized."""
        count = candidates.count
        planes = _empty((role.channels // slots, count), _FLOAT32)
        if count:
            words = candidates._words or _from_buffer(_WORDS, candidates._table)
            out = _from_buffer(_FLOATS, planes)
            result = lib.bbc_gather(
                self._structs, self._count, role._pointer, words, count, slots, out
            )
            if result < 0:
                checked(result)
        return planes

    def combine_prototypes(
        self, prototypes: Role, width: int, coefficients: Floats, regions: Ints
    ) -> NDArray[np.uint8]:
        """A mask for each column of `coefficients`, filled within that column of `regions`."""
        count = coefficients.shape[1]
        if coefficients.shape[0] != prototypes.channels or regions.shape != (4, count):
            raise RuntimeError("expected a plane for each prototype, and four for the regions")
        masks = np.zeros((count, prototypes.cells // width, width), np.uint8)
        if count:
            source = self._structs, self._count, prototypes._pointer, width
            weights = _from_buffer(_FLOATS, np.ascontiguousarray(coefficients, _FLOAT32))
            corners = _from_buffer(_WORDS, np.ascontiguousarray(regions, _INT32))
            out = _from_buffer(_BYTES, masks)
            checked(lib.bbc_combine_prototypes(*source, weights, corners, count, out))
        return masks


def _scan_error(result: int) -> Exception:
    code, position = fault(result)
    if code == lib.BBC_TOO_LARGE:
        return ScoreTooHigh(position)
    if code != lib.BBC_MISMATCH:
        checked(result)
    return BadLabel(position)


def span(array: Array) -> int:
    """How many values lie from the array's first to its last."""
    if not math.prod(array.shape):
        return 0
    last = sum((length - 1) * stride for length, stride in zip(array.shape, array.strides))
    return int(last // array.itemsize + 1)


def _underlying(array: Array) -> Array:
    return np.lib.stride_tricks.as_strided(
        array, (span(array),), (array.itemsize,), writeable=False
    )
