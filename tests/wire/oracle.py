"""Payloads written and read with nothing but `struct`."""

import math
import struct

from hypothesis import strategies as st

RECORD = struct.Struct("<iiiifi")
ROWS = [(10, 5, 20, 10, 0.5, 2), (-3, -4, 5, 6, 0.25, 1)]

pixels = st.integers(-50, 700) | st.integers(-(2**23), 2**23)
scores = st.floats(width=32, allow_nan=False, allow_infinity=False)
records = st.lists(
    st.tuples(pixels, pixels, pixels, pixels, scores, st.integers(-(2**31), 2**31 - 1)), max_size=13
)
sizes = st.tuples(st.integers(1, 2000), st.integers(1, 2000))


def payload(rows, capacity=0, padding=b"\0"):
    body = b"".join(RECORD.pack(*row) for row in rows)
    return struct.pack("<I", len(rows)) + body.ljust(24 * capacity, padding)


def boxes(rows, width, height):
    def clamp(value, limit):
        return min(max(value, 0), limit)

    return [
        (
            clamp(x, width),
            clamp(y, height),
            clamp(x + w, width),
            clamp(y + h, height),
            score,
            class_id,
        )
        for x, y, w, h, score, class_id in rows
    ]


def rotated_payload(rows, capacity):
    """Each row is cx, cy, w, h, radians, score and class."""
    length = 32 + 32 * capacity
    header = struct.pack("<4sHH6I", b"OBV1", 1, 32, length, len(rows), capacity, 32, 32, 0)
    body = b"".join(struct.pack("<6fiI", *row, 0) for row in rows)
    return (header + body).ljust(length, b"\0")


def hull(row, width, height):
    cx, cy, w, h, radians = row[:5]
    cos, sin = abs(math.cos(radians)), abs(math.sin(radians))
    reach_x = (w * cos + h * sin) / 2
    reach_y = (w * sin + h * cos) / 2
    corners = cx - reach_x, cy - reach_y, cx + reach_x, cy + reach_y
    return [min(max(value, 0), limit) for value, limit in zip(corners, (width, height) * 2)]


def source_masks_payload(rows, masks, capacity):
    """`masks` is a uint8 array of (rows, height, width)."""
    _, height, width = masks.shape
    masks_offset = 16 * math.ceil((48 + 24 * capacity) / 16)
    length = masks_offset + capacity * height * width
    counts = length, len(rows), capacity, height, width
    sections = 48, 24, masks_offset, height * width
    header = struct.pack("<4sHH10I", b"MAS1", 1, 48, *counts, *sections, 0)
    body = b"".join(RECORD.pack(*row) for row in rows)
    return ((header + body).ljust(masks_offset, b"\0") + masks.tobytes()).ljust(length, b"\0")


def sectioned_payload(rows, capacity, masks=None, poses=None):
    """Unused slots are filled with ones, so that reading one of them shows."""
    data = payload(rows, capacity, b"\1")
    if masks is not None:
        data += masks.tobytes().ljust(160 * 160 * capacity, b"\1")
    if poses is not None:
        points = [struct.pack("<IIf", *point) for pose in poses for point in pose]
        data += b"".join(points).ljust(17 * 12 * capacity, b"\1")
    return data
