"""One `RecordFile` over several files."""

import gzip
import os
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import bbox_codec as bc
from bbox_codec._io import _shared_file
from bbox_codec.tfrecord import RecordFile
from tests.tfrecord.oracle import framed
from tests.tfrecord.test_sharing import in_children

PARTS = [[], [b"a", b"bc"], [], [b"d" * 5000, b"e" * 6000, b"", b"f" * 4500], [b"g"], []]
RECORDS = [record for part in PARTS for record in part]
NAMES = [f"a-{index:05}-of-00006" for index in range(6)]


@pytest.fixture(autouse=True)
def files(here):
    for name, records in zip(NAMES, PARTS):
        Path(name).write_bytes(framed(records))


@pytest.mark.parametrize("source", ["a-*", NAMES, [*NAMES[:3], framed(PARTS[3]), "a-0000[45]*"]])
def test_records_are_numbered_through_the_files(source):
    with RecordFile(source) as records:
        assert [records[number] for number in range(-7, 7)] == RECORDS * 2
        assert list(records) == list(pickle.loads(pickle.dumps(records))) == RECORDS
    with pytest.raises(IndexError):
        records[7]


def test_an_index_for_each_file():
    indexes = [f"index-{name}" for name in NAMES]
    RecordFile("a-*").write_index(indexes)
    assert [Path(name).read_text() for name in indexes[:2]] == ["", "0 17\n17 18\n"]
    assert Path(indexes[4]).read_text() == "0 17\n"
    assert list(RecordFile("a-*", "index-*")) == list(RecordFile(NAMES, indexes)) == RECORDS
    with pytest.raises(bc.FormatError, match=f"{indexes[4]}: expected an index of 35"):
        RecordFile("a-*", indexes[::-1])
    with pytest.raises(ValueError, match="each of 6 files, found 1"):
        RecordFile("a-*", indexes[0])
    with pytest.raises(ValueError, match="each of 6 files, found 1"):
        RecordFile("a-*").write_index("index")
    with pytest.raises(ValueError, match="also an input"):
        RecordFile("a-*").write_index([*indexes[1:], NAMES[3]])


def test_errors_name_the_file():
    Path(NAMES[4]).write_bytes(framed([b"g"]).replace(b"g", b"h"))
    with pytest.raises(bc.FormatError, match=f"{NAMES[4]}: record 0, byte 0: .*checksum"):
        RecordFile("a-*")[6]
    seen = []
    with pytest.raises(bc.FormatError, match=f"{NAMES[4]}: record 0"):
        seen.extend(RecordFile("a-*"))
    assert seen == RECORDS[:6]
    Path(NAMES[4]).write_bytes(gzip.compress(framed([b"g"])))
    with pytest.raises(ValueError, match=f"gzip data in {NAMES[4]}"):
        RecordFile("a-*")
    os.unlink(NAMES[4])
    with pytest.raises(FileNotFoundError, match=NAMES[4]):
        RecordFile("a-*")


def test_a_bad_header_among_large_records_is_placed():
    one = framed([bytes(5000)])
    with pytest.raises(bc.FormatError, match="record 3, byte 15048: .*length"):
        RecordFile(one * 3 + b"\1" + one[1:])
    with pytest.raises(bc.FormatError, match="record 3, byte 15048: .*cut short"):
        RecordFile((one * 4)[:-1])


def test_threads_and_forks_close_no_file_under_one_another(monkeypatch):
    monkeypatch.setattr(_shared_file, "_MOST_OPEN_FILES", 1)
    records = RecordFile("a-*")

    def read_many(seed=0):
        for number in np.random.default_rng(seed).integers(0, 7, 2000).tolist():
            assert records[number] == RECORDS[number]

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(read_many, range(4)))
    assert in_children(read_many, 2) == [0, 0]


def test_files_in_another_file_system():
    fsspec = pytest.importorskip("fsspec")
    fsspec.filesystem("memory").pipe({f"/many/{name}": Path(name).read_bytes() for name in NAMES})
    records = RecordFile(fsspec.open_files("memory://many/*"))
    assert [records[number] for number in range(7)] == RECORDS
    assert list(pickle.loads(pickle.dumps(records))) == RECORDS
