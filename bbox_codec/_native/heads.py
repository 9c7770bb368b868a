"""Reading raw heads where they lie."""

import math
from collections.abc import Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._ffi import NULL, checked, fault, ffi, lib, uninitialised
from .candidates import Candidates, Floats

Array = NDArray[Any]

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
_gather = lib.bbc_gather
_scan = lib.bbc_scan
_vote = lib.bbc_vote
_BYTES = ffi.typeof("uint8_t[]")
_WORDS = ffi.typeof("int32_t[]")
_FLOATS = ffi.typeof("float[]")
_HEADS = ffi.typeof("bbc_head[]")
_FLOAT32 = np.dtype(np.float32)
_INT32 = np.dtype(np.int32)
_SCAN_WORDS = lib.BBC_SCAN_WORDS
_SPARE_CANDIDATES = 256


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


_NO_CANDIDATES = Candidates.spread(0, 0)


class Heads:
    """One frame's aligned arrays, with positive strides. It keeps them alive and in place.

    Args:
        rows: if given, each field ends after that many cells; but not those in `whole` heads.
    """

    __slots__ = ("_count", "_fields", "_structs", "rows")

    def __init__(
        self, arrays: Sequence[Array], rows: int | None = None, whole: Sequence[int] = ()
    ) -> None:
        self.rows = rows
        self._count = len(arrays)
        fields = []
        for array in arrays:
            try:
                data = _from_buffer(_BYTES, array)
            except ValueError:  # it is not C-ordered
                data = _from_buffer(_BYTES, _underlying(array))
            fields.append((data, len(data), rows or 0))
        self._fields = fields  # whose pointers keep the arrays
        self._structs = _new(_HEADS, fields)
        for number in whole:
            self._structs[number].most_cells = 0

    def vote(self, question: Question) -> bool:
        if self.rows == 0:
            return False
        answer: int = _vote(self._structs, self._count, question._pointer)
        if answer < 0:
            checked(answer)
        return answer == 1

    def scan(self, scan: Scan, limit: int) -> Candidates:
        """The best `limit` candidates."""
        most = scan.per_cell * (scan.cells if self.rows is None else self.rows)
        if not most:
            return _NO_CANDIDATES
        if limit > most:
            limit = most
        capacity = 2 * limit + _SPARE_CANDIDATES
        if capacity > most:
            capacity = most + 1
        words = uninitialised(_WORDS, _SCAN_WORDS * capacity)
        count = _scan(self._structs, self._count, scan._pointer, limit, words, capacity)
        if count < 0:
            raise _scan_error(count)
        return Candidates(words, count)

    def gather(self, role: Role, candidates: Candidates, slots: int = 1) -> Floats:
        """A new plane for each of the role's channels in a slot, dequantized."""
        count = candidates.count
        planes = _empty((role.channels // slots, count), _FLOAT32)
        if count:
            out = _from_buffer(_FLOATS, planes)
            result = _gather(
                self._structs, self._count, role._pointer, candidates.words, count, slots, out
            )
            if result < 0:
                checked(result)
        return planes

    def combine_prototypes(
        self, prototypes: Role, width: int, coefficients: Floats, regions: Floats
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


class CellTable:
    """Planes with a column for each slot of each cell, from which candidates take theirs."""

    __slots__ = ("_heads", "_role", "_slots")

    def __init__(self, planes: Array, slots: int = 1) -> None:
        rows = np.ascontiguousarray(planes.T, _FLOAT32)  # so that one read fetches a whole column
        depth = len(planes) * slots
        field = Field(0, 0, len(rows) // slots, depth, cell_stride=depth, channel_stride=1)
        self._heads = Heads([rows])
        self._role = Role([field], [ValueType(_FLOAT32)])
        self._slots = slots

    def columns_of(self, candidates: Candidates) -> Floats:
        return self._heads.gather(self._role, candidates, self._slots)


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
