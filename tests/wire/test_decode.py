import array
import gc
import math
import mmap
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bbox_codec as bc
from tests.wire.oracle import RECORD, ROWS, boxes, payload, records, sizes


@given(records, sizes, st.integers(0, 3))
def test_agrees_with_struct(rows, size, misalignment):
    data = payload(rows, 14, b"\xff")
    assert list(bc.decode(data, *size)) == boxes(rows, *size)
    view = memoryview(bytes(misalignment) + data)[misalignment:]
    assert list(bc.decode(view, *size)) == boxes(rows, *size)
    assert bc.unpack(view).tolist() == rows
    assert bc.decode(data).xyxy.tolist() == [[x, y, x + w, y + h] for x, y, w, h, *_ in rows]


@given(st.integers(0, 4), st.binary(max_size=100))
def test_any_bytes_decode_or_are_refused(count, body):
    data = struct.pack("<I", count) + body
    rows = list(RECORD.iter_unpack(body[: len(body) // 24 * 24]))[:count]
    if len(rows) == count and all(math.isfinite(row[4]) for row in rows):
        assert bc.decode(data, 9, 9).class_id.tolist() == [row[5] for row in rows]
    else:
        with pytest.raises(bc.FormatError):
            bc.decode(data, 9, 9)


@pytest.mark.parametrize("count", [1023, 1024, 1025, 5000])
def test_large_frames(count):
    rows = [(i - 9, 2 * i, 30, i % 7, 0.5, i) for i in range(count)]
    assert list(bc.decode(payload(rows), 900, 700)) == boxes(rows, 900, 700)


@pytest.mark.parametrize("read", [bc.unpack, bc.decode, lambda data: bc.decode(data, 9, 9)])
@pytest.mark.parametrize(
    ("data", "byte", "cause"),
    [
        (b"\1\0", 2, "count of 4 bytes"),
        (payload(ROWS)[:-1], 0, "at most 1 boxes in 51 bytes, found a count of 2"),
        (payload([*ROWS, (0, 0, 0, 0, math.inf, 0)]), 68, "finite score"),
        (b"FPV1" + bytes(40), 0, "SuperPoint"),
        (b"OBV1\1\0", 6, "header of 32 bytes"),
        (b"OBV1" + struct.pack("<HH6I", 2, 32, 32, 0, 0, 32, 32, 0), 4, "version 1"),
        (b"OBV1" + struct.pack("<HH6I", 1, 32, 32, 0, 0, 32, 32, 1), 28, "flags 0"),
        (b"OBV1" + struct.pack("<HH6I", 1, 32, 32, 1, 0, 32, 32, 0), 12, "at most 0 boxes"),
        (b"OBV1" + struct.pack("<HH6I", 1, 32, 64, 1, 1, 32, 32, 0), 32, "expected 64 bytes"),
        (
            b"OBV1" + struct.pack("<HH6I6fq", 1, 32, 64, 1, 1, 32, 32, 0, *[1] * 5, math.nan, 0),
            52,
            "finite",
        ),
        (b"MAS1" + struct.pack("<HH10I", 1, 48, 48, 0, 0, 0, 5, 48, 24, 48, 0, 0), 20, "mask size"),
    ],
)
def test_errors_name_cause_and_byte(read, data, byte, cause):
    with pytest.raises(bc.FormatError, match=cause) as error:
        read(data)
    assert error.value.byte == byte


def test_other_holders():
    class PcieTensor:
        def to_bytes(self):
            return payload(ROWS)

    mapped = mmap.mmap(-1, 52)
    mapped[:] = payload(ROWS)
    for holder in (
        PcieTensor(),
        mapped,
        array.array("b", payload(ROWS)),
        np.frombuffer(mapped, np.int8),
    ):
        assert list(bc.decode(holder, 64.0, np.int64(32))) == boxes(ROWS, 64, 32)


def test_a_tensor_with_a_raw_head_is_not_an_empty_frame():
    class Tensor:
        def copy_payload_bytes(self):
            return bytes(400)

        def to_numpy(self):
            return np.zeros(100, np.float32)

    for head in Tensor(), memoryview(Tensor().to_numpy()), np.zeros((1, 20, 20, 80), np.int8):
        with pytest.raises(TypeError, match="BoxDecoder"):
            bc.decode(head, 9, 9)


@pytest.mark.parametrize(
    ("arguments", "kind", "error"),
    [
        (("text",), "bbox", TypeError),
        ((bytes(4), "64", 32), "bbox", TypeError),
        ((bytes(4), True, 32), "bbox", TypeError),
        ((bytes(4), None, 32), "bbox", ValueError),
        ((bytes(4), 6.5, 32), "bbox", ValueError),
        ((bytes(4), 10**400, 32), "bbox", ValueError),
        ((bytes(4), math.nan, 32), "bbox", ValueError),
        ((bytes(4),), "boxes", ValueError),
    ],
)
def test_bad_arguments(arguments, kind, error):
    with pytest.raises(error):
        bc.decode(*arguments, kind=kind)


def test_unpack_is_a_view():
    data = bytearray(payload(ROWS))
    stored = bc.unpack(data)
    data[4] = 99
    assert stored["x"][0] == 99


def test_a_kept_error_can_be_collected():
    def keep_error():
        try:
            bc.decode(memoryview(payload([(0, 0, 0, 0, math.nan, 0)])))
        except bc.FormatError as error:
            cycle = [error]  # through its traceback, which holds pointers into the view
            return len(cycle)

    assert keep_error()
    assert gc.collect()


@pytest.mark.parametrize("count", [1023, 1024, 1025])
def test_counts_around_the_size_of_the_scratch(count):
    rows = (ROWS * count)[:count]
    assert list(bc.decode(payload(rows), 64, 32)) == boxes(rows, 64, 32)


def test_arrays_with_gaps_or_axes_of_one():
    values = np.frombuffer(payload(ROWS), np.uint8)
    for holder in values.repeat(2)[::2], values[None], values[:, None], values.repeat(2).data[::2]:
        assert list(bc.decode(holder, 64, 32)) == boxes(ROWS, 64, 32)
    with pytest.raises(TypeError, match="BoxDecoder"):
        bc.decode(values.view(bool))
