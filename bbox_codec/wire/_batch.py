"""Many payloads to one batch."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._choices import Kind
from .._native import wire as native
from .._native.wire import Starts
from ..detections import DetectionBatch, Detections
from ..errors import FormatError
from ..geometry import Floats
from ..geometry.planes import frame_limits
from ..geometry.sizes import FrameSizes, frame_sizes, size_of_frame
from . import _frames, _layouts, _slots
from ._decode import decode
from ._frames import FrameSize
from ._holders import Bytes, Payload, as_bytes
from ._layouts import COUNT_SIZE, ROTATED_BOX

# Boxes unpacked at a time: few enough to be clamped while they are still in the cache, and enough
# that threads seldom wait for the GIL.
_BLOCK_BOXES = 2**17
_SMALL_PAYLOAD_SIZE = 4096
_COUNT_WORD = 3  # of an OBV1 header


class _Uneven(Exception):
    """The frames cannot be decoded together, though each may be good."""


def decode_batch(
    frames: Payload | Iterable[Payload],
    width: ArrayLike | None = None,
    height: ArrayLike | None = None,
    *,
    frame_size: FrameSize | None = None,
    kind: Kind = "bbox",
) -> DetectionBatch:
    """Decodes many payloads at once, with the GIL released.

    Args:
        frames: a sequence of payloads, a uint8 array with one in each row, or one buffer of them.
        width: the source's width, or one for each frame. Without a size, boxes are not clamped.
        height: the same for the height.
        frame_size: for one buffer, each frame's length in bytes, or "packed" if each was cut after
            its last box.
        kind: what follows the boxes in each payload.

    Returns:
        All frames' detections.

    Raises:
        FormatError: naming the first bad frame.
        TypeError: if a frame is not bytes.
        ValueError: for a wrong size or `kind`, or one buffer without `frame_size`.
    """
    _layouts.slot_size(kind)
    table = frames if _is_array(frames, 2) and isinstance(frames, np.ndarray) else None
    if frame_size is not None:
        data = as_bytes(frames if table is None else table.ravel())
        starts = _whole_frames(data, _frames.checked_frame_size(frame_size, kind))
    elif table is not None:
        data = as_bytes(table.ravel())
        starts = np.arange(len(table) + 1, dtype=np.int64) * table.shape[1]
    else:
        payloads = _payloads_in(frames)
        return _decode_sequence(payloads, frame_sizes(width, height, len(payloads)), kind)
    return decode_frames(data, starts, frame_sizes(width, height, len(starts) - 1), kind)


def decode_frames(data: Bytes, starts: Starts, sizes: FrameSizes, kind: Kind) -> DetectionBatch:
    """Decodes the frames between `starts`. An error's byte counts from the start of `data`."""
    with suppress(FormatError, _Uneven):
        return _decode_together(data, starts, sizes, kind)
    payloads = (memoryview(data)[start:end] for start, end in pairwise(starts.tolist()))
    return _decode_each(payloads, sizes, kind, starts)


def _is_array(frames: object, dimensions: int) -> bool:
    return isinstance(frames, np.ndarray) and frames.ndim == dimensions and frames.dtype != object


def _whole_frames(data: Bytes, frame_size: FrameSize) -> Starts:
    starts = _frames.split(data, frame_size)
    end = int(starts[-1])
    if end != len(data):
        error = _frames.cut_frame(len(data) - end, _frames.next_frame_size(data[end:], frame_size))
        raise error.within(frame=len(starts) - 1, byte=end)
    return starts


def _payloads_in(frames: Any) -> list[Bytes]:
    is_buffer = isinstance(frames, (str, bytes, bytearray, memoryview)) or hasattr(frames, "read")
    if is_buffer or _is_array(frames, 1):
        raise ValueError("one buffer of frames needs `frame_size`: their length, or 'packed'")
    payloads = list(frames)
    if set(map(type, payloads)) <= {bytes, bytearray}:
        return payloads
    return [as_bytes(payload) for payload in payloads]


def _decode_sequence(payloads: list[Bytes], sizes: FrameSizes, kind: Kind) -> DetectionBatch:
    parts = payloads
    if payloads and len(payloads[0]) > _SMALL_PAYLOAD_SIZE:
        if "segmentation" in kind or bytes(payloads[0][:4]) == _layouts.MASKS_MAGIC:
            return _decode_each(payloads, sizes, kind)
        if kind == "bbox":  # copying so much padding would cost more than cutting it off
            parts = [payload[: _frames.packed_size(payload)] for payload in payloads]
    starts = np.zeros(len(parts) + 1, np.int64)
    np.cumsum(np.fromiter(map(len, parts), np.int64, len(parts)), out=starts[1:])
    with suppress(FormatError, _Uneven):
        return _decode_together(b"".join(parts), starts, sizes, kind)
    return _decode_each(payloads, sizes, kind)


