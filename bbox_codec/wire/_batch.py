"""Many payloads to one batch."""

import operator
from collections.abc import Iterable
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._native import byte_pointer, lib, pointer
from ..detections import DetectionBatch, Detections, adopt
from ..errors import FormatError
from ..geometry import FrameSizes, clamp_planes, frame_limits, frame_sizes, xywh_planes_to_xyxy
from . import _layouts
from ._decode import Bytes, as_bytes, decode, keypoints_of, rotated_boxes
from ._layouts import COUNT_SIZE, RAW_BOX, ROTATED_BOX, Kind

FrameSize = int | Literal["packed"]
Starts = NDArray[np.int64]

# Boxes unpacked at a time: few enough to be clamped while they are still in the cache, and enough
# that threads seldom wait for the GIL.
_BLOCK_BOXES = 2**17
_SMALL_PAYLOAD_SIZE = 4096


def decode_batch(
    frames: Any,
    width: ArrayLike | None = None,
    height: ArrayLike | None = None,
    *,
    frame_size: FrameSize | None = None,
    kind: Kind = "bbox",
) -> DetectionBatch:
    """Decodes a sequence of payloads, the rows of a uint8 array, or one buffer of frames.

    One buffer needs `frame_size`: each frame's length in bytes, or "packed" if each was cut after
    its last box. `width` and `height` are numbers, or one number for each frame.
    """
    _layouts.slot_size(kind)
    rows = isinstance(frames, np.ndarray) and frames.ndim == 2 and frames.dtype != object
    if frame_size is not None:
        frame_size = checked_frame_size(frame_size, kind)
        data = as_bytes(frames.ravel() if rows else frames)
        starts = split(data, frame_size)
        if starts[-1] != len(data):
            end = int(starts[-1])
            error = cut_frame(len(data) - end, next_frame_size(data[end:], frame_size))
            raise error.within(frame=len(starts) - 1, byte=end)
    elif rows:
        data = as_bytes(frames.ravel())
        starts = np.arange(len(frames) + 1, dtype=np.int64) * frames.shape[1]
    else:
        return _decode_sequence(_payloads_in(frames), width, height, kind)
    return decode_frames(data, starts, frame_sizes(width, height, len(starts) - 1), kind)


def checked_frame_size(frame_size: FrameSize, kind: str) -> FrameSize:
    _layouts.slot_size(kind)
    if frame_size == "packed":
        if kind != "bbox":
            raise ValueError(f"frames of kind {kind!r} cannot be packed: give their length")
        return "packed"
    if isinstance(frame_size, str) or operator.index(frame_size) < COUNT_SIZE:
        raise ValueError(f"expected a frame size of 4 or more, or 'packed', found {frame_size!r}")
    return operator.index(frame_size)


def split(data: Bytes, frame_size: FrameSize) -> Starts:
    """Where each whole frame starts, and then where the last one ends."""
    if frame_size != "packed":
        return np.arange(0, len(data) + 1, min(frame_size, len(data) + 1), dtype=np.int64)
    capacity = len(data) // 256
    while True:
        starts = np.empty(capacity + 1, np.int64)
        count = lib.bbc_split_packed(byte_pointer(data), len(data), pointer(starts), capacity)
        if count < capacity:
            return starts[: count + 1]
        capacity = 8 * capacity + 8


def next_frame_size(data: Bytes, frame_size: FrameSize) -> int:
    """The size of the frame that `data` starts with, as far as its first bytes tell."""
    if frame_size != "packed":
        return frame_size
    if len(data) < COUNT_SIZE:
        return COUNT_SIZE
    if bytes(data[:4]) in _layouts.MAGICS:
        size = _layouts.parse_header(data).size
        raise FormatError(f"expected a packed frame, found one with a frame size of {size}", byte=0)
    return COUNT_SIZE + RAW_BOX.itemsize * int.from_bytes(data[:COUNT_SIZE], "little")


def cut_frame(found: int, expected: int) -> FormatError:
    return FormatError(f"expected a frame of {expected} bytes, but only {found} are left", byte=0)


def decode_frames(data: Bytes, starts: Starts, sizes: FrameSizes, kind: Kind) -> DetectionBatch:
    """Decodes the frames between `starts`. An error's byte counts from the start of `data`."""
    batch = _decode_together(data, starts, sizes, kind)
    if batch is not None:
        return batch
    payloads = (memoryview(data)[start:end] for start, end in pairwise(starts.tolist()))
    return _decode_each(payloads, sizes, kind, starts)


def _payloads_in(frames: Any) -> list[Bytes]:
    one_buffer = isinstance(frames, (str, bytes, bytearray, memoryview)) or hasattr(frames, "read")
    if one_buffer or (
        isinstance(frames, np.ndarray) and frames.ndim == 1 and frames.dtype != object
    ):
        raise ValueError("one buffer of frames needs frame_size: their length, or 'packed'")
    payloads = list(frames)
    if set(map(type, payloads)) <= {bytes, bytearray}:
        return payloads
    return [as_bytes(payload) for payload in payloads]


