"""Examples through TensorFlow and protobuf."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from bbox_codec.tfrecord import Ragged, Raw
from benchmarks.records.by_hand import read_records

Schema = dict[str, Any]
Batch = dict[str, Any]

_TF_TYPES = {"int64_list": tf.int64, "float_list": tf.float32, "bytes_list": tf.string}


def kind_of(spec: Any) -> str:
    """The list of a Feature that holds such a column."""
    if isinstance(spec, Raw):
        return "bytes_list"
    return {"i": "int64_list", "f": "float_list"}.get(spec.dtype.kind, "bytes_list")


def _batched(records: Iterator[bytes], size: int) -> Iterator[list[bytes]]:
    while batch := list(itertools.islice(records, size)):
        yield batch


def _tf_parser(schema: Schema) -> Callable[[Any], Batch]:
    features = {}
    for name, spec in schema.items():
        dtype = _TF_TYPES[kind_of(spec)]
        is_ragged = isinstance(spec, Ragged)
        features[name] = (
            tf.io.RaggedFeature(dtype) if is_ragged else tf.io.FixedLenFeature((), dtype)
        )

    def parse(records: Any) -> Batch:
        parsed = tf.io.parse_example(records, features)
        for name, spec in schema.items():
            if isinstance(spec, Raw):
                pixels = tf.io.decode_raw(parsed[name], tf.uint8)
                parsed[name] = tf.reshape(pixels, (-1, *spec.shape))
        return parsed

    return parse


def tf_data(paths: list[Path], schema: Schema, batch_size: int) -> Callable[[Path], Any]:
    """On all cores, which TensorFlow takes by itself. Pipelines are built before the timing."""

    def pipeline(path: Path) -> Any:
        compression = "GZIP" if path.suffix == ".gz" else ""
        records = tf.data.TFRecordDataset(str(path), compression, buffer_size=2**20)
        parsed = records.batch(batch_size).map(_tf_parser(schema), tf.data.AUTOTUNE)
        return parsed.prefetch(tf.data.AUTOTUNE)

    pipelines = {path: pipeline(path) for path in paths}
    return lambda path: iter(pipelines[path])


def tf_data_shuffled(
    paths: Iterable[Path], schema: Schema, batch_size: int, count: int
) -> Callable[[], Any]:
    """A buffer that holds all `count` records, which is TensorFlow's way to a full shuffle."""
    records = tf.data.TFRecordDataset(list(map(str, paths)), buffer_size=2**20).shuffle(count)
    parsed = records.batch(batch_size).map(_tf_parser(schema), tf.data.AUTOTUNE)
    pipeline = parsed.prefetch(tf.data.AUTOTUNE)
    return lambda: iter(pipeline)


def parse_sequence_example(record: bytes) -> tuple[dict[str, Any], dict[str, list[Any]]]:
    """For int64 context and float steps."""
    example = tf.train.SequenceExample.FromString(record)
    features, lists = example.context.feature, example.feature_lists.feature_list
    context = {name: np.array(features[name].int64_list.value[:], np.int64) for name in features}
    return context, {
        name: [np.array(step.float_list.value[:], np.float32) for step in lists[name].feature]
        for name in lists
    }


def tf_parse_example(schema: Schema, batch_size: int) -> Callable[[Path], Any]:
    """TensorFlow's compiled parser, fed by a loop that uses crc32c and inflates with ISA-L."""
    parse = tf.function(_tf_parser(schema), input_signature=[tf.TensorSpec([None], tf.string)])
    return lambda path: (
        parse(tf.constant(batch)) for batch in _batched(read_records(path), batch_size)
    )


def parse_example(record: bytes) -> dict[str, Any]:
    example = {}
    features = tf.train.Example.FromString(record).features.feature
    for name in features:
        feature = features[name]
        kind = feature.WhichOneof("kind")
        if kind == "bytes_list":
            example[name] = feature.bytes_list.value[:]
        elif kind == "int64_list":
            example[name] = np.array(feature.int64_list.value[:], np.int64)
        else:
            example[name] = np.array(feature.float_list.value[:], np.float32)
    return example


def protobuf_batches(path: Path, schema: Schema, batch_size: int) -> Iterator[Batch]:
    """For large records of one bytes value and ragged numbers, where the loop costs little."""
    for records in _batched(read_records(path), batch_size):
        rows = [tf.train.Example.FromString(record).features.feature for record in records]
        batch: Batch = {}
        for name, spec in schema.items():
            kind = kind_of(spec)
            lists = [getattr(row[name], kind).value for row in rows]
            values = list(itertools.chain.from_iterable(lists))
            if isinstance(spec, Ragged):
                batch[name] = np.array(values, spec.dtype), np.cumsum([0, *map(len, lists)])
            else:
                batch[name] = values
        yield batch


def serialized(rows: Iterable[dict[str, list[Any]]], schema: Schema) -> Iterator[bytes]:
    """Refills one Example, which is several times as fast as building one for each row."""
    example = tf.train.Example()
    features = example.features.feature
    lists = {name: getattr(features[name], kind_of(spec)).value for name, spec in schema.items()}
    for row in rows:
        for name, values in row.items():
            lists[name][:] = values
        yield example.SerializeToString()


def encoder(schema: Schema) -> Callable[[dict[str, list[Any]]], bytes]:
    """The same for one row at a time."""
    example = tf.train.Example()
    features = example.features.feature
    lists = {name: getattr(features[name], kind_of(spec)).value for name, spec in schema.items()}

    def encode(row: dict[str, list[Any]]) -> bytes:
        for name, values in row.items():
            lists[name][:] = values
        return example.SerializeToString()

    return encode


def tf_write_records(path: Path, records: Iterable[bytes]) -> None:
    with tf.io.TFRecordWriter(str(path)) as writer:
        for record in records:
            writer.write(record)
