"""Writing TFRecords. Peers get their rows as Python lists, made before the timing."""

from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from bbox_codec.tfrecord import Raw, Writer, encode_example
from benchmarks.parts import REST
from benchmarks.race import Race, race
from benchmarks.records import by_hand, peers
from benchmarks.records.inputs import Table, record_files, tables, write
from benchmarks.records.results import column_fields, record_fields

DATA = ["Fashion-MNIST", "100 KB JPEGs"]
WRITING = {
    "staging and encoding": REST,
    "checksums": ".tfrecord._writer.seal",
    "writing the file": ".tfrecord.Writer._seal_and_write",
}


class Rows(NamedTuple):
    table: Table
    rows: list[dict[str, Any]]  # of numbers, bytes and arrays
    lists: list[dict[str, list[Any]]]


def rows_of(table: Table) -> Rows:
    columns = {}
    for name, column in table.columns.items():
        if isinstance(table.schema[name], Raw):
            columns[name] = [row.tobytes() for row in column]
        else:
            columns[name] = column.tolist() if isinstance(column, np.ndarray) else column
    rows = [dict(zip(columns, values)) for values in zip(*columns.values())]
    lists = [{name: _as_list(value) for name, value in row.items()} for row in rows]
    return Rows(table, rows, lists)


def _as_list(value: Any) -> list[Any]:
    return value.tolist() if isinstance(value, np.ndarray) else [value]


def writing_race(path: Path, data: str, ours, **more_peers) -> Race:
    def with_protobuf(write_records):
        return lambda item: write_records(path, peers.serialized(item.lists, item.table.schema))

    def take_file(_):
        """TensorFlow verifies the checksums, and puts each Example's keys in one order."""
        records = tf.compat.v1.io.tf_record_iterator(str(path))
        examples = map(tf.train.Example.FromString, records)
        fields = record_fields(each.SerializeToString(deterministic=True) for each in examples)
        path.unlink()
        return fields

    others = {
        "protobuf and `TFRecordWriter`": with_protobuf(peers.tf_write_records),
        "protobuf and crc32c": with_protobuf(by_hand.write_records),
    }
    # Replacing a file would time the file system's freeing of the old one.
    return Race(
        [rows_of(table) for table in tables(data)],
        ours,
        others | more_peers,
        parts=WRITING,
        read=take_file,
        between=lambda: path.unlink(missing_ok=True),
    )


@race("`write_batch`, {data}", data=DATA)
def test_write_batch(folder, data):
    path = folder / "out.tfrecord"

    def from_template(item):
        by_hand.write_images(path, item.table.columns["image_raw"], item.table.columns["label"])

    more_peers = {"a NumPy template": from_template} if data == "Fashion-MNIST" else {}
    return writing_race(path, data, lambda item: write(path, item.table), **more_peers)


@race("`write_example`, {data}", data=DATA)
def test_write_example(folder, data):
    path = folder / "out.tfrecord"

    def ours(item):
        with Writer(path) as writer:
            for row in item.rows:
                writer.write_example(row)

    return writing_race(path, data, ours)


@race("`Writer.write`, {data}", data=DATA)
def test_write(folder, data):
    path = folder / "out.tfrecord"

    def ours(records):
        with Writer(path) as writer:
            for record in records:
                writer.write(record)

    def take_file(_):
        content = np.fromfile(path, np.uint8)
        path.unlink()
        return {"bytes": content}

    return Race(
        [list(by_hand.read_records(file)) for file in record_files(folder, data)],
        ours,
        {
            "`TFRecordWriter`": partial(peers.tf_write_records, path),
            "crc32c": partial(by_hand.write_records, path),
        },
        parts=WRITING,
        read=take_file,
        between=lambda: path.unlink(missing_ok=True),
    )


@race("`encode_example`, one of Fashion-MNIST")
def test_encode_example():
    table, rows, lists = rows_of(tables("Fashion-MNIST")[0])
    encode = peers.encoder(table.schema)
    return Race(
        range(4096),
        lambda number: encode_example(rows[number]),
        {"protobuf": lambda number: encode(lists[number])},
        parts={
            "telling each value's type": ".tfrecord._writer.stage_example",
            "encoding in C": ".tfrecord._writer.encode_one",
        },
        read=lambda record: column_fields([peers.parse_example(record)]),
    )
