"""Payloads in plain Python and tuned NumPy. Like a user's own code, these check nothing.

Coordinates are kept as planes, one row for each: that is two to three times as fast as slices of
an (N, 4) array, and it is the memory order of our own batches.
"""

import struct
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.cameras import CAMERAS, Size

Array = NDArray[Any]
Found = dict[str, Any]

RECORD = struct.Struct("<iiiifi")
LIMITS = {size: np.array(size * 2, np.float32)[:, None] for size in CAMERAS}
ZERO = np.array(0, np.float32)  # NumPy would convert a Python number on every call
FRAMES_A_PIECE = 256  # its temporaries fit the second cache
ROTATED_HEADER = 32


# One payload


def struct_rows(payload: bytes, size: Size) -> list[tuple[Any, ...]]:
    """Conditional expressions clamp several times as fast as `min` and `max`."""
    width, height = size
    end = 4 + 24 * int.from_bytes(payload[:4], "little")
    rows = []
    for x, y, w, h, score, class_id in RECORD.iter_unpack(payload[4:end]):
        right = x + w
        bottom = y + h
        x1 = 0 if x < 0 else width if x > width else x
        y1 = 0 if y < 0 else height if y > height else y
        x2 = 0 if right < 0 else width if right > width else right
        y2 = 0 if bottom < 0 else height if bottom > height else bottom
        rows.append((x1, y1, x2, y2, score, class_id))
    return rows


def usual_struct_rows(payload: bytes, size: Size) -> list[tuple[Any, ...]]:
    width, height = size
    end = 4 + 24 * int.from_bytes(payload[:4], "little")
    rows = []
    for x, y, w, h, score, class_id in RECORD.iter_unpack(payload[4:end]):
        x1, x2 = min(max(x, 0), width), min(max(x + w, 0), width)
        y1, y2 = min(max(y, 0), height), min(max(y + h, 0), height)
        rows.append((x1, y1, x2, y2, score, class_id))
    return rows


def numpy_rows(payload: bytes, size: Size) -> Iterator[tuple[Any, ...]]:
    found = decode(payload, size)
    return zip(*found["xyxy"].T.tolist(), found["score"].tolist(), found["class_id"].tolist())


def decode(payload: Any, size: Size) -> Found:
    count = int.from_bytes(payload[:4], "little")
    words = np.ndarray((6, count), np.int32, payload, 4, (4, 24)).copy()
    planes = words[:4].astype(np.float32)
    far = planes[2:]
    far += planes[:2]
    np.maximum(planes, ZERO, out=planes)
    np.minimum(planes, LIMITS[size], out=planes)
    return {"xyxy": planes.T, "score": words[4].view(np.float32), "class_id": words[5]}


