"""Where each judgement of values tips over. Every one of these few cells is asked."""

import re

import numpy as np
import pytest

import bbox_codec as bc
from tests.boxdecode.test_describe import facts_in

SIDE = 80
CELLS = 100  # on one level of stride 8, so that a count of cells is a percentage
ROW, COLUMN = np.divmod(np.arange(CELLS), 10)
ON_THE_GRID = [8 * COLUMN + 4, 8 * ROW + 4, 2, 2]


def table(*channels):
    """[1, channels, cells], from a number or a row of them for each channel."""
    return np.float32([[np.broadcast_to(channel, CELLS) for channel in channels]])


def rows(*channels):
    return table(*channels).transpose(0, 2, 1).copy()


def in_first(count, value, otherwise):
    return np.where(np.arange(CELLS) < count, value, otherwise)


def decoder_for(decode_type, model_size=(SIDE, SIDE), **options):
    return bc.BoxDecoder(decode_type, model_size, **{"strides": [8]} | options)


def complaint(decode_type, *heads, **options):
    try:
        decoder_for(decode_type, **options)(list(heads), SIDE, SIDE)
    except bc.FormatError as error:
        return str(error)
    return ""


def assert_tips(judge, last_allowed, first_refused, cause):
    assert judge(last_allowed) == ""
    assert re.search(cause, judge(first_refused))


def reading(fact, decode_type, *heads, **options):
    """Without the checks of a first frame, which an ordinary one has passed."""
    return facts_in(decoder_for(decode_type, **options).describe(list(heads)))[fact]


# What is inferred


@pytest.mark.parametrize(
    ("score", "is_logit"), [(-0.06, True), (-0.04, False), (1.04, False), (1.06, True)]
)
def test_probabilities_may_overshoot_a_little(score, is_logit):
    heads = rows(score), rows(0.5, 0.5, 0.1, 0.1)
    assert reading("scores", "rtdetr", *heads).startswith("logits") == is_logit


@pytest.mark.parametrize(("channel", "is_logit"), [(0, True), (3, True), (4, False)])
def test_the_first_four_classes_are_asked(channel, is_logit):
    heads = rows(*(-9 * np.eye(5)[channel])), rows(0.5, 0.5, 0.1, 0.1)
    assert reading("scores", "rtdetr", *heads).startswith("logits") == is_logit


def one_row(*box):
    return np.float32([[[*box, 0.3, 1]]])


@pytest.mark.parametrize(
    ("box", "unit"),
    [
        ((-1.9, -1.9, 1.9, 1.9), "normalized"),
        ((-2.1, 0, 1, 1), "pixels"),
        ((0, 0, 1, 2.1), "pixels"),
    ],
)
def test_fractions_in_rows(box, unit):
    assert unit in reading("coords", "yolo26", one_row(*box))


@pytest.mark.parametrize(("far", "is_refused"), [(3.9, True), (4.1, False)])
@pytest.mark.parametrize("box", [(-1, 0, 0.1, 0.1), (0, 0, 0.1, 1)])
def test_fractions_in_a_table_of_corners(box, far, is_refused):
    message = complaint("yolo-nas", rows(*np.multiply(box, far)), rows(0))
    assert ("found fractions" in message) == is_refused


@pytest.mark.parametrize(
    ("centre", "unit"), [(-16.1, "pixels"), (-15.9, "cells"), (15.9, "cells"), (16.1, "pixels")]
)
def test_offsets_from_cells(centre, unit):
    assert unit in reading("coords", "yolox", rows(0.5, centre, 2, 2, 0, 0))


@pytest.mark.parametrize("value", [-19.9, -0.06, 1.06, 19.9])
def test_box_logits(value):
    assert "logits of" in reading("coords", "rtdetr", rows(-3), rows(0.5, 0.5, 0.1, value))


@pytest.mark.parametrize("value", [-20.1, 20.1])
def test_boxes_beyond_any_logit(value):
    assert "found pixels" in complaint("rtdetr", rows(-3), rows(value, 0.5, 0.1, 0.1))


