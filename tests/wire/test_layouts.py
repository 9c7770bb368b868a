"""Payloads with more than boxes, written by `struct` and read in every way there is."""

import math
import struct

import numpy as np
import pytest

import bbox_codec as bc
from tests.wire import oracle
from tests.wire.oracle import ROWS

ROTATED_ROWS = [
    (30, 20, 50, 10, 0.5, 0.75, 3),
    (-2, 5, 12, 6, -1.25, 0.5, -7),
    (60, 45, 40, 30, 2, 0.25, 2**31 - 1),
]
# An empty frame in the middle and one at the end are where offsets usually go wrong.
COUNTS = [2, 0, 3, 1, 0]
SIZES = [(64, 32), (5, 5), (40, 50), (20, 10), (7, 9)]


def one_by_one(payloads, width, height, **options):
    return [bc.decode(payload, width, height, **options) for payload in payloads]


def as_a_sequence(payloads, width, height, **options):
    return list(bc.decode_batch(payloads, width, height, **options))


def as_rows(payloads, width, height, **options):
    rows = np.array([np.frombuffer(payload, np.uint8) for payload in payloads])
    return list(bc.decode_batch(rows, width, height, **options))


def as_one_buffer(payloads, width, height, **options):
    data = b"".join(payloads)
    return list(bc.decode_batch(data, width, height, frame_size=len(payloads[0]), **options))


def as_a_recording(payloads, width, height, **options):
    data = b"".join(payloads)
    batches = bc.read_recording(data, width, height, frame_size=len(payloads[0]), **options)
    return [frame for batch in batches for frame in batch]


BATCH_READERS = [as_a_sequence, as_rows, as_one_buffer]
READERS = [one_by_one, *BATCH_READERS, as_a_recording]


def random_masks(count, height, width):
    return np.random.default_rng(count).choice(np.uint8([0, 255]), (count, height, width))


def box_rows(count):
    return [(10 * i - 4, 7 * i - 3, 45, 30, 1 / 2**i, count + i) for i in range(count)]


def rotated(count, capacity=3):
    return oracle.rotated_payload(ROTATED_ROWS[:count], capacity)


def with_source_masks(count, capacity=3):
    return oracle.source_masks_payload(box_rows(count), random_masks(count, 32, 64), capacity)


def changed(payload, byte, code, value):
    edited = bytearray(payload)
    struct.pack_into(code, edited, byte, value)
    return bytes(edited)


def assert_rotated(found, count, size):
    rows = ROTATED_ROWS[:count]
    assert found.size == size
    assert found.obb.tolist() == [list(row[:5]) for row in rows]
    assert found.score.tolist() == [row[5] for row in rows]
    assert found.class_id.tolist() == [row[6] for row in rows]
    hulls = np.reshape([oracle.hull(row, *size) for row in rows], (-1, 4))
    np.testing.assert_allclose(found.xyxy, hulls, atol=1e-4)


@pytest.mark.parametrize("read", READERS)
def test_rotated_boxes(read):
    frames = read([rotated(count) for count in COUNTS], 64, 32)
    for found, count in zip(frames, COUNTS, strict=True):
        assert_rotated(found, count, (64, 32))


@pytest.mark.parametrize("read", READERS)
def test_without_a_size_a_hull_is_not_clamped(read):
    payload = oracle.rotated_payload([(1, 2, 10, 20, 0, 0.5, 0)], 1)
    (found,) = read([payload], None, None)
    assert found.xyxy.tolist() == [[-4, -8, 6, 12]]


@pytest.mark.parametrize("read", BATCH_READERS)
def test_rotated_boxes_with_a_size_for_each_frame(read):
    frames = read([rotated(count) for count in COUNTS], *zip(*SIZES))
    for found, count, size in zip(frames, COUNTS, SIZES, strict=True):
        assert_rotated(found, count, size)


@pytest.mark.parametrize("capacities", [[2, 0, 3, 1, 0], [3, 4, 4, 5, 9], [9, 5, 4, 4, 3]])
def test_rotated_frames_may_differ_in_capacity(capacities):
    payloads = [rotated(count, capacity) for count, capacity in zip(COUNTS, capacities)]
    frames = as_a_sequence(payloads, *zip(*SIZES))
    for found, count, size in zip(frames, COUNTS, SIZES, strict=True):
        assert_rotated(found, count, size)


@pytest.mark.parametrize("read", READERS)
@pytest.mark.parametrize("capacity", [3, 4])  # after 3 records, the masks must be aligned
def test_masks_at_the_sources_size(read, capacity):
    frames = read([with_source_masks(count, capacity) for count in COUNTS], 64, 32)
    for found, count in zip(frames, COUNTS, strict=True):
        assert list(found) == oracle.boxes(box_rows(count), 64, 32)
        np.testing.assert_array_equal(found.masks, random_masks(count, 32, 64))


