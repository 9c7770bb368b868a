"""RawBox records."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import FormatError
from ._ffi import byte_pointer, checked, fault, format_error, lib, pointer, problem_of

Bytes = bytes | bytearray | memoryview | NDArray[np.uint8]
Starts = NDArray[np.int64]
Floats = NDArray[np.float32]

COUNT_SIZE: int = lib.BBC_COUNT_SIZE
PLANES: int = lib.BBC_BOX_PLANES  # x, y, w, h, score, and the bits of the class
PLANE_STEP: int = lib.BBC_PLANE_STEP

_BAD_SCORE = {lib.BBC_NOT_FINITE: "expected a finite score, found NaN or infinity"}
_UNPACKABLE = {lib.BBC_NOT_FINITE: "a finite score", lib.BBC_TOO_LARGE: "a box that fits int32"}
_USUAL_PACKED_SIZE = 256
_unpack_payload = lib.bbc_unpack_payload


class Unpacker:
    """Unpacks one payload after another into the same `buffer`, of room for `capacity` boxes."""

    __slots__ = ("_capacity", "_pointer", "buffer")

    def __init__(self, capacity: int) -> None:
        self.buffer = np.zeros(PLANES * capacity, np.float32)
        self._pointer = pointer(self.buffer)
        self._capacity = capacity

    def unpack(self, payload: Bytes) -> int:
        """The count of boxes, or a negative number if the payload is bad or does not fit.

        Each plane's length is that count rounded up to `PLANE_STEP`.
        """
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
    """Payloads in one buffer. An error gives only a byte: decode that frame alone to learn more.

    Attributes:
        offsets: the running total of boxes before each frame, and then that of all.
    """

    def __init__(self, data: Bytes, starts: Starts, slot_size: int) -> None:
        self.offsets = np.empty(len(starts), np.int64)
        self._source = byte_pointer(data), len(data), pointer(starts)
        self._offsets = pointer(self.offsets)
        total = lib.bbc_count_frames(*self._source, len(starts) - 1, slot_size, self._offsets)
        if total < 0:
            raise FormatError("expected a whole frame", byte=fault(total).position)

    def unpack(self, first: int, last: int, planes: Floats) -> None:
        """Fills the columns of frames first to last - 1 in planes with a column for every box."""
        out = pointer(planes), planes.shape[1]
        result = lib.bbc_unpack_frames(*self._source, self._offsets, first, last, *out)
        if result < 0:
            raise format_error(result, _BAD_SCORE)


def pack_records(xywh: NDArray[np.float64], score: Floats, class_id: NDArray[np.int32]) -> bytes:
    """Records from four planes of whole numbers."""
    count = len(score)
    if xywh.shape != (4, count) or class_id.shape != (count,):
        raise ValueError("expected xyxy, score and class_id to have one row for each detection")
    records = np.empty(count * lib.BBC_BOX_SIZE, np.uint8)
    result = lib.bbc_pack_boxes(
        pointer(xywh), pointer(score), pointer(class_id), count, pointer(records)
    )
    if result < 0:
        expected = problem_of(result, _UNPACKABLE)
        raise ValueError(f"expected {expected} in detection {fault(result).position}")
    return records.tobytes()


def count_finite(values: Floats) -> int:
    """How many values of a C-ordered array come before the first NaN or infinity."""
    return checked(lib.bbc_count_finite(pointer(values), values.size))
