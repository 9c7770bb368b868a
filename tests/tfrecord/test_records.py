import gzip
import os
import pickle
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

import bbox_codec as bc
from bbox_codec.tfrecord import RecordFile, Writer, read_records
from tests.files import Counting
from tests.tfrecord.oracle import framed

record_lists = st.lists(st.binary(max_size=40) | st.integers(4000, 4200).map(bytes), max_size=6)


@given(
    record_lists,
    st.sampled_from([("a", bytes), ("a.gz", gzip.decompress), ("a.zz", zlib.decompress)]),
)
def test_framing_agrees_with_a_plain_crc(tmp_path, records, form):
    with Writer(tmp_path / form[0]) as writer:
        for record in records:
            writer.write(record)
    assert form[1]((tmp_path / form[0]).read_bytes()) == framed(records)
    assert list(read_records(tmp_path / form[0])) == records


@pytest.mark.parametrize("size", [767, 768, 12287, 12288, 0x8B1F, 0x9C78])
def test_long_records_and_lengths_that_look_compressed(size):
    record = (bytes(range(251)) * 200)[:size]
    assert list(read_records(framed([record]))) == [record]


@pytest.mark.parametrize("name", ["a", "a.gz"])
def test_records_larger_than_the_window(tmp_path, name):
    records = [os.urandom(size) for size in (5, 5_000_000, 0, 900_000)] + [b"x"] * 9000
    with Writer(tmp_path / name) as writer:
        for record in records:
            writer.write(record)
    assert list(read_records(tmp_path / name)) == records


@given(
    st.lists(record_lists, min_size=1, max_size=3),
    st.integers(1, 5),
    st.sampled_from([bytes, gzip.compress]),
)
def test_shards_hold_every_record_once(files, count, compress):
    sources = [compress(framed(records)) for records in files]
    found = [record for i in range(count) for record in read_records(sources, shard=(i, count))]
    assert sorted(found) == sorted(record for records in files for record in records)


def test_a_shard_reads_only_its_part():
    one = framed([bytes(5000)])
    file = Counting(one * 100)
    assert len(list(read_records(file, shard=(2, 4)))) == 25
    assert file.count < 26 * len(one)


def test_globs_lists_and_errors_name_the_file(tmp_path):
    (tmp_path / "a[1]-0").write_bytes(framed([b"a"]))
    (tmp_path / "a[1]-1").write_bytes(framed([b"b", b"c"])[:-1])
    assert list(read_records([tmp_path / "a[1]-0"] * 2)) == [b"a", b"a"]
    with pytest.raises(bc.FormatError, match=r"a\[1\]-1: record 1, byte 17: .*cut short"):
        list(read_records(tmp_path / "a*"))
    with pytest.raises(FileNotFoundError):
        read_records(tmp_path / "b*")
    with pytest.raises(bc.FormatError, match="may not be a TFRecord"):
        list(read_records(b"label,pixels\n1,2\n"))
    with pytest.raises(bc.FormatError, match="Git LFS"):
        list(read_records(b"version https://git-lfs.github.com/spec/v1"))
    with pytest.raises(ValueError, match="shard"):
        read_records(b"", shard=(2, 2))


def test_a_cut_gzip_file_gives_its_whole_records_first():
    seen = []
    with pytest.raises(bc.FormatError, match="record 3.*cut short"):
        seen.extend(read_records(gzip.compress(framed([b"a", b"b", b"c"]))[:-2]))
    assert seen == [b"a", b"b", b"c"]


@given(record_lists)
def test_random_access(tmp_path, records):
    (tmp_path / "a").write_bytes(framed(records))
    with RecordFile(tmp_path / "a") as file:
        assert [file[-i - 1] for i in range(len(file))] == records[::-1]
        file.write_index(tmp_path / "index")
        assert list(pickle.loads(pickle.dumps(file))) == records
    assert list(RecordFile(framed(records), tmp_path / "index")) == records
    with pytest.raises(IndexError):
        file[len(records)]


@pytest.mark.parametrize(
    ("index", "cause"),
    [
        ("\ufeff0 17\r\n17\t18\r\n\r\n", None),
        ("0 17\n", "35 bytes"),
        ("0 17\n17 x\n", "line 2"),
        ("0 17\n18 17\n", "offset 17"),
        ("0 18\n18 17\n", "record 0.*index's 18"),
    ],
)
def test_index_files(tmp_path, index, cause):
    (tmp_path / "index").write_bytes(index.encode())
    if cause is None:
        RecordFile(framed([b"a", b"bc"]), tmp_path / "index").write_index(tmp_path / "again")
        assert (tmp_path / "again").read_text() == "0 17\n17 18\n"
    else:
        with pytest.raises(bc.FormatError, match=cause):
            list(RecordFile(framed([b"a", b"bc"]), tmp_path / "index"))


def test_random_access_refusals():
    with pytest.raises(ValueError, match="plain file"):
        RecordFile(gzip.compress(framed([b"a"])))
    with pytest.raises(bc.FormatError, match="record 1, byte 17"):
        RecordFile(framed([b"a", b"b"])[:-1])
    with pytest.raises(bc.FormatError, match="checksum"):
        RecordFile(framed([b"abc"]).replace(b"abc", b"abd"))[0]


def test_a_writer_keeps_order_and_survives_a_refusal(tmp_path):
    with Writer(tmp_path / "a") as writer:
        writer.write_example({"a": 1})
        writer.write(bc.tfrecord.encode_example({"a": 2}))
        with pytest.raises(ValueError):
            writer.write_example({"a": 0, "b": []})
        writer.write_batch({"a": [3]}, {"a": bc.tfrecord.Fixed(int)})
        writer.write_example({"a": 4})
    assert [example["a"][0] for example in bc.tfrecord.read_examples(tmp_path / "a")] == [
        1,
        2,
        3,
        4,
    ]
    with pytest.raises(ValueError, match="closed"):
        writer.write(b"")


def test_a_writer_that_is_never_closed_says_so(tmp_path):
    with pytest.warns(RuntimeWarning, match="never closed"):
        Writer(tmp_path / "a").write(b"a")
    assert os.listdir(tmp_path) == []