@pytest.mark.parametrize(
    ("x", "unit"), [(-4.1, "pixels"), (-3.9, "normalized"), (3.9, "normalized"), (4.1, "pixels")]
)
def test_keypoints_as_fractions(x, unit):
    head = table(*ON_THE_GRID, 0, x, 0.5, 1)
    assert reading("keypoints", "yolov8-pose", head, num_keypoints=1).endswith(unit)


def maps(*values):
    return [np.full((1, 4, 10, 10), value, np.float32) for value in values]


@pytest.mark.parametrize(
    ("value", "is_classes"),
    [
        (-1.6, True),
        (-1.4, False),
        (-0.03, False),
        (-0.019, True),
        (0, True),
        (0.019, True),
        (0.03, False),
    ],
)
def test_which_of_two_equal_heads_looks_like_background(value, is_classes):
    assert reading("head 0", "yolov6", *maps(value, 3)).endswith("class") == is_classes


@pytest.mark.parametrize(("first", "second"), [(-2, 0.01), (0.01, 0)])
def test_clearer_signs_of_classes_outrank_others(first, second):
    assert reading("head 0", "yolov6", *maps(first, second)).endswith("class")
    assert reading("head 1", "yolov6", *maps(second, first)).endswith("class")


@pytest.mark.parametrize(
    ("channels", "is_classes"),
    [
        ([2, 2, -0.1, 2], True),
        ([2, 2, 2, -0.1], True),
        ([2, -0.1, 2, 2], False),
        ([2, 2, 0.1, 0.1], False),
        ([0.5, 0.5, 0.5, 0.5], True),
    ],
)
def test_four_classes_beside_objectness(channels, is_classes):
    first, second = maps(np.reshape(channels, (4, 1, 1)), 3)
    heads = first, np.full((1, 1, 10, 10), -9, np.float32), second
    assert reading("head 0", "yolox", *heads).endswith("class") == is_classes


@pytest.mark.parametrize(("lead", "is_classes"), [(0.89, False), (0.91, True)])
def test_a_background_leads_the_classes_of_a_softmax(lead, is_classes):
    options = {"priors": np.full((CELLS, 4), 0.1), "recipe": "torchvision"}
    heads = rows(2 + lead, 1, 2, -5), rows(0, 0, 0, 0)
    assert reading("head 0", "ssd", *heads, **options).endswith("background") == is_classes


# What is refused


@pytest.mark.parametrize(
    ("vary", "last_allowed", "first_refused"),
    [
        (lambda count: (0, in_first(count, 0.3, 0)), 60, 61),
        (lambda count: (in_first(count, 0.3, 0), 0.3), 10, 9),
        (lambda score: (0, score), 0.25, 0.26),
    ],
)
def test_a_class_that_is_everywhere(vary, last_allowed, first_refused):
    def judge(value):
        return complaint("yolov8", table(*ON_THE_GRID, *vary(value)))

    assert_tips(judge, last_allowed, first_refused, "class 1 confident in most cells")
    assert not complaint("yolov8", table(*ON_THE_GRID, *vary(first_refused)), num_classes=2)


def test_a_logit_that_is_everywhere():
    def judge(logit):
        return complaint(
            "yolov6",
            table(1, 1, 1, 1).reshape(1, 4, 10, 10),
            table(-9, logit).reshape(1, 2, 10, 10),
        )

    assert_tips(judge, -1, -0.99, "class 1 confident")


@pytest.mark.parametrize(
    ("vary", "last_allowed", "first_refused"),
    [(lambda count: in_first(count, 0, 0.5), 90, 91), (lambda score: score, 0.021, 0.019)],
)
def test_no_class_behind_objectness(vary, last_allowed, first_refused):
    def judge(value):
        return complaint("yolox", table(*ON_THE_GRID, 0, 0, vary(value)))

    assert_tips(judge, last_allowed, first_refused, "try 'yolov8'")
    assert not complaint("yolox", table(*ON_THE_GRID, 0, 0, 0), num_classes=2)
    assert not complaint("yolox", rows(*ON_THE_GRID, 0, 0, 0))


