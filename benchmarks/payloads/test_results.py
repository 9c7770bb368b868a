"""What is done with detections afterwards: box formats, masks and text."""

import io

import cv2
import numpy as np

import bbox_codec as bc
from benchmarks.checks import fields_of
from benchmarks.parts import REST
from benchmarks.payloads import text
from benchmarks.payloads.inputs import mixed_frames, payload_of
from benchmarks.race import Race, pool, race
from benchmarks.tables import columns_in

WIDTH, HEIGHT = 1280, 720
# One product with this turns cx, cy, w and h into corners, exactly.
TO_CORNERS = np.float32([[1, 0, 1, 0], [0, 1, 0, 1], [-0.5, 0, 0.5, 0], [0, -0.5, 0, 0.5]])
TO_CORNER_PLANES = TO_CORNERS.T.copy()


def boxes(most: int) -> list:
    return pool(lambda rng: rng.random((rng.integers(2, most), 4), np.float32), 8e-6 * most)


@race("`geometry.convert`, up to {most:,} boxes in C order", most=[300, 200_000])
def test_convert_rows(most):
    others = {
        "NumPy": lambda rows: rows.dot(TO_CORNERS),
        "NumPy to planes": lambda rows: TO_CORNER_PLANES.dot(rows.T).T,
    }
    return Race(
        boxes(most),
        lambda rows: bc.geometry.convert(rows, "cxcywh", "xyxy"),
        others,
        parts={"looking for NaN": ".geometry._boxes.are_finite_rows", "the arithmetic": REST},
    )


@race("`geometry.convert`, up to 200,000 boxes in planes, as a batch has them")
def test_convert_planes():
    return Race(
        list(map(np.asfortranarray, boxes(200_000))),
        lambda rows: bc.geometry.convert(rows, "cxcywh", "xyxy"),
        {"NumPy": lambda rows: TO_CORNER_PLANES.dot(rows.T).T},
        parts={"the copy": ".geometry.planes.of_boxes", "the arithmetic": REST},
    )


def with_masks(rng) -> bc.Detections:
    found = bc.decode(payload_of(rng, 1, 20), WIDTH, HEIGHT)
    coarse = rng.integers(0, 256, (len(found), 9, 9), np.uint8)
    masks = [cv2.resize(mask, (160, 160)) for mask in coarse]
    return bc.Detections(found.xyxy, found.score, found.class_id, masks=masks, size=found.size)


def enlarge_with_opencv(found: bc.Detections):
    """Enlarges only the cells under each box, and one around them."""
    scale, above = 8, 280  # source pixels to a cell, and of padding above the picture
    out = np.zeros((len(found), HEIGHT, WIDTH), bool)
    for mask, target, (x1, y1, x2, y2) in zip(found.masks, out, found.xyxy.astype(int).tolist()):
        left, top = max(x1 // scale - 1, 0), (y1 + above) // scale - 1
        cells = mask[top : (y2 + above) // scale + 2, left : x2 // scale + 2]
        large = cv2.resize(cells.astype(np.float32), None, fx=scale, fy=scale)
        x, y = x1 - left * scale, y1 + above - top * scale
        np.greater(large[y : y + y2 - y1, x : x + x2 - x1], 127.5, out=target[y1:y2, x1:x2])
    return out


@race("`source_masks`, 1 to 20 masks at 1280x720")
def test_source_masks():
    inputs = pool(with_masks, megabytes_each=0.27)
    parts = {"zeroing the result": "numpy.zeros", "enlarging in C": ".geometry.masks._resample"}
    return Race(inputs, bc.Detections.source_masks, {"OpenCV": enlarge_with_opencv}, parts=parts)


def batches() -> list:
    return pool(lambda rng: bc.decode_batch(mixed_frames(rng, 2000), WIDTH, HEIGHT), 10)


@race("`export.write`, 100,000 boxes to {format}", format=["jsonl", "csv"])
def test_export(format):
    def writing_with(write):
        def job(batch):
            file = io.BytesIO()
            write(batch, file, format)
            return file

        return job

    def with_polars(batch, file, format):
        text.write(fields_of(batch), file, format)

    return Race(
        batches(),
        writing_with(bc.export.write),
        {"Polars": writing_with(with_polars)},
        parts={"making the text in C, and writing it": ".export._write._Table.add"},
        read=lambda file: columns_in(file.getvalue()),
    )


@race("`export.write`, 100,000 boxes as {kind}", kind=["a table", "COCO results"])
def test_other_formats(kind):
    format = "table" if kind == "a table" else "coco"
    return Race(batches(), lambda batch: bc.export.write(batch, io.BytesIO(), format))
