"""RawBox records."""

from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import FormatError
from ._ffi import byte_pointer, checked, fault, ffi, format_error, lib, pointer, problem_of

Bytes = bytes | bytearray | memoryview | NDArray[np.uint8]
Starts = NDArray[np.int64]
Floats = NDArray[np.float32]

COUNT_SIZE: int = lib.BBC_COUNT_SIZE
PLANES: int = lib.BBC_BOX_PLANES  # x, y, w, h, score, and the bits of the class

_BOX_SIZE: int = lib.BBC_BOX_SIZE
_BAD_SCORE = {lib.BBC_NOT_FINITE: "expected a finite score, found NaN or infinity"}
_CUT_FRAME = {lib.BBC_CUT_SHORT: "expected a whole frame"}
_UNPACKABLE = {lib.BBC_NOT_FINITE: "a finite score", lib.BBC_TOO_LARGE: "a box that fits int32"}
_USUAL_PACKED_SIZE = 256
_FLOAT32 = np.dtype(np.float32)
_INT32 = np.dtype(np.int32)
_INT64 = np.dtype(np.int64)
_BOOL = np.dtype(np.bool_)
_UINT8 = np.dtype(np.uint8)
_BYTES = ffi.typeof("uint8_t[]")
_FLOATS = ffi.typeof("float[]")
_INT64S = ffi.typeof("int64_t[]")
_PIECES = ffi.typeof("uint8_t *[]")
_FRAMES = ffi.typeof("bbc_frames *")
# For arrays made here, whose type and alignment need none of `pointer`'s checks.
_from_buffer = ffi.from_buffer
_mark_with_area = lib.bbc_mark_boxes_with_area
_unpack_payload = lib.bbc_unpack_payload


class Unpacker:
    """Unpacks one payload after another into the same arrays, of room for `capacity` boxes.

    Attributes:
        xywh: rows of x, y, w and h.
        origins: rows of 0, 0, x and y.
    """

    __slots__ = ("_capacity", "_pointer", "class_id", "origins", "score", "xywh")

    def __init__(self, capacity: int) -> None:
        tables = np.zeros((lib.BBC_ROW_FLOATS, capacity), np.float32)
        self.xywh = tables[:4].reshape(capacity, 4)
        self.origins = tables[4:8].reshape(capacity, 4)
        self.score = tables[8]
        self.class_id = tables[9].view(np.int32)
        self._pointer = pointer(tables)
        self._capacity = capacity

    def unpack(self, payload: Bytes) -> int:
        """The count of boxes, or a negative number if the payload is bad or does not fit."""
        data: Any = payload if type(payload) is bytes else byte_pointer(payload)
        count: int = _unpack_payload(data, len(data), self._pointer, self._capacity)
        return count


def count_boxes(payload: Bytes, slot_size: int) -> int:
    """The count of a payload that needs `slot_size` bytes for each box."""
    size = len(payload)
    data = payload if type(payload) is bytes else byte_pointer(payload)
    count: int = lib.bbc_count_boxes(data, size, slot_size)
    if count >= 0:
        return count
    room = (size - COUNT_SIZE) // slot_size
    claimed = int.from_bytes(bytes(payload[:COUNT_SIZE]), "little")
    expected = f"at most {room} boxes in {size} bytes"
    problems = {
        lib.BBC_CUT_SHORT: f"expected a count of 4 bytes, found {size}",
        lib.BBC_BAD_COUNT: f"expected {expected}, found a count of {claimed}",
    }
    raise format_error(count, problems)


def unpack_records(data: Bytes, start: int, count: int) -> Floats:
    """New planes for `count` records that are known to be there, from byte `start`."""
    planes = np.empty((PLANES, count), np.float32)
    result = lib.bbc_unpack_boxes(byte_pointer(data), len(data), start, count, pointer(planes))
    if result < 0:
        raise format_error(result, _BAD_SCORE)
    return planes


def split_packed(data: Bytes) -> Starts:
    """Where each whole payload starts if none has padding, and then where the last one ends."""
    capacity = len(data) // _USUAL_PACKED_SIZE
    while True:
        starts = np.empty(capacity + 1, np.int64)
        count = lib.bbc_split_packed(byte_pointer(data), len(data), pointer(starts), capacity)
        if count < capacity:
            return starts[: count + 1]
        capacity = 8 * capacity + 8


