"""A reading that shapes or values contradict is refused with the way out. A real frame is not."""

import re

import numpy as np
import pytest

import bbox_codec as bc
from tests.boxdecode.comparison import CASES, WIDE_MODEL, WIDE_PICTURE, case_named, draw_frame

LARGE = (448, 320)


def heads_of(name, **settings):
    return draw_frame(case_named(name), **settings).heads


def refusal(decode_type, heads, model_size=WIDE_MODEL, **options):
    decoder = bc.BoxDecoder(decode_type, model_size, **options)
    for _ in range(2):  # a refused frame must not count as the one that confirms the settings
        with pytest.raises(bc.FormatError) as caught:
            decoder(heads, *WIDE_PICTURE)
    return str(caught.value)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_no_threshold_makes_a_sound_frame_fail(case):
    frame = draw_frame(case, seed=7)
    counts = []
    for threshold in 0.25, 0.001, 0:
        frame.options["score_threshold"] = threshold
        counts.append(len(frame.decode()))
    assert 0 < counts[0] <= counts[1] <= counts[2]


def test_weak_boxes_may_be_inside_out_or_far_away():
    (rows,) = heads_of("yolo26 end to end")
    rows[0, :, 4] = 0.3
    rows[0, ::4, :4] = 90, 90, 40, 40
    rows[0, 1::8, :4] = 900, 900, 950, 950
    assert len(bc.BoxDecoder("yolo26", WIDE_MODEL)(rows, *WIDE_PICTURE)) == 300


# Values


@pytest.mark.parametrize(
    ("name", "read_as", "advice"),
    [
        ("rtdetr rows", "yolo26", "inside out: they may be centres and sizes, as in the rows of"),
        ("yolo26 end to end", "rtdetr", "expected boxes as fractions, found pixels"),
        ("yolo-nas corners", "rtdetr", "'yolo-nas'"),
        ("yolov8-pose exported", "yolov8", "-pose"),
        ("yolov8-pose normalized", "yolov8", "-pose"),
        ("yolov8-obb exported", "yolov8", "-obb"),
        ("yolov8-obb levels", "yolov8", "-obb"),
        ("yolov6 exported", "yolov8", "class 0 confident in most cells"),
        ("yolox decoded", "yolov6", "try 'yolox'"),
        ("yolov5 levels", "yolo", "'yolov5'"),
        ("yolo26 levels", "yolo", "'yolo26'"),
        ("detr-focal queries", "detr", "try 'rtdetr'"),
    ],
)
def test_another_type(name, read_as, advice):
    assert advice in refusal(read_as, heads_of(name))


def test_a_table_of_masks_without_its_prototypes():
    table, _ = heads_of("yolov8-seg exported")
    table[0, 12] = abs(table[0, 12]) + 0.3  # trained coefficients are far from 0
    assert "-seg" in refusal("yolov8", table)


def test_a_no_object_class_is_not_reported_as_a_class():
    logits, boxes = heads_of("detr queries")
    logits[..., -1] += 5
    assert "try 'detr'" in refusal("rtdetr", [logits, boxes])


def test_a_first_class_is_not_taken_for_objectness():
    assert "try 'yolov8'" in refusal("yolox", heads_of("yolov8 exported"))


def test_corners_are_not_taken_for_centres():
    table = np.concatenate(heads_of("yolo-nas corners", size=LARGE), axis=2)
    assert "they may be corners" in refusal("yolov8", table, LARGE)


@pytest.mark.parametrize(
    "name",
    [
        "yolov8 exported",
        "yolov8 normalized",
        "yolov5 exported",
        "yolov5 normalized",
        "yolox decoded",
        "yolo-nas corners",
    ],
)
def test_a_swapped_model_size(name):
    message = refusal(name.split()[0], heads_of(name, size=LARGE), LARGE[::-1])
    assert "of a 448x320 model, not 320x448" in message


def test_rows_of_a_larger_model():
    assert "far outside the model's 64x32" in refusal(
        "rcnn", heads_of("rcnn labels second"), (64, 32)
    )


