"""Payloads written and read with nothing but `struct`."""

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
