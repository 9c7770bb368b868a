"""IDX files of Fashion-MNIST's 60,000 images."""

import struct

import deflate
import numpy as np
from isal import igzip, isal_zlib

import bbox_codec as bc
from benchmarks.parts import REST
from benchmarks.race import Race, pool, race
from benchmarks.records.inputs import FASHION, gzipped, tables

GZIP_WINDOW = 31
READING = {"reading, and any inflating": "._io.Stream.read_full"}
WRITING = {"writing, and any deflating": ".idx._format.write_values"}


def image_sets() -> list:
    return [table.columns["image_raw"] for table in tables("Fashion-MNIST")]


def idx_files(folder) -> list:
    paths = [folder / f"images{i}" for i in range(len(image_sets()))]
    for path, images in zip(paths, image_sets()):
        bc.idx.write(path, images)
    return paths


def as_images(content):
    return np.frombuffer(content, np.uint8, offset=16).reshape(-1, 28, 28)


@race("`idx.read`, Fashion-MNIST, plain")
def test_read_plain(folder):
    def numpy(path):
        return np.fromfile(path, np.uint8, offset=16).reshape(-1, 28, 28)

    return Race(idx_files(folder), bc.idx.read, {"NumPy": numpy}, parts=READING)


@race("`idx.read`, {kind}", kind=["10,000 labels", "10 million floats"])
def test_read_others(folder, kind):
    paths = [folder / "a", folder / "b"]
    rng = np.random.default_rng(0)
    for path in paths:
        is_small = "labels" in kind
        values = rng.integers(0, 10, 10_000) if is_small else rng.random(10**7, np.float32)
        bc.idx.write(path, values)

    def numpy(path):
        with open(path, "rb", buffering=0) as file:
            type_code, count = struct.unpack(">2xBxI", file.read(8))
            values = np.empty(count, np.uint8 if type_code == 8 else np.float32)
            file.readinto(values)
        if values.itemsize > 1:
            values[:] = values.view(">f4")
        return values

    parts = {
        "reading, and any inflating": "._io.Stream.read_full .idx._format.read_bytes",
        "checks and byte order": REST,
    }
    return Race(paths, bc.idx.read, {"NumPy": numpy}, parts=parts)


@race("`idx.write`, Fashion-MNIST, plain")
def test_write_plain(folder):
    path = folder / "images"

    def plain(images):
        with open(path, "wb") as file:
            file.writelines([struct.pack(">4I", 0x803, *images.shape), images])

    def take_file(_):
        content = np.fromfile(path, np.uint8)
        path.unlink()
        return {"bytes": content}

    return Race(
        image_sets(),
        lambda images: bc.idx.write(path, images),
        {"`file.write`": plain},
        parts=WRITING,
        read=take_file,
        between=lambda: path.unlink(missing_ok=True),
    )


@race("`idx.read`, Fashion-MNIST, gzip")
def test_read_gzip(folder):
    def isal(path):
        with igzip.open(path) as file:
            _, *shape = struct.unpack(">4I", file.read(16))
            images = np.empty(shape, np.uint8)
            file.readinto(images.reshape(-1))
        return images

    def libdeflate(path):
        return as_images(deflate.gzip_decompress(path.read_bytes()))

    paths = [gzipped(path) for path in idx_files(folder)]
    return Race(paths, bc.idx.read, {"ISA-L": isal, "libdeflate": libdeflate}, parts=READING)


@race("`idx.write`, Fashion-MNIST, gzip")
def test_write_gzip(folder):
    path = folder / "images.gz"

    def ours(images):
        bc.idx.write(path, images)

    def isal(images):
        compressor = isal_zlib.compressobj(1, wbits=GZIP_WINDOW)
        with open(path, "wb") as file:
            file.write(compressor.compress(struct.pack(">4I", 0x803, *images.shape)))
            for piece in np.array_split(images, 100):
                file.write(compressor.compress(piece))
            file.write(compressor.flush())

    def take_file(_):
        content = deflate.gzip_decompress(path.read_bytes())
        path.unlink()
        return {"bytes": np.frombuffer(content, np.uint8)}

    # Replacing a file would time the file system's freeing of the old one.
    return Race(
        image_sets(),
        ours,
        {"ISA-L": isal},
        parts=WRITING,
        read=take_file,
        between=lambda: path.unlink(missing_ok=True),
    )


@race("`idx.one_hot`, 60,000 labels")
def test_one_hot():
    identity = np.eye(10, dtype=np.float32)
    return Race(
        pool(lambda rng: rng.integers(0, 10, 60_000, np.uint8), megabytes_each=2.4),
        lambda labels: bc.idx.one_hot(labels, 10),
        {"NumPy": lambda labels: identity.take(labels, 0)},
        floor=("filling the result", lambda labels: np.ones((len(labels), 10), np.float32)),
    )


@race("`idx.load`, Fashion-MNIST's {split} split", split=["test", "train"])
def test_load(split):
    prefix = "train" if split == "train" else "t10k"

    def libdeflate(folder):
        images = deflate.gzip_decompress((folder / f"{prefix}-images-idx3-ubyte.gz").read_bytes())
        labels = deflate.gzip_decompress((folder / f"{prefix}-labels-idx1-ubyte.gz").read_bytes())
        return as_images(images), np.frombuffer(labels, np.uint8, offset=8)

    return Race(
        [FASHION],
        lambda folder: bc.idx.load("fashion-mnist", split, folder),
        {"libdeflate": libdeflate},
        parts=READING,
        read=lambda arrays: dict(zip(["images", "labels"], arrays)),
    )
