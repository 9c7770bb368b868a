"""Shuffled batches, from plain files and through a buffer."""

import gzip
import io
import os
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import bbox_codec as bc
from bbox_codec.tfrecord import Fixed, Ragged, RecordFile, Writer, read_batches

pytestmark = pytest.mark.usefixtures("here")
SCHEMA = {"id": Fixed(int), "data": Fixed(bytes), "rest": Ragged(int)}
BOTH_WAYS = pytest.mark.parametrize("suffix", ["", ".gz"])


def data_of(number, size):
    return bytes([number % 251]) * (size + number % 7)


def write(counts, suffix="", size=10):
    """Files with so many records each, numbered throughout."""
    names = [f"part{index:04}{suffix}" for index in range(len(counts))]
    for name, end, count in zip(names, np.cumsum(counts).tolist(), counts):
        with Writer(name) as writer:
            for number in range(end - count, end):
                rest = np.full(number % 3, number)
                writer.write_example({"id": number, "data": data_of(number, size), "rest": rest})
    return names


def order(source, size=10, **options):
    """The ids as they come. Each row's other values must be its own."""
    ids = []
    for batch in read_batches(source, SCHEMA, 64, **{"shuffle": True} | options):
        numbers = batch["id"].tolist()
        assert batch["data"] == [data_of(number, size) for number in numbers]
        assert batch["rest"].values.tolist() == [n for n in numbers for _ in range(n % 3)]
        ids += numbers
    return ids


@BOTH_WAYS
def test_the_seed_decides_the_order(suffix):
    files = write([500, 0, 700, 800], suffix)
    first = order(files, seed=1)
    assert first == order("part*", seed=1)
    assert first != order(files, seed=2)
    assert order(files, seed=(1, 1)) == order(files, seed=[1, 1]) != order(files, seed=(1, 2))
    assert order(files) != order(files)
    assert sorted(first) == list(range(2000))
    assert abs(np.corrcoef(first, range(2000))[0, 1]) < 0.1


@BOTH_WAYS
@pytest.mark.parametrize("buffer_bytes", [1, 30_000, 2**40])
@pytest.mark.parametrize(
    ("counts", "size"),
    [([0], 10), ([2], 10), ([301, 0, 1, 95], 10), ([400, 300], 3000), ([3, 4], 1_200_000)],
)
def test_shards_are_even_and_hold_every_record_once(suffix, buffer_bytes, counts, size):
    files = write(counts, suffix, size)
    options = {"seed": 3, "buffer_bytes": buffer_bytes}
    parts = [order(files, size, shard=(index, 3), **options) for index in range(3)]
    assert sorted(number for part in parts for number in part) == list(range(sum(counts)))
    assert np.ptp(list(map(len, parts))) <= 1


def test_the_buffer_does_not_change_a_full_shuffle():
    files = write([900, 900], size=500)
    orders = [order(files, 500, seed=0, buffer_bytes=size) for size in (1, 9000, 200_000, 2**27)]
    assert orders == [order(RecordFile(files), 500, seed=0)] * 4


def test_a_record_file_is_also_read_in_order():
    records = RecordFile(write([5, 6]))
    parts = [order(records, shuffle=False, shard=(index, 2)) for index in range(2)]
    assert parts == [[0, 1, 2, 3, 4], [5, 6, 7, 8, 9, 10]]


