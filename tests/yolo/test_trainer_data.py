"""Samples in the form that Ultralytics' trainers take, from data sets of other formats."""

import numpy as np
import pytest

import bbox_codec as bc
from bbox_codec.yolo._trainer_data import TrainerData
from tests.datasets.files import coco_set
from tests.yolo.files import make

WHOLE = {"bbox": [0, 0, 200, 100], "segmentation": [[0, 0, 200, 0, 200, 100, 0, 100]]}
STRIPE = {"bbox": [8, 0, 8, 100], "segmentation": {"size": [100, 200], "counts": [800, 800, 18400]}}


def data_of(folder, files, task, **options):
    dataset = bc.yolo.Dataset(make(folder, files), task=task, image_size=(200, 100))
    return TrainerData(dataset, **options)


def test_a_small_run_length_mask_stays_on_top_and_a_crowd_is_left_out(tmp_path):
    files = coco_set(WHOLE, WHOLE | {"iscrowd": 1}, **STRIPE)
    item = data_of(tmp_path, files, "segment")[0]
    expected = np.ones((25, 50), np.uint8)
    expected[:, 2:4] = 2
    np.testing.assert_array_equal(item["masks"], expected)
    np.testing.assert_allclose(item["bboxes"], [[0.5, 0.5, 1, 1], [0.06, 0.5, 0.04, 1]], 1e-5)
    apart = data_of(tmp_path, files, "segment", overlap_mask=False)[0]["object_masks"]
    np.testing.assert_array_equal(apart, [expected > 0, expected == 2])


def test_more_masks_than_a_byte_can_number(tmp_path):
    corners = [(4 * (number % 50), 4 * (number // 50)) for number in range(300)]
    squares = [
        {"bbox": [x, y, 4, 4], "segmentation": [[x, y, x + 4, y, x + 4, y + 4, x, y + 4]]}
        for x, y in corners
    ]
    item = data_of(tmp_path, coco_set(*squares[1:], **squares[0]), "segment")[0]
    rows, columns = np.nonzero(item["masks"])
    centres = item["bboxes"][item["masks"][rows, columns] - 1, :2] * [50, 25]
    assert len(rows) == 300
    np.testing.assert_allclose(centres, np.column_stack([columns, rows]) + 0.5, atol=1e-3)


def test_a_polygon_gives_its_smallest_rotated_box(tmp_path):
    tilted = [70, 30, 80, 20, 100, 40, 120, 60, 110, 70]
    item = data_of(tmp_path, coco_set(bbox=[70, 20, 50, 50], segmentation=[tilted]), "obb")[0]
    expected = [95 / 200, 45 / 100, 40 * 2**0.5 / 200, 10 * 2**0.5 / 100, np.pi / 4]
    np.testing.assert_allclose(item["bboxes"], [expected], atol=1e-4)


def test_a_batch_says_whose_each_object_is(tmp_path):
    pytest.importorskip("torch")
    data = data_of(tmp_path, coco_set({"keypoints": [50, 75, 1]}, keypoints=[100, 50, 2]), "pose")
    batch = data.collate_fn([data[0], data[0]])
    assert (batch["img"].shape, batch["batch_idx"].tolist()) == ((2, 3, 100, 200), [0, 0, 1, 1])
    assert batch["keypoints"].tolist() == [[[0.5, 0.5, 2]], [[0.25, 0.75, 1]]] * 2
