"""Uses Debian's dataset-fashion-mnist, or the same files in the folder FASHION_MNIST_DIR."""

import gzip
import os
from functools import cache
from pathlib import Path
from unittest import mock

import cv2
import idx2numpy
import numpy as np
import tensorflow as tf
from google.protobuf import descriptor_pool

import bbox_codec as bc
from bbox_codec.tfrecord import Fixed, Ragged, Raw, Writer
from benchmarks.race import OURS, equal, measure_memory, race

# It declares TensorFlow's messages again, so it needs a pool of its own.
with mock.patch.object(descriptor_pool, "Default", cache(descriptor_pool.DescriptorPool)):
    import tfrecord
    from tfrecord.tools.tfrecord2idx import create_index

FASHION = Path(os.environ.get("FASHION_MNIST_DIR", "/usr/share/datasets/fashion-mnist"))
IMAGES = FASHION / "train-images-idx3-ubyte.gz"
DATA = ["Fashion-MNIST", "100 KB records"]
TF_TYPES = {"i": tf.int64, "f": tf.float32, "S": tf.string}


def jpeg(rng):
    pixels = cv2.resize(rng.integers(0, 256, (70, 90, 3), np.uint8), (640, 480))
    return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 88])[1].tobytes()


@cache
def table(data):
    """Columns, their schema, and a batch size."""
    rng = np.random.default_rng(0)
    if data == "Fashion-MNIST":
        images, labels = bc.idx.load("fashion-mnist", "train", FASHION)
        sizes = {
            name: np.full(len(labels), n)
            for name, n in {"height": 28, "width": 28, "depth": 1}.items()
        }
        schema = dict.fromkeys([*sizes, "label"], Fixed(np.int64)) | {
            "image_raw": Raw(np.uint8, (28, 28))
        }
        return sizes | {"label": labels, "image_raw": images}, schema, 4096
    if data == "tiny records":
        return {"label": rng.integers(0, 999, 200_000)}, {"label": Fixed(np.int64)}, 4096
    if data == "token lists":
        tokens = [rng.integers(0, 50_000, n) for n in rng.integers(1, 1000, 10_000)]
        return {"tokens": tokens}, {"tokens": Ragged(np.int64)}, 32
    rows, size = (6, 30_000_000) if data == "30 MB records" else (1000, 100_000)
    blob = (lambda: jpeg(rng)) if data == "100 KB JPEGs" else lambda: rng.bytes(size)
    counts, corners = rng.integers(1, 30, rows), ("xmin", "ymin", "xmax", "ymax")
    columns = {name: [rng.random(n, np.float32) for n in counts] for name in corners}
    columns |= {
        "label": [rng.integers(1, 81, n) for n in counts],
        "image": [blob() for _ in counts],
    }
    schema = dict.fromkeys(corners, Ragged(np.float32)) | {
        "label": Ragged(np.int64),
        "image": Fixed(bytes),
    }
    return columns, schema, 64


def written(folder, data, name="a.tfrecord"):
    columns, schema, _ = table(data)
    with Writer(folder / name) as writer:
        writer.write_batch(columns, schema)
    return str(folder / name)


def python_rows(data):
    columns, schema, _ = table(data)
    lists = {
        name: [row.tobytes() for row in column]
        if isinstance(schema[name], Raw)
        else column.tolist()
        if isinstance(column, np.ndarray)
        else column
        for name, column in columns.items()
    }
    return [dict(zip(lists, values)) for values in zip(*lists.values())]


@race("IDX, Fashion-MNIST, {form}", ["NumPy", "idx2numpy"], form=["gzip", "plain"], rounds=9)
def test_idx(folder, form):
    plain = folder / "images"
    plain.write_bytes(gzip.decompress(IMAGES.read_bytes()))

    def unzipped():
        with gzip.open(IMAGES) as file:
            return [np.frombuffer(file.read(), np.uint8, offset=16)]

    path, opener = (IMAGES, gzip.open) if form == "gzip" else (plain, open)

    def with_idx2numpy():
        with opener(path, "rb") as file:
            return [idx2numpy.convert_from_file(file)]

    numpy = unzipped if form == "gzip" else lambda: [np.fromfile(plain, np.uint8, offset=16)]
    return {OURS: lambda: [bc.idx.read(path)], "NumPy": numpy, "idx2numpy": with_idx2numpy}


@race(
    "Writing IDX, Fashion-MNIST, gzip",
    ["gzip, level 1"],
    rounds=3,
    same=lambda *paths: equal(*([bc.idx.read(p)] for p in paths)),
)
def test_idx_write(folder):
    images, header = bc.idx.read(IMAGES), gzip.decompress(IMAGES.read_bytes())[:16]

    def with_gzip():
        with gzip.open(folder / "b.gz", "wb", compresslevel=1) as file:
            file.writelines([header, images.data])
        return folder / "b.gz"

    return {
        OURS: lambda: bc.idx.write(folder / "a.gz", images) or folder / "a.gz",
        "gzip, level 1": with_gzip,
    }


