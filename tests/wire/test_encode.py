import struct

import numpy as np
import pytest
from hypothesis import given

import bbox_codec as bc
from tests.wire.oracle import payload, records


@given(records)
def test_restores_the_bytes(rows):
    assert bc.encode(bc.decode(payload(rows))) == payload(rows)
    assert bc.encode(bc.decode(payload(rows)), capacity=20) == payload(rows, 20)


def test_corners_round_before_the_size_is_taken():
    found = bc.Detections([[0.6, 0.4, 2.4, 2.6]], [0.5], [1])
    assert bc.encode(found) == payload([(1, 0, 1, 3, 0.5, 1)])


def test_no_masks_are_an_empty_frame():
    assert bc.encode(bc.Detections([], [], [], masks=[]), capacity=1) == bytes(25628)


def test_poses():
    points = [(i, 2**31 + 256 * i, i / 16) for i in range(17)]
    data = payload([(1, 2, 3, 4, 0.5, 0)]) + b"".join(struct.pack("<IIf", *p) for p in points)
    found = bc.decode(data, 9, 9, kind="pose")
    assert found.keypoints.tolist() == [list(map(list, points))]
    assert bc.encode(found) == data


def test_source_masks_keep_their_layout():
    mask = np.eye(6, 9, dtype=bool)
    data = bc.encode(bc.Detections([[0, 0, 9, 6]], [1], [0], masks=[mask], size=(9, 6)), capacity=2)
    assert data[:48] == b"MAS1" + struct.pack("<HH10I", 1, 48, 204, 1, 2, 6, 9, 48, 24, 96, 54, 0)
    assert bc.decode(data).source_masks().tolist() == [mask.tolist()]
    assert bc.encode(bc.decode(data, 9, 6), capacity=2) == data


@pytest.mark.parametrize("shape", [(80, 80), (90, 160)])
def test_other_masks_are_resampled(shape):
    mask = np.zeros(shape, np.uint8)
    mask[30:50, 20:60] = 255
    found = bc.Detections(
        [[0, 0, 160, 90]], [1], [0], masks=[mask], keypoints=np.ones((1, 17, 3)), size=(160, 90)
    )
    again = bc.decode(bc.encode(found), 160, 90, kind="segmentation-pose")
    assert again.masks.shape == (1, 160, 160)
    before, after = found.source_masks(), again.source_masks()
    assert (before & after).sum() / (before | after).sum() > 0.98


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"xyxy": [[0, 0, 2**31, 1]]}, "int32"),
        ({"xyxy": [[np.nan, 0, 1, 1]]}, "int32"),
        ({"score": [np.inf]}, "finite"),
        ({"obb": [[0, 0, 1, 1, np.nan]]}, "finite"),
        ({"keypoints": np.full((1, 17, 3), -1)}, "uint32"),
        ({"keypoints": np.ones((1, 5, 3))}, "17"),
        ({"obb": np.ones((1, 5)), "keypoints": np.ones((1, 17, 3))}, "no payload layout"),
    ],
)
def test_refuses_what_does_not_fit(changes, cause):
    with pytest.raises(ValueError, match=cause):
        bc.encode(
            bc.Detections(**{"xyxy": [[0, 0, 1, 1]], "score": [1], "class_id": [0]} | changes)
        )


@pytest.mark.parametrize("capacity", [1, -1, 2**32])
def test_a_capacity_must_hold_the_boxes_and_fit_the_count(capacity):
    found = bc.Detections([[0, 0, 1, 1]] * 2, [1, 1], [0, 0])
    with pytest.raises(ValueError, match="capacity"):
        bc.encode(found, capacity=capacity)


def test_keypoints_round_and_fill_the_range_of_uint32():
    def stored(value):
        keypoints = np.full((1, 17, 3), value)
        data = bc.encode(bc.Detections([[0, 0, 1, 1]], [1], [0], keypoints=keypoints))
        return struct.unpack_from("<II", data, 28)

    largest = 2**32 - 256  # the last float32 below the limit
    assert stored(-0.4) == (0, 0)
    assert stored(2.6) == (3, 3)
    assert stored(largest) == (largest, largest)
    for value in -0.6, 2**32:
        with pytest.raises(ValueError, match="uint32"):
            stored(value)


def test_a_source_mask_is_set_from_128_up():
    found = bc.Detections([[0, 0, 4, 1]], [1], [0], masks=[[[True] * 4]], size=(4, 1))
    found.masks[0, 0] = 0, 127, 128, 255
    assert list(bc.encode(found)[-4:]) == [0, 0, 255, 255]
