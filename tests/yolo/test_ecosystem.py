import os

import numpy as np
import pytest

import bbox_codec as bc
from tests.yolo.files import make, pairs
from tests.yolo.test_steps import assert_boxes_follow_pixels

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"
torch = pytest.importorskip("torch")
A = pytest.importorskip("albumentations")
STILL = dict.fromkeys(["mosaic", "translate", "scale", "hsv_h", "hsv_s", "hsv_v", "fliplr"], 0)


def two_epochs(root, augment, seed, **options):
    dataset = bc.yolo.Dataset(
        root, image_size=64, augment=augment, seed=seed, cache="ram", transform=torch.from_numpy
    )
    torch.manual_seed(0)
    loader = torch.utils.data.DataLoader(
        dataset, 2, collate_fn=bc.yolo.collate, num_workers=2, **options
    )
    return [image.numpy().tobytes() for _ in range(2) for images, _ in loader for image in images]


@pytest.mark.parametrize("seed", [None, 1])
@pytest.mark.parametrize("persistent", [False, True])
@pytest.mark.parametrize("inside_albumentations", [False, True])
def test_no_worker_or_epoch_repeats(tmp_path, seed, persistent, inside_albumentations):
    make(tmp_path, pairs(*"abcd"))
    augment = (
        bc.yolo.Augment(**STILL, albumentations=A.Compose([A.GaussNoise(p=1)]))
        if inside_albumentations
        else bc.yolo.Augment()
    )
    first, second = (
        two_epochs(tmp_path, augment, seed, persistent_workers=persistent) for _ in range(2)
    )
    assert len(set(first)) == 8
    assert (first == second) == (seed is not None)


def test_spawned_workers_give_what_forked_ones_do(tmp_path):
    make(tmp_path, pairs(*"abcd"))
    forked, spawned = (
        two_epochs(
            tmp_path, bc.yolo.Augment(), 1, multiprocessing_context=way, persistent_workers=True
        )
        for way in ("fork", "spawn")
    )
    assert forked == spawned


@pytest.mark.parametrize("format", ["yolo", "pascal_voc", "coco", "albumentations"])
@pytest.mark.parametrize("fields", [["class_labels"], ["ids"], None])
def test_boxes_follow_albumentations(tmp_path, format, fields):
    moves = [A.RandomCrop(100, 120), A.HorizontalFlip(), A.RandomRotate90()]
    augment = bc.yolo.Augment(
        **STILL, albumentations=A.Compose(moves, A.BboxParams(format, fields))
    )
    dataset = bc.yolo.Dataset(
        make(tmp_path, pairs("a") | {"b.png": None}), image_size=128, augment=augment, seed=0
    )
    for _ in range(5):
        assert_boxes_follow_pixels(sample := dataset[0], 1.5)
        assert (sample[0].shape, len(sample[1]), dataset[1][1].shape) == ((3, 128, 128), 1, (0, 5))


def test_a_compose_that_would_leave_boxes_behind_is_refused():
    sample = np.zeros((3, 8, 8), np.uint8), np.zeros((0, 5), np.float32)
    with pytest.raises(ValueError, match="bbox_params"):
        bc.yolo.steps.albumentations(sample, A.Compose([A.OneOf([A.HorizontalFlip()])]))
    with pytest.raises(ValueError, match="uint8"):
        bc.yolo.steps.albumentations(sample, A.Compose([A.Normalize()]))