def decode_pose(payload: bytes, size: Size) -> Found:
    found = decode(payload, size)
    start = 4 + 24 * (len(payload) // 228)
    words = np.ndarray((len(found["score"]), 17, 3), np.int32, payload, start)
    found["keypoints"] = _keypoints(words)
    return found


def _keypoints(words: Array) -> Array:
    points = words.astype(np.float32)
    points[..., 2] = words[..., 2].view(np.float32)
    return points


def decode_segmentation(payload: bytes, size: Size) -> Found:
    found = decode(payload, size)
    start = 4 + 24 * (len(payload) // 25624)
    found["masks"] = np.ndarray((len(found["score"]), 160, 160), np.uint8, payload, start).copy()
    return found


def decode_rotated(payload: bytes, size: Size) -> Found:
    count = int.from_bytes(payload[12:16], "little")
    return _rotated(np.ndarray((count, 8), np.float32, payload, ROTATED_HEADER), size)


def _rotated(records: Array, size: Size) -> Found:
    planes = records.T.copy()
    centre, sides, angle = planes[:2], planes[2:4], planes[4]
    half = abs(sides * np.cos(angle))
    half += abs(sides[::-1] * np.sin(angle))
    half *= 0.5
    hull = np.concatenate([centre - half, centre + half])
    np.maximum(hull, ZERO, out=hull)
    np.minimum(hull, LIMITS[size], out=hull)
    class_id = planes[6].view(np.int32)
    return {"xyxy": hull.T, "score": planes[5], "class_id": class_id, "obb": planes[:5].T}


def select(found: Any, wanted: Array) -> Found:
    """From rows in C order, as `decode` gives them."""
    (rows,) = wanted.nonzero()
    xyxy = found.xyxy.take(rows, 0)
    return {"xyxy": xyxy, "score": found.score[rows], "class_id": found.class_id[rows]}


def above_half(found: Any) -> Found:
    return select(found, found.score > 0.5)


def drop_empty(found: Any) -> Found:
    planes = found.xyxy.T
    return select(found, (planes[2] > planes[0]) & (planes[3] > planes[1]))


def encode(found: Any) -> bytes:
    corners = np.rint(found.xyxy.T.copy())
    corners[2:] -= corners[:2]
    words = np.empty((6, len(found.score)), np.int32)
    words[:4] = corners
    words[4] = found.score.view(np.int32)
    words[5] = found.class_id
    return len(found.score).to_bytes(4, "little") + words.tobytes("F")


# Batches


def joined(payloads: list[bytes]) -> Array:
    return np.frombuffer(b"".join(payloads), np.uint8).reshape(len(payloads), -1)


def _used(section: Array, counts: Array, item_bytes: int) -> Array:
    """Each frame's first items as rows of int32. As opaque values, each moves in one copy."""
    items = section.view(f"V{item_bytes}")
    in_use = np.arange(items.shape[1], dtype=np.int32) < counts[:, None]
    return items[in_use].view(np.int32).reshape(-1, item_bytes // 4)


def _offsets(counts: Array) -> Array:
    offsets = np.zeros(len(counts) + 1, np.int64)
    counts.cumsum(out=offsets[1:])
    return offsets


def decode_batch(
    frames: Array | list[bytes], size: Size | Array, kept: Array | None = None
) -> Found:
    """In pieces, so that only the result is new memory. `size` may have a row for each frame."""
    is_list = isinstance(frames, list)
    starts = joined([payload[:4] for payload in frames]) if is_list else frames
    counts = starts.view(np.int32)[:, 0].copy()
    offsets = _offsets(counts)
    table = np.ndarray((6, offsets[-1]), np.float32, kept)
    bits = table.view(np.int32)
    for first in range(0, len(frames), FRAMES_A_PIECE):
        piece = slice(first, first + FRAMES_A_PIECE)
        some = joined(frames[piece]) if is_list else frames[piece]
        words = _used(some[:, 4:], counts[piece], 24).T
        rows = slice(offsets[first], offsets[first] + words.shape[1])
        bits[4:, rows] = words[4:]
        planes = table[:4, rows]
        planes[:] = words[:4]
        planes[2:] += planes[:2]
        if isinstance(size, tuple):
            planes.clip(ZERO, LIMITS[size], out=planes)
        else:
            limits = size[piece].T.astype(np.float32).repeat(counts[piece], axis=1)
            np.maximum(planes, ZERO, out=planes)
            np.minimum(planes[:2], limits, out=planes[:2])
            np.minimum(planes[2:], limits, out=planes[2:])
    return {"xyxy": table[:4].T, "score": table[4], "class_id": bits[5], "offsets": offsets}


def decode_batch_at_once(frames: Array, size: Size) -> Found:
    counts = frames.view(np.int32)[:, 0]
    words = _used(frames[:, 4:], counts, 24).T
    planes = words[:4].astype(np.float32, order="C")
    planes[2:] += planes[:2]
    planes.clip(ZERO, LIMITS[size], out=planes)
    score = words[4].view(np.float32)
    return {"xyxy": planes.T, "score": score, "class_id": words[5], "offsets": _offsets(counts)}


def decode_pose_batch(payloads: list[bytes], size: Size) -> Found:
    frames = joined(payloads)
    start = 4 + 24 * (frames.shape[1] // 228)
    found = decode_batch_at_once(frames[:, :start], size)
    words = _used(frames[:, start:], frames.view(np.int32)[:, 0], 204)
    found["keypoints"] = _keypoints(words.reshape(-1, 17, 3))
    return found


def decode_rotated_batch(payloads: list[bytes], size: Size) -> Found:
    frames = joined(payloads)
    counts = frames.view(np.int32)[:, 3]
    records = _used(frames[:, ROTATED_HEADER:], counts, 32).view(np.float32)
    return _rotated(records, size) | {"offsets": _offsets(counts)}


def read_pieces(path: Any, frame_bytes: int) -> Iterator[Array]:
    """Frames of a recording, in one buffer that is refilled."""
    frames = np.empty((FRAMES_A_PIECE, frame_bytes), np.uint8)
    with open(path, "rb", buffering=0) as file:
        while byte_count := file.readinto(frames):
            yield frames[: byte_count // frame_bytes]
