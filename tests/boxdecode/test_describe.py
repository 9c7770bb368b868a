"""`describe` says how each decision was taken."""

import numpy as np
import pytest

import bbox_codec as bc
from tests.boxdecode.comparison import case_named, draw_frame

FROM_VALUES = "(from most cells' values)"
BY_LAYOUT = "(by the layout)"


def facts_in(text):
    return {line[:10].strip(): line[11:] for line in text.splitlines()}


def facts_of(name, options=None, **settings):
    frame = draw_frame(case_named(name), **settings)
    frame.options |= options or {}
    return facts_in(frame.decoder().describe(frame.heads))


def test_a_table():
    assert facts_of("yolov8-pose exported") == {
        "type": "yolov8-pose at 256x128",
        "layout": "exported, channels first",
        "strides": "8, 16, 32",
        "classes": "5",
        "scores": f"probabilities {BY_LAYOUT}",
        "coords": f"centres and sizes, pixels {FROM_VALUES}",
        "keypoints": "17 with visibility, pixels",
        "selection": "best class of a cell",
        "NMS": "IoU above 0.45, within a class",
        "resize": "letterbox",
        "head 0": "float32 [1, 60, 672]: box, class, keypoints",
    }


def test_rows():
    heads = [
        np.int32([2]),
        np.full((1, 3, 4), 9, "f2"),
        np.ones((1, 3), "f4"),
        np.ones((1, 3), "i4"),
    ]
    assert facts_in(bc.BoxDecoder("yolox", (64, 32)).describe(heads)) == {
        "type": "yolox at 64x32",
        "layout": "EfficientNMS, channels last",
        "rows": "2 in use",
        "classes": "numbered in each row",
        "scores": f"probabilities {BY_LAYOUT}",
        "coords": f"corners, pixels {FROM_VALUES}",
        "selection": "the class that each row names",
        "NMS": "none, as the model has done it",
        "resize": "letterbox-top-left",
        "head 0": "int32 [1]: count",
        "head 1": "float16 [1, 3, 4]: box",
        "head 2": "float32 [1, 3]: score",
        "head 3": "int32 [1, 3]: label",
    }


@pytest.mark.parametrize(
    ("name", "options", "fact", "expected"),
    [
        ("yolov8 levels", {}, "scores", f"logits {FROM_VALUES}"),
        ("yolov8 levels", {"scores": "logit"}, "scores", "logits (as set)"),
        ("detr queries", {}, "scores", f"logits for a softmax {FROM_VALUES}"),
        ("yolov8 levels", {}, "coords", f"relative to cells or anchors {BY_LAYOUT}"),
        (
            "yolov8 levels",
            {"coords": "pixels"},
            "coords",
            f"relative to cells or anchors {BY_LAYOUT}",
        ),
        ("yolox exported", {}, "coords", f"relative to cells or anchors {FROM_VALUES}"),
        ("yolo-nas corners", {}, "coords", f"corners, pixels {BY_LAYOUT}"),
        ("yolo plain", {}, "coords", f"pixels {BY_LAYOUT}"),
        ("detr box logits", {}, "coords", f"centres and sizes, logits of normalized {FROM_VALUES}"),
        (
            "detr queries",
            {"coords": "normalized"},
            "coords",
            "centres and sizes, normalized (as set)",
        ),
        ("yolov8-pose levels", {}, "keypoints", "17 with visibility, relative to cells or anchors"),
        ("yolov8-pose x and y exported", {}, "keypoints", "17 without visibility, pixels"),
        ("detr queries", {}, "NMS", "none"),
        ("detr queries", {}, "strides", None),
        ("detr queries", {}, "order", None),
        ("centernet maps", {}, "strides", "4"),
        ("centernet maps", {}, "selection", "every class of a cell"),
        ("yolov8-seg exported", {}, "layout", "exported, channels first"),
        ("yolov8-seg exported", {}, "head 1", "float32 [1, 32, 32, 64]: prototypes"),
        ("yolo26 end to end", {}, "head 0", "float32 [1, 300, 6]: box, score, label"),
    ],
)
def test_one_decision(name, options, fact, expected):
    assert facts_of(name, options).get(fact) == expected


def test_the_order_of_equal_heads():
    assert facts_of("yolo-nas corners", num_classes=4)["order"].endswith("looks like scores")
    heads = [np.full((1, 672, 4), value, np.float32) for value in (9, 0.3)]
    facts = facts_in(bc.BoxDecoder("yolo-nas", (256, 128)).describe(heads))
    assert facts["order"].startswith("heads of equal shape are taken in their usual order")


def test_bfloat16_is_named():
    bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
    assert facts_of("yolov8 normalized", dtype=bfloat16)["head 0"].startswith("bfloat16 [")