def _decode_sequence(payloads: list[Bytes], width: Any, height: Any, kind: Kind) -> DetectionBatch:
    sizes = frame_sizes(width, height, len(payloads))
    parts = payloads
    if payloads and len(payloads[0]) > _SMALL_PAYLOAD_SIZE:
        if "segmentation" in kind or bytes(payloads[0][:4]) == _layouts.MASKS_MAGIC:
            return _decode_each(payloads, sizes, kind)
        if kind == "bbox":  # copying so much padding would cost more than cutting it off
            parts = [p[: COUNT_SIZE + 24 * int.from_bytes(p[:4], "little")] for p in payloads]
    starts = np.zeros(len(parts) + 1, np.int64)
    np.cumsum(np.fromiter(map(len, parts), np.int64, len(parts)), out=starts[1:])
    batch = _decode_together(b"".join(parts), starts, sizes, kind)
    return _decode_each(payloads, sizes, kind) if batch is None else batch


def _decode_each(
    payloads: Iterable[Bytes], sizes: FrameSizes, kind: Kind, starts: Starts | None = None
) -> DetectionBatch:
    """The general path, which also words the error when a frame is bad."""
    frames: list[Detections] = []
    for index, payload in enumerate(payloads):
        size = sizes[index].tolist() if isinstance(sizes, np.ndarray) else sizes or ()
        try:
            frames.append(decode(payload, *size, kind=kind))
            if frames[-1].layout != frames[0].layout:
                problem = f"expected {frames[0].layout} as before, found {frames[-1].layout}"
                raise FormatError(problem, byte=0)
        except FormatError as error:
            start = 0 if starts is None else int(starts[index])
            raise error.within(frame=index, byte=start) from None
    return DetectionBatch.join(frames)


def _decode_together(
    data: Bytes, starts: Starts, sizes: FrameSizes, kind: str
) -> DetectionBatch | None:
    """The fast path. None if a frame is bad, or the frames do not share a layout."""
    if bytes(data[:4]) == _layouts.ROTATED_MAGIC:
        return _decode_rotated(data, starts, sizes)
    frame_count, source = len(starts) - 1, byte_pointer(data)
    offsets = np.empty(frame_count + 1, np.int64)
    starts_in, offsets_in = pointer(starts), pointer(offsets)
    slot_size = _layouts.slot_size(kind)
    total = lib.bbc_count_frames(source, len(data), starts_in, frame_count, slot_size, offsets_in)
    if total < 0:
        return None
    planes = np.empty((6, total), np.float32)
    out = pointer(planes)
    edges = offsets.searchsorted(range(0, total, _BLOCK_BOXES)).tolist()
    for first, last in pairwise([*edges, frame_count]):
        if (
            lib.bbc_unpack_frames(source, len(data), starts_in, offsets_in, first, last, out, total)
            < 0
        ):
            return None
        corners = planes[:4, offsets.item(first) : offsets.item(last)]
        xywh_planes_to_xyxy(corners)
        if sizes is not None:
            clamp_planes(corners, frame_limits(sizes, offsets, first, last))
    boxes = adopt(planes[:4].T, planes[4], planes[5].view(np.int32), None)
    if kind != "bbox" and not _add_extras(boxes, data, starts, offsets, kind):
        return None
    return DetectionBatch(boxes, offsets, sizes)


def _rows_of(data: Bytes, starts: Starts) -> NDArray[np.uint8] | None:
    """The frames as rows, if they have one length."""
    lengths = np.diff(starts)
    if not len(lengths) or (lengths != lengths[0]).any():
        return None
    return np.frombuffer(data, np.uint8, int(starts[-1])).reshape(len(lengths), -1)


def _used_slots(
    rows: NDArray[np.uint8], start: int, slot_size: int, capacity: int, counts: NDArray[Any]
) -> NDArray[np.uint8]:
    """A copy of the first `counts` slots of a section in each row."""
    slots = rows[:, start : start + capacity * slot_size].reshape(len(rows), capacity, slot_size)
    used: NDArray[np.uint8] = slots[np.arange(capacity) < counts[:, None]]
    return used


def _add_extras(boxes: Detections, data: Bytes, starts: Starts, offsets: Starts, kind: str) -> bool:
    size = int(starts[1]) if len(starts) > 1 else COUNT_SIZE
    rows = _rows_of(data, starts) if len(starts) > 1 else np.empty((0, size), np.uint8)
    capacity, spare = divmod(size - COUNT_SIZE, _layouts.slot_size(kind))
    if rows is None or spare:
        return False
    for name, (start, element) in list(_layouts.sections(kind, size).items())[1:]:
        slots = _used_slots(rows, start, element.itemsize, capacity, np.diff(offsets))
        values = slots.view(element.base).reshape(-1, *element.shape)
        if name == "masks":
            boxes.masks = values
        else:
            boxes.keypoints = keypoints_of(values)
    return True


def _decode_rotated(data: Bytes, starts: Starts, sizes: FrameSizes) -> DetectionBatch | None:
    rows = _rows_of(data, starts)
    try:
        header = _layouts.parse_header(data)
        if rows is None or rows.shape[1] < header.size:
            return None
        words = rows[:, : header.records_start].copy().view(np.uint32)
        counts = words[:, 3].astype(np.int64)
        words[:, 3] = 0  # the count is the one field in which the headers may differ
        if (words != words[0]).any() or counts.max() > header.capacity:
            return None
        stride = ROTATED_BOX.itemsize
        boxes = rotated_boxes(
            _used_slots(rows, header.records_start, stride, header.capacity, counts), 0
        )
    except FormatError:
        return None
    offsets = np.concatenate([[0], counts.cumsum()])
    if sizes is not None:
        clamp_planes(boxes.xyxy.T, frame_limits(sizes, offsets, 0, len(counts)))
    return DetectionBatch(boxes, offsets, sizes)
