"""Detections to a payload."""

import operator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._native.wire import pack_payload
from ..detections import Detections
from ..geometry import Placement
from ..geometry.masks import Masks, size_of, to_payload
from . import _layouts
from ._layouts import COUNT_SIZE, POSE_POINTS, RAW_BOX, ROTATED_BOX, Header


def encode(detections: Detections, *, capacity: int | None = None) -> bytes:
    """Makes the payload that a device would send. Its layout follows from what the detections hold.

    Corners and keypoints round to whole pixels, and padding is zero. No payload has a place for
    names or track ids.

    Args:
        detections: one frame's results.
        capacity: how many detections the payload has room for; by default, just these.

    Returns:
        The payload.

    Raises:
        ValueError: if the detections pass the capacity, or a value does not fit its field.
    """
    if not isinstance(detections, Detections):
        raise TypeError(f"expected Detections, found {type(detections).__name__}")
    count = len(detections.score)
    capacity = count if capacity is None else operator.index(capacity)
    if not count <= capacity < 2**32:
        raise ValueError(f"expected a capacity from {count} to 2**32 - 1, found {capacity}")
    if detections.obb is not None:
        return _encode_rotated(detections, detections.obb, capacity)
    packed = pack_payload(detections.xyxy, detections.score, detections.class_id)
    if detections.masks is None and detections.keypoints is None:
        return packed.ljust(COUNT_SIZE + capacity * RAW_BOX.itemsize, b"\0")
    return _encode_sections(detections, packed[COUNT_SIZE:], capacity)


def _encode_sections(detections: Detections, records: bytes, capacity: int) -> bytes:
    count = len(detections)
    sections: dict[str, Any] = {"records": records}
    if (masks := detections.masks) is not None:
        at_source_size = (
            detections.model_size == size_of(masks) and detections.placement == Placement()
        )
        if at_source_size and detections.keypoints is None:
            return _encode_source_masks(records, masks, capacity)
        sections["masks"] = np.ascontiguousarray(to_payload(masks, at_source_size))
    if detections.keypoints is not None:
        sections["poses"] = _poses(detections.keypoints)
    parts = [count.to_bytes(COUNT_SIZE, "little")]
    for name, section in sections.items():
        parts += section, bytes((capacity - count) * _layouts.SECTIONS[name].itemsize)
    return b"".join(parts)


def _after_header(header: Header, records: bytes, masks: bytes = b"") -> bytes:
    before_masks = (header.pack() + records).ljust(header.masks_start, b"\0")
    return (before_masks + masks).ljust(header.size, b"\0")


def _require(holds: NDArray[np.bool_], expected: str) -> None:
    if not holds.all():
        raise ValueError(f"expected {expected} in detection {np.argwhere(~holds)[0, 0]}")


def _poses(keypoints: NDArray[np.float32]) -> NDArray[Any]:
    if len(keypoints) and keypoints.shape[1] != POSE_POINTS:
        raise ValueError(f"a payload holds {POSE_POINTS} keypoints, found {keypoints.shape[1]}")
    pixels = np.rint(keypoints[..., :2])
    _require((pixels >= 0) & (pixels < 2.0**32), "keypoints that fit uint32")
    words = keypoints.astype(np.float32, order="C").view(np.uint32)
    words[..., :2] = pixels
    return words


def _encode_rotated(detections: Detections, obb: NDArray[np.float32], capacity: int) -> bytes:
    if detections.masks is not None or detections.keypoints is not None:
        raise ValueError(f"no payload layout holds {detections.layout}")
    _require(np.isfinite(obb).all(axis=1) & np.isfinite(detections.score), "a finite box and score")
    records = np.zeros(len(obb), ROTATED_BOX)
    records["obb"] = obb
    records["score"] = detections.score
    records["class_id"] = detections.class_id
    header = Header(_layouts.ROTATED_MAGIC, len(obb), capacity)
    return _after_header(header, records.tobytes())


def _encode_source_masks(records: bytes, masks: Masks, capacity: int) -> bytes:
    header = Header(_layouts.MASKS_MAGIC, len(masks), capacity, *masks.shape[1:])
    return _after_header(header, records, ((masks > 127) * np.uint8(255)).tobytes())