def poses(count):
    return [[(900 * i + j, count + j, j / 16) for j in range(17)] for i in range(count)]


def sectioned(kind, count, capacity=3):
    return oracle.sectioned_payload(
        box_rows(count),
        capacity,
        masks=random_masks(count, 160, 160) if "segmentation" in kind else None,
        poses=poses(count) if "pose" in kind else None,
    )


def assert_sectioned(found, kind, count, size):
    assert found.size == size
    assert list(found) == oracle.boxes(box_rows(count), *size)
    if "segmentation" in kind:
        np.testing.assert_array_equal(found.masks, random_masks(count, 160, 160))
    if "pose" in kind:
        np.testing.assert_array_equal(found.keypoints, np.reshape(poses(count), (-1, 17, 3)))


KINDS = ["pose", "segmentation", "segmentation-pose"]


@pytest.mark.parametrize("read", READERS)
@pytest.mark.parametrize("kind", KINDS)
def test_poses_and_masks(read, kind):
    frames = read([sectioned(kind, count) for count in COUNTS], 64, 32, kind=kind)
    for found, count in zip(frames, COUNTS, strict=True):
        assert_sectioned(found, kind, count, (64, 32))


@pytest.mark.parametrize("read", BATCH_READERS)
@pytest.mark.parametrize("kind", ["bbox", *KINDS])
@pytest.mark.parametrize("capacity", [3, 20])  # large payloads are not joined before decoding
def test_a_size_for_each_frame(read, kind, capacity):
    frames = read([sectioned(kind, count, capacity) for count in COUNTS], *zip(*SIZES), kind=kind)
    for found, count, size in zip(frames, COUNTS, SIZES, strict=True):
        assert_sectioned(found, kind, count, size)


def test_one_width_with_a_height_for_each_frame():
    first, second = bc.decode_batch([oracle.payload(ROWS)] * 2, 25, [8, 12])
    assert list(first) == oracle.boxes(ROWS, 25, 8)
    assert list(second) == oracle.boxes(ROWS, 25, 12)


def test_sizes_stay_with_their_frames_in_a_very_large_batch():
    per_frame, frame_count = 1000, 300
    payload = oracle.payload([(0, 0, 999, 999, 0.5, 0)] * per_frame)
    widths = np.arange(1, frame_count + 1)
    heights = 900 - widths
    batch = bc.decode_batch(payload * frame_count, widths, heights, frame_size=len(payload))
    np.testing.assert_array_equal(batch.xyxy[:, 2], widths.repeat(per_frame))
    np.testing.assert_array_equal(batch.xyxy[:, 3], heights.repeat(per_frame))


@pytest.mark.parametrize("side", [0, -1, 2**24 + 1, 2.5, math.nan])
def test_every_frames_size_is_checked(side):
    payloads = [oracle.payload(ROWS)] * 2
    with pytest.raises(ValueError):
        bc.decode_batch(payloads, [9, side], [9, 9])
    with pytest.raises(ValueError):
        bc.decode_batch(payloads, [9, 9], [9, side])


@pytest.mark.parametrize("read", READERS)
@pytest.mark.parametrize("kind", KINDS)
def test_a_length_or_count_that_does_not_fit_the_kind(read, kind):
    payload = sectioned(kind, 3)
    for bad in payload + bytes(4), payload[:-4], changed(payload, 0, "<I", 4):
        with pytest.raises(bc.FormatError):
            read([bad, bad], 64, 32, kind=kind)


# Each is a field's position, its format, and a value that it cannot have.
ROTATED_FAULTS = {
    "version": (4, "<H", 2),
    "header size": (6, "<H", 48),
    "total length": (8, "<I", 96),
    "count": (12, "<I", 4),
    "records offset": (20, "<I", 0),
    "stride": (24, "<I", 24),
    "flags": (28, "<I", 1),
    "first centre": (32, "<f", math.inf),
    "second angle": (80, "<f", math.nan),
    "second score": (84, "<f", math.nan),
}
MASK_FAULTS = {
    "version": (4, "<H", 0),
    "header size": (6, "<H", 32),
    "total length": (8, "<I", 48),
    "count": (12, "<I", 4),
    "records offset": (28, "<I", 64),
    "stride": (32, "<I", 32),
    "masks offset": (36, "<I", 120),
    "mask stride": (40, "<I", 2049),
    "flags": (44, "<I", 1),
    "second score": (88, "<f", math.nan),
}
FAULTS = [
    *(pytest.param(rotated, *fault, id=f"OBV1 {name}") for name, fault in ROTATED_FAULTS.items()),
    *(
        pytest.param(with_source_masks, *fault, id=f"MAS1 {name}")
        for name, fault in MASK_FAULTS.items()
    ),
]