@pytest.mark.parametrize(
    ("decode_type", "vary", "last_allowed", "first_refused", "cause"),
    [
        ("detr", lambda count: (-9, in_first(count, -9, 9)), 60, 61, "try 'rtdetr'"),
        ("detr", lambda logit: (-9, logit), -1.5, -1.51, "try 'rtdetr'"),
        ("detr", lambda logit: (logit, -9, -9), -1.5, -1.51, "try 'rtdetr'"),
        ("rtdetr", lambda count: (-9, in_first(count, 9, -9)), 60, 61, "try 'detr'"),
        ("rtdetr", lambda logit: (-9, -9, logit), 2, 2.01, "try 'detr'"),
    ],
)
def test_a_class_for_no_object(decode_type, vary, last_allowed, first_refused, cause):
    def judge(value, **options):
        return complaint(decode_type, rows(*vary(value)), rows(0.5, 0.5, 0.1, 0.1), **options)

    assert_tips(judge, last_allowed, first_refused, cause)
    assert not judge(first_refused, num_classes=len(vary(0)) - (decode_type == "detr"))


def test_one_sure_class_is_no_background():
    assert not complaint("rtdetr", rows(9), rows(0.5, 0.5, 0.1, 0.1))


@pytest.mark.parametrize(
    ("vary", "last_allowed", "first_refused"),
    [(lambda count: in_first(count, 0, 1), 50, 51), (lambda value: value, 0.91, 0.89)],
)
def test_the_constant_after_a_box(vary, last_allowed, first_refused):
    def judge(value):
        return complaint("yolov6", rows(*ON_THE_GRID, vary(value), 0))

    assert_tips(judge, last_allowed, first_refused, "constant 1")


@pytest.mark.parametrize(
    ("vary", "last_allowed", "first_refused"),
    [
        (lambda count: in_first(count, 9, 1), 90, 91),
        (lambda value: value, 2.09, 2.11),
        (lambda value: value, -0.04, -0.06),
    ],
)
def test_visibilities(vary, last_allowed, first_refused):
    def judge(value):
        head = table(*ON_THE_GRID, 0, 9, 9, 1, 9, 9, vary(value))
        return complaint("yolov8-pose", head, num_keypoints=2)

    assert_tips(judge, last_allowed, first_refused, "visibility from 0 to 1")


@pytest.mark.parametrize(
    ("vary", "last_allowed", "first_refused"),
    [
        (lambda count: in_first(count, 200, 5), 95, 96),
        (lambda side: side, 401, 399),
        (lambda side: side, 10, 11),
    ],
)
def test_sides_that_look_like_far_corners(vary, last_allowed, first_refused):
    def judge(value):
        head = table(10, 10, 200, vary(value), 0)
        return complaint("yolov8", head, model_size=(320, 320), strides=[32])

    assert_tips(judge, last_allowed, first_refused, "they may be corners")


def test_a_small_models_boxes_may_all_look_like_corners():
    def judge(side):
        return complaint("yolov8", table(10, 10, 99, 99, 0), model_size=(side, 260), strides=[26])

    assert_tips(judge, 256, 257, "they may be corners")


@pytest.mark.parametrize(
    ("vary", "last_allowed", "first_refused"),
    [
        (lambda count: in_first(count, 200, 40), 20, 21),
        (lambda y: y, 99.9, 100.1),
        (lambda y: y, -19.9, -20.1),
    ],
)
@pytest.mark.parametrize("are_corners", [False, True])
def test_many_centres_far_outside(vary, last_allowed, first_refused, are_corners):
    def judge(value):
        y = vary(value)
        if are_corners:
            return complaint("yolo-nas", rows(30, y - 9, 50, y + 9), rows(0))
        return complaint("yolov8", table(40, y, 2, 2, 0))

    assert_tips(judge, last_allowed, first_refused, "many centres far outside the model's 80x80")


def grid_table(columns, shift=0, unit=(1, 1)):
    row, column = np.divmod(np.arange(CELLS), columns)
    x, y = np.divide([8 * (column + 0.5), 8 * (row + 0.5 + shift)], np.reshape(unit, (2, 1)))
    return table(x, y, 0.01, 0.01, 0)