def test_a_small_buffer_still_mixes_files():
    first = order(write([100] * 3, ".gz", 20_000), 20_000, seed=0, buffer_bytes=2**21)[:50]
    assert {number // 100 for number in first} == {0, 1, 2}
    assert max(number % 100 for number in first) < 60


def test_a_shard_is_not_stuck_with_every_other_record():
    mine = order(write([1000], ".gz"), seed=0, shard=(0, 2))
    assert 0.4 < np.mean(np.array(mine) % 2) < 0.6


def test_wrong_options_are_refused_at_once():
    with pytest.raises(ValueError, match="same `seed`"):
        read_batches(b"", SCHEMA, shuffle=True, shard=(0, 2))
    with pytest.raises(ValueError, match="buffer_bytes"):
        read_batches(b"", SCHEMA, shuffle=True, buffer_bytes=0)
    with pytest.raises(TypeError):
        read_batches(b"", SCHEMA, shuffle=True, seed=np.random.default_rng(0))
    assert list(read_batches(b"", SCHEMA, shuffle=True, shard=(0, 1))) == []


def test_every_kind_of_source():
    content = Path(*write([300])).read_bytes()
    expected = order("part0000", seed=1)
    inside = io.BytesIO(b"before" + content)
    inside.seek(6)
    with open("part0000", "rb") as file:
        assert [order(each, seed=1) for each in (content, inside, file)] == [expected] * 3
    packed = gzip.compress(content)
    for source in packed, io.BytesIO(packed), gzip.open(io.BytesIO(packed)):  # noqa: SIM115
        assert sorted(order([io.BytesIO(content), source])) == sorted(expected * 2)


def test_a_pipe_gives_the_same_order_as_a_compressed_file():
    content = Path(*write([900], size=2000)).read_bytes()
    os.mkfifo("pipe")
    threading.Thread(target=Path("pipe").write_bytes, args=[content], daemon=True).start()
    options = {"seed": 1, "shard": (1, 2), "buffer_bytes": 300_000}
    assert order("pipe", 2000, **options) == order(gzip.compress(content), 2000, **options)


def test_fsspec_files():
    fsspec = pytest.importorskip("fsspec")
    files = write([200, 100])
    assert order(fsspec.open_files("part*"), seed=1) == order(files, seed=1)
    fsspec.filesystem("memory").pipe("/shuffled", Path(files[0]).read_bytes())
    assert sorted(order(fsspec.open("memory://shuffled"))) == list(range(200))


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
@pytest.mark.parametrize("size", [10, 20_000])
@pytest.mark.parametrize("damage", ["checksum", "schema"])
def test_errors_name_file_record_and_byte(compress, size, damage):
    _, name = write([40, 30], size=size)
    records = list(bc.tfrecord.read_records(name))
    start = sum(len(record) + 16 for record in records[:17])
    if damage == "schema":
        records[17] = bc.tfrecord.encode_example({"other": 1})
    with Writer(name) as writer:
        for record in records:
            writer.write(record)
    content = bytearray(Path(name).read_bytes())
    content[start + 20] ^= damage == "checksum"
    Path(name).write_bytes(compress(content))
    with pytest.raises(bc.FormatError, match=damage.replace("schema", "only 'other'")) as caught:
        order("part*", size, seed=0)
    assert (caught.value.file, caught.value.record, caught.value.byte) == (name, 17, start)


@pytest.mark.parametrize("size", [10, 20_000])
@pytest.mark.parametrize("buffer_bytes", [1, 2**27])
def test_a_file_that_is_cut_after_opening(size, buffer_bytes):
    records = RecordFile(write([50], size=size))
    order(records, size)
    os.truncate("part0000", os.path.getsize("part0000") - 1)
    with pytest.raises(bc.FormatError, match="part0000: record 49.*cut short"):
        order(records, size, buffer_bytes=buffer_bytes)


def test_an_index_that_lies_is_noticed():
    (name,) = write([3])
    first, second, third = (len(record) + 16 for record in RecordFile(name))
    Path("index").write_text(f"0 {first + second}\n{first + second} {third}\n")
    with pytest.raises(bc.FormatError, match="record 0.*index's"):
        order(RecordFile(name, "index"), seed=0)


@BOTH_WAYS
def test_more_files_than_descriptors(suffix):
    write([2] * 150, suffix)
    code = """
import resource, bbox_codec as bc
resource.setrlimit(resource.RLIMIT_NOFILE, (40, 40))
batches = bc.tfrecord.read_batches("part*", {"id": bc.tfrecord.Fixed(int)}, shuffle=True, seed=0)
assert sorted(next(batches)["id"]) == list(range(300))
"""
    subprocess.run([sys.executable, "-c", code], check=True)
