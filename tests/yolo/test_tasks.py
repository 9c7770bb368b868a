"""Outlines, corners and keypoints follow the pixels, and the controls reach workers."""

import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bbox_codec as bc
from bbox_codec.yolo import steps
from tests.yolo.files import make, pairs

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"
seeds = st.integers(0, 2**32)


def painted(rng, task):
    """A red rotated box on black, with a left and a right point inside it."""
    box = [*rng.uniform(45, 55, 2), *rng.uniform(35, 50, 2), rng.uniform(-3, 3)]
    shape = bc.Annotations(bc.geometry.obb_hull([box]), [0], (128, 96), obb=[box])
    image = np.zeros((3, 96, 128), np.uint8)
    image[0, shape.masks()[0]] = 255
    shape.is_rotated = task == "obb"
    if task == "pose":
        shape.polygons = None
        shape.keypoints = np.float32([[[box[0] - 8, box[1], 2], [box[0] + 8, box[1], 1]]])
        shape.flip_idx = (1, 0)
    return image, shape


def assert_labels_follow_pixels(sample):
    image, objects = sample
    red = image[0].astype(int) - image[1] > 127
    if objects.keypoints is None:
        mask = objects.masks().any(axis=0)
        assert (mask & red).sum() > 0.85 * (mask | red).sum()
        return
    points = objects.keypoints.reshape(-1, 3)
    x, y, _ = points[points[:, 2] > 0].astype(int).T
    assert len(x) and red[y, x].all()


@pytest.mark.parametrize("task", ["segment", "obb", "pose"])
@given(seeds)
def test_labels_follow_the_pixels_through_every_step(task, seed):
    rng = np.random.default_rng(seed)
    scene = steps.mosaic([painted(rng, task) for _ in range(4)], (128, 96), (128, 96))
    limits = {"degrees": 180, "scale": 0.2, "shear": 1, "perspective": rng.choice([0, 1e-4])}
    sample = steps.warp(scene, steps.random_matrix(rng, scene.size, 420, **limits), 420)
    assert len(sample[1]) == 4
    assert_labels_follow_pixels(sample)
    for step in steps.flip_left_right, steps.flip_up_down, lambda s: steps.mixup(s, s, 0.5):
        sample = step(sample)
        assert_labels_follow_pixels(sample)
    assert_labels_follow_pixels(steps.letterbox(sample, (500, 380)))


def test_a_point_that_leaves_is_hidden_and_a_mirror_swaps_sides():
    sample = painted(np.random.default_rng(0), "pose")
    middle = float(sample[1].keypoints[0, :, 0].mean())
    shift = np.array([[1, 0, -middle], [0, 1, 0], [0, 0, 1]])
    cut = steps.warp(steps.Scene.of(sample), shift, 96)
    assert cut[1].keypoints[0, :, 2].tolist() == [0, 1]
    assert steps.flip_left_right(cut)[1].keypoints[0, :, 2].tolist() == [1, 0]


@pytest.mark.parametrize("task", ["segment", "obb", "pose"])
def test_labels_follow_albumentations(task):
    A = pytest.importorskip("albumentations")
    moves = [A.RandomCrop(90, 120), A.RandomRotate90(p=1)]
    compose = A.Compose(moves, A.BboxParams("yolo", ["rows"]), A.KeypointParams("xy"))
    for seed in range(5):
        sample = painted(np.random.default_rng(seed), task)
        assert_labels_follow_pixels(steps.albumentations(sample, compose, seed))


@pytest.mark.parametrize("task", ["segment", "obb", "pose"])
def test_a_task_is_refused_without_its_labels(tmp_path, task):
    with pytest.raises(ValueError, match="has none"):
        bc.yolo.Dataset(make(tmp_path, pairs("a")), task=task)


@pytest.mark.parametrize("way", ["fork", "spawn"])
def test_running_workers_draw_what_resumed_ones_do(tmp_path, way):
    data = pytest.importorskip("torch.utils.data")
    make(tmp_path, pairs(*"abcd"))

    def last_of(*epochs):
        options = {"image_size": 64, "seed": 0, "return_index": True}
        dataset = bc.yolo.Dataset(tmp_path, augment=bc.yolo.Augment(), **options)
        workers = {"num_workers": 1, "persistent_workers": True, "multiprocessing_context": way}
        loader = data.DataLoader(dataset, 4, collate_fn=bc.yolo.collate, **workers)
        for epoch in epochs:
            dataset.set_epoch(epoch)
            ((images, _, numbers),) = loader
            assert numbers.tolist() == [0, 1, 2, 3]
        return images.tobytes()

    assert last_of(0, 1) == last_of(1)


RANKS = """
import torch, bbox_codec as bc

def run(rank, handed):
    torch.distributed.init_process_group("gloo", "file://{root}/group", rank=rank, world_size=2)
    made = bc.yolo.Dataset("{root}", image_size=64, augment=bc.yolo.Augment(), seed=0)
    for name, dataset in ("made", made), ("handed", handed):
        dataset.set_epoch(1)
        dataset[0][0].tofile(f"{root}/{{name}}{{rank}}")

if __name__ == "__main__":
    handed = bc.yolo.Dataset("{root}", image_size=64, augment=bc.yolo.Augment(), seed=0)
    torch.multiprocessing.spawn(run, (handed,), 2)
"""


def test_spawned_ranks_differ_and_repeat(tmp_path):
    pytest.importorskip("torch")
    make(tmp_path, pairs("a") | {"ranks.py": RANKS.format(root=tmp_path)})
    on_loopback = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    subprocess.run([sys.executable, tmp_path / "ranks.py"], check=True, env=on_loopback)
    drawn = {path.name: path.read_bytes() for path in tmp_path.glob("*[01]")}
    assert drawn["made0"] == drawn["handed0"] != drawn["made1"] == drawn["handed1"]


def test_a_cut_bridge_does_not_widen_a_box():
    inside = [30, 10, 40, 10, 40, 20, 30, 20]
    bridge_and_cut_part = [0, 50, 30, 50, 30, 30, 40, 30, 40, 60, 0, 60, 0, 50, 30, 20]
    objects = bc.Annotations(
        [[0, 10, 40, 60]], [0], (64, 64), polygons=[[inside + bridge_and_cut_part]]
    )
    sample = np.zeros((3, 64, 64), np.uint8), objects
    _, shown = steps.warp(steps.Scene.of(sample), np.eye(3), (64, 40))
    assert shown.xyxy.tolist() == [[30, 10, 40, 40]]