def _decode_each(
    payloads: Iterable[Bytes], sizes: FrameSizes, kind: Kind, starts: Starts | None = None
) -> DetectionBatch:
    """The general path, which also words the error when a frame is bad."""
    frames: list[Detections] = []
    for index, payload in enumerate(payloads):
        width, height = size_of_frame(sizes, index) or (None, None)
        try:
            frames.append(decode(payload, width, height, kind=kind))
            if frames[-1].layout != frames[0].layout:
                problem = f"expected {frames[0].layout} as before, found {frames[-1].layout}"
                raise FormatError(problem, byte=0)
        except FormatError as error:
            start = 0 if starts is None else int(starts[index])
            raise error.within(frame=index, byte=start) from None
    return DetectionBatch.join(frames)


def _decode_together(data: Bytes, starts: Starts, sizes: FrameSizes, kind: str) -> DetectionBatch:
    """The fast path, for good frames that share a layout."""
    if bytes(data[:4]) == _layouts.ROTATED_MAGIC:
        return _decode_rotated(_rows_of(data, starts), sizes)
    frames = native.Frames(data, starts, _layouts.slot_size(kind))
    offsets = frames.offsets
    total = offsets.item(-1)
    unpacked = np.empty((native.PLANES, total), np.float32)
    edges = offsets.searchsorted(range(0, total, _BLOCK_BOXES)).tolist()
    for first, last in pairwise([*edges, len(starts) - 1]):
        frames.unpack(first, last, unpacked)
        block = unpacked[:4, offsets.item(first) : offsets.item(last)]
        _slots.to_corners(block, _limits(sizes, offsets, first, last))
    boxes = _slots.upright_boxes(unpacked)
    if kind != "bbox":
        _add_sections(boxes, _rows_of(data, starts), np.diff(offsets), kind)
    return DetectionBatch(boxes, offsets, sizes)


def _limits(sizes: FrameSizes, offsets: Starts, first: int, last: int) -> Floats | None:
    return None if sizes is None else frame_limits(sizes, offsets, first, last)


def _rows_of(data: Bytes, starts: Starts) -> NDArray[np.uint8]:
    """The frames as rows of one length."""
    lengths = np.diff(starts)
    if not len(lengths):
        return np.empty((0, COUNT_SIZE), np.uint8)
    if (lengths != lengths[0]).any():
        raise _Uneven
    return np.frombuffer(data, np.uint8, int(starts[-1])).reshape(len(lengths), -1)


def _used_slots(
    rows: NDArray[np.uint8], start: int, slot_size: int, capacity: int, counts: NDArray[Any]
) -> NDArray[np.uint8]:
    """A copy of the first `counts` slots of a section in each row."""
    slots = rows[:, start : start + capacity * slot_size].reshape(len(rows), capacity, slot_size)
    used: NDArray[np.uint8] = slots[np.arange(capacity) < counts[:, None]]
    return used


def _add_sections(boxes: Detections, rows: NDArray[np.uint8], counts: Starts, kind: str) -> None:
    size = rows.shape[1]
    capacity = _layouts.capacity_of(kind, size)
    for name, start, element in _layouts.extra_sections(kind, size):
        slots = _used_slots(rows, start, element.itemsize, capacity, counts)
        _slots.add_section(boxes, name, slots.view(element.base).reshape(-1, *element.shape))


def _decode_rotated(rows: NDArray[np.uint8], sizes: FrameSizes) -> DetectionBatch:
    if not len(rows):
        raise _Uneven
    header = _layouts.parse_header(rows[0].data)
    if rows.shape[1] < header.size:
        raise _Uneven
    headers = rows[:, : header.records_start].copy().view(np.uint32)
    counts = headers[:, _COUNT_WORD].astype(np.int64)
    headers[:, _COUNT_WORD] = 0  # the one field in which they may differ
    if (headers != headers[0]).any() or counts.max() > header.capacity:
        raise _Uneven
    offsets = np.concatenate([[0], counts.cumsum()])
    records = _used_slots(rows, header.records_start, ROTATED_BOX.itemsize, header.capacity, counts)
    boxes = _slots.rotated_boxes(records, 0, _limits(sizes, offsets, 0, len(counts)))
    return DetectionBatch(boxes, offsets, sizes)
