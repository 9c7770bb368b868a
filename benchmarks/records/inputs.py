"""Tables to store as records. Fashion-MNIST is Debian's, or the files in FASHION_MNIST_DIR."""

import os
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import deflate
import numpy as np
from numpy.random import Generator

import bbox_codec as bc
from bbox_codec.tfrecord import Fixed, Ragged, Raw, Writer

FASHION = Path(os.environ.get("FASHION_MNIST_DIR", "/usr/share/datasets/fashion-mnist"))
SEEDS = (0, 1)  # two files of most tables overflow the processor's caches


class Table(NamedTuple):
    columns: dict[str, Any]
    schema: dict[str, Any]
    batch_size: int


def _fashion(rng: Generator) -> Table:
    images, labels = bc.idx.load("fashion-mnist", "train", FASHION)
    order = rng.permutation(len(labels))
    sizes = {"height": 28, "width": 28, "depth": 1}
    columns = {name: np.full(len(labels), size) for name, size in sizes.items()}
    columns["label"] = labels[order]
    schema = dict.fromkeys(columns, Fixed(np.int64)) | {"image_raw": Raw(np.uint8, (28, 28))}
    return Table(columns | {"image_raw": images[order]}, schema, 4096)


def _tiny(rng: Generator) -> Table:
    return Table({"label": rng.integers(0, 999, 100_000)}, {"label": Fixed(np.int64)}, 4096)


def _tokens(rng: Generator) -> Table:
    tokens = [rng.integers(0, 50_000, length) for length in rng.integers(1, 1000, 10_000)]
    return Table({"tokens": tokens}, {"tokens": Ragged(np.int64)}, 32)


def _jpeg(rng: Generator) -> bytes:
    pixels = cv2.resize(rng.integers(0, 256, (70, 90, 3), np.uint8), (640, 480))
    return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 88])[1].tobytes()


def _with_boxes(rng: Generator, pictures: list[bytes]) -> Table:
    counts = rng.integers(1, 30, len(pictures))
    corners = "xmin", "ymin", "xmax", "ymax"
    columns = {name: [rng.random(count, np.float32) for count in counts] for name in corners}
    columns["label"] = [rng.integers(1, 81, count) for count in counts]
    schema = dict.fromkeys(corners, Ragged(np.float32)) | {"label": Ragged(np.int64)}
    return Table(columns | {"image": pictures}, schema | {"image": Fixed(bytes)}, 64)


_MAKERS = {
    "Fashion-MNIST": _fashion,
    "tiny records": _tiny,
    "token lists": _tokens,
    "100 KB JPEGs": lambda rng: _with_boxes(rng, [_jpeg(rng) for _ in range(500)]),
    "30 MB records": lambda rng: _with_boxes(rng, [rng.bytes(30_000_000) for _ in range(3)]),
}


@cache
def tables(data: str) -> list[Table]:
    return [_MAKERS[data](np.random.default_rng(seed)) for seed in SEEDS]


def write(path: Path, table: Table) -> Path:
    with Writer(path) as writer:
        writer.write_batch(table.columns, table.schema)
    return path


def gzipped(path: Path) -> Path:
    """At gzip's usual level."""
    packed = path.with_suffix(".gz")
    packed.write_bytes(deflate.gzip_compress(path.read_bytes(), 6))
    return packed


def shards(path: Path, count: int) -> tuple[Path, ...]:
    """The file's records, dealt into so many files."""
    paths = tuple(path.with_suffix(f".{index}") for index in range(count))
    for index, part in enumerate(paths):
        with Writer(part) as writer:
            for record in bc.tfrecord.read_records(path, shard=(index, count)):
                writer.write(record)
    return paths


def record_files(folder: Path, data: str) -> list[Path]:
    return [write(folder / f"{i}.tfrecord", table) for i, table in enumerate(tables(data))]
