"""Many payloads to one batch."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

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
from ._layouts import COUNT_SIZE, ROTATED_BOX, Header
from ._memory import Memory

# Boxes unpacked at a time: few enough to be clamped while they are still in the cache, and enough
# that threads seldom wait for the GIL.
_BLOCK_BOXES = 2**17
_BLOCK_BOXES_WITH_LIMITS = 2**15  # with a size for each frame, each block needs limits as large
_BOX_BYTES = 4 * native.PLANES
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
    out: DetectionBatch | None = None,
) -> DetectionBatch:
    """Decodes many payloads at once, with the GIL released.

    Args:
        frames: a sequence of payloads, a uint8 array with one in each row, or one buffer of them.
        width: the source's width, or one for each frame. Without a size, boxes are not clamped.
        height: the same for the height.
        frame_size: for one buffer, each frame's length in bytes, or "packed" if each was cut after
            its last box.
        kind: what follows the boxes in each payload.
        out: an earlier result that is no longer needed. The new one takes over its memory where
            that is large enough, so its arrays and its frames' are overwritten.

    Returns:
        All frames' detections.

    Raises:
        FormatError: naming the first bad frame.
        TypeError: if a frame is not bytes, or `out` is not a batch.
        ValueError: for a wrong size or `kind`, or one buffer without `frame_size`.
    """
    _layouts.slot_size(kind)
    if out is not None and not isinstance(out, DetectionBatch):
        raise TypeError(f"expected an earlier batch for `out`, found {type(out).__name__}")
    table = frames if isinstance(frames, np.ndarray) and _is_array(frames, 2) else None
    if frame_size is not None:
        data = as_bytes(frames if table is None else table.ravel())
        starts = _whole_frames(data, _frames.checked_frame_size(frame_size, kind))
    elif table is not None:
        data = as_bytes(table.ravel())
        starts = _row_starts(*table.shape)
    else:
        return _decode_sequence(frames, width, height, kind, out)
    return decode_frames(data, starts, frame_sizes(width, height, len(starts) - 1), kind, out)


def decode_frames(
    data: Bytes, starts: Starts, sizes: FrameSizes, kind: Kind, out: DetectionBatch | None = None
) -> DetectionBatch:
    """Decodes the frames between `starts`. An error's byte counts from the start of `data`."""
    try:
        return _decode_together(native.Frames(data, starts), data, sizes, kind, Memory(out))
    except (FormatError, _Uneven):
        pass
    payloads = (memoryview(data)[start:end] for start, end in pairwise(starts.tolist()))
    return _decode_each(payloads, sizes, kind, starts)


def _row_starts(rows: int, row_size: int) -> Starts:
    if not row_size:
        return np.zeros(rows + 1, np.int64)
    return np.arange(0, rows * row_size + 1, row_size, dtype=np.int64)


def _is_array(frames: object, dimensions: int) -> bool:
    return isinstance(frames, np.ndarray) and frames.ndim == dimensions and frames.dtype != object


def _whole_frames(data: Bytes, frame_size: FrameSize) -> Starts:
    starts = _frames.split(data, frame_size)
    end = int(starts[-1])
    if end != len(data):
        error = _frames.cut_frame(len(data) - end, _frames.next_frame_size(data[end:], frame_size))
        raise error.within(frame=len(starts) - 1, byte=end)
    return starts


def _decode_sequence(
    frames: Any,
    width: ArrayLike | None,
    height: ArrayLike | None,
    kind: Kind,
    out: DetectionBatch | None,
) -> DetectionBatch:
    is_buffer = isinstance(frames, (str, bytes, bytearray, memoryview)) or hasattr(frames, "read")
    if is_buffer or _is_array(frames, 1):
        raise ValueError("one buffer of frames needs `frame_size`: their length, or 'packed'")
    payloads = list(frames)
    are_plain = set(map(type, payloads)) <= {bytes, bytearray}
    if not are_plain:
        payloads = list(map(as_bytes, payloads))
    sizes = frame_sizes(width, height, len(payloads))
    try:
        together = native.Frames.of_list(payloads, are_plain)
        first_frame = payloads[0] if payloads else b""
        return _decode_together(together, first_frame, sizes, kind, Memory(out))
    except (FormatError, _Uneven):
        pass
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


