"""Detections as text with Polars. As a program, it is the peer of `bbox-codec decode`."""

import sys
from typing import IO

import numpy as np
import polars

from benchmarks.payloads.peers import Found, decode_batch


def write(found: Found, file: IO[bytes], format: str) -> None:
    counts = np.diff(found["offsets"])
    columns = {"frame": np.arange(len(counts)).repeat(counts)}
    # Upright boxes of payloads are whole numbers, which are quicker to print as integers.
    columns |= zip(["x1", "y1", "x2", "y2"], found["xyxy"].T.astype(np.int32))
    table = polars.DataFrame(columns | {"score": found["score"], "class_id": found["class_id"]})
    if format == "csv":
        table.write_csv(file)
    else:
        table.write_ndjson(file)


if __name__ == "__main__":
    path, frame_bytes, format = sys.argv[1:]
    frames = np.memmap(path, np.uint8, "r").view(np.ndarray).reshape(-1, int(frame_bytes))
    write(decode_batch(frames, (1280, 720)), sys.stdout.buffer, format)
