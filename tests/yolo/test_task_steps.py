"""The steps on outlines, rotated boxes and keypoints, with answers that can be written down."""

import numpy as np
import pytest

import bbox_codec as bc
from bbox_codec.yolo import steps
from tests.yolo.files import make, pairs

WIDTH, HEIGHT = SIZE = 40, 20


def sample_of(xyxy=((10, 4, 30, 12),), **more):
    objects = bc.Annotations(xyxy, [0] * len(xyxy), SIZE, **more)
    return np.zeros((3, HEIGHT, WIDTH), np.uint8), objects


def posed(*points):
    image, objects = sample_of(keypoints=[points])
    objects.flip_idx = tuple(reversed(range(len(points))))
    return image, objects


def rotated(*obb):
    image, objects = sample_of(bc.geometry.obb_hull([obb]), obb=[obb])
    objects.is_rotated = True
    return image, objects


def warped(sample, matrix, size=SIZE):
    return steps.warp(steps.Scene.of(sample), np.array(matrix, float), size)[1]


def shift(x, y):
    return [[1, 0, x], [0, 1, y], [0, 0, 1]]


def test_a_letterbox_cuts_outlines_to_the_picture_but_keeps_a_rotated_box_whole():
    overhanging = sample_of([[0, 0, 30, 12]], polygons=[[[-6, -3, 30, -3, 30, 12, -6, 12]]])
    assert steps.letterbox(overhanging, 40)[1].polygons.bounds().tolist() == [[0, 10, 30, 22]]
    _, objects = steps.letterbox(rotated(5, 2, 20, 10, 0.5), 40)
    np.testing.assert_allclose(objects.obb, [[5, 12, 20, 10, 0.5]], atol=1e-4)


def test_a_letterbox_moves_keypoints_and_leaves_their_visibility():
    _, objects = steps.letterbox(posed((10, 4, 2), (30, 12, 1), (7, 7, 0)), (60, 20))
    assert objects.keypoints.tolist() == [[[20, 4, 2], [40, 12, 1], [0, 0, 0]]]


@pytest.mark.parametrize(
    ("flip", "xyxy", "points"),
    [
        (steps.flip_left_right, [9, 4, 30, 12], [[0, 0, 0], [37, 8, 1], [35, 6, 2]]),
        (steps.flip_up_down, [10, 8, 31, 16], [[0, 0, 0], [3, 12, 1], [5, 14, 2]]),
    ],
)
def test_flips(flip, xyxy, points):
    image, objects = posed((5, 6, 2), (3, 8, 1), (0, 0, 0))
    objects.xyxy[0, 2] = 31
    _, flipped = flip((image, objects))
    assert (flipped.xyxy.tolist(), flipped.keypoints.tolist()) == ([xyxy], [points])
    objects.flip_idx = None
    with pytest.raises(ValueError, match="flip_idx"):
        flip((image, objects))


@pytest.mark.parametrize("point", [(0, 5), (WIDTH, 5), (5, 0), (5, HEIGHT)])
def test_a_point_on_the_edge_is_in_view_and_one_beyond_is_not(point):
    outwards = 0.5 * np.sign(np.subtract(point, 5))
    sample = posed((*point, 1))
    assert warped(sample, shift(0, 0)).keypoints.tolist() == [[[*point, 1]]]
    assert warped(sample, shift(*outwards)).keypoints.tolist() == [[[0, 0, 0]]]


