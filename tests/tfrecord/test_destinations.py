"""Writing to open files and through fsspec."""

import gzip
import io
import lzma
import os
import zlib
from pathlib import Path

import numpy as np
import pytest

import bbox_codec as bc
from bbox_codec.tfrecord import Fixed, Writer, read_batches, read_records
from tests.tfrecord.oracle import framed
from tests.tfrecord.test_sharing import in_children

fsspec = pytest.importorskip("fsspec")
RECORDS = [b"abc", b"", b"d" * 300]
UNPACK = {"": bytes, ".gz": gzip.decompress, ".zz": zlib.decompress, ".xz": lzma.decompress}


class Upload(fsspec.spec.AbstractBufferedFile):
    def _upload_chunk(self, final=False):
        if self.fs.is_down:
            raise ConnectionError("the store is down")
        if final:
            self.fs.pipe_file(self.path, self.buffer.getvalue())
        return final


class ObjectStore(type(fsspec.filesystem("memory"))):
    """As in object storage, a file cannot seek, and appears when it is closed or collected."""

    cachable = False
    is_down = False

    def _open(self, path, mode="rb", **options):
        return Upload(self, path, mode) if mode == "wb" else super()._open(path, mode, **options)

    def pipe_file(self, path, value, **_):
        super()._open(path, "wb").write(value)


@pytest.fixture(params=["file", "memory", "store"])
def place(request, tmp_path):
    """Gives what `fsspec.open` would for a name."""
    system = ObjectStore() if request.param == "store" else fsspec.filesystem(request.param)
    system.makedirs(str(tmp_path), exist_ok=True)
    return lambda name, mode="wb", **options: fsspec.core.OpenFile(
        system, f"{tmp_path}/{name}", mode, **options
    )


def write(destination, records=RECORDS):
    with Writer(destination) as writer:
        for record in records:
            writer.write(record)


def fail(destination, size):
    with pytest.raises(KeyError), Writer(destination) as writer:
        writer.write(bytes(size))
        raise KeyError


def contents(file):
    """Of the file's whole folder, by name."""
    paths = file.fs.find(os.path.dirname(file.path))
    return {os.path.basename(path): file.fs.cat_file(path) for path in paths}


@pytest.mark.parametrize("suffix", UNPACK)
def test_the_suffix_decides_the_compression(place, suffix):
    write(place(f"a{suffix}"), [b"old"])
    write(place(f"a{suffix}"))
    with place(f"b{suffix}") as opened:
        write(opened)
        assert not opened.closed
    found = {name: UNPACK[suffix](data) for name, data in contents(place("a")).items()}
    assert found == {f"a{suffix}": framed(RECORDS), f"b{suffix}": framed(RECORDS)}


def test_nothing_is_compressed_twice(place):
    write(place("a.gz", compression="infer"))
    write(place("b", compression="gzip"))
    with place("c.gz", compression="infer") as opened:
        write(opened)
    assert list(map(gzip.decompress, contents(place("a")).values())) == [framed(RECORDS)] * 3


@pytest.mark.parametrize("opener", [open, gzip.open])
def test_an_open_file_is_compressed_once(tmp_path, opener):
    with opener(tmp_path / "a.gz", "wb") as file:
        write(file)
    assert gzip.decompress((tmp_path / "a.gz").read_bytes()) == framed(RECORDS)


@pytest.mark.parametrize("name", ["a", "a.gz"])
def test_a_failure_leaves_the_old_file_or_none(place, name):
    fail(place(name), 10**6)
    assert contents(place(name)) == {}
    write(place(name))
    old = contents(place(name))
    fail(place(name), 10**6)
    assert contents(place(name)) == old


def test_the_name_appears_only_at_the_end(place):
    with Writer(place("a")) as writer:
        writer.write(bytes(10**6))
        assert "a" not in contents(place("a"))


def test_a_writer_that_is_dropped_leaves_nothing(place):
    with pytest.warns(RuntimeWarning, match="never closed"):
        Writer(place("a")).write(bytes(10**6))
    assert contents(place("a")) == {}


def test_a_failed_upload_is_an_error(tmp_path):
    file = fsspec.core.OpenFile(ObjectStore(), f"{tmp_path}/a", "wb")
    file.fs.is_down = True
    with pytest.raises(ConnectionError):
        write(file)
    assert contents(file) == {}


@pytest.mark.parametrize("name", ["a", "a.gz", "a.xz"])
@pytest.mark.parametrize("size", [0, 10**6])
def test_an_open_file_ends_in_a_bad_record_after_a_failure(place, name, size):
    with place(name) as opened:
        fail(opened, size)
    with pytest.raises(bc.FormatError, match=f"record {int(size > 0)}.*checksum"):
        list(read_records(place(name, "rb")))


def test_a_forked_child_leaves_the_file_alone(place):
    def child():
        with pytest.raises(ValueError, match="another process"), writer:
            writer.write(b"child")

    with Writer(place("a")) as writer:
        writer.write(bytes(10**6))
        assert in_children(child) == [0]
    assert list(read_records(place("a", "rb"))) == [bytes(10**6)]


def test_refusals(place):
    with pytest.raises(ValueError, match="'rb'"):
        Writer(place("a", "rb"))
    with pytest.raises(ValueError, match="bz2"):
        Writer(place("a", compression="bz2"))
    with pytest.raises(TypeError, match="text"):
        Writer(io.StringIO())
    with pytest.raises(TypeError, match="found int"):
        Writer(3)
    folder = place("folder")
    folder.fs.mkdir(folder.path)
    with pytest.raises(IsADirectoryError):
        Writer(folder)


def test_dask_workers_write_their_shards(tmp_path):
    distributed = pytest.importorskip("distributed")
    schema = {"id": Fixed(int)}

    def write_shard(file, first):
        with Writer(file) as writer:
            writer.write_batch({"id": np.arange(first, first + 100)}, schema)
            if first == 300:
                raise KeyError

    names = [f"a-{index:05}-of-00004.gz" for index in range(4)]
    files = [fsspec.open(f"file://{tmp_path}/new/{name}", "wb") for name in names]
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    with distributed.Client(n_workers=1, threads_per_worker=2, **options) as client:
        client.gather(client.map(write_shard, files, [0, 100, 200, 300]), errors="skip")
    assert sorted(os.listdir(tmp_path / "new")) == names[:3]
    (batch,) = read_batches([Path(file.path) for file in files[:3]], schema)
    assert batch["id"].tolist() == list(range(300))
    with pytest.raises(FileNotFoundError, match=names[3]):
        read_batches(tmp_path / "new/a-*", schema)
