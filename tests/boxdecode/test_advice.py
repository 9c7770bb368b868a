"""The whole wording of a refusal of shapes: what the type expects, and what would fit."""

import re

import numpy as np
import pytest

import bbox_codec as bc
from tests.boxdecode.comparison import WIDE_MODEL
from tests.boxdecode.test_refusals import heads_of, refusal

GRIDS = "for each grid (16x32, 8x16, 4x8"
NMS = "; or EfficientNMS's four outputs"
PROTOTYPES = "; and prototypes [1, 32, 32, 64]"
CHECK = ". Check `model_size` and `strides`"
TWO_ANCHORS = {"anchors": [[(1, 2), (3, 4)]], "strides": [64]}


def zeros(*shapes):
    return [np.zeros(shape, np.float32) for shape in shapes]


def like_v8(box, extra=""):
    return (
        f"{GRIDS}) depths {box} + nc{extra}, apart or joined; or [1, 4 + nc{extra}, 672]; "
        f"or [1, N, 6{extra}]"
    )


@pytest.mark.parametrize(
    ("decode_type", "options", "expected", "ending"),
    [
        ("yolov8", {}, like_v8(64), CHECK),
        ("yolo26-obb", {}, like_v8(4, " + 1"), CHECK),
        ("yolo11-seg", {}, like_v8(64, " + 32") + PROTOTYPES, CHECK),
        (
            "yolov8-pose",
            {},
            like_v8(64, " + 51"),
            ". Check `model_size`, `num_keypoints` and `strides`",
        ),
        (
            "yolov5",
            {},
            f"{GRIDS}; others need `anchors`) a head of depth 3(5 + nc); or [1, 2016, 5 + nc]; "
            f"or [N, 7]{NMS}",
            CHECK,
        ),
        (
            "yolov7-seg",
            TWO_ANCHORS,
            "for each grid (2x4; others need `anchors`) a head of depth 2(37 + nc); "
            f"or [1, 16, 37 + nc]{PROTOTYPES}",
            CHECK,
        ),
        (
            "yolov6",
            {},
            f"{GRIDS}) heads of depth 4 and nc, or one of nc + 4; or [1, 672, 5 + nc]{NMS}",
            CHECK,
        ),
        (
            "yolox",
            {},
            f"{GRIDS}) depths 4, 1 and nc, apart or joined; or [1, 672, 5 + nc]{NMS}",
            CHECK,
        ),
        ("yolo-nas", {}, f"[1, 672, 4] and [1, 672, nc]{NMS}", CHECK),
        ("effdet", {}, f"{GRIDS}, 2x4, 1x2) heads of depth 9nc and 36", CHECK),
        ("effdet", TWO_ANCHORS, "for each grid (2x4) heads of depth 2nc and 8", CHECK),
        ("centernet", {}, "heads of depth nc, 2 and 2 on a grid of 32x64", CHECK),
        (
            "rcnn-stage1",
            {},
            "for each grid (32x64, 16x32, 8x16, 4x8, 2x4) heads of depth 3 and 12",
            CHECK,
        ),
        ("rcnn", {}, "boxes [N, 4], integer labels [N] and scores [N]", ""),
        ("detr", {}, "[1, Q, nc + 1] and [1, Q, 4]", ""),
    ],
)
def test_what_each_type_expects(decode_type, options, expected, ending):
    message = refusal(decode_type, zeros(3), **options)
    assert message == f"{decode_type} at 256x128 expects {expected}; found [3]{ending}"


@pytest.mark.parametrize("decode_type", ["ssd", "rtdetr"])
def test_types_without_grids_get_no_advice_on_them(decode_type):
    assert refusal(decode_type, zeros(3)).endswith("; found [3]")


def advice(decode_type, heads, model_size=WIDE_MODEL, **options):
    return refusal(decode_type, heads, model_size, **options).partition(". They would fit ")[2]