@pytest.mark.parametrize(
    ("matrix", "is_mirror"),
    [
        ([[-1, 0, 40], [0, 1, 0], [0, 0, 1]], True),
        ([[0, 1, 0], [1, 0, 0], [0, 0, 1]], True),
        ([[1, 0, 0], [0, -0.5, 20], [0, 0, 1]], True),
        ([[-1, 0, 40], [0, -1, 20], [0, 0, 1]], False),
        ([[0, -1, 20], [1, 0, 0], [0, 0, 1]], False),
        ([[1, 0.8, 0], [0.9, 1, 0], [0, 0, 1]], False),
        ([[0.5, 0.8, 0], [0.9, 1, 0], [0, 0, 1]], True),
        ([[1, 0, 0], [0, 1, 0], [0.01, 0, 1]], False),
    ],
)
def test_a_warp_that_mirrors_swaps_sides(matrix, is_mirror):
    points = np.array([(12, 5, 2), (20, 9, 1)])
    moved = np.column_stack([points[:, :2], [1, 1]]) @ np.transpose(matrix)
    expected = np.column_stack([moved[:, :2] / moved[:, 2:], points[:, 2]])
    (found,) = warped(posed(*points), matrix, 60).keypoints
    np.testing.assert_allclose(found, expected[::-1] if is_mirror else expected, atol=1e-4)


def test_a_box_comes_from_what_is_in_view_of_its_outline():
    triangle = sample_of(polygons=[[[10, 4, 30, 4, 10, 12]]])
    assert warped(triangle, shift(-20, 0)).xyxy.tolist() == [[0, 4, 10, 8]]
    assert not len(warped(triangle, shift(-24.5, 0)))  # 5.5 by 2.2 are under a tenth of 20 by 8


def test_a_cut_bridge_is_no_part_of_the_box():
    ring = [2, 2, 22, 2, 22, 18, 38, 10, 39, 10, 39, 11, 38, 10, 22, 18, 2, 18]
    objects = warped(sample_of([[2, 2, 39, 18]], polygons=[[ring]]), shift(5, 0))
    assert objects.xyxy[0, 2] == 27


@pytest.mark.parametrize("sides", [(16, 6), (6, 16)])
def test_a_sheared_rotated_box_follows_its_longer_side(sides):
    shear = [[1, 0.5, 0], [0, 1, 0], [0, 0, 1]]
    ((_, _, w, h, angle),) = warped(rotated(20, 10, *sides, 0), shear, 60).obb
    longer_side = 0 if sides == (16, 6) else np.arctan2(1, 0.5)
    assert w > h and angle == pytest.approx(longer_side, abs=1e-4)


def test_an_outline_behind_the_horizon_is_dropped():
    triangle = sample_of(polygons=[[[10, 4, 30, 4, 10, 12]]])
    assert not len(warped(triangle, [[1, 0, 0], [0, 1, 0], [-0.2, 0, 1]]))


def test_a_mosaic_of_a_wide_size(monkeypatch):
    """Its four pictures meet anywhere in the sample, on its far edges too."""
    met = set()

    def note_the_centre(scene, matrix, size):
        met.add(scene.tiles[3][1:])
        return scene.tiles[0].sample

    monkeypatch.setattr(steps, "warp", note_the_centre)
    rng = np.random.default_rng(0)
    for _ in range(400):
        bc.yolo.Augment().arrange(sample_of(), sample_of, (5, 3), rng)
    assert met == {(x, y) for x in range(2, 8) for y in range(1, 5)}


POSE_ROW = "0 0.5 0.5 0.2 0.4 0.45 0.5 2 0.55 0.5 1"


@pytest.mark.parametrize(("flip_idx", "x"), [("", 288), ("flip_idx: [0, 1]", 352)])
def test_a_preview_flips_poses_only_if_it_can(tmp_path, flip_idx, x):
    config = f"train: images\nnames: [a]\nkpt_shape: [2, 3]\n{flip_idx}"
    files = pairs("{}/a", "{}/b") | {"labels/a.txt": POSE_ROW, "labels/b.txt": POSE_ROW}
    dataset = bc.read_dataset(make(tmp_path, files | {"data.yaml": config}))
    augment = bc.yolo.Augment(mosaic=0, translate=0, scale=0, fliplr=1)
    ((image, objects),) = augment.preview(dataset, 1, 0)
    assert image.shape == (640, 640, 3) and image[320, 320].argmax() == 0
    np.testing.assert_allclose(objects.keypoints[0, 0], [x, 320, 2], atol=0.01)
    assert augment.fliplr == 1
