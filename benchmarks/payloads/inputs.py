"""Generated payloads."""

from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

import bbox_codec as bc

Frames = NDArray[np.uint8]

CAPACITY = 100
FRAME_BYTES = 4 + 24 * CAPACITY
FRAME_MEGABYTES = FRAME_BYTES / 1e6
EXTRAS = {
    "pose": ("keypoints", (17, 3)),
    "segmentation": ("masks", (160, 160)),
    "rotated": ("obb", (5,)),
}
EXTRAS_CAPACITY = 20


def frames_of(rng: Generator, counts: Any, capacity: int = CAPACITY) -> Frames:
    """(frames, 4 + 24 * capacity), with boxes that partly overhang the picture."""
    counts = np.array(counts, np.int32)
    records = rng.integers(-20, 700, (len(counts), capacity, 6), dtype=np.int32)
    records[..., 2:4] = abs(records[..., 2:4])
    records[..., 4] = rng.random(records.shape[:2], np.float32).view(np.int32)
    records[..., 5] %= 80
    records[np.arange(capacity) >= counts[:, None]] = 0
    return np.column_stack([counts, records.reshape(len(counts), -1)]).view(np.uint8)


def mixed_frames(rng: Generator, count: int) -> Frames:
    return frames_of(rng, rng.integers(0, CAPACITY + 1, count))


def payload_of(rng: Generator, fewest: int, most: int) -> bytes:
    return frames_of(rng, [rng.integers(fewest, most + 1)], most).tobytes()


def payload_with_extras(rng: Generator, kind: str) -> bytes:
    boxes = bc.decode(payload_of(rng, 1, EXTRAS_CAPACITY), 1280, 720)
    name, shape = EXTRAS[kind]
    extras = {name: rng.integers(0, 256, (len(boxes), *shape), np.uint8)}
    found = bc.Detections(boxes.xyxy, boxes.score, boxes.class_id, **extras)
    return bc.encode(found, capacity=EXTRAS_CAPACITY)