def _decode_together(
    frames: native.Frames, beginning: Bytes, sizes: FrameSizes, kind: str, memory: Memory
) -> DetectionBatch:
    """The fast path, for good frames that share a layout. The first one starts `beginning`."""
    if beginning[:4] == _layouts.ROTATED_MAGIC:
        boxes, offsets = _rotated(frames, _layouts.parse_header(beginning), sizes)
    else:
        offsets = frames.count_boxes(_layouts.slot_size(kind))
        boxes = _upright(frames, offsets, sizes, memory)
        if kind != "bbox":
            _add_sections(boxes, frames, offsets, kind, memory)
    batch = DetectionBatch(boxes, offsets, sizes)
    batch._blocks = memory.blocks
    return batch


def _upright(
    frames: native.Frames, offsets: Starts, sizes: FrameSizes, memory: Memory
) -> Detections:
    total = offsets.item(-1)
    block = memory.take("boxes", total * _BOX_BYTES)
    unpacked: Floats = np.ndarray((native.PLANES, total), np.float32, block)
    step = _BLOCK_BOXES_WITH_LIMITS if isinstance(sizes, np.ndarray) else _BLOCK_BOXES
    edges = [0]
    if total > step:
        edges = offsets.searchsorted(np.arange(0, total, step)).tolist()
    for first, last in pairwise([*edges, len(offsets) - 1]):
        frames.unpack(offsets, first, last, unpacked)
        corners = unpacked[:4, offsets.item(first) : offsets.item(last)]
        _slots.to_corners(corners, _limits(sizes, offsets, first, last))
    return _slots.upright_boxes(unpacked)


def _limits(sizes: FrameSizes, offsets: Starts, first: int, last: int) -> Floats | None:
    return None if sizes is None else frame_limits(sizes, offsets, first, last)


def _common_size(frames: native.Frames) -> int:
    lengths = frames.starts[1:] - frames.starts[:-1]
    if not len(lengths):
        return COUNT_SIZE
    if (lengths != lengths[0]).any():
        raise _Uneven
    return int(lengths[0])


def _add_sections(
    boxes: Detections, frames: native.Frames, offsets: Starts, kind: str, memory: Memory
) -> None:
    total = offsets.item(-1)
    for name, start, element in _layouts.extra_sections(kind, _common_size(frames)):
        slots = memory.take(name, total * element.itemsize).reshape(total, element.itemsize)
        frames.copy_slots(offsets, start, slots)
        if name == "masks":
            boxes.masks = slots.reshape(total, *element.shape)
        else:
            boxes.keypoints = slots.view(np.float32).reshape(total, *element.shape)
            native.unpack_points(slots, 0, boxes.keypoints)


def _rotated(frames: native.Frames, header: Header, sizes: FrameSizes) -> tuple[Detections, Starts]:
    if _common_size(frames) < header.size:
        raise _Uneven
    frame_count = len(frames.starts) - 1
    header_bytes = np.empty((frame_count, header.records_start), np.uint8)
    frames.copy_slots(np.arange(frame_count + 1, dtype=np.int64), 0, header_bytes)
    headers = header_bytes.view(np.uint32)
    counts = headers[:, _COUNT_WORD].astype(np.int64)
    headers[:, _COUNT_WORD] = 0  # the one field in which they may differ
    if headers.tobytes() != headers[0].tobytes() * frame_count or counts.max() > header.capacity:
        raise _Uneven
    offsets = np.zeros(frame_count + 1, np.int64)
    counts.cumsum(out=offsets[1:])
    records = np.empty((offsets.item(-1), ROTATED_BOX.itemsize), np.uint8)
    frames.copy_slots(offsets, header.records_start, records)
    return _slots.rotated_boxes(records, 0, _limits(sizes, offsets, 0, frame_count)), offsets
