import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bbox_codec as bc


def quadratic_nms(boxes, score, threshold, class_id):
    kept, area = [], (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])
    for i in np.argsort(-score, kind="stable"):
        sides = np.minimum(boxes[kept, 2:], boxes[i, 2:]) - np.maximum(
            boxes[kept, :2], boxes[i, :2]
        )
        common = sides.clip(0).prod(axis=1)
        with np.errstate(invalid="ignore"):
            overlapping = common / (area[kept] + area[i] - common) > np.float32(threshold)
        if not (overlapping & (class_id[kept] == class_id[i])).any():
            kept.append(i)
    return kept


@given(
    st.integers(0, 50) | st.integers(400, 900),
    st.sampled_from([0, 0.1, 0.3, 0.5, 0.75, 1]),
    st.sampled_from([10, 300, 5000]),
    st.integers(1, 3),
    st.none() | st.integers(0, 500),
    st.integers(0, 999),
)
def test_agrees_with_a_quadratic_loop(count, threshold, extent, classes, top_k, seed):
    rng = np.random.default_rng(seed)
    corner, size = (
        rng.integers(-extent, extent, (count, 2)),
        np.rint(rng.lognormal(3, 1, (count, 2))) - 2,
    )
    boxes = np.float32(np.hstack([corner, corner + size]))
    score, class_id = np.float32(rng.integers(-20, 20, count)), rng.integers(0, classes, count)
    expected = quadratic_nms(boxes, score, threshold, class_id)[:top_k]
    for arranged in boxes, np.asfortranarray(boxes), boxes.repeat(2, axis=0)[::2].tolist():
        assert (
            bc.nms(arranged, score, threshold, class_id=class_id, top_k=top_k).tolist() == expected
        )


def test_wide_types_keep_their_differences():
    boxes = [[0, 0, 1, 1]] * 2
    assert bc.nms(boxes, [0.5, 0.5 + 1e-12], 0.5).tolist() == [1]
    assert bc.nms(boxes, [1, 1], 0.5, class_id=[0, 2**32]).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("boxes", "score", "threshold", "cause"),
    [
        ([[0, 0, 1, np.inf]], [1], 0.5, "box 0"),
        ([[0, 0, 1, 1]] * 2, [0.1, np.nan], 0.5, "box 1"),
        ([[0, 0, 1, 1]], [1, 2], 0.5, "shapes"),
        ([[0, 0, 1, 1]], [1], 45, "iou_threshold"),
    ],
)
def test_bad_input(boxes, score, threshold, cause):
    with pytest.raises(ValueError, match=cause):
        bc.nms(boxes, score, threshold)


def test_a_suppressed_rotated_box_still_suppresses():
    head = np.zeros((1, 6, 84), np.float32)
    for i, (cx, angle, score) in enumerate(
        [(20, 0, 0.9), (28, 0, 0.8), (36, 0, 0.7), (20, 1.5, 0.6)]
    ):
        head[0, :, i] = cx, 30, 30, 4, score, angle
    found = bc.BoxDecoder("yolov8-obb", (64, 64), iou_threshold=0.5)(head, 64, 64)
    assert found.score.tolist() == pytest.approx([0.9, 0.6])


@pytest.mark.parametrize("threshold", [-0.001, 1.001])
def test_a_threshold_outside_its_range(threshold):
    with pytest.raises(ValueError, match="iou_threshold"):
        bc.nms([[0, 0, 1, 1]], [1], threshold)


def test_any_memory_order():
    boxes = np.float32([[0, 0, 9, 9], [1, 0, 9, 9], [20, 0, 29, 9], [0, 20, 9, 29]])
    spaced = boxes.repeat(2, axis=0)[::2]
    for layout in (
        boxes,
        np.asfortranarray(boxes),
        spaced,
        np.asfortranarray(np.tile(boxes, (2, 1)))[:4],
    ):
        assert bc.nms(layout, [1, 4, 2, 3], 0.5).tolist() == [1, 3, 2]


def test_values_that_all_change_when_narrowed_keep_their_order():
    boxes = [[0, 0, 9, 9]] * 2
    assert bc.nms(boxes, [0.1, 0.1 + 1e-12], 0.5).tolist() == [1]
    assert bc.nms(boxes, [2, 1], 0.5, class_id=[2**32, 2**33]).tolist() == [0, 1]


def test_scores_and_classes_with_gaps():
    xyxy = np.float32([[0, 0, 9, 9]] * 3)
    table = np.float32([[0.1, 9], [0.7, 9], [0.5, 9]])
    classes = np.int32([[1, 0], [0, 0], [1, 0]])
    assert bc.nms(xyxy, table[:, 0], 0.5, class_id=classes[:, 0]).tolist() == [1, 2]


def test_the_ends_of_each_range():
    xyxy = [[0, 0, 9, 9], [8, 8, 20, 20]]
    assert bc.nms(xyxy, [2, 1], 0).tolist() == [0]
    assert bc.nms(xyxy, [2, 1], 1).tolist() == [0, 1]
    assert bc.nms(xyxy, [2, 1], 1, top_k=0).tolist() == []
    assert bc.nms([], [], 0.5).dtype == np.int64
    with pytest.raises(ValueError, match="top_k"):
        bc.nms(xyxy, [2, 1], 1, top_k=-1)


@pytest.mark.parametrize(
    ("xyxy", "score", "class_id"),
    [
        (np.ones((2, 4)), np.ones((2, 1)), None),
        (np.ones((2, 4)), 1, None),
        (np.ones((2, 4)), [], None),
        ([], [1], None),
        (np.ones((1, 4)), np.ones(4), None),
        (np.ones((2, 4)), [1, 2], [1]),
        (np.ones((2, 4)), [1, 2], [1, 2, 3]),
    ],
)
def test_shapes_that_disagree(xyxy, score, class_id):
    with pytest.raises(ValueError, match="shape"):
        bc.nms(xyxy, score, 0.5, class_id=class_id)


def test_classes_may_be_names():
    assert bc.nms(np.tile([0, 0, 9, 9], (3, 1)), [3, 2, 1], 0.5, class_id=list("aba")).tolist() == [
        0,
        1,
    ]


def test_tens_of_thousands_of_boxes_each_with_a_weaker_twin():
    rng = np.random.default_rng(0)
    corners = 20 * np.column_stack(np.divmod(np.arange(20_000), 150))
    xyxy = np.hstack([corners, corners + 10])
    score = rng.permutation(20_000) + 1.0
    kept = bc.nms(np.vstack([xyxy, xyxy + 1]), np.concatenate([score, score - 0.5]), 0.5)
    assert kept.tolist() == np.argsort(-score).tolist()
