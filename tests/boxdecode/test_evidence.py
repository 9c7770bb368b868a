"""What is inferred from values must not hang on any one cell, and `describe` must show it."""

import numpy as np
import pytest

import bbox_codec as bc
from tests.boxdecode import storage
from tests.boxdecode.comparison import assert_same, case_named, draw_frame


def decisions(frame):
    return frame.decoder().describe(frame.heads)


@pytest.mark.parametrize("value", [-700, -3, 1.1, 2.5, 700])
@pytest.mark.parametrize(
    ("name", "head", "boxes"),
    [
        ("yolov8 normalized", 0, lambda table: table[0, :4].T),
        ("yolov8 exported", 0, lambda table: table[0, :4].T),
        ("yolov5 normalized", 0, lambda table: table[0, :, :4]),
        ("yolox exported", 0, lambda table: table[0, :, :4]),
        ("yolox decoded", 0, lambda table: table[0, :, :4]),
        ("yolo26 end to end", 0, lambda table: table[0, :, :4]),
        ("detr queries", 1, lambda table: table[0]),
        ("detr box logits", 1, lambda table: table[0]),
    ],
)
def test_no_box_decides_the_unit(name, head, boxes, value):
    """Not even that of the first cell, or of the best row, which are asked first."""
    frame = draw_frame(case_named(name))
    before = decisions(frame)
    rows = boxes(frame.heads[head])
    for row in range(0, len(rows), len(rows) // 7):
        kept = rows[row].copy()
        rows[row] = value
        assert decisions(frame) == before
        rows[row] = kept


@pytest.mark.parametrize(
    ("name", "value", "reading"),
    [("yolov8 activated", -9, "probabilities"), ("yolov8 levels", 0, "logits")],
)
def test_no_cell_decides_the_activation(name, value, reading):
    frame = draw_frame(case_named(name))
    frame.heads[1][0, :, 0, 0] = value
    assert f"{reading} (from most cells' values)" in decisions(frame)


def test_a_sparse_head_needs_more_than_its_first_cell():
    table = np.zeros((1, 5, 8400), np.float32)
    table[0, :, 0] = 1, 1, 1, 1, 0.1
    table[0, :, [3000, 5000, 7000]] = 300, 200, 40, 20, 0.9
    found = bc.BoxDecoder("yolov8", (640, 640))(table, 640, 640)
    assert found.xyxy.tolist() == [[280, 190, 320, 210]]


def test_one_small_row_in_the_corner_is_in_pixels():
    rows = np.float32([[0, 0, 0, 3, 3.5, 7, 0.9]])
    found = bc.BoxDecoder("yolov7", (640, 640))(rows, 640, 640)
    assert found.xyxy.tolist() == [[0, 0, 3, 3.5]]


ALIKE = [
    "yolo26 levels",
    "yolov6 levels",
    "yolox levels",
    "yolo plain",
    "yolo-nas corners",
    "rtdetr queries",
]


@pytest.mark.parametrize("name", ALIKE)
@pytest.mark.parametrize("order", [storage.by_role, storage.roles_reversed])
@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_four_classes_in_either_order(name, order, dtype):
    frame = draw_frame(case_named(name), num_classes=4, order=order, dtype=dtype)
    assert "looks like scores" in decisions(frame)
    frame.check()


@pytest.mark.parametrize("order", [storage.by_role, storage.roles_reversed])
def test_four_yolox_classes_that_say_nothing_of_the_background(order):
    def leave_it_to_objectness(heads, rng):
        for head in heads["class"]:
            background = head < -4
            head[background] = rng.normal(-1, 0.7, background.sum())

    case = case_named("yolox levels")
    draw_frame(case, num_classes=4, order=order, edit=leave_it_to_objectness).check()


def test_one_cell_does_not_change_the_order():
    frame = draw_frame(case_named("yolo26 levels"), num_classes=4, order=storage.roles_reversed)
    classes, boxes = frame.heads[0], frame.heads[3]
    classes[0, :, 0, 0] = -1.2
    boxes[0, :, 0, 0] = -9
    assert_same(frame.decode(), frame.expected)


def test_an_empty_frame_of_quantized_probabilities_does_not_change_the_order():
    grids = [(1, 4, 64 // stride, 64 // stride) for stride in (8, 16, 32)]
    heads = [np.full(shape, value, np.uint8) for shape in grids for value in (0, 40)]
    decoder = bc.BoxDecoder("yolov6", (64, 64), quantization=[(1 / 255, 0), (0.1, 0)] * 3)
    assert len(decoder(heads, 64, 64)) == 0


@pytest.mark.parametrize(
    ("name", "settings", "facts"),
    [
        ("yolov8-pose normalized", {}, ["normalized (from most", "17 with visibility, normalized"]),
        ("yolov8-pose x and y exported", {}, ["17 without visibility, pixels"]),
        (
            "yolov8 exported",
            {"coords": "pixels"},
            ["pixels (as set)", "probabilities (by the layout)"],
        ),
        ("yolov8 exported", {"strides": (4, 8, 16, 32)}, ["4, 8, 16, 32", "0.45, within a class"]),
        ("yolov8 Rockchip", {"agnostic": True}, ["per level with sums", "across classes"]),
        ("yolov8 flattened", {"multi_label": True}, ["flattened, channels last", "every class"]),
        ("yolox exported", {}, ["relative to cells", "letterbox-top-left"]),
        ("yolov5 table with levels", {}, ["not needed"]),
        ("detr box logits", {}, ["logits of normalized", "logits for a softmax", "stretch"]),
        ("ssd SSDlite 320", {}, ["torchvision recipe", "0.55"]),
        ("ssd TF2", {}, ["12 in use", "[1]: count", "the model has done it"]),
    ],
)
def test_describe_shows_each_decision(name, settings, facts):
    text = decisions(draw_frame(case_named(name), **settings))
    assert [fact for fact in facts if fact not in text] == []
