import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bbox_codec as bc
from tests.boxdecode import planted
from tests.boxdecode.planted import MODEL
from tests.boxdecode.test_families import THING
from tests.boxdecode.test_nms import quadratic_nms

LEVELS = planted.v8_levels(THING, "yolov8", "")
(EXPORTED,) = planted.v8_exported(THING, "yolov8", "")


@given(
    st.integers(1, 20) | st.just(300),
    st.sampled_from([0, 0.3, 0.9]),
    st.none() | st.integers(1, 40),
    st.booleans(),
    st.none() | st.sets(st.integers(0, 3)),
    st.booleans(),
    st.integers(0, 999),
)
def test_selection_agrees_with_plain_numpy(count, threshold, top_k, agnostic, classes, last, seed):
    rng = np.random.default_rng(seed)
    boxes, scores = rng.integers(30, 60, (4, 672)), rng.integers(0, 11, (count, 672)) / 10
    scores[rng.random(scores.shape) < 0.05] = np.nan
    head = np.float32(np.concatenate([boxes, scores]))
    best, class_id = np.nan_to_num(head[4:]).max(axis=0), np.nan_to_num(head[4:]).argmax(axis=0)
    passing = np.flatnonzero(
        (best > np.float32(threshold)) & (classes is None or np.isin(class_id, list(classes)))
    )
    xyxy = np.float32(np.concatenate([boxes[:2] - boxes[2:] / 2, boxes[:2] + boxes[2:] / 2]).T)
    kept = passing[
        quadratic_nms(xyxy[passing], best[passing], 0.45, class_id[passing] * (not agnostic))[
            :top_k
        ]
    ]

    decoder = bc.BoxDecoder(
        "yolov8", MODEL, score_threshold=threshold, top_k=top_k, agnostic=agnostic, classes=classes
    )
    found = decoder(head.T.copy() if last else head, *MODEL)
    np.testing.assert_array_equal(np.asarray(found), np.column_stack([xyxy, best, class_id])[kept])


@given(st.floats(0.01, 0.99, width=64), st.integers(-3, 3))
def test_a_logit_passes_exactly_if_its_score_does(threshold, steps):
    value = np.float32(planted.logit(threshold))
    value += steps * np.spacing(value)
    heads = [np.float32([[[value, -9]]]), np.full((1, 1, 4), 0.5, np.float32)]
    found = bc.BoxDecoder("detr-focal", MODEL, score_threshold=threshold)(heads, *MODEL)
    assert len(found) == (np.float32(1 / (1 + np.exp(-np.float64(value)))) > np.float32(threshold))


def test_values_are_judged_on_each_call():
    decoder = bc.BoxDecoder("yolov8", MODEL)
    normalized = EXPORTED.copy()
    normalized[0, :4] /= np.array(MODEL * 2)[:, None]
    activated = [1 / (1 + np.exp(-head)) if i % 2 else head for i, head in enumerate(LEVELS)]
    for heads in (
        EXPORTED,
        normalized,
        LEVELS,
        activated,
        dict(enumerate(LEVELS)),
        np.float64(EXPORTED),
    ):
        np.testing.assert_allclose(
            np.asarray(decoder(heads, *MODEL)), [[*THING.xyxy, 0.75, 1]], atol=0.01
        )


def test_options_are_attributes_and_survive_pickling():
    decoder = bc.BoxDecoder("YoloV8", MODEL, source_size=MODEL)
    assert len(decoder(LEVELS)) == 1
    decoder.score_threshold = 0.8
    decoder = pickle.loads(pickle.dumps(decoder))
    assert len(decoder(LEVELS)) == 0
    assert repr(decoder).startswith(
        "BoxDecoder('yolov8', model_size=(256, 128), score_threshold=0.8"
    )
    with pytest.raises(ValueError, match="score_threshold"):
        decoder.score_threshold = 25
    with pytest.raises(AttributeError):
        decoder.threshold = None