@pytest.mark.parametrize("columns", [1, 2, 5, 25, 100])
@pytest.mark.parametrize("is_normalized", [False, True])
def test_any_size_with_as_many_cells_is_named(columns, is_normalized):
    size = 8 * columns, 8 * CELLS // columns
    head = grid_table(columns, unit=size if is_normalized else (1, 1))
    assert "the boxes are of a {}x{} model".format(*size) in complaint("yolov8", head)
    assert not complaint("yolov8", head, model_size=size)


@pytest.mark.parametrize(("columns", "reach"), [(20, 2.5), (50, 3)])
@pytest.mark.parametrize("sign", [-1, 1])
def test_how_near_their_cells_centres_must_lie(columns, reach, sign):
    assert "the boxes are of a" in complaint("yolov8", grid_table(columns, sign * (reach - 0.01)))
    assert "the boxes are of a" not in complaint(
        "yolov8", grid_table(columns, sign * (reach + 0.01))
    )


def test_decoded_fractions_are_not_taken_for_offsets():
    head = rows((COLUMN + 0.5) / 10, (ROW + 0.5) / 10, 0.1, 0.1, 0, 0)
    assert "set `coords='normalized'`" in complaint("yolox", head)
    assert not complaint("yolox", head, coords="normalized")


@pytest.mark.parametrize(
    ("vary", "last_allowed", "first_refused", "cause"),
    [
        (lambda width: (30, 30, 30 + width, 50, 0.9), -2, -2.1, "inside out: they may be centres"),
        (lambda score: (50, 30, 30, 50, score), 0.5, 0.51, "inside out"),
        (lambda x: (x - 9, 30, x + 9, 50, 0.9), -20, -20.1, "far outside the model's 80x160"),
        (lambda x: (x - 9, 30, x + 9, 50, 0.9), 100, 100.1, "far outside"),
        (lambda y: (30, y - 9, 50, y + 9, 0.9), -40, -40.1, "far outside"),
        (lambda y: (30, y - 9, 50, y + 9, 0.9), 200, 200.1, "far outside"),
    ],
)
def test_one_confident_box(vary, last_allowed, first_refused, cause):
    def judge(value):
        return complaint("yolo26", np.float32([[[*vary(value), 1]]]), model_size=(80, 160))

    assert_tips(judge, last_allowed, first_refused, cause)


def test_negative_sides_of_centred_boxes():
    assert complaint("yolov8", table(40, 40, -9, 9, 0.9)).endswith("out: check the decode type")


def test_the_step_of_quantized_scores():
    def judge(step, **options):
        return complaint(
            "yolov8", np.zeros((1, 5, CELLS), "i1"), quantization=[(step, 0)], **options
        )

    assert_tips(judge, 1.05, 1.06, "scale of 1.06")
    assert not judge(1.06, scores="logit")


@pytest.mark.parametrize(
    ("step", "label", "is_refused"),
    [(0.3, 3, False), (0.3, 4, True), (0.9, 5, True), (1.5, 1, True)],
)
def test_quantized_labels_may_be_off_by_half_a_step(step, label, is_refused):
    heads = [np.int32([CELLS]), rows(10, 10, 50, 50), table(0.1)[0], table(label)[0].astype("u1")]
    message = complaint("yolox", *heads, quantization=[None, None, None, (step, 0)])
    assert ("class number in most rows" in message) == is_refused


def test_empty_cells_do_not_confirm_the_settings():
    decoder = decoder_for("yolov8")
    for nothing in 0, np.nan:
        assert not len(decoder(table(nothing, 0, 0, 0, 0, 0), SIDE, SIDE))
    with pytest.raises(bc.FormatError, match="confident in most cells"):
        decoder(table(*ON_THE_GRID, 0, 0.3), SIDE, SIDE)


def test_confirmed_settings_are_not_checked_again():
    decoder = decoder_for("yolov8")
    decoder(table(*ON_THE_GRID, 0, 0), SIDE, SIDE)
    assert len(decoder(table(*ON_THE_GRID, 0, 0.3), SIDE, SIDE)) == CELLS
