"""Data sets of generated JPEGs."""

import os
import shutil
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

import bbox_codec as bc

Size = tuple[int, int]

USUAL, TWELVE_MEGAPIXELS = (640, 480), (4032, 3024)


def label_rows(rng: Generator, count: int) -> Any:
    centres, sizes = rng.uniform(0.2, 0.8, (count, 2)), rng.uniform(0.02, 0.4, (count, 2))
    return np.column_stack([rng.integers(0, 80, count), centres, sizes])


def _jpeg(rng: Generator, size: Size) -> bytes:
    """Blotches and grain, at about the bits a pixel of a photograph."""
    blotches = cv2.resize(rng.integers(0, 200, (30, 40, 3), np.uint8), size)
    grain = rng.integers(0, 24, (size[1], size[0], 1), np.uint8)
    return cv2.imencode(".jpg", blotches + grain, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()


@cache
def _originals(size: Size) -> list[tuple[bytes, Any]]:
    rng = np.random.default_rng(0)
    sizes = [size if i % 3 else size[::-1] for i in range(128 if size == USUAL else 8)]
    return [(_jpeg(rng, each), label_rows(rng, rng.integers(1, 14))) for each in sizes]


def data_set(folder: Path, count: int, size: Size = USUAL) -> Path:
    """Pictures repeat after the first few, as links, so that a large set is quick to make."""
    images, labels = folder / "images", folder / "labels"
    images.mkdir(parents=True)
    labels.mkdir()
    originals = _originals(size)[:count]
    for i, (picture, rows) in enumerate(originals):
        (images / f"{i:06}.jpg").write_bytes(picture)
        bc.yolo.write_labels(labels / f"{i:06}.txt", rows)
    for i in range(len(originals), count):
        original = i % len(originals)
        os.link(images / f"{original:06}.jpg", images / f"{i:06}.jpg")
        shutil.copy(labels / f"{original:06}.txt", labels / f"{i:06}.txt")
    return folder