def test_a_batch_has_each_frames_size_and_masks():
    heads = planted.v8_levels(THING, "yolov8", "seg")
    decoder, both = (
        bc.BoxDecoder("yolov8-seg", MODEL),
        [np.concatenate([head, head]) for head in heads],
    )
    for frame, size in zip(
        decoder.batch(both, [512, 90], 256), [(512, 256), (90, 256)], strict=True
    ):
        assert list(frame) == list(decoder(heads, *size))
        np.testing.assert_array_equal(frame.source_masks(), decoder(heads, *size).source_masks())
    with pytest.raises(bc.FormatError, match="decoder.batch"):
        decoder(both, 9, 9)
    both[3][1] = np.nan
    with pytest.raises(bc.FormatError, match="frame 1: expected a finite box"):
        decoder.batch(both, 9, 9)


def test_describe(capsys):
    text = bc.BoxDecoder("yolov8", MODEL).describe(LEVELS)
    assert capsys.readouterr().out == text + "\n"
    for fact in "per level, channels first", "8, 16, 32", "logits", "float32 [1, 5, 16, 32]: class":
        assert fact in text


@pytest.mark.parametrize(
    ("decode_type", "options", "heads", "cause"),
    [
        ("", {}, LEVELS, "yolov8-seg.*centernet"),
        ("yolov8", {"model_size": None}, LEVELS, "model_size"),
        ("yolov8", {"top_k": 0}, LEVELS, "top_k"),
        ("yolov8", {"channels": "NCHW"}, LEVELS, "'first' or 'last'"),
        ("yolov8", {}, LEVELS[:-1], r"expects .*16x32.* 64 \+ nc.*672.*found \[1, 64, 16, 32\]"),
        ("yolov8", {}, [], "no heads"),
        ("yolov8", {}, np.zeros((1, 9, 0), np.float32), "expects"),
        ("yolov8-seg", {}, LEVELS, "prototypes"),
        ("yolov8", {"num_classes": 80}, LEVELS, "80.*5"),
        ("yolov8", {"model_size": (64, 64)}, np.zeros((1, 84, 84), np.float32), "set `channels`"),
        ("yolov8", {}, planted.v8_exported(THING, "yolov8", "pose"), "above 1.05"),
        ("yolov8", {"quantization": [(1, 0)]}, [np.int8(head) for head in LEVELS], "6 heads"),
        ("yolo26", {}, np.full((1, 300, 6), 0.5, np.float32), "class number"),
    ],
)
def test_errors_say_what_to_change(decode_type, options, heads, cause):
    with pytest.raises(ValueError, match=cause):
        bc.BoxDecoder(decode_type, **{"model_size": MODEL} | options)(heads, *MODEL)


@pytest.mark.parametrize("scores", ["logit", "probability"])
def test_each_level_has_its_own_thousand_proposals(scores):
    def level(side, score):
        value = planted.logit(score) if scores == "logit" else score
        return [
            np.full((1, depth, side, side), fill, np.float32)
            for depth, fill in [(3, value), (12, 0)]
        ]

    options = {"strides": [4, 8], "iou_threshold": 1, "top_k": None, "scores": scores}
    found = bc.BoxDecoder("rcnn-stage1", (160, 160), **options)(
        level(40, 0.9) + level(20, 0.6), 160, 160
    )
    np.testing.assert_allclose(found.score, np.repeat([0.9, 0.6], 1000), rtol=1e-6)


def test_only_the_wanted_classes_that_exist():
    for classes, count in ([1, 5, 2**31 - 1], 1), ([0, 2], 0), ([9], 0), ([], 0):
        assert len(bc.BoxDecoder("yolov8", MODEL, classes=classes)(EXPORTED, *MODEL)) == count


def test_an_error_names_the_cell():
    table = EXPORTED.copy()
    table[0, 5, 336] = 2
    with pytest.raises(bc.FormatError, match="above 1.05 at position 336"):
        bc.BoxDecoder("yolov8", MODEL)(table, *MODEL)


@pytest.mark.parametrize("name", ["numpy", "__array__", "__dlpack__"])
def test_any_tensor_that_gives_an_array(name):
    methods = {
        name: getattr(EXPORTED, name, lambda: EXPORTED),
        "__dlpack_device__": EXPORTED.__dlpack_device__,
    }
    tensor = type("Tensor", (), {key: staticmethod(method) for key, method in methods.items()})
    assert len(bc.BoxDecoder("yolov8", MODEL)(tensor(), *MODEL)) == 1
