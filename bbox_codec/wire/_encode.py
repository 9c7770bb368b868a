"""Detections to a payload."""

import operator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._native import fault, lib, pointer
from ..detections import Detections
from ..geometry import Placement, xyxy_planes_to_xywh
from ..geometry import masks as _masks
from . import _layouts
from ._layouts import COUNT_SIZE, POSE_POINTS, RAW_BOX, ROTATED_BOX, Header


def encode(detections: Detections, *, capacity: int | None = None) -> bytes:
    """The payload that a device would send, with room for `capacity` detections.

    The layout follows from what `detections` holds. Corners and keypoints round to whole pixels.
    """
    if not isinstance(detections, Detections):
        raise TypeError(f"expected Detections, found {type(detections).__name__}")
    count = len(detections)
    capacity = count if capacity is None else operator.index(capacity)
    if not count <= capacity < 2**32:
        raise ValueError(f"expected a capacity from {count} to 2**32 - 1, found {capacity}")
    if detections.obb is not None:
        return _encode_rotated(detections, detections.obb, capacity)
    sections: dict[str, NDArray[Any]] = {"records": _records(detections)}
    if (masks := detections.masks) is not None:
        at_source_size = (detections.placement, detections.model_size) == (
            Placement(),
            masks.shape[:0:-1],
        )
        if at_source_size and detections.keypoints is None:
            return _encode_source_masks(sections["records"], masks, capacity)
        sections["masks"] = np.ascontiguousarray(_masks.to_payload(masks, at_source_size))
    if detections.keypoints is not None:
        sections["poses"] = _poses(detections.keypoints)
    parts: list[Any] = [count.to_bytes(COUNT_SIZE, "little")]
    for name, section in sections.items():
        parts += section, bytes((capacity - count) * _layouts.SECTIONS[name].itemsize)
    return b"".join(parts)


def _after_header(header: Header, records: NDArray[Any], masks: bytes = b"") -> bytes:
    head = header.pack() + records.tobytes()
    return (head.ljust(header.masks_start, b"\0") + masks).ljust(header.size, b"\0")


def _require(holds: NDArray[np.bool_], expected: str) -> None:
    if not holds.all():
        raise ValueError(f"expected {expected} in detection {np.argwhere(~holds)[0, 0]}")


def _records(detections: Detections) -> NDArray[np.uint8]:
    planes = np.rint(detections.xyxy.T).astype(np.float64, order="C")
    score = np.ascontiguousarray(detections.score, np.float32)
    class_id = np.ascontiguousarray(detections.class_id, np.int32)
    if planes.shape != (4, len(score)) or class_id.shape != score.shape:
        raise ValueError("expected xyxy, score and class_id to have one row for each detection")
    xyxy_planes_to_xywh(planes)
    records = np.empty(score.size * RAW_BOX.itemsize, np.uint8)
    result = lib.bbc_pack_boxes(
        pointer(planes), pointer(score), pointer(class_id), len(score), pointer(records)
    )
    if result < 0:
        code, index = fault(result)
        expected = "a finite score" if code == lib.BBC_NOT_FINITE else "a box that fits int32"
        raise ValueError(f"expected {expected} in detection {index}")
    return records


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
    records["obb"], records["score"], records["class_id"] = (
        obb,
        detections.score,
        detections.class_id,
    )
    header = Header(_layouts.ROTATED_MAGIC, len(obb), capacity)
    return _after_header(header, records)


def _encode_source_masks(records: NDArray[Any], masks: _masks.Masks, capacity: int) -> bytes:
    header = Header(_layouts.MASKS_MAGIC, len(masks), capacity, *masks.shape[1:])
    return _after_header(header, records, ((masks > 127) * np.uint8(255)).tobytes())
