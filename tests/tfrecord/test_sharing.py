"""Writers and readers under threads, forks and Ctrl-C, and sets of shards."""

import io
import multiprocessing
import os
import signal
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import bbox_codec as bc
from bbox_codec.tfrecord import RecordFile, Writer, read_examples, read_records
from tests.tfrecord.oracle import framed

pytestmark = pytest.mark.usefixtures("here")
RECORDS = [bytes([number]) * 9000 for number in range(200)]


def in_children(job, count=1):
    """Each forked child's exit status."""
    children = [multiprocessing.get_context("fork").Process(target=job) for _ in range(count)]
    for child in children:
        child.start()
    for child in children:
        child.join()
    return [child.exitcode for child in children]


@pytest.mark.parametrize("name", ["a", "a.gz"])
def test_threads_share_a_writer(name):
    def write(number):
        features = {"id": number, "data": bytes([number % 256]) * 50_000}
        if number % 2:
            writer.write_example(features)
        else:
            writer.write(bc.tfrecord.encode_example(features))

    with Writer(name) as writer, ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(600)))
    found = sorted((each["id"].item(), each["data"][0][-1]) for each in read_examples(name))
    assert found == [(number, number % 256) for number in range(600)]


def test_a_caught_ctrl_c_loses_nothing():
    class Interrupted(io.BytesIO):
        def write(self, data):
            signal.raise_signal(signal.SIGINT)
            return super().write(data)

    file, offered = Interrupted(), 0
    writer = Writer(file)
    with pytest.raises(KeyboardInterrupt):
        while True:
            offered += 1
            writer.write_example({"id": offered, "data": bytes(1000)})
    writer.close()
    assert [each["id"].item() for each in read_examples(file.getvalue())] == [
        *range(1, offered + 1)
    ]


def test_a_forked_child_can_neither_use_nor_spoil_a_writer():
    def child():
        with pytest.raises(ValueError, match="another process"), writer:
            writer.write(b"child")

    with Writer("a") as writer:
        writer.write(b"before")
        assert in_children(child) == [0]
        writer.write(b"after")
    assert list(read_records("a")) == [b"before", b"after"]


@pytest.mark.parametrize("how", ["path", "file", "bytes", "fsspec", "opened fsspec"])
def test_forked_workers_get_the_records_that_they_ask_for(how):
    Path("a").write_bytes(framed(RECORDS))
    with open("a", "rb") as file:
        source = {"path": "a", "file": file, "bytes": framed(RECORDS)}.get(how)
        if source is None:
            source = pytest.importorskip("fsspec").open("a")
        records = RecordFile(source.open() if how == "opened fsspec" else source)
        assert records[0] == RECORDS[0]

        def read_many():
            for number in np.random.default_rng(os.getpid()).integers(0, 200, 20_000).tolist():
                assert records[number] == RECORDS[number]

        assert in_children(read_many, 2) == [0, 0]


def test_a_file_that_processes_cannot_share_is_refused():
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("a", framed(RECORDS[:2]))
    with zipfile.ZipFile("a.zip") as archive:
        records = RecordFile(archive.open("a"))

        def child():
            with pytest.raises(ValueError, match="cannot share"):
                records[0]

        assert (in_children(child), records[1]) == ([0], RECORDS[1])


def test_a_file_that_was_replaced_is_not_read_by_its_old_index():
    Path("a").write_bytes(framed([b"a"]))
    records = RecordFile("a")
    Path("a").write_bytes(framed([b"b", b"c"]))
    with pytest.raises(bc.FormatError, match="changed"):
        records[0]


@pytest.mark.parametrize(
    "rows", [[[1, 2], [3]], [[1], 2], [["a"], ["b", "c"]], [[[1], [2]], [[3, 4], [5]]]]
)
def test_ragged_lists_are_refused(rows):
    with pytest.raises(ValueError, match="one length"):
        bc.tfrecord.encode_example({"a": rows})


def test_rectangular_lists_are_flattened_like_arrays():
    record = bc.tfrecord.encode_example({"a": [[1, 2], (3, 4)]})
    assert bc.tfrecord.parse_example(record)["a"].tolist() == [1, 2, 3, 4]


def shards(*names):
    os.mkdir("set")
    for name in names:
        Path("set", name).write_bytes(framed([b""]))
    return [f"set/{name}" for name in names]


@pytest.mark.parametrize("how", ["name", "glob", "folder", "list"])
def test_a_missing_shard_is_named(how):
    paths = shards("a-00000-of-00003", "a-00002-of-00003")
    source = {"name": "set/a", "glob": "set/a-*", "folder": "set", "list": paths}[how]
    with pytest.raises(FileNotFoundError, match="a-00001-of-00003"):
        bc.inspect(source)


def test_a_chosen_part_of_the_shards_is_read():
    paths = shards("a-00000-of-00004", "a-00001-of-00004", "a-00002-of-00004")
    assert bc.inspect(paths[2])["records"] == 1
    assert len(list(read_records("set/a-0000[01]-*"))) == len(list(read_records(paths[:2]))) == 2


@pytest.mark.parametrize("first", [0, 1])
def test_shards_count_from_0_or_1_with_or_without_padding(first):
    shards(*(f"a_{number}-of-11.tfrecord" for number in range(first, first + 11)))
    assert len(list(read_records("set/*"))) == 11
    os.unlink("set/a_5-of-11.tfrecord")
    with pytest.raises(FileNotFoundError, match="a_5-of-11"):
        read_records("set/*")


def test_two_copies_of_a_set_are_not_read_as_one():
    shards("a-00000-of-00001", "a-00000-of-00002", "a-00001-of-00002")
    with pytest.raises(bc.FormatError, match="one of 1 and one of 2"):
        read_records("set/a*")