def last_batch(batches):
    """Reads them all, and returns the last one's values for comparison."""
    for batch in batches:  # noqa: B007
        pass
    return [getattr(batch[name], "values", batch[name]) for name in sorted(batch)]


def same_columns(ours, theirs):
    for mine, other in zip(ours, theirs, strict=True):
        other = other.numpy()
        assert (
            mine == other.tolist()
            if isinstance(mine, list)
            else np.array_equal(mine.ravel(), other.ravel())
        )


def tf_data(path, schema, batch_size, tuned):
    features = {
        name: tf.io.RaggedFeature(TF_TYPES[spec.dtype.kind])
        if isinstance(spec, Ragged)
        else tf.io.FixedLenFeature(
            (), tf.string if isinstance(spec, Raw) else TF_TYPES[spec.dtype.kind]
        )
        for name, spec in schema.items()
    }

    def parse(records):
        parsed = tf.io.parse_example(records, features)
        return parsed | {
            n: tf.io.decode_raw(parsed[n], tf.uint8) for n in schema if isinstance(schema[n], Raw)
        }

    records = tf.data.TFRecordDataset(
        path, "GZIP" if path.endswith(".gz") else "", buffer_size=2**20
    )
    if not tuned:
        return records.batch(batch_size).map(parse)
    return records.batch(batch_size).map(parse, tf.data.AUTOTUNE).prefetch(tf.data.AUTOTUNE)


def batch_jobs(folder, data, form):
    path, (_, schema, batch_size) = written(folder, data), table(data)
    if form == "GZIP":  # as TensorFlow writes it
        with tf.io.TFRecordWriter(path + ".gz", "GZIP") as writer:
            for record in bc.tfrecord.read_records(path):
                writer.write(record)
        path += ".gz"
    serial, parallel = (tf_data(path, schema, batch_size, tuned) for tuned in (False, True))
    return {
        OURS: lambda: last_batch(bc.tfrecord.read_batches(path, schema, batch_size)),
        "tf.data": lambda: last_batch(serial),
        "tf.data on all cores": lambda: last_batch(parallel),
    }


BATCHED = {"peers": ["tf.data", "tf.data on all cores"], "same": same_columns, "rounds": 5}
test_batches = race("`read_batches`, {data}, {form}", **BATCHED, data=DATA, form=["plain", "GZIP"])(
    batch_jobs
)
test_other_batches = race(
    "`read_batches`, {data}",
    **BATCHED,
    data=["tiny records", "token lists", "30 MB records"],
    form=["plain"],
)(batch_jobs)


test_jpeg_batches = race(
    "`read_batches`, {data}, {form}", **BATCHED, data=["100 KB JPEGs"], form=["GZIP"]
)(batch_jobs)


def same_examples(ours, theirs):
    for mine, other in zip(ours, theirs, strict=True):
        assert mine == [other] if isinstance(mine, list) else np.array_equal(mine, other)


@race("`read_examples`, {data}", ["tfrecord"], same=same_examples, rounds=5, data=DATA)
def test_examples(folder, data):
    path = written(folder, data)
    return {
        OURS: lambda: last_batch(bc.tfrecord.read_examples(path)),
        "tfrecord": lambda: last_batch(tfrecord.tfrecord_loader(path, None)),
    }


@race("`parse_example`, one of Fashion-MNIST", ["protobuf, to arrays"], same=equal)
def test_one_example(folder):
    record = next(bc.tfrecord.read_records(written(folder, "Fashion-MNIST")))

    def with_protobuf():
        found = {}
        for name, feature in tf.train.Example.FromString(record).features.feature.items():
            values = getattr(feature, kind := feature.WhichOneof("kind")).value
            found[name] = list(values) if kind == "bytes_list" else np.array(values, np.int64)
        return found["label"], found["image_raw"]

    def ours():
        found = bc.tfrecord.parse_example(record)
        return found["label"], found["image_raw"]

    return {OURS: ours, "protobuf, to arrays": with_protobuf}


@race("`read_records`, {data}", ["tfrecord, no checksums", "TensorFlow"], rounds=5, data=DATA)
def test_records(folder, data):
    path = written(folder, data)
    return {
        OURS: lambda: [sum(map(len, bc.tfrecord.read_records(path)))],
        "tfrecord, no checksums": lambda: [
            sum(len(bytes(r)) for r in tfrecord.tfrecord_iterator(path))
        ],
        "TensorFlow": lambda: [sum(map(len, tf.compat.v1.io.tf_record_iterator(path)))],
    }