class Frames:
    """Many payloads. An error gives only a byte: decode that frame alone to learn more.

    Attributes:
        starts: where each frame starts, and then where the last one ends.
    """

    __slots__ = ("_fields", "_payloads", "_struct", "starts")
    _payloads: list[Any]

    def __init__(self, data: Bytes, starts: Starts) -> None:
        buffer = byte_pointer(data)
        self._point_to(buffer, ffi.NULL, len(buffer), starts)

    @classmethod
    def of_list(cls, payloads: list[Bytes], are_plain: bool) -> "Frames":
        """Reads them where they lie. `are_plain` says that each is bytes or a bytearray."""
        if are_plain:
            pointers = list(map(_from_buffer, repeat(_BYTES), payloads))
        else:
            pointers = list(map(byte_pointer, payloads))
        starts = np.zeros(len(pointers) + 1, _INT64)
        np.fromiter(map(len, pointers), _INT64, len(pointers)).cumsum(out=starts[1:])
        frames = object.__new__(cls)
        frames._payloads = pointers  # which keep them alive and in place
        frames._point_to(ffi.NULL, ffi.new(_PIECES, pointers), starts.item(-1), starts)
        return frames

    def _point_to(self, data: Any, pieces: Any, size: int, starts: Starts) -> None:
        self.starts = starts
        self._fields = data, pieces, size, pointer(starts), len(starts) - 1
        self._struct = ffi.new(_FRAMES, self._fields)  # it does not keep what it points to

    def count_boxes(self, slot_size: int) -> Starts:
        """The running total of boxes before each frame, and then that of all."""
        offsets = np.empty(len(self.starts), _INT64)
        total = lib.bbc_count_frames(self._struct, slot_size, _from_buffer(_INT64S, offsets))
        if total < 0:
            raise FormatError("expected a whole frame", byte=fault(total).position)
        return offsets

    def unpack(self, offsets: Starts, first: int, last: int, planes: Floats) -> None:
        """Fills the columns of frames first to last - 1 in planes with a column for every box."""
        totals = self._checked(offsets)
        length = planes.size // PLANES
        result = lib.bbc_unpack_frames(self._struct, totals, first, last, pointer(planes), length)
        if result < 0:
            raise format_error(result, _BAD_SCORE)

    def copy_slots(self, offsets: Starts, start: int, slots: NDArray[np.uint8]) -> None:
        """Fills each frame's rows of `slots` from byte `start` of that frame."""
        capacity, slot_size = slots.shape
        totals = self._checked(offsets)
        out = pointer(slots)
        result = lib.bbc_copy_slots(self._struct, totals, start, slot_size, out, capacity)
        if result < 0:
            raise format_error(result, _CUT_FRAME)

    def _checked(self, offsets: Starts) -> Any:
        if len(offsets) != len(self.starts):
            raise ValueError(f"expected {len(self.starts)} offsets, found {len(offsets)}")
        return pointer(offsets)


def unpack_points(data: Bytes, start: int, points: Floats) -> None:
    """Fills (poses, points, 3) floats from the poses at byte `start`, which may be their memory."""
    source: Any = data if type(data) is bytes else byte_pointer(data)
    result = lib.bbc_unpack_points(source, len(source), start, points.size // 3, pointer(points))
    if result < 0:
        raise format_error(result, _CUT_FRAME)


def pack_payload(xyxy: Floats, score: Floats, class_id: NDArray[np.int32]) -> bytes:
    """A count and its records, with the corners rounded to whole pixels."""
    count = len(score)
    if xyxy.shape != (count, 4) or score.ndim != 1 or class_id.shape != (count,):
        raise ValueError("expected xyxy, score and class_id to have one row for each detection")
    corners, are_planes = _corners(xyxy)
    scores = pointer(np.ascontiguousarray(score, _FLOAT32))
    classes = pointer(np.ascontiguousarray(class_id, _INT32))
    payload = np.empty(COUNT_SIZE + count * _BOX_SIZE, _UINT8)
    out = _from_buffer(_BYTES, payload)
    result = lib.bbc_pack_boxes(corners, are_planes, scores, classes, count, out)
    if result < 0:
        expected = problem_of(result, _UNPACKABLE)
        raise ValueError(f"expected {expected} in detection {fault(result).position}")
    return payload.tobytes()


def rows_with_area(xyxy: Floats) -> NDArray[np.intp] | None:
    """The rows where x2 > x1 and y2 > y1, or None if that is all of them."""
    count = xyxy.size // 4
    corners, are_planes = _corners(xyxy)
    marks = np.empty(count, _BOOL)
    is_all = _mark_with_area(corners, are_planes, count, _from_buffer(_BYTES, marks))
    return None if is_all else marks.nonzero()[0]


def _corners(xyxy: Floats) -> tuple[Any, bool]:
    """A pointer to the boxes in whichever order they are stored, and whether that is planes."""
    if xyxy.dtype is _FLOAT32 and xyxy.flags.carray:
        return _from_buffer(_FLOATS, xyxy), False
    return pointer(np.ascontiguousarray(xyxy.T, _FLOAT32)), True


def count_finite(values: Floats) -> int:
    """How many values of a C-ordered array come before the first NaN or infinity."""
    return checked(lib.bbc_count_finite(pointer(values), values.size))


def are_finite_rows(boxes: NDArray[Any]) -> bool:
    """Whether an array is C-ordered rows of four float32, without NaN or infinity."""
    if boxes.dtype is not _FLOAT32 or boxes.shape[1:] != (4,) or not boxes.flags.carray:
        return False
    finite: int = lib.bbc_count_finite(_from_buffer(_FLOATS, boxes), boxes.size)
    return finite == boxes.size
