"""Outputs that a model has selected itself, whose number of rows changes from frame to frame."""

import contextlib

import numpy as np
import pytest

import bbox_codec as bc
from bbox_codec.boxdecode import families

SIZE = (640, 640)
BOXES = np.float32([[10 * i, 20, 10 * i + 50, 90] for i in range(40)])
SCORES = np.linspace(0.9, 0.3, 40, dtype=np.float32)
LABELS = np.arange(40) % 7 + 1
TABLE = np.float32(np.column_stack([BOXES, SCORES, LABELS]))
YOLOV7 = np.float32(np.column_stack([0 * SCORES, BOXES, LABELS, SCORES]))
DETECTION_OUTPUT = np.float32(np.column_stack([0 * SCORES, LABELS, SCORES, BOXES / 640]))

FIRST_ROWS = {
    "rcnn": lambda n: [BOXES[:n], LABELS[:n], SCORES[:n]],
    "yolov7": lambda n: YOLOV7[:n],
    "yolov8": lambda n: TABLE[None, :n],
    "rtdetr": lambda n: [LABELS[None, :n], BOXES[None, :n], SCORES[None, :n]],
    "ssd": lambda n: DETECTION_OUTPUT[None, None, :n],
    "yolox": lambda n: [np.int64([n]), BOXES[None], SCORES[None], LABELS[None]],
}


@pytest.mark.parametrize("decode_type", FIRST_ROWS)
@pytest.mark.parametrize("first_count", [0, 1, 4, 7, 40])
def test_any_number_of_rows_needs_one_plan(decode_type, first_count, monkeypatch):
    decoder = bc.BoxDecoder(decode_type, SIZE)
    assert len(decoder(FIRST_ROWS[decode_type](first_count), *SIZE)) == first_count
    monkeypatch.delattr(families, "matches")
    for count in 6, 0, 1, 40, 4, 7, 0:
        found = decoder(FIRST_ROWS[decode_type](count), *SIZE)
        np.testing.assert_allclose(np.asarray(found), TABLE[:count], atol=1e-4)


@pytest.mark.parametrize("dtype", ["int64", "int32", "uint32", "uint8", ">i8"])
def test_labels_of_any_integer_type(dtype):
    found = bc.BoxDecoder("rcnn", SIZE)([BOXES, SCORES, LABELS.astype(dtype)], *SIZE)
    assert found.class_id.tolist() == LABELS.tolist()


def test_rows_of_unequal_number_are_refused_after_equal_ones():
    decoder = bc.BoxDecoder("rcnn", SIZE)
    decoder([BOXES, LABELS, SCORES], *SIZE)
    with pytest.raises(bc.FormatError, match="expects"):
        decoder([BOXES, LABELS[:9], SCORES], *SIZE)


@pytest.mark.parametrize("count", [-1, 41])
def test_an_impossible_count(count):
    with pytest.raises(bc.FormatError, match="count of 0 to 40"):
        bc.BoxDecoder("yolox", SIZE)(FIRST_ROWS["yolox"](count), *SIZE)


def test_rows_of_two_frames_are_not_mixed():
    rows = YOLOV7.copy()
    rows[30:, 0] = 1
    decoder = bc.BoxDecoder("yolov7", SIZE)
    with pytest.raises(bc.FormatError, match="more than one frame"):
        decoder(rows, *SIZE)
    assert len(decoder(rows[30:], *SIZE)) == 10


@pytest.mark.parametrize(("label", "options"), [(-1, {}), (2.5, {}), (80, {"num_classes": 80})])
def test_a_label_that_is_no_class(label, options):
    rows = TABLE.copy()
    rows[3, 5] = label
    with pytest.raises(bc.FormatError, match="class number in row 3"):
        bc.BoxDecoder("yolov8", SIZE, **options)(rows, *SIZE)


def test_agnostic_keeps_one_class_for_a_box_without_nms():
    rows = np.vstack([TABLE[:2], [*BOXES[0], 0.5, 9]], dtype=np.float32)
    found = bc.BoxDecoder("yolo26", SIZE, agnostic=True)(rows, *SIZE)
    np.testing.assert_array_equal(np.asarray(found), TABLE[:2])


def test_more_boxes_and_points_than_usual():
    points = np.tile(np.float32([700, 140, 0.5]), (400, 17))
    rows = np.hstack([np.tile(TABLE, (10, 1)), points])
    found = bc.BoxDecoder("yolo26-pose", SIZE, top_k=None)(rows, 320, 320)
    np.testing.assert_array_equal(found.xyxy, BOXES.repeat(10, axis=0) / 2)
    np.testing.assert_array_equal(found.keypoints, np.tile([320, 70, 0.5], (400, 17, 1)))


