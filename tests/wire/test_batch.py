import math
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bbox_codec as bc
from tests.wire.oracle import ROWS, boxes, payload, records, sizes


@given(st.lists(st.tuples(records, sizes), max_size=7))
def test_every_form_agrees_with_struct(frames):
    widths, heights = ([size[axis] for _, size in frames] for axis in (0, 1))
    padded = [payload(rows, 13, b"\xff") for rows, _ in frames]
    for data, frame_size in [
        (padded, None),
        ([payload(rows, 200) for rows, _ in frames], None),
        (map(memoryview, padded), None),
        (np.frombuffer(b"".join(padded), np.uint8).reshape(-1, 316), None),
        (b"".join(padded), 316),
        (b"".join(payload(rows) for rows, _ in frames), "packed"),
    ]:
        batch = bc.decode_batch(data, widths, heights, frame_size=frame_size)
        assert [list(frame) for frame in batch] == [boxes(rows, *size) for rows, size in frames]
        assert [frame.size for frame in batch] == [size for _, size in frames]


def test_batches_larger_than_a_block():
    frames = [[(i, i % 99, 500, 500, 0.5, i)] * (i % 120) for i in range(5000)]
    batch = bc.decode_batch(list(map(payload, frames)), 4000, 550)
    expected = [box for rows in frames for box in boxes(rows, 4000, 550)]
    np.testing.assert_array_equal(batch.xyxy, np.array(expected)[:, :4])
    assert list(batch[-1]) == boxes(frames[-1], 4000, 550)


@pytest.mark.parametrize(
    ("kind", "shapes"),
    [
        ("pose", {"keypoints": (17, 3)}),
        ("segmentation", {"masks": (160, 160)}),
        ("segmentation-pose", {"keypoints": (17, 3), "masks": (160, 160)}),
        ("bbox", {"obb": (5,)}),
        ("bbox", {"masks": (32, 64)}),
    ],
)
def test_extras_match_single_frames(kind, shapes):
    rng = np.random.default_rng(0)

    def frame(count, capacity):
        extras = {name: rng.integers(0, 256, (count, *shape)) for name, shape in shapes.items()}
        found = bc.Detections(
            rng.integers(0, 99, (count, 4)),
            rng.random(count),
            range(count),
            size=(64, 32),
            **extras,
        )
        return bc.encode(found, capacity=capacity)

    same, mixed = [frame(n, 3) for n in (2, 0, 3)], [frame(n, n) for n in (2, 0, 3)]
    for payloads, batch in [
        (same, bc.decode_batch(b"".join(same), 64, 32, frame_size=len(same[0]), kind=kind)),
        (same, bc.decode_batch(same, 64, 32, kind=kind)),
        (mixed, bc.decode_batch(mixed, 64, 32, kind=kind)),
    ]:
        for found, data in zip(batch, payloads, strict=True):
            for name, expected in vars(bc.decode(data, 64, 32, kind=kind)).items():
                np.testing.assert_equal(getattr(found, name), expected)


@pytest.mark.parametrize(
    ("bad", "byte"),
    [(payload([ROWS[0], (0, 0, 0, 0, math.nan, 0)]), 44), (b"\3" + bytes(51), 0), (b"\0\0", 0)],
)
def test_errors_name_the_frame(bad, byte):
    with pytest.raises(bc.FormatError, match=f"frame 2, byte {104 + byte}:"):
        bc.decode_batch(payload(ROWS) * 2 + bad, 9, 9, frame_size=52)
    with pytest.raises(bc.FormatError, match="frame 2, byte"):
        bc.decode_batch([payload(ROWS), payload([]), bad], 9, 9)


def test_layouts_cannot_mix():
    rotated = bc.encode(bc.Detections([], [], [], obb=[]))
    with pytest.raises(bc.FormatError, match="frame 1.*obb"):
        bc.decode_batch([payload(ROWS), rotated])


@pytest.mark.parametrize(
    ("frames", "size", "options"),
    [
        (bytes(8), (9, 9), {}),
        (bytes(8), (9, 9), {"frame_size": 3}),
        (bytes(8), (9, 9), {"frame_size": "packed", "kind": "pose"}),
        ([bytes(4)], ([9, 9], [9, 9]), {}),
        ([bytes(4)], ([0], [9]), {}),
        ([bytes(4)], ([1.5], 9), {}),
    ],
)
def test_bad_options(frames, size, options):
    with pytest.raises(ValueError) as error:
        bc.decode_batch(frames, *size, **options)
    assert not isinstance(error.value, bc.FormatError)


