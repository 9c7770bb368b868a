"""Reading TFRecords. We and the peers verify checksums; what skips them is only a floor."""

import itertools
from functools import partial

import numpy as np
import tensorflow as tf

import bbox_codec as bc
from benchmarks.checks import fields_of
from benchmarks.parts import REST
from benchmarks.processes import measure_memory
from benchmarks.race import Race, pool, race
from benchmarks.records import by_hand, peers
from benchmarks.records.inputs import gzipped, record_files, shards, tables
from benchmarks.records.results import column_fields, record_fields, unordered_rows

SMALL_AND_LARGE = ["Fashion-MNIST", "100 KB JPEGs"]
READING = {
    "reading, and any inflating": "._io.Window.fill",
    "checksums": "._native.records.split",
    "parsing and the results": REST,
}


def batch_race(paths, data: str) -> Race:
    _, schema, batch_size = tables(data)[0]
    others = {
        "tf.data": peers.tf_data(paths, schema, batch_size),
        "a loop and `tf.io.parse_example`": peers.tf_parse_example(schema, batch_size),
    }
    if "image" in schema:
        others["protobuf"] = partial(peers.protobuf_batches, schema=schema, batch_size=batch_size)
    return Race(
        paths,
        lambda path: bc.tfrecord.read_batches(path, schema, batch_size),
        others,
        parts=READING,
        read=column_fields,
        stream=True,
    )


@race(
    "`read_batches`, {data}",
    data=[*SMALL_AND_LARGE, "tiny records", "token lists", "30 MB records"],
)
def test_batches(folder, data):
    contest = batch_race(record_files(folder, data), data)
    if data == "Fashion-MNIST":
        contest.floor = "slicing at fixed offsets", partial(by_hand.slice_images, batch_size=4096)
    return contest


@race("`read_batches`, {data}, GZIP", data=SMALL_AND_LARGE)
def test_gzip_batches(folder, data):
    return batch_race([gzipped(path) for path in record_files(folder, data)], data)


@race("`read_batches`, {data} in 4 files, shuffled", data=SMALL_AND_LARGE)
def test_shuffled_batches(folder, data):
    _, schema, batch_size = tables(data)[0]
    sets = [shards(path, 4) for path in record_files(folder, data)]
    count = len(bc.tfrecord.RecordFile(sets[0]))
    pipelines = {paths: peers.tf_data_shuffled(paths, schema, batch_size, count) for paths in sets}
    return Race(
        sets,
        lambda paths: bc.tfrecord.read_batches(paths, schema, batch_size, shuffle=True),
        {"tf.data": lambda paths: pipelines[paths]()},
        read=unordered_rows,
        stream=True,
    )


@race("`read_examples`, {data}", data=SMALL_AND_LARGE)
def test_examples(folder, data):
    return Race(
        record_files(folder, data),
        bc.tfrecord.read_examples,
        {"protobuf": lambda path: map(peers.parse_example, by_hand.read_records(path))},
        parts=READING,
        read=column_fields,
        stream=True,
    )


@race("`parse_example`, one of Fashion-MNIST")
def test_one_example(folder):
    path = record_files(folder, "Fashion-MNIST")[0]
    return Race(
        list(itertools.islice(by_hand.read_records(path), 4096)),
        bc.tfrecord.parse_example,
        {"protobuf": peers.parse_example},
        parts={"parsing in C": "._native.examples._filled_work", "making the arrays": REST},
        read=lambda example: column_fields([example]),
    )


@race("`parse_sequence_example`, 40 steps of 16 floats")
def test_one_sequence():
    def sequence(rng):
        example = tf.train.SequenceExample()
        example.context.feature["label"].int64_list.value.append(rng.integers(1000))
        for step in rng.random((40, 16)).tolist():
            example.feature_lists.feature_list["steps"].feature.add().float_list.value[:] = step
        return example.SerializeToString()

    return Race(
        pool(sequence, megabytes_each=0.1),
        bc.tfrecord.parse_sequence_example,
        {"protobuf": peers.parse_sequence_example},
        read=lambda parsed: {"label": parsed[0]["label"], "steps": np.stack(parsed[1]["steps"])},
    )


@race("`read_records`, {data}", data=SMALL_AND_LARGE)
def test_records(folder, data):
    return Race(
        record_files(folder, data),
        bc.tfrecord.read_records,
        {"`mmap` and crc32c": by_hand.read_records},
        floor=("unverified slices of `mmap`", by_hand.slice_records),
        parts=READING,
        read=record_fields,
        stream=True,
    )


@race("`RecordFile`, indexing Fashion-MNIST")
def test_index(folder):
    index = folder / "index"

    def ours(path):
        with bc.tfrecord.RecordFile(path) as records:
            records.write_index(index)

    def take_index(_):
        text = index.read_bytes()
        index.unlink()
        return fields_of(text)

    return Race(
        record_files(folder, "Fashion-MNIST"),
        ours,
        {"a loop over `mmap`": lambda path: index.write_text(by_hand.index_text(path))},
        read=take_index,
        between=lambda: index.unlink(missing_ok=True),
    )


@race("`RecordFile`, a random record of {data}", data=SMALL_AND_LARGE)
def test_random_access(folder, data):
    path = record_files(folder, data)[0]
    records = bc.tfrecord.RecordFile(path)
    return Race(
        np.random.default_rng(0).permutation(len(records)).tolist(),
        records.__getitem__,
        {"`mmap` and crc32c": by_hand.record_getter(path, verify=True)},
        floor=("an unverified slice of `mmap`", by_hand.record_getter(path, verify=False)),
        parts={"reading": "os.pread", "checksums": ".tfrecord._catalog.verified_size"},
    )


def test_streaming_memory(benchmark, tmp_path):
    block = record_files(tmp_path, "100 KB JPEGs")[0].read_bytes()
    path = tmp_path / "long"
    with open(path, "wb") as file:
        file.writelines([block] * round(5e9 / len(block)))
    schema = "{'image': bc.tfrecord.Fixed(bytes), 'xmin': bc.tfrecord.Ragged(float)}"
    code = f"for _ in bc.tfrecord.read_batches('{path}', {schema}, 256): pass"
    measure_memory(benchmark, "`read_batches`, 5 GB in 256s, in a new process", code, 200)
    path.unlink()


def test_shuffling_memory(benchmark, tmp_path):
    source = record_files(tmp_path, "Fashion-MNIST")[0]
    for number in range(round(2e9 / source.stat().st_size)):
        (tmp_path / f"part{number}").hardlink_to(source)
    schema = "{'image_raw': bc.tfrecord.Raw('uint8', (28, 28))}"
    code = f"for _ in bc.tfrecord.read_batches('{tmp_path}/part*', {schema}, shuffle=True): pass"
    title = "`read_batches`, 2 GB of small records, shuffled, in a new process"
    measure_memory(benchmark, title, code, 300)