def test_confident_boxes_are_checked_in_every_frame():
    (rows,) = heads_of("yolo26 end to end")
    decoder = bc.BoxDecoder("yolo26", WIDE_MODEL)
    decoder(rows, *WIDE_PICTURE)
    with pytest.raises(bc.FormatError, match="inside out"):
        decoder(rows[..., [2, 3, 0, 1, 4, 5]], *WIDE_PICTURE)


@pytest.mark.parametrize(
    ("name", "options", "advice"),
    [
        ("yolov8 exported", {"coords": "normalized"}, "leave `coords` unset"),
        ("yolov8 normalized", {"coords": "pixels"}, "found fractions"),
        ("yolov8 levels", {"scores": "probability"}, "leave `scores` unset"),
    ],
)
def test_an_option_that_the_values_contradict(name, options, advice):
    assert advice in refusal("yolov8", heads_of(name), **options)


def test_a_step_too_coarse_for_any_score():
    table = np.full((1, 9, 672), -128, np.int8)
    assert "scale of 2.6" in refusal("yolov8", table, quantization=[(2.6, -128)])


def test_points_without_visibility_are_not_read_in_threes():
    heads = heads_of("yolov8-pose x and y exported", num_keypoints=12, num_classes=1)
    assert "`num_keypoints`" in refusal("yolov8-pose", heads, num_keypoints=8)


def test_a_box_that_overflows_is_not_hidden_by_clipping():
    heads = heads_of("effdet levels")
    for boxes in heads[1::2]:
        boxes[:, 2::4] = 100
    assert "finite" in refusal("effdet", heads)


# Shapes


@pytest.mark.parametrize(
    ("name", "settings", "read_as", "options", "advice"),
    [
        ("yolov8-seg levels", {}, "yolov8", {}, "'yolov8-seg'"),
        ("yolov8 levels", {}, "yolo26", {"num_classes": 5}, "'yolov8'"),
        ("yolov8 levels", {}, "yolov8-obb", {}, "'yolov8'"),
        ("yolov6 levels", {}, "yolox", {}, "a `num_classes` of 4"),
        ("yolov8 exported", {}, "rtdetr", {}, "'yolov8'"),
        ("ssd TF1", {}, "yolov8", {}, "'ssd'"),
        ("yolov8 exported", {"size": (320, 320)}, "yolov8", {}, "`model_size` of"),
        ("yolov8 exported", {"strides": (16, 32)}, "yolov8", {}, "`strides` of (16, 32)"),
        (
            "yolov8-pose exported",
            {"num_keypoints": 4, "num_classes": 1},
            "yolov8-pose",
            {},
            "`num_keypoints` of 4",
        ),
    ],
)
def test_a_refusal_says_what_the_shapes_would_fit(name, settings, read_as, options, advice):
    assert advice in refusal(read_as, heads_of(name, **settings), **options)


def weak_rows(count=100):
    """Selected rows that no frame's own rules look at, as none is confident."""
    return np.tile(np.float32([10, 20, 60, 80, 0.1, 3]), (1, count, 1))


@pytest.mark.parametrize(
    ("columns", "values", "most_allowed", "advice"),
    [
        (slice(0, 4), [60, 20, 10, 80], 50, "most boxes inside out"),
        (slice(0, 4), [10, 80, 60, 20], 50, "most boxes inside out"),
        (5, 3.25, 90, "a class number in most rows"),
    ],
)
def test_how_many_rows_it_takes_to_contradict(columns, values, most_allowed, advice):
    rows = weak_rows()
    rows[0, :most_allowed, columns] = values
    assert len(bc.BoxDecoder("yolo26", WIDE_MODEL)(rows, *WIDE_PICTURE)) == 0
    rows[0, most_allowed, columns] = values
    assert advice in refusal("yolo26", rows)


def test_a_few_rows_contradict_nothing():
    rows = weak_rows(24)
    rows[0, :, :4] = 60, 20, 10, 80
    assert len(bc.BoxDecoder("yolo26", WIDE_MODEL)(rows[:, :23], *WIDE_PICTURE)) == 0
    assert "inside out" in refusal("yolo26", rows)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_no_description_has_a_stride_of_zero(case):
    frame = draw_frame(case)
    assert not re.search(r"strides +0", frame.decoder().describe(frame.heads))