@race("`RecordFile`, indexing Fashion-MNIST", ["tfrecord"], rounds=5)
def test_index(folder):
    path, index = written(folder, "Fashion-MNIST"), folder / "index"
    return {
        OURS: lambda: [bc.tfrecord.RecordFile(path).write_index(index), index.read_text()],
        "tfrecord": lambda: [create_index(path, index), index.read_text()],
    }


@race("`RecordFile`, 10,000 random records", ["seek and read, no checksums"])
def test_random_access(folder):
    records = bc.tfrecord.RecordFile(path := written(folder, "Fashion-MNIST"))
    records.write_index(folder / "index")
    index, order = (
        np.loadtxt(folder / "index", int).tolist(),
        np.random.default_rng(0).integers(0, 60000, 10000).tolist(),
    )

    def by_hand():
        with open(path, "rb") as file:
            return [
                sum(len(file.seek(index[i][0] + 12) and file.read(index[i][1] - 16)) for i in order)
            ]

    return {
        OURS: lambda: [sum(len(records[i]) for i in order)],
        "seek and read, no checksums": by_hand,
    }


@race("`one_hot`, 60,000 labels", ["NumPy"])
def test_one_hot(_):
    labels = table("Fashion-MNIST")[0]["label"]
    return {
        OURS: lambda: [bc.idx.one_hot(labels, 10)],
        "NumPy": lambda: [np.eye(10, dtype=np.float32)[labels]],
    }


def tensorflow_reads_the_same(*paths):
    ours, theirs = (
        list(map(tf.train.Example.FromString, tf.compat.v1.io.tf_record_iterator(p))) for p in paths
    )
    assert ours == theirs


def kinds_of(data):
    names = {"i": "int64_list", "f": "float_list"}
    return {
        n: "bytes_list" if isinstance(s, Raw) else names.get(s.dtype.kind, "bytes_list")
        for n, s in table(data)[1].items()
    }


def new_file(folder, name):
    """Replacing a file would time the file system's freeing of the old one."""
    (folder / name).unlink(missing_ok=True)
    return str(folder / name)


WRITING = {
    "same": tensorflow_reads_the_same,
    "rounds": 5,
    "data": DATA,
    "floor": "writing the bytes",
}


def plain_write(folder, data):
    content = memoryview(Path(written(folder, data, "floor")).read_bytes())

    def write():
        with open(new_file(folder, "c"), "wb") as file:
            file.writelines(content[i : i + 2**19] for i in range(0, len(content), 2**19))

    return write


@race("`write_batch`, {data}", ["TensorFlow, reusing one Example"], **WRITING)
def test_write_batch(folder, data):
    rows = [
        {n: v.tolist() if isinstance(v, np.ndarray) else [v] for n, v in row.items()}
        for row in python_rows(data)
    ]

    def tensorflow():
        example, path = tf.train.Example(), new_file(folder, "b")
        lists = {
            n: getattr(example.features.feature[n], kind).value
            for n, kind in kinds_of(data).items()
        }
        with tf.io.TFRecordWriter(path) as writer:
            for row in rows:
                for name, values in row.items():
                    lists[name][:] = values
                writer.write(example.SerializeToString())
        return path

    return {
        OURS: lambda: new_file(folder, "a") and written(folder, data, "a"),
        "TensorFlow, reusing one Example": tensorflow,
        "writing the bytes": plain_write(folder, data),
    }


@race("`write_example`, {data}", ["TensorFlow"], **WRITING)
def test_write_example(folder, data):
    rows, kinds = python_rows(data), kinds_of(data)
    list_types = {
        "int64_list": tf.train.Int64List,
        "float_list": tf.train.FloatList,
        "bytes_list": tf.train.BytesList,
    }

    def feature(kind, value):
        return tf.train.Feature(
            **{kind: list_types[kind](value=value if isinstance(value, np.ndarray) else [value])}
        )

    def tensorflow():
        with tf.io.TFRecordWriter(path := new_file(folder, "b")) as writer:
            for row in rows:
                features = {name: feature(kinds[name], value) for name, value in row.items()}
                writer.write(
                    tf.train.Example(
                        features=tf.train.Features(feature=features)
                    ).SerializeToString()
                )
        return path

    def ours():
        with Writer(path := new_file(folder, "a")) as writer:
            for row in rows:
                writer.write_example(row)
        return path

    return {OURS: ours, "TensorFlow": tensorflow, "writing the bytes": plain_write(folder, data)}


def test_streaming_memory(benchmark, tmp_path):
    path, block = tmp_path / "long", Path(written(tmp_path, "100 KB records")).read_bytes()
    with open(path, "wb") as file:
        file.writelines([block] * 50)
    schema = "{'image': bc.tfrecord.Fixed(bytes), 'xmin': bc.tfrecord.Ragged(float)}"
    code = f"for _ in bc.tfrecord.read_batches('{path}', {schema}, 256): pass"
    measure_memory(benchmark, "`read_batches`, 5 GB in 256s, in a new process", code, limit=200)
    path.unlink()
