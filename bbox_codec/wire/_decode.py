"""One payload to detections."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._native import byte_pointer, format_error, lib, pointer
from ..detections import Detections, adopt
from ..errors import FormatError
from ..geometry import (
    FEW_BOXES,
    Floats,
    Placement,
    ReusedPlanes,
    clamp_planes,
    corner_limits,
    obb_planes_to_hull,
    xywh_planes_to_xyxy,
)
from . import _layouts
from ._layouts import COUNT_SIZE, RAW_BOX, ROTATED_BOX, Header, Kind

Bytes = bytes | memoryview

_FLOAT32, _INT32, _UINT8 = np.dtype(np.float32), np.dtype(np.int32), np.dtype(np.uint8)
_NO_XYXY, _NO_SCORES, _NO_CLASSES = (
    np.empty((0, 4), _FLOAT32),
    np.empty(0, _FLOAT32),
    np.empty(0, _INT32),
)
_NOT_FINITE = "expected a finite {}, found NaN or infinity"
_unpack_payload = lib.bbc_unpack_payload

_Views = tuple[ReusedPlanes, Floats, NDArray[np.int32]]


class _Scratch:
    """One buffer, with its pointer and the views of it that each count of boxes needs.

    Making those anew would take a third of a frame's time. Results are copied out of the buffer.
    """

    def __init__(self) -> None:
        self._buffer = np.empty(6 * FEW_BOXES, _FLOAT32)
        self.pointer = pointer(self._buffer)
        self.views: list[_Views | None] = [None] * (FEW_BOXES + 1)

    def make_views(self, count: int) -> _Views:
        planes = self._buffer[: 6 * count].reshape(6, count)
        views = self.views[count] = ReusedPlanes(planes[:4]), planes[4], planes[5].view(_INT32)
        return views


# A call takes one out while it works, so no two threads ever share one.
_idle_scratch: list[_Scratch] = []


def decode(
    payload: Any, width: int | None = None, height: int | None = None, *, kind: Kind = "bbox"
) -> Detections:
    """Decodes one payload, clamping its boxes to the source's size if that is given.

    `payload` is any bytes-like object, a uint8 array or a pyneat tensor. Rows keep their stored
    order, and boxes without area are kept. Payloads with a magic number need no `kind`.
    """
    if kind != "bbox":
        return _decode_sections(
            payload if type(payload) is bytes else as_bytes(payload), width, height, kind
        )
    # What follows runs once for each frame of each camera, so every call in it is counted.
    data = payload if type(payload) is bytes else _pointer_to(payload)
    try:
        scratch = _idle_scratch.pop()
    except IndexError:
        scratch = _Scratch()
    try:
        count = _unpack_payload(data, len(data), scratch.pointer, FEW_BOXES)
        if count < 0 or width is None:  # a magic number reads as an impossible count
            return _decode_any(payload if data is payload else as_bytes(payload), width, height)
        size, limits = corner_limits(width, height, count)
        if not count:
            return adopt(_NO_XYXY.copy(), _NO_SCORES.copy(), _NO_CLASSES.copy(), size)
        corners, score, class_id = scratch.views[count] or scratch.make_views(count)
        return adopt(corners.clamped_xyxy(limits), score.copy(), class_id.copy(), size)
    finally:
        _idle_scratch.append(scratch)


def unpack(payload: Any) -> NDArray[Any]:
    """The records as stored: a structured view of the payload, which changes if that does.

    The fields are x, y, w, h, score and class_id, or obb, score and class_id for rotated boxes.
    """
    data = as_bytes(payload)
    if bytes(data[:4]) in _layouts.MAGICS:
        header = _whole_header(data)
        start, count, record = header.records_start, header.boxes, header.record
    else:
        start, count, record = COUNT_SIZE, _checked_count(data, "bbox"), RAW_BOX
    records: NDArray[Any] = np.frombuffer(data, record, count, start)
    first_score = start + 4 * (4 if record is RAW_BOX else 5)
    _refuse_non_finite(records["score"], "score", first_score, record.itemsize)
    return records


def as_bytes(payload: Any) -> Bytes:
    """The bytes of whatever holds a payload, without a copy where they are contiguous."""
    if isinstance(payload, np.ndarray):
        if payload.dtype.kind not in "iu" or payload.itemsize != 1:
            raise _not_bytes(payload.dtype)
        if payload.ndim != 1 and payload.size != max(payload.shape, default=0):
            raise TypeError(
                f"expected one payload, found an array of shape {payload.shape}: "
                "decode_batch takes rows of payloads, and BoxDecoder takes raw heads"
            )
        return payload.ravel().view(np.uint8).data
    try:
        view = memoryview(payload)
    except TypeError:
        return _tensor_bytes(payload)
    if view.itemsize != 1:
        raise _not_bytes(f"items of {view.itemsize} bytes")
    return view.cast("B") if view.c_contiguous and view.nbytes else view.tobytes()


def _pointer_to(payload: Any) -> Any:
    holder = type(payload)
    plain = holder is bytearray or (
        holder is np.ndarray and payload.dtype is _UINT8 and payload.strides == (1,)
    )
    return byte_pointer(payload if plain else as_bytes(payload))


def _tensor_bytes(tensor: Any) -> Bytes:
    # to_numpy goes first because it alone tells a raw head from a payload.
    for method in "to_numpy", "copy_payload_bytes", "to_bytes", "__array__":
        if hasattr(tensor, method):
            return as_bytes(getattr(tensor, method)())
    raise TypeError(f"expected a payload's bytes, found {type(tensor).__name__}")


def _not_bytes(found: object) -> TypeError:
    return TypeError(f"expected a payload's bytes, found {found}: decode raw heads with BoxDecoder")


def _decode_records(
    data: Bytes, start: int, count: int, width: int | None, height: int | None
) -> Detections:
    planes = np.empty((6, count), _FLOAT32)
    result = lib.bbc_unpack_boxes(byte_pointer(data), len(data), start, count, pointer(planes))
    if result < 0:
        raise format_error(result, {lib.BBC_NOT_FINITE: _NOT_FINITE.format("score")})
    xywh_planes_to_xyxy(planes)
    return _clamped(adopt(planes[:4].T, planes[4], planes[5].view(_INT32), None), width, height)


def _clamped(found: Detections, width: int | None, height: int | None) -> Detections:
    if width is not None or height is not None:
        count = len(found.score)
        found.size, limits = corner_limits(width, height, count if count <= FEW_BOXES else 1)
        clamp_planes(found.xyxy.T, limits)
    return found


def _decode_any(data: Bytes, width: int | None, height: int | None) -> Detections:
    if bytes(data[:4]) not in _layouts.MAGICS:
        return _decode_records(data, COUNT_SIZE, _checked_count(data, "bbox"), width, height)
    header = _whole_header(data)
    if header.magic == _layouts.MASKS_MAGIC:
        return _decode_source_masks(data, header, width, height)
    return _decode_rotated(data, header, width, height)


def _decode_sections(data: Bytes, width: int | None, height: int | None, kind: str) -> Detections:
    _layouts.slot_size(kind)
    if bytes(data[:4]) in _layouts.MAGICS:
        return _decode_any(data, width, height)
    count = _checked_count(data, kind)
    detections = decode(data, width, height)
    if len(detections.score) != count:
        raise FormatError("the payload changed while it was being decoded", byte=0)
    for name, (start, element) in _layouts.sections(kind, len(data)).items():
        if name == "masks":
            detections.masks = np.frombuffer(data, element, count, start).copy()
        elif name == "poses":
            detections.keypoints = keypoints_of(np.frombuffer(data, element, count, start))
    return detections


def keypoints_of(poses: NDArray[Any]) -> Floats:
    keypoints = poses.astype(_FLOAT32)
    keypoints[..., 2] = poses[..., 2].view(_FLOAT32)
    return keypoints


def _checked_count(data: Bytes, kind: str) -> int:
    if len(data) < COUNT_SIZE:
        raise FormatError(f"expected a count of 4 bytes, found {len(data)}", byte=len(data))
    if kind != "bbox":
        _layouts.sections(kind, len(data))
    slot_size = _layouts.slot_size(kind)
    count: int = lib.bbc_count_boxes(
        data if type(data) is bytes else byte_pointer(data), len(data), slot_size
    )
    if count < 0:
        expected = f"at most {(len(data) - COUNT_SIZE) // slot_size} boxes in {len(data)} bytes"
        found = int.from_bytes(data[:COUNT_SIZE], "little")
        raise format_error(
            count, {lib.BBC_BAD_COUNT: f"expected {expected}, found a count of {found}"}
        )
    return count


def _whole_header(data: Bytes) -> Header:
    header = _layouts.parse_header(data)
    if len(data) < header.size:
        raise FormatError(f"expected {header.size} bytes, found {len(data)}", byte=len(data))
    return header


def _decode_source_masks(
    data: Bytes, header: Header, width: int | None, height: int | None
) -> Detections:
    found = _decode_records(data, header.records_start, header.boxes, width, height)
    shape = header.boxes, header.mask_height, header.mask_width
    found.masks = np.ndarray(shape, np.uint8, data, header.masks_start).copy()
    found.placement, found.model_size = Placement(), (header.mask_width, header.mask_height)
    found.size = found.size or found.model_size
    return found


def _decode_rotated(
    data: Bytes, header: Header, width: int | None, height: int | None
) -> Detections:
    records = np.frombuffer(
        data, np.uint8, header.boxes * ROTATED_BOX.itemsize, header.records_start
    )
    return _clamped(rotated_boxes(records, header.records_start), width, height)


def rotated_boxes(records: NDArray[np.uint8], start: int) -> Detections:
    """Unclamped detections from the bytes of rotated records, found at byte `start`."""
    words = records.view(_FLOAT32).reshape(-1, ROTATED_BOX.itemsize // 4)
    planes = words.T[:7].copy()
    if lib.bbc_count_finite(pointer(planes), 6 * len(words)) < 6 * len(words):
        _refuse_non_finite(planes[:6].T, "box and score", start, ROTATED_BOX.itemsize)
    with np.errstate(over="ignore"):
        found = adopt(obb_planes_to_hull(planes).T, planes[5], planes[6].view(_INT32), None)
    found.obb = planes[:5].T
    return found


def _refuse_non_finite(values: Floats, name: str, start: int, stride: int) -> None:
    finite = np.isfinite(values)
    if not finite.all():
        row, *column = np.argwhere(~finite)[0].tolist()
        raise FormatError(_NOT_FINITE.format(name), byte=start + row * stride + 4 * sum(column))
