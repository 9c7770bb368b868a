"""One payload to detections."""

from collections import deque
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._choices import Kind
from .._native import wire as native
from ..detections import Detections, adopt
from ..errors import FormatError
from ..geometry import Floats, Placement, Size
from ..geometry.planes import FEW_BOXES, clamp, corner_limits, row_limits, sides_to_corners
from ..geometry.sizes import Side
from . import _layouts, _slots
from ._holders import Bytes, Payload, as_bytes
from ._layouts import COUNT_SIZE, POSE_POINTS, RAW_BOX, ROTATED_BOX, Header

_FLOAT32 = np.dtype(np.float32)
_UINT8 = np.dtype(np.uint8)
_ZEROS = np.zeros((FEW_BOXES, 4), np.float32)

# The first rows of xywh, origins, zeros, score and class_id. A plain tuple unpacks fastest.
_Views = tuple[Floats, Floats, Floats, Floats, NDArray[np.int32]]


class _Scratch(native.Unpacker):
    """Keeps the views for each count, since making them anew would add a third to the time."""

    __slots__ = ("views",)

    def __init__(self) -> None:
        super().__init__(FEW_BOXES)
        self.views: list[_Views | None] = [None] * (FEW_BOXES + 1)

    def make_views(self, count: int) -> _Views:
        rows = slice(count)
        views = (
            self.xywh[rows],
            self.origins[rows],
            _ZEROS[rows],
            self.score[rows],
            self.class_id[rows],
        )
        self.views[count] = views
        return views


# A call takes one out while it works, so no two threads ever share one.
_idle_scratch: deque[_Scratch] = deque()  # a list would free its memory each time it emptied


def decode(
    payload: Payload, width: Side | None = None, height: Side | None = None, *, kind: Kind = "bbox"
) -> Detections:
    """Decodes one payload. Rows keep their stored order, and boxes without area are kept.

    Args:
        payload: any bytes-like object, a uint8 array or a pyneat tensor.
        width: the source picture's width. Without a size, boxes are not clamped.
        height: the source picture's height.
        kind: what follows the boxes. A payload with a magic number needs none.

    Returns:
        The detections, which share no memory with the payload.

    Raises:
        FormatError: if the payload is damaged, or its length does not fit `kind`.
        TypeError: if it is not bytes, such as a raw head.
        ValueError: for a size that is not in whole pixels, or an unknown `kind`.
    """
    if kind != "bbox":
        return _decode_sections(as_bytes(payload), width, height, kind)
    # What follows runs once for each frame of each camera, so every call in it is counted.
    data = payload if type(payload) is bytes else _plain(payload)
    try:
        scratch = _idle_scratch.pop()
    except IndexError:
        scratch = _Scratch()
    try:
        count = scratch.unpack(data)
        if count < 0 or width is None:  # a magic number reads as an impossible count
            return _decode_any(as_bytes(data), width, height)
        boxes, origins, zeros, score, class_id = scratch.views[count] or scratch.make_views(count)
        size, limits = row_limits(width, height)
        if not count:
            return adopt(boxes.copy(), score.copy(), class_id.copy(), size)
        sides_to_corners(origins, boxes)
        return adopt(clamp(boxes, limits[:count], zeros), score.copy(), class_id.copy(), size)
    finally:
        _idle_scratch.append(scratch)


def unpack(payload: Payload) -> NDArray[np.void]:
    """Shows a payload's records as they are stored.

    Args:
        payload: as for `decode`.

    Returns:
        A structured view, which changes if the payload does. Its fields are x, y, w, h, score and
        class_id, or obb, score and class_id for rotated boxes.

    Raises:
        FormatError: if the payload is damaged.
        TypeError: if it is not bytes.
    """
    data = as_bytes(payload)
    if _layouts.has_magic(data):
        header = _whole_header(data)
        start = header.records_start
        records = np.frombuffer(data, header.record, header.boxes, start)
    else:
        start = COUNT_SIZE
        records = np.frombuffer(data, RAW_BOX, native.count_boxes(data, RAW_BOX.itemsize), start)
    score_offset = 4 * (4 if records.dtype is RAW_BOX else 5)
    _slots.refuse_non_finite(records["score"], "score", start + score_offset, records.itemsize)
    return records


def _plain(payload: Any) -> native.Bytes:
    """The payload itself if C can read it as it is, which is quicker than any view of it."""
    holder = type(payload)
    is_flat_array = holder is np.ndarray and payload.dtype is _UINT8 and payload.strides == (1,)
    plain: native.Bytes = payload if is_flat_array or holder is bytearray else as_bytes(payload)
    return plain


def _limits(width: Side | None, height: Side | None) -> tuple[Size | None, Floats | None]:
    if width is None and height is None:
        return None, None
    return corner_limits(width, height)


def _decode_any(data: Bytes, width: Side | None, height: Side | None) -> Detections:
    size, limits = _limits(width, height)
    if not _layouts.has_magic(data):
        found = _upright(data, COUNT_SIZE, native.count_boxes(data, RAW_BOX.itemsize), limits)
        found.size = size
        return found
    header = _whole_header(data)
    if header.magic == _layouts.MASKS_MAGIC:
        found = _with_source_masks(data, header, limits)
    else:
        start = header.records_start
        records = np.ndarray((header.boxes, ROTATED_BOX.itemsize), _UINT8, data, start)
        found = _slots.rotated_boxes(records, start, limits)
    found.size = size or found.model_size
    return found


def _upright(data: Bytes, start: int, count: int, limits: Floats | None) -> Detections:
    unpacked = native.unpack_records(data, start, count)
    _slots.to_corners(unpacked[:4], limits)
    return _slots.upright_boxes(unpacked)


def _with_source_masks(data: Bytes, header: Header, limits: Floats | None) -> Detections:
    found = _upright(data, header.records_start, header.boxes, limits)
    shape = header.boxes, header.mask_height, header.mask_width
    found.masks = np.ndarray(shape, np.uint8, data, header.masks_start).copy()
    found.placement = Placement()
    found.model_size = header.mask_width, header.mask_height
    return found


def _decode_sections(data: Bytes, width: Side | None, height: Side | None, kind: str) -> Detections:
    slot_size = _layouts.slot_size(kind)
    if _layouts.has_magic(data):
        return _decode_any(data, width, height)
    sections = _layouts.extra_sections(kind, len(data)) if len(data) >= COUNT_SIZE else ()
    count = native.count_boxes(data, slot_size)
    found = decode(data, width, height)
    if len(found.score) != count:
        raise FormatError("the payload changed while it was being decoded", byte=0)
    for name, start, element in sections:
        if name == "masks":
            found.masks = np.ndarray((count, *element.shape), _UINT8, data, start).copy()
        else:
            found.keypoints = np.empty((count, POSE_POINTS, 3), _FLOAT32)
            native.unpack_points(data, start, found.keypoints)
    return found


def _whole_header(data: Bytes) -> Header:
    header = _layouts.parse_header(data)
    if len(data) < header.size:
        raise FormatError(f"expected {header.size} bytes, found {len(data)}", byte=len(data))
    return header