@pytest.mark.parametrize(("make", "byte", "code", "value"), FAULTS)
@pytest.mark.parametrize("frame", [0, 2])
def test_every_frame_of_a_batch_is_checked(make, byte, code, value, frame):
    payloads = [make(2)] * 4
    payloads[frame] = changed(make(2), byte, code, value)

    with pytest.raises(bc.FormatError) as error:
        as_a_sequence(payloads, 64, 32)
    assert (error.value.frame, error.value.byte) == (frame, byte)

    for read in as_rows, as_one_buffer, as_a_recording:
        with pytest.raises(bc.FormatError) as error:
            read(payloads, 64, 32)
        assert (error.value.frame, error.value.byte) == (frame, frame * len(make(2)) + byte)


@pytest.mark.parametrize("read", [*BATCH_READERS, as_a_recording])
@pytest.mark.parametrize(
    ("byte", "code", "value"),
    [(0, "4s", b"FPV1"), (0, "4s", b"MAS1"), (0, "<I", 1), (16, "<I", 2), (16, "<I", 4)],
    ids=["SuperPoint", "masks", "plain", "less capacity", "more capacity"],
)
def test_a_later_header_of_another_shape(read, byte, code, value):
    with pytest.raises(bc.FormatError) as error:
        read([rotated(2), changed(rotated(2), byte, code, value)], 64, 32)
    assert error.value.frame == 1


@pytest.mark.parametrize("read", READERS)
@pytest.mark.parametrize("make", [rotated, with_source_masks])
def test_frames_shorter_than_their_headers_say(read, make):
    with pytest.raises(bc.FormatError):
        read([make(1)[:-1]] * 2, 64, 32)


def test_a_recording_yields_the_frames_before_a_bad_header():
    data = rotated(1) + rotated(3) + changed(rotated(2), 4, "<H", 2) + rotated(2)
    batches = bc.read_recording(data, 64, 32, frame_size=len(rotated(0)))
    frames = []
    with pytest.raises(bc.FormatError):
        for batch in batches:
            frames.extend(batch)
    assert [len(frame) for frame in frames] == [1, 3]


@pytest.mark.parametrize("make", [rotated, with_source_masks])
def test_a_header_cannot_be_packed(make):
    with pytest.raises(bc.FormatError):
        bc.decode_batch(make(2), frame_size="packed")


@pytest.mark.parametrize("make", [rotated, with_source_masks])
@pytest.mark.parametrize(("count", "capacity"), [(0, 0), (1, 1), (2, 3), (3, 4)])
def test_encoding_restores_the_bytes(make, count, capacity):
    payload = make(count, capacity)
    assert bc.encode(bc.decode(payload), capacity=capacity) == payload


def test_unpacking_starts_after_the_header():
    assert bc.unpack(with_source_masks(2)).tolist() == box_rows(2)
    stored = bc.unpack(rotated(2))
    assert stored["obb"].tolist() == [list(row[:5]) for row in ROTATED_ROWS[:2]]
    assert stored["class_id"].tolist() == [3, -7]


def test_a_file_of_one_payload():
    assert_rotated(bc.read_payload(rotated(2), 64, 32), 2, (64, 32))
    for kind in KINDS:
        payload = bc.encode(bc.decode(sectioned(kind, 2), kind=kind), capacity=3)
        assert_sectioned(bc.read_payload(payload, 64, 32, kind=kind), kind, 2, (64, 32))
    with pytest.raises(bc.FormatError) as error:
        bc.read_payload(rotated(2) * 2)
    assert error.value.byte == len(rotated(2))


@pytest.mark.parametrize("capacities", [(1, 3), (3, 1)])
def test_pose_frames_may_differ_in_capacity(capacities):
    points = np.arange(51).reshape(1, 17, 3)
    found = bc.Detections([[1, 2, 3, 4]], [1], [0], keypoints=points)
    payloads = [bc.encode(found, capacity=capacity) for capacity in capacities]
    assert bc.decode_batch(payloads, kind="pose").keypoints.tolist() == points.tolist() * 2


@pytest.mark.parametrize(
    ("byte", "field"),
    [
        (4, "version"),
        (6, "header size"),
        (8, "total length"),
        (20, "records offset"),
        (28, "flags"),
    ],
)
def test_a_wrong_field_of_a_header_is_named_with_its_place(byte, field):
    damaged = bytearray(bc.encode(bc.Detections([[0, 0, 1, 1]], [1], [0], obb=np.ones((1, 5)))))
    damaged[byte] += 1
    with pytest.raises(bc.FormatError, match=field) as error:
        bc.decode(damaged)
    assert error.value.byte == byte