@pytest.mark.parametrize("strides", [(2,), (128,), (2, 4), (64, 128), (2, 4, 8, 16, 32, 64, 128)])
def test_any_run_of_strides_is_found(strides):
    cells = sum(256 * 128 // stride**2 for stride in strides)
    assert f"`strides` of {strides}" in advice("yolo-nas", zeros((1, cells, 4), (1, cells, 5)))


@pytest.mark.parametrize(
    ("side", "is_named"), [(64, False), (96, True), (2048, True), (2080, False)]
)
def test_square_sizes_are_tried_from_96_to_2048(side, is_named):
    cells = 21 * (side // 32) ** 2
    assert (f"{side}x{side}" in advice("yolov8", zeros((1, 9, cells)))) == is_named


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (0, 2, 3, 1)])
@pytest.mark.parametrize(("width", "height"), [(2, 3), (50, 2), (100, 30)])
def test_a_size_follows_from_the_finest_grid(order, width, height):
    heads = [head.transpose(order) for head in zeros(*[(1, n, height, width) for n in (7, 2, 2)])]
    assert f"{4 * width}x{4 * height}" in advice("centernet", heads, (250, 120))


@pytest.mark.parametrize("count", [1, 133, 149])
def test_the_number_of_keypoints(count):
    message = advice("yolov8-pose", zeros((1, 5 + 3 * count, 672)), num_keypoints=300)
    assert re.search(rf"a `num_keypoints` of (\d+ or )?{count}$", message)


def test_keypoints_are_counted_beside_the_stated_classes():
    message = advice("yolov8-pose", zeros((1, 4 + 7 + 15, 672)), num_classes=7)
    assert message.endswith("a `num_keypoints` of 5")


def test_a_stated_class_count_is_not_questioned():
    heads = heads_of("yolov6 levels")
    assert advice("yolox", heads).endswith("a `num_classes` of 4")
    assert "a `num_classes`" not in advice("yolox", heads, num_classes=9)


@pytest.mark.parametrize(
    ("name", "types"),
    [
        ("effdet levels", "'effdet'"),
        ("rcnn labels second", "'ssd' or 'rcnn'"),
        ("yolov8-obb after NMS", "'yolov8-obb', 'yolo11-obb', 'yolo12-obb', 'yolo26-obb'"),
        ("yolov8-pose after NMS", "'yolov8-pose', 'yolo11-pose', 'yolo12-pose', 'yolo26-pose'"),
        (
            "yolo11-seg levels",
            "'yolov8-seg', 'yolov9-seg', 'yolov10-seg', 'yolo11-seg' and the like",
        ),
    ],
)
def test_at_most_four_types_are_named(name, types):
    assert advice("centernet", heads_of(name)).startswith(f"the type {types}")


@pytest.mark.parametrize(
    ("shapes", "is_a_batch"),
    [
        ([(2, 3)], True),
        ([(2, 3), (2, 5, 7)], True),
        ([(2, 3), (3, 3)], False),
        ([(3, 3), (2, 3)], False),
        ([(2, 3), (2,)], False),
        ([(1, 3)], False),
    ],
)
def test_a_batch_is_pointed_out(shapes, is_a_batch):
    assert refusal("rcnn", zeros(*shapes)).endswith("call decoder.batch") == is_a_batch


def test_both_readings_of_an_ambiguous_shape_are_named():
    message = refusal("yolov8-seg", zeros((1, 41, 336), (1, 32, 32, 32)), (128, 128))
    assert message.startswith(
        "the heads fit both exported with channels first, prototypes first and exported with "
        "channels first, prototypes last, so set `channels`"
    )


def test_a_type_must_be_a_string():
    with pytest.raises(TypeError, match="string as decode_type, found 8"):
        bc.BoxDecoder(8, WIDE_MODEL)
    with pytest.raises(ValueError, match="found None"):
        bc.BoxDecoder(None, WIDE_MODEL)
