import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bbox_codec as bc
from tests.boxdecode import planted
from tests.boxdecode.planted import MODEL, PLANTERS, Thing, name_and_task

CASES = [
    pytest.param(decode_type, plant, id=f"{decode_type}-{plant.__name__}")
    for decode_type in bc.boxdecode.DECODE_TYPES
    for plant in PLANTERS[name_and_task(decode_type)[0]]
]
THING = Thing(120.5, 60.25, 50, 40, 0.75, 1)
things = st.builds(
    Thing,
    st.floats(110, 140),
    st.floats(50, 75),
    st.floats(40, 70),
    st.floats(40, 70),
    st.floats(0.3, 0.9),
    st.integers(0, 4),
)


def channels_last(head):
    return np.moveaxis(head, 1, -1) if head.ndim == 4 else head


ARRANGEMENTS = {
    "as made": lambda heads: heads,
    "channels last": lambda heads: [channels_last(head).copy() for head in heads],
    "transposed views": lambda heads: list(map(channels_last, heads)),
    "no batch axis": lambda heads: [head[0] for head in heads],
    "gaps": lambda heads: [head.repeat(2, axis=-1)[..., ::2] for head in heads],
    "padded rows": lambda heads: [
        np.concatenate([head, head], -1)[..., : head.shape[-1]] for head in heads
    ],
    "coarsest first": lambda heads: sorted(
        heads, key=lambda head: head.shape[-1] * (head.ndim == 4)
    ),
}


@pytest.mark.parametrize(("decode_type", "plant"), CASES)
@settings(max_examples=12)
@given(thing=things, arrangement=st.sampled_from(list(ARRANGEMENTS)))
def test_a_planted_object_is_recovered(decode_type, plant, thing, arrangement):
    name, task = name_and_task(decode_type)
    heads = ARRANGEMENTS[arrangement](plant(thing, name, task))
    found = bc.BoxDecoder(decode_type, MODEL)(heads, 2 * MODEL[0], 2 * MODEL[1])
    assert found.class_id.tolist() == [0 if name == "rcnn-stage1" else thing.class_id]
    np.testing.assert_allclose(found.score, [thing.score], atol=1e-4)
    if task == "obb":
        np.testing.assert_allclose(
            found.obb / [2, 2, 2, 2, 1], [[*thing[:4], planted.ANGLE]], atol=0.02
        )
    else:
        np.testing.assert_allclose(found.xyxy / 2, [thing.xyxy], atol=0.02)
    if task == "pose":
        np.testing.assert_allclose(found.keypoints / [2, 2, 1], [thing.keypoints], atol=0.01)
    if task == "seg":
        x1, y1, x2, y2 = np.ceil(found.xyxy[0] - 0.5).astype(int)
        expected = np.zeros((2 * MODEL[1], 2 * MODEL[0]), bool)
        expected[y1:y2, x1 : min(x2, MODEL[0])] = True
        np.testing.assert_array_equal(found.source_masks(), [expected])
    assert (
        len(
            bc.decode(
                bc.encode(found), kind={"seg": "segmentation", "pose": "pose"}.get(task, "bbox")
            )
        )
        == 1
    )


@pytest.mark.parametrize(("decode_type", "plant"), CASES)
@pytest.mark.parametrize(
    "dtype", ["float16", "bfloat16", "int8", "uint8", "int16", "uint16", "int32"]
)
@pytest.mark.parametrize("arrangement", ["as made", "channels last"])
def test_every_type_reads_as_its_float32_values(decode_type, plant, dtype, arrangement):
    heads = ARRANGEMENTS[arrangement](plant(THING, *name_and_task(decode_type)))
    if "float" in dtype:
        dtype = pytest.importorskip("ml_dtypes").bfloat16 if dtype == "bfloat16" else dtype
        stored, pairs = [head.astype(dtype) for head in heads], None
        reals = [head.astype(np.float32) for head in stored]
    else:
        zero, steps = (
            (130 if dtype[0] == "u" else -3),
            (120 if dtype in ("int8", "uint8", "uint16") else 30000),
        )
        pairs = [(np.float32(max(abs(head).max(), 1) / steps), zero) for head in heads]
        stored = [
            (np.rint(head / scale) + zero).astype(dtype) for head, (scale, _) in zip(heads, pairs)
        ]
        reals = [
            (head.astype(np.float32) - zero) * scale for head, (scale, _) in zip(stored, pairs)
        ]
    decoder = bc.BoxDecoder(decode_type, MODEL, quantization=pairs)
    try:
        expected = decoder(reals, *MODEL)
    except bc.FormatError:  # eight bits cannot hold both pixels and probabilities
        assert "int" in dtype and plant.__name__ not in ("v8_levels", "v5_levels", "yolox_levels")
    else:
        np.testing.assert_equal(vars(decoder(stored, *MODEL)), vars(expected))


