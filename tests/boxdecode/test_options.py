"""Where each option's range ends, and which tensors a decoder takes."""

import contextlib
import math
import tracemalloc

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


@pytest.mark.parametrize(
    ("scale", "is_usable"), [(1e-39, False), (2e-38, True), (9e37, True), (1e39, False)]
)
def test_a_scale_must_fit_float32(scale, is_usable):
    with (
        contextlib.nullcontext() if is_usable else pytest.raises(ValueError, match="positive scale")
    ):
        assert (
            bc.BoxDecoder("yolov8", WIDE_MODEL, quantization=[(scale, 0)]).quantization[0][0]
            == scale
        )


@pytest.mark.parametrize("count", [1, 2, 4])
def test_any_number_of_anchors_may_be_listed_flat(count):
    decoder = bc.BoxDecoder("yolov5", WIDE_MODEL, anchors=[[3, 5] * count])
    assert decoder.anchors == (((3, 5),) * count,)


def test_the_range_of_priors():
    priors = bc.BoxDecoder("ssd", WIDE_MODEL, priors=[[-2, 0, 0.001, 2]]).priors
    assert not priors.flags.writeable
    wrong_values = [[2.1, 0, 1, 1]], [[0, 0, 0, 1]], [[0, 0, 1, -1]]
    for wrong in (
        *wrong_values,
        [1, 1, 1, 1],
        [[1] * 5],
        [[1] * 3],
        np.ones((0, 4)),
        np.ones((1, 4, 4)),
    ):
        with pytest.raises(ValueError, match="priors.*rows of cx"):
            bc.BoxDecoder("ssd", WIDE_MODEL, priors=wrong)


def test_only_some_options_cannot_be_none():
    for name in "model_size", "num_keypoints":
        with pytest.raises((TypeError, ValueError), match=name):
            bc.BoxDecoder("yolov8", **{"model_size": WIDE_MODEL, name: None})


def test_a_repr_has_what_was_changed_but_no_long_lists():
    decoder = bc.BoxDecoder("ssd", (3, 4), top_k=5, names=["a"], priors=[[1, 1, 1, 1]])
    assert repr(decoder) == "BoxDecoder('ssd', model_size=(3, 4), top_k=5)"


@pytest.mark.parametrize(("width", "height"), [(9, None), (None, 9), (True, 9)])
def test_half_a_size_is_not_filled_in(width, height):
    frame = draw_frame(case_named("yolov8 exported"))
    decoder = bc.BoxDecoder("yolov8", WIDE_MODEL, source_size=(9, 9))
    for placement in None, bc.Placement():
        assert decoder(frame.heads, 1, 9, placement).size == (1, 9)
        with pytest.raises((TypeError, ValueError), match="width"):
            decoder(frame.heads, width, height, placement)


def test_a_placement_must_be_one():
    frame = draw_frame(case_named("yolov8 exported"))
    with pytest.raises(TypeError, match="expected a Placement, found tuple"):
        frame.decoder()(frame.heads, 9, 9, ((1, 1), (0, 0)))


@pytest.mark.parametrize(
    ("head", "cause"),
    [
        (np.zeros((1, 9, 672), np.int64), "head 0 is int64"),
        (np.zeros((1, 9, 672), bool), "floats or integers, found bool"),
        ("text", "arrays or CPU tensors as heads, found str"),
        ([[[[[np.zeros(3)]]]]], "found list"),
    ],
)
def test_what_cannot_be_a_head(head, cause):
    with pytest.raises(TypeError, match=cause):
        bc.BoxDecoder("yolov8", WIDE_MODEL)(head, 9, 9)


def test_missing_quantization_is_counted():
    frame = draw_frame(case_named("yolov8 levels"), dtype="int8")
    frame.options["quantization"][4] = None
    with pytest.raises(ValueError, match="head 4 is int8.* 6 heads, and has 5"):
        frame.decode()
    frame.options["quantization"] = [(1, 0)] * 7
    with pytest.raises(ValueError, match="head 0 is int8.* 6 heads, and has 7"):
        frame.decode()


def test_the_number_of_heads_is_limited():
    for count, cause in (64, "expects"), (65, "at most 64 heads"):
        with pytest.raises(bc.FormatError, match=cause):
            bc.BoxDecoder("detr", WIDE_MODEL)([np.zeros(1, np.float32)] * count, 9, 9)


@pytest.mark.parametrize("memory", [storage.channels_first, storage.channels_last])
def test_views_with_adjacent_values_are_read_where_they_lie(memory):
    """Each is part of a tensor with one more channel. A copy would take as long as decoding."""
    axis = 1 if memory is storage.channels_first else 3

    def as_view(head):
        whole = np.insert(memory(head), 0, 0, axis)
        return whole[(slice(None),) * axis + (slice(1, None),)]

    frame = draw_frame(case_named("yolov8 levels"), memory=as_view)
    decoder = frame.decoder()
    assert_same(decoder(frame.heads, *WIDE_PICTURE), frame.expected)
    decoder.top_k = 1
    decoder(frame.heads, *WIDE_PICTURE)
    tracemalloc.start()
    decoder(frame.heads, *WIDE_PICTURE)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < frame.heads[0].nbytes / 2


@pytest.mark.parametrize("channels", ["first", "last"])
def test_square_prototypes_follow_the_levels_order(channels):
    """At 128 x 128, their shape [1, 32, 32, 32] fits both orders."""
    memory = getattr(storage, f"channels_{channels}")
    draw_frame(case_named("yolov8-seg levels"), size=(128, 128), memory=memory).check()


def test_the_coarsest_levels_of_a_small_model_may_share_a_grid():
    """They come finest first, and only their anchors' sizes tell them apart."""
    heads = [np.zeros((1, depth, 1, 1), np.float32) for _ in range(2) for depth in (4, 1)]
    heads[1][...] = -9
    heads[3][...] = 9
    options = {"strides": [64, 128], "anchors": [[(10, 10)], [(20, 20)]], "channels": "first"}
    found = bc.BoxDecoder("effdet", (64, 64), **options)(heads, 64, 64)
    assert found.xyxy.tolist() == [[54, 54, 64, 64]]
