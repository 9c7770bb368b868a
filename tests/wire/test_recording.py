import gzip
import io
import lzma
import math
import os
import socket
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

import bbox_codec as bc
from tests.files import Counting
from tests.wire.oracle import ROWS, boxes, payload, records


def frames_in(source, **options):
    batches = bc.read_recording(source, 64, 32, **options)
    return [
        (batch.first_frame + i, list(frame)) for batch in batches for i, frame in enumerate(batch)
    ]


@given(
    st.lists(records, max_size=6),
    st.sampled_from(
        [bytes, gzip.compress, zlib.compress, lambda data: lzma.compress(data, preset=0)]
    ),
    st.booleans(),
    st.integers(0, 7),
    st.none() | st.integers(0, 7),
)
def test_agrees_with_struct(frames, compress, packed, start, length):
    data = compress(b"".join(payload(rows, 0 if packed else 13) for rows in frames))
    frame_size, stop = "packed" if packed else 316, None if length is None else start + length
    expected = [(i, boxes(rows, 64, 32)) for i, rows in enumerate(frames)]
    assert frames_in(data, frame_size=frame_size, start=start, stop=stop) == expected[start:stop]
    assert bc.count_frames(data, frame_size=frame_size) == len(frames)


@pytest.mark.parametrize("count", [0x0178, 0x9C78, 0x8B1F, 50000])
def test_counts_that_start_like_compressed_data(count):
    data = payload(ROWS[:1] * count)
    assert [len(rows) for _, rows in frames_in(data * 2, frame_size="packed")] == [count, count]


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
@pytest.mark.parametrize("bad", [payload([(0, 0, 0, 0, math.nan, 0)], 2), payload(ROWS)[:-1]])
def test_whole_frames_come_before_the_error(tmp_path, bad, compress):
    (tmp_path / "a").write_bytes(compress(payload(ROWS) * 30000 + bad))
    seen = 0
    with pytest.raises(bc.FormatError, match="a: frame 30000, byte 15600[02]0"):
        for batch in bc.read_recording(tmp_path / "a", frame_size=52):
            seen += len(batch)
    assert seen == 30000


def test_an_empty_zlib_recording_is_not_a_count():
    assert frames_in(zlib.compress(b""), frame_size=52) == []


def pipe():
    reader, writer = os.pipe()
    return open(reader, "rb"), open(writer, "wb", buffering=0)


def socket_pair():
    reader, writer = socket.socketpair()
    reader.settimeout(10)
    with writer:
        return reader, writer.makefile("wb", buffering=0)


@pytest.mark.parametrize("connect", [pipe, socket_pair])
@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_a_live_source_yields_each_frame_as_it_arrives(connect, compress):
    reader, writer = connect()
    with reader:
        batches = bc.read_recording(reader, 64, 32, frame_size="packed")
        with writer:
            for rows in [], ROWS, []:
                writer.write(compress(payload(rows)))
                assert [list(frame) for frame in next(batches)] == [boxes(rows, 64, 32)]
        assert list(batches) == []


def test_a_range_of_frames_is_read_alone():
    file = Counting(payload(ROWS) * 1000)
    assert [i for i, _ in frames_in(file, frame_size=52, start=500, stop=502)] == [500, 501]
    assert file.count == 4 + 2 * 52
    assert not file.closed


def test_one_payload_refuses_more_data():
    assert list(bc.read_payload(payload(ROWS, 9), 64, 32)) == boxes(ROWS, 64, 32)
    with pytest.raises(bc.FormatError, match="byte 220.*`frame_size`.*`kind`"):
        bc.read_payload(payload(ROWS, 9) * 2)
    with pytest.raises(bc.FormatError, match="`frame_size`"):
        bc.read_payload((payload(ROWS[:1]) + bytes(204)) * 58, kind="pose")
    with pytest.raises(bc.FormatError, match="web page"):
        bc.read_payload(b"<!DOCTYPE html><html>")
    with pytest.raises(bc.FormatError):
        bc.read_payload(b"")


@pytest.mark.parametrize("stop", [0, 1, 3])
@pytest.mark.parametrize("live", [False, True])
def test_later_frames_stay_unread(stop, live):
    frames = [payload(ROWS[: number % 3]) for number in range(1, 7)]
    sender, receiver = socket.socketpair()
    with sender, receiver:
        sender.sendall(b"".join(frames))
        source = receiver if live else io.BytesIO(b"".join(frames))
        assert sum(map(len, bc.read_recording(source, frame_size="packed", stop=stop))) == stop
        rest = receiver.recv(999) if live else source.read()
    assert rest == b"".join(frames[stop:])


@pytest.mark.parametrize(("start", "stop"), [(-1, None), (3, 2)])
def test_a_range_runs_forwards_from_zero(start, stop):
    with pytest.raises(ValueError, match="0 <= start <= stop"):
        bc.read_recording(b"", frame_size=52, start=start, stop=stop)


@pytest.mark.parametrize(("width", "height"), [(64, None), (None, 32)])
def test_half_a_size_is_refused(width, height):
    with pytest.raises(ValueError, match="width and a height"):
        bc.read_recording(b"", width, height, frame_size=52)


def test_counting_a_plain_file_only_measures_it():
    file = Counting(payload(ROWS) * 1000)
    assert bc.wire.count_frames(file, frame_size=52) == 1000
    assert file.count == 4


@pytest.mark.parametrize("frame_size", [52, "packed"])
def test_a_live_source_is_left_at_the_stop_when_frames_come_singly(frame_size):
    frame = payload(ROWS) if frame_size == 52 else payload([])
    sender, receiver = socket.socketpair()
    with sender, receiver:
        sender.sendall(frame * 2)
        batches = bc.read_recording(receiver, frame_size=frame_size, stop=5)
        first = len(next(batches))
        sender.sendall(frame * 7)
        assert first + sum(map(len, batches)) == 5
        assert receiver.recv(999) == frame * 4


def test_a_missing_file_is_noticed_even_for_no_frames(tmp_path):
    with pytest.raises(FileNotFoundError):
        list(bc.read_recording(tmp_path / "none", frame_size=52, stop=0))


def test_the_first_stray_byte_is_named():
    with pytest.raises(bc.FormatError, match="after the last box") as error:
        bc.read_payload(payload(ROWS) + b"\0\0\1\xff")
    assert error.value.byte == 54


def test_a_cut_payload_is_measured():
    with pytest.raises(bc.FormatError, match="frame of 52 bytes, but only 51") as error:
        bc.read_payload(payload(ROWS)[:-1])
    assert error.value.byte == 0