@pytest.mark.parametrize(("decode_type", "plant"), CASES)
def test_zeros_are_an_empty_frame(decode_type, plant):
    heads = [np.zeros_like(head) for head in plant(THING, *name_and_task(decode_type))]
    assert np.asarray(bc.BoxDecoder(decode_type, MODEL, score_threshold=0)(heads, 9, 9)).shape == (
        0,
        6,
    )


@pytest.mark.parametrize(
    ("decode_type", "count", "orders"),
    [
        ("detr", 3, [[0, 1], [1, 0]]),
        ("effdet", 4, [range(10), [1, 3, 5, 7, 9, 0, 2, 4, 6, 8]]),
        ("centernet", 2, [[0, 1, 2], [1, 2, 0]]),
    ],
)
def test_logits_tell_heads_of_equal_shape_apart(monkeypatch, decode_type, count, orders):
    monkeypatch.setattr(planted, "CLASSES", count)
    heads = PLANTERS[decode_type][0](THING, decode_type, "")
    for order in orders:
        found = bc.BoxDecoder(decode_type, MODEL)([heads[i] for i in order], *MODEL)
        np.testing.assert_allclose(np.asarray(found), [[*THING.xyxy, 0.75, 1]], atol=0.01)


@pytest.mark.parametrize(("decode_type", "plant"), CASES)
@pytest.mark.parametrize("count", [1, 2, 3, 4, 32, 51, 64])
def test_class_counts_that_match_other_depths(monkeypatch, decode_type, plant, count):
    monkeypatch.setattr(planted, "CLASSES", count)
    found = bc.BoxDecoder(decode_type, MODEL)(
        plant(THING._replace(class_id=count - 1), *name_and_task(decode_type)), *MODEL
    )
    assert found.class_id.tolist() == [0 if decode_type == "rcnn-stage1" else count - 1]
    np.testing.assert_allclose((found.xyxy[:, :2] + found.xyxy[:, 2:]) / 2, [THING[:2]], atol=0.02)


def test_yolov5_with_an_axis_for_anchors_and_its_own_anchors():
    heads = planted.v5_levels(THING, "yolov7", "")
    stacked = [np.moveaxis(head.reshape(1, 3, 10, *head.shape[2:]), 2, -1) for head in heads]
    anchors = [[1, 1, *planted.V7_ANCHORS[stride], 1, 1] for stride in (8, 16, 32)]
    found = bc.BoxDecoder("yolov5", MODEL, anchors=anchors)(stacked, *MODEL)
    np.testing.assert_allclose(found.xyxy, [THING.xyxy], atol=0.01)


def test_only_peaks_count_in_a_heatmap():
    heads = planted.centernet(THING, "centernet", "")
    heads[0][0, 1, 15, 31], heads[0][0, 2, 15, 31] = 1, 0.5  # a shoulder, and another class's peak
    assert bc.BoxDecoder("centernet", MODEL)(heads, *MODEL).class_id.tolist() == [1, 2]


def test_proposals_are_limited_in_each_level_and_clipped():
    heads = planted.rcnn(THING, "rcnn-stage1", "")
    heads[0][:] = 3
    found = bc.BoxDecoder("rcnn-stage1", MODEL, iou_threshold=1, top_k=None)(heads, *MODEL)
    assert (len(found), found.score[-1]) == (1001, pytest.approx(0.75))
    assert found[0][:4] == (0, 0, 23, 11)
