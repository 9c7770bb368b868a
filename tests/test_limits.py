"""Hostile sizes are refused within a 2 GiB memory cap. docs/limits.md lists the limits."""

import gzip
import io
import struct
import subprocess
import sys
import tarfile
import tracemalloc
import zipfile
import zlib

import numpy as np
import pytest

import bbox_codec as bc
from tests.datasets.files import coco_set
from tests.tfrecord.oracle import framed, header
from tests.yolo.files import make, pairs

ZEROS = gzip.compress(bytes(2**24), 1)
READ = "bc.read_dataset({!r})"
OUTLINES = "bc.read_dataset('.')[0].annotations"
RUNNER = """
import os, resource, sys, time
os.environ["OPENBLAS_NUM_THREADS"] = "1"
import bbox_codec as bc
resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))
start = time.perf_counter()
try:
    {}
except bc.FormatError as error:
    print(error, time.perf_counter() - start)
"""


def endless(head):
    """gzip data that starts with `head` and inflates to 4 GiB."""
    return gzip.compress(head) + ZEROS * 256


def tar_header(name, size, kind=tarfile.REGTYPE):
    member = tarfile.TarInfo(name)
    member.size, member.type = size, kind
    return member.tobuf(tarfile.GNU_FORMAT)


def huge_png():
    def chunk(data):
        return struct.pack(">I", len(data) - 4) + data + struct.pack(">I", zlib.crc32(data))

    size = chunk(b"IHDR" + struct.pack(">IIBBBBB", 30000, 30000, 8, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + size + chunk(b"IDAT" + zlib.compress(bytes(999))) + chunk(b"IEND")


def lying_npz(shape=(1, 99999, 99999)):
    with zipfile.ZipFile(out := io.BytesIO(), "w") as archive:
        text = repr({"descr": "<f4", "fortran_order": False, "shape": shape}).encode()
        archive.writestr("a.npy", b"\x93NUMPY\1\0" + struct.pack("<H", len(text)) + text)
    return out.getvalue()


def entities():
    levels = "".join('<!ENTITY e{} "{}">'.format(i + 1, f"&e{i};" * 10) for i in range(10))
    return f'<!DOCTYPE annotation [<!ENTITY e0 "ha">{levels}]><annotation>&e10;</annotation>'


def zip_of_zeros():
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.txt", bytes(2**27))
    return out.getvalue()


def aliases():
    lines = [f"k{i}: &k{i} [{', '.join([f'*k{i - 1}'] * 9)}]" for i in range(1, 30)]
    return "\n".join(["k0: &k0 [a]", *lines, "train: *k29", "names: *k29"])


RECORDS, ARCHIVE, DATASET = (
    "list(bc.tfrecord.read_examples('a'))",
    "bc.BoxDecoder.from_archive('a')",
    "bc.yolo.Dataset('.')[0]",
)
RECORDING = "list(bc.read_recording('a', frame_size='packed'))"
# A name, the file called "a" or the files of a data set, the call, and part of its error.
CASES = {
    "payload count": (
        lambda: b"\xff" * 99,
        "bc.decode(open('a', 'rb').read())",
        "count of 4294967295",
    ),
    "packed count": (lambda: b"\xff" * 99, RECORDING, "only 99 are left"),
    "packed count, inflating": (lambda: endless(b"\xff\xff\xff\x03"), RECORDING, "in one piece"),
    "IDX shape": (
        lambda: bytes.fromhex("00000802 7fffffff 0000ffff 00"),
        "bc.idx.read('a')",
        "found 1",
    ),
    "IDX shape, compressed": (
        lambda: gzip.compress(bytes.fromhex("00000801 3fffffff 00")),
        "bc.idx.read('a')",
        "found 1",
    ),
    "IDX shape, inflating": (
        lambda: endless(bytes.fromhex("00000802 7fffffff 0000ffff")),
        "bc.idx.read('a')",
        "can hold",
    ),
    "IDX inflating past its header": (
        lambda: endless(bytes.fromhex("00000801 00000009")),
        "bc.idx.read('a')",
        "found more",
    ),
    "IDX rank": (
        lambda: bytes.fromhex("000008ff") + bytes(2000),
        "bc.idx.read('a')",
        "32 dimensions",
    ),
    "record length": (lambda: header(2**40) + bytes(99), RECORDS, "cut short"),
    "record length, compressed": (
        lambda: gzip.compress(header(2**30 - 16) + bytes(99)),
        RECORDS,
        "cut short",
    ),
    "record length, inflating": (lambda: endless(header(2**31)), RECORDS, "in one piece"),
    "records inflating past their end": (lambda: endless(framed([b""])), RECORDS, "checksum"),
    "protobuf nesting": (lambda: framed([b"\x4b" * 10**5]), RECORDS, "100 deep"),
    "archive size": (lambda: endless(tar_header("model.elf", 2**33)), ARCHIVE, "bytes unpacked"),
    "archive padding": (lambda: endless(tar_header("a", 0)), ARCHIVE, "end in zeros"),
    "archive settings": (
        lambda: endless(tar_header("boxdecoder.json", 2**31)),
        ARCHIVE,
        "bytes of settings",
    ),
    "archive name": (
        lambda: endless(tar_header("a", 2**31, tarfile.GNUTYPE_LONGNAME)),
        ARCHIVE,
        "tar headers",
    ),
    "archive members": (
        lambda: gzip.compress(tar_header("a", 0) * 10**5, 1),
        ARCHIVE,
        "10000 files",
    ),
    "heads": (lying_npz, "bc.boxdecode.read_heads('a')", "np.savez"),
    "YAML aliases": (lambda: pairs("a") | {"data.yaml": aliases()}, DATASET, "name to be text"),
    "YAML nesting": (
        lambda: pairs("a") | {"data.yaml": "names: " + "[" * 10**5},
        DATASET,
        "too deeply",
    ),
    "YAML size": (
        lambda: pairs("a") | {"data.yaml": "names: [" + "a," * 10**6},
        DATASET,
        "bytes of text",
    ),
    "label size": (
        lambda: pairs("a") | {"a.txt": " " * (2**24 + 1)},
        DATASET,
        "bytes of labels",
    ),
    "label lines": (lambda: pairs("a") | {"a.txt": "1\n" * 2**23}, DATASET, "rows"),
    "JSON nesting": (
        lambda: {"a.json": '{"images": [], "info": ' + "[" * 10**6},
        READ.format("a.json"),
        "too deeply",
    ),
    "run lengths": (
        lambda: coco_set(segmentation={"size": [10**6, 10**6], "counts": [10**12]}),
        OUTLINES,
        "pixels",
    ),
    "keypoints": (
        lambda: coco_set(*[{}] * 30_000, keypoints=[0] * 300_000),
        READ.format("."),
        "keypoints",
    ),
    "XML entities": (lambda: {"a.xml": entities()}, READ.format("a.xml"), "DOCTYPE"),
    "XML nesting": (
        lambda: {"a.xml": "<annotation>" + "<a>" * 10**6},
        READ.format("a.xml"),
        "expected XML",
    ),
    "XML size": (
        lambda: {"a.xml": "<annotation>" + " " * 2**24},
        READ.format("a.xml"),
        "bytes of XML",
    ),
    "zip": (zip_of_zeros, READ.format("a"), "times its size"),
    "picture size": (lambda: pairs("a") | {"a.png": huge_png()}, DATASET, "pixels"),
}


def refusal(name, folder):
    """The error's text, and the seconds that it took, which the benchmarks report."""
    content, call, _ = CASES[name]
    files = content()
    make(folder, files if isinstance(files, dict) else {"a": files})
    done = subprocess.run(
        [sys.executable, "-c", RUNNER.format(call)], cwd=folder, capture_output=True, text=True
    )
    assert done.stdout, done.stderr
    message, seconds = done.stdout.rsplit(maxsplit=1)
    return message, float(seconds)


@pytest.mark.parametrize("name", CASES)
def test_refused_under_a_memory_cap(name, tmp_path):
    assert CASES[name][2] in refusal(name, tmp_path)[0]


def peak_bytes(job):
    tracemalloc.start()
    try:
        job()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_a_shape_that_a_small_npz_claims_is_not_allocated(tmp_path):
    (tmp_path / "a").write_bytes(lying_npz((200, 10**6)))

    def read():
        with pytest.raises(bc.FormatError, match="needs 800000000 bytes"):
            bc.boxdecode.read_heads(tmp_path / "a")

    assert peak_bytes(read) < 10**7


def test_a_long_class_filter_takes_no_memory_for_each_candidate():
    head = np.full((1, 6, 8400), 0.5, np.float32)
    head[0, :4] = 320
    decoder = bc.BoxDecoder("yolov8", (640, 640), classes=range(20_000), top_k=None)
    assert peak_bytes(lambda: decoder(head, 640, 640)) < 10**7
