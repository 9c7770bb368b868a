"""Where each option's range ends, and which tensors a decoder takes."""

import math

import numpy as np
import pytest

import bbox_codec as bc
from tests.boxdecode import storage
from tests.boxdecode.comparison import (
    CASES,
    WIDE_MODEL,
    WIDE_PICTURE,
    assert_same,
    case_named,
    draw_frame,
)
from tests.boxdecode.reference.unmapping import Placement

LARGEST_COUNT = 2**31 - 1
# For each option, the values at the ends of its range and those just beyond.
RANGES = {
    "score_threshold": ([0, 1], [-0.001, 1.001, math.nan]),
    "iou_threshold": ([0, 1], [-0.001, 1.001, math.nan]),
    "top_k": ([1, LARGEST_COUNT], [0, LARGEST_COUNT + 1]),
    "num_classes": ([1], [0]),
    "num_keypoints": ([1], [0]),
    "classes": ([[0, LARGEST_COUNT]], [[-1], [LARGEST_COUNT + 1]]),
    "agnostic": ([False, True], ["yes"]),
    "strides": ([[1, 2]], [[], [0], [8, 8]]),
    "source_size": ([(1, 1)], [(0, 1), (9,), (9, 9, 3)]),
    "quantization": (
        [[(2**-100, -128)], [(2.0**100, 255), None]],
        [[(-1, 0)], [(math.inf, 0)], [(1, 0.5)], [(1,)], [(1, 0, 0)]],
    ),
    "anchors": (
        [[[(0.5, 0.5)]]],
        [[], [[(0, 1)]], [[(1, math.inf)]], [[1, 2, 3]], [[(1, 2, 3)]]],
    ),
}


@pytest.mark.parametrize("name", RANGES)
def test_the_ends_of_a_range(name):
    accepted, refused = RANGES[name]
    for value in accepted:
        decoder = bc.BoxDecoder("yolov5", WIDE_MODEL, **{name: value})
        np.testing.assert_equal(getattr(decoder, name), value)
    for value in refused:
        with pytest.raises(ValueError, match=name):
            bc.BoxDecoder("yolov5", WIDE_MODEL, **{name: value})


@pytest.mark.parametrize(
    ("name", "value"), [("score_threshold", "0.5"), ("score_threshold", None), ("top_k", 1.5)]
)
def test_wrong_types(name, value):
    with pytest.raises(TypeError, match=name):
        bc.BoxDecoder("yolov8", WIDE_MODEL, **{name: value})


def test_defaults():
    decoder = bc.BoxDecoder("yolov8", WIDE_MODEL)
    assert decoder.score_threshold == 0.25
    assert decoder.iou_threshold is None
    assert decoder.top_k == 300


@pytest.mark.parametrize(
    ("name", "facts"),
    [
        ("yolov8 levels", {"scores": "logit", "channels": "first", "num_classes": 5}),
        ("yolov8 activated", {"scores": "probability"}),
        ("yolov5 activated", {"scores": "probability", "num_classes": 5}),
        ("yolov8-pose exported", {"coords": "pixels", "num_classes": 5}),
        ("yolov8-pose normalized", {"coords": "normalized"}),
        ("yolo26 end to end", {"coords": "pixels"}),
        ("yolo split", {"num_classes": 5}),
        ("effdet levels", {"num_classes": 5}),
        ("detr queries", {"num_classes": 5}),
        ("centernet maps", {"num_classes": 5}),
    ],
)
def test_stating_what_would_be_inferred_changes_nothing(name, facts):
    frame = draw_frame(case_named(name))
    frame.options |= facts
    frame.check()


def test_anchors_may_be_listed_flat():
    anchors = [[(10, 20), (30, 15), (25, 25)], [(40, 70), (80, 30), (60, 60)]]
    frame = draw_frame(case_named("yolov5 levels"), strides=(8, 16), anchors=anchors)
    frame.options["anchors"] = np.reshape(anchors, (2, 6)).tolist()
    frame.check()


@pytest.mark.parametrize("no_quantization", [None, (0, 0), (0.5, 3)])
def test_float_heads_among_integer_ones_are_not_scaled(no_quantization):
    frame = draw_frame(case_named("yolov8 levels"), dtype="int8")
    pairs = frame.options["quantization"]
    frame.heads[1] = storage.Tensor(frame.heads[1], pairs[1]).real().astype(np.float32)
    pairs[1] = no_quantization
    frame.check()


@pytest.mark.parametrize(
    "hold",
    [
        lambda head: head.astype(">f4"),
        lambda head: head[..., ::-1].copy()[..., ::-1],
        lambda head: np.frombuffer(b"\0" + head.tobytes(), head.dtype, offset=1).reshape(
            head.shape
        ),
        np.asfortranarray,
    ],
    ids=["big-endian", "reversed", "unaligned", "Fortran order"],
)
def test_unusual_memory(hold):
    draw_frame(case_named("yolov8-seg levels"), memory=hold).check()


@pytest.mark.parametrize("case", CASES, ids=str)
def test_heads_of_the_wrong_shape_are_refused(case):
    frame = draw_frame(case)
    decoder = frame.decoder()
    emptied = [head[..., :0] for head in frame.heads]
    flattened = [head.ravel() for head in frame.heads]
    for heads in emptied, flattened:
        with pytest.raises(bc.FormatError):
            decoder(heads, *WIDE_PICTURE)


def test_a_batch_takes_a_placement_for_each_frame():
    case = case_named("yolov8 levels")
    placements = [Placement((0.5, 0.5), (9, 20)), Placement((0.6, 0.8), (0, 3))]
    frames = [draw_frame(case, placement=placement) for placement in placements]
    heads = [np.concatenate(pair) for pair in zip(*(frame.heads for frame in frames))]
    given = [bc.Placement(*placement) for placement in placements]

    decoder = frames[0].decoder()
    for found, frame in zip(decoder.batch(heads, *WIDE_PICTURE, given), frames, strict=True):
        assert_same(found, frame.expected)
    for wrong_count in given[:1], given * 2:
        with pytest.raises(ValueError):
            decoder.batch(heads, *WIDE_PICTURE, wrong_count)