def test_memory_is_reused_only_when_passed_and_large_enough():
    first = bc.decode_batch([payload(ROWS)] * 3, 64, 32)
    other = bc.decode_batch([payload(ROWS)] * 3, 64, 32)
    assert not np.shares_memory(first.xyxy, other.xyxy)
    smaller = bc.decode_batch([payload(ROWS[::-1])] * 2, 20, 10, out=first)
    assert np.shares_memory(smaller.xyxy, first.xyxy)
    assert [list(frame) for frame in smaller] == [boxes(ROWS[::-1], 20, 10)] * 2
    refilled = bc.decode_batch([payload(ROWS)] * 3, 64, 32, out=smaller)
    assert np.shares_memory(refilled.xyxy, first.xyxy)
    larger = bc.decode_batch([payload(ROWS)] * 9, 64, 32, out=refilled)
    assert [list(frame) for frame in larger] == [boxes(ROWS, 64, 32)] * 9
    with pytest.raises(TypeError, match="`out`"):
        bc.decode_batch([], out=np.zeros(9))


def test_a_pickle_holds_no_spare_memory():
    batch = bc.decode_batch([payload(ROWS * 25)] * 1000, 64, 32)
    pickled = pickle.dumps(batch)
    assert len(pickled) < 1.1 * 24 * len(batch.score)
    assert list(pickle.loads(pickled)[-1]) == boxes(ROWS * 25, 64, 32)


@pytest.mark.parametrize("frames", [80, 1000, 2000])
def test_a_batch_takes_at_most_twice_its_boxes_memory(frames):
    batch = bc.decode_batch([payload(ROWS * 25)] * frames, 64, 32)
    (block,) = batch._blocks.values()
    size = 24 * len(batch.score)
    assert size <= len(block) < 2 * size
    if size > 2**20:  # whole huge pages
        assert block.ctypes.data % 2**21 == len(block) % 2**21 == 0
        assert len(block) < size + 2**21


def test_a_block_that_has_grown_has_room_for_an_eighth_more():
    grown = bc.decode_batch([payload(ROWS)] * 80, out=bc.decode_batch([payload(ROWS)]))
    for frames, is_reused in (90, True), (91, False):
        batch = bc.decode_batch([payload(ROWS)] * frames, out=grown)
        assert np.shares_memory(batch.xyxy, grown.xyxy) == is_reused


def test_rows_without_bytes():
    assert len(bc.decode_batch(np.zeros((0, 0), np.uint8))) == 0
    with pytest.raises(bc.FormatError, match="frame 0.*count of 4 bytes, found 0"):
        bc.decode_batch(np.zeros((2, 0), np.uint8))


@pytest.mark.parametrize("frame_size", [52, "packed"])
def test_a_cut_last_frame_is_measured(frame_size):
    with pytest.raises(bc.FormatError, match="frame of 52 bytes, but only 49 are left") as error:
        bc.decode_batch((payload(ROWS) * 3)[:-3], frame_size=frame_size)
    assert (error.value.frame, error.value.byte) == (2, 104)


def test_frames_of_just_a_count():
    assert bc.decode_batch(bytes(12), frame_size=4).offsets.tolist() == [0, 0, 0, 0]


@pytest.mark.parametrize(
    ("kind", "extra"),
    [
        ("bbox", {}),
        ("bbox", {"obb": np.ones((1, 5))}),
        ("pose", {"keypoints": np.ones((1, 17, 3))}),
        ("segmentation", {"masks": np.ones((1, 160, 160), np.uint8)}),
    ],
)
def test_good_frames_of_one_layout_are_never_decoded_singly(kind, extra, monkeypatch):
    """That gives the same result many times more slowly, so nothing else would notice."""
    found = bc.Detections([[1, 2, 3, 4]], [1], [0], **extra)
    frames = [bc.encode(each, capacity=20) for each in (found, found[:0], found[[0] * 20])]
    monkeypatch.delattr("bbox_codec.wire._batch.decode")
    for form, frame_size in (frames, None), (b"".join(frames), len(frames[0])):
        batch = bc.decode_batch(form, kind=kind, frame_size=frame_size)
        assert batch.offsets.tolist() == [0, 1, 1, 21]


def test_each_frames_size_has_the_range_of_one():
    frames = [payload(ROWS)] * 2
    assert bc.decode_batch(frames, [1, 2**24], 2**24)[1].size == (2**24, 2**24)
    with pytest.raises(ValueError, match="whole pixels"):
        bc.decode_batch(frames, [2**24, 2**24 + 1], 2**24)


@pytest.mark.parametrize(("width", "height"), [(9, None), (None, 9), ([0], [1]), ([1], [-1])])
def test_half_a_size_or_none_at_all(width, height):
    with pytest.raises(ValueError, match="width and a height"):
        bc.decode_batch([payload(ROWS)], width, height)


def test_one_array_of_frames_needs_their_size():
    with pytest.raises(ValueError, match="needs `frame_size`"):
        bc.decode_batch(np.zeros(8, np.uint8))