@pytest.mark.parametrize(
    ("rows", "is_taken"), [(294, True), (301, True), (315, False), (340, False)]
)
def test_many_rows_that_could_be_a_models_cells_are_not_taken_for_detections(rows, is_taken):
    table = np.tile(TABLE[0], (1, rows, 1))
    decoder = bc.BoxDecoder("yolo26", SIZE, top_k=None)
    with contextlib.nullcontext() if is_taken else pytest.raises(bc.FormatError, match="expects"):
        assert len(decoder(table, *SIZE)) == rows


@pytest.mark.parametrize(
    ("decode_type", "heads"),
    [
        ("yolov7", [YOLOV7[None]]),
        ("ssd", [DETECTION_OUTPUT[None]]),
        ("yolov8", [np.stack([TABLE, TABLE])]),
        ("yolov8", [TABLE[0]]),
        ("rcnn", [BOXES, SCORES, SCORES]),
        ("rcnn", [BOXES, LABELS, LABELS]),
        ("rcnn", [BOXES[:, :3], LABELS, SCORES]),
        ("rcnn", [BOXES, np.array(1), SCORES]),
        ("yolox", [np.int64([4, 4]), BOXES[None], SCORES[None], LABELS[None]]),
        ("yolox", [np.int64([]), BOXES[None], SCORES[None], LABELS[None]]),
    ],
)
def test_rows_in_a_shape_that_no_export_has(decode_type, heads):
    with pytest.raises(bc.FormatError, match="expects"):
        bc.BoxDecoder(decode_type, SIZE)(heads, *SIZE)


@pytest.mark.parametrize("used", [0, 1, 39])
def test_rows_end_at_a_frame_of_minus_one(used):
    rows = DETECTION_OUTPUT.copy()
    rows[used, 0] = -1
    assert len(bc.BoxDecoder("ssd", SIZE)(rows[None, None], *SIZE)) == used


def test_a_quantized_count():
    count = np.uint8([31])  # which stands for 10.78
    heads = [count, BOXES[None], SCORES[None], LABELS[None]]
    decoder = bc.BoxDecoder("yolox", SIZE, quantization=[(0.49, 9), None, None, None])
    assert len(decoder(heads, *SIZE)) == 11


def test_a_count_in_bfloat16():
    count = np.array([12], pytest.importorskip("ml_dtypes").bfloat16)
    assert len(bc.BoxDecoder("yolox", SIZE)([count, BOXES, SCORES, LABELS], *SIZE)) == 12


def test_the_last_class_and_a_label_off_by_rounding():
    rows = TABLE[:2].copy()
    rows[:, 5] = 79, 3.0009
    found = bc.BoxDecoder("yolov8", SIZE, num_classes=80, classes=[3, 79, 99])(rows, *SIZE)
    assert found.class_id.tolist() == [79, 3]
    rows[1, 5] = 3.0011
    with pytest.raises(bc.FormatError, match="row 1"):
        bc.BoxDecoder("yolov8", SIZE)(rows, *SIZE)


def test_a_class_count_leaves_out_a_background_before_it():
    found = bc.BoxDecoder("rcnn", SIZE, num_classes=7)([BOXES, LABELS, SCORES], *SIZE)
    assert found.class_id.max() == 7
    with pytest.raises(bc.FormatError, match="row 6"):
        bc.BoxDecoder("rcnn", SIZE, num_classes=6)([BOXES, LABELS, SCORES], *SIZE)


def test_rows_of_six_are_two_scores_only_if_the_options_say_so():
    rows = np.float32([[[0.5, 0.5, 0.2, 0.2, 0.4, 1]]])

    def best(**options):
        return bc.BoxDecoder("rtdetr", SIZE, **options)(rows, *SIZE).score[0]

    assert best(num_classes=2, scores="probability") == 1
    assert best(num_classes=2) == best(num_classes=3, scores="probability") == np.float32(0.4)


@pytest.mark.parametrize(
    ("depth", "options", "is_taken"),
    [(80, {}, True), (81, {}, False), (81, {"num_classes": 77}, True)],
)
def test_a_wide_table_is_not_taken_for_queries(depth, options, is_taken):
    decoder = bc.BoxDecoder("rtdetr", SIZE, **options)
    with contextlib.nullcontext() if is_taken else pytest.raises(bc.FormatError, match="expects"):
        assert not len(decoder(np.zeros((1, 10, depth), np.float32), *SIZE))


def test_rows_of_another_type_get_a_plan_of_their_own():
    decoder = bc.BoxDecoder("yolov8", SIZE)
    for dtype in np.float32, np.float16:
        found = decoder(TABLE[None].astype(dtype), *SIZE)
        np.testing.assert_allclose(np.asarray(found), TABLE, atol=1e-3)
