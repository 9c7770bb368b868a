"""Training and validation samples, against a tuned OpenCV loader and Ultralytics'."""

import random
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from ultralytics.cfg import get_cfg
from ultralytics.data.dataset import YOLODataset

import bbox_codec as bc
from benchmarks.checks import assert_check_can_fail, assert_same
from benchmarks.parts import REST
from benchmarks.processes import measure_memory
from benchmarks.race import Race, race
from benchmarks.yolo import peers
from benchmarks.yolo.inputs import TWELVE_MEGAPIXELS, USUAL, data_set

torch.set_num_threads(1)

SAMPLES = 256
SETTINGS = {
    "mosaic": {},
    "mosaic and mixup": {"mixup": 1.0},
    "no mosaic": {"mosaic": 0.0},
    "mosaic, rotated": {"degrees": 10.0},
}
PARTS = {"loading pictures": ".yolo._pictures.Pictures.__getitem__", "the steps": REST}


def ultralytics_reader(folder: Path, cache: str | None, augment: dict | None):
    random.seed(0)
    np.random.seed(0)
    dataset = YOLODataset(
        img_path=str(folder / "images"),
        imgsz=640,
        cache=cache or False,
        augment=augment is not None,
        hyp=get_cfg(overrides=augment or {}),
        data={"names": dict.fromkeys(range(80), ""), "channels": 3, "nc": 80},
    )
    steps = dataset.transforms.transforms
    steps[:] = [step for step in steps if type(step).__name__ != "Albumentations"]  # we run none

    def read(index):
        sample = dataset[index]
        return sample["img"].numpy(), np.hstack([sample["cls"].numpy(), sample["bboxes"].numpy()])

    return read


def averages(samples: Iterable[peers.Sample]) -> dict:
    """Each loader draws its own random numbers, so only what they do on average can agree."""
    rows = [
        (image[:, ::16, ::16].mean(), len(labels), (labels[:, 3] * labels[:, 4]).sum())
        for image, labels in samples
    ]
    brightness, boxes, area = np.mean(rows, axis=0)
    return {"brightness": brightness, "boxes": boxes, "area of boxes": area}


def training_race(folder: Path, cache: str | None, augment: dict, size=USUAL) -> Race:
    count = SAMPLES if size == USUAL else SAMPLES // 4
    data_set(folder, count, size)
    options = {"cache": cache, "cache_dir": folder / "cache", "seed": 0}
    dataset = bc.yolo.Dataset(folder, augment=bc.yolo.Augment(**augment), **options)
    pictures = peers.Pictures(folder, cache, reduced=size == TWELVE_MEGAPIXELS)
    readers = {"OpenCV": peers.Training(pictures, cache is not None, **augment).__getitem__}
    if size == USUAL:  # on large pictures it is far behind, and would take a minute
        readers["Ultralytics"] = ultralytics_reader(folder, cache, augment)

    def epoch_of(read):
        return lambda order: map(read, order)

    order = np.random.default_rng(0).permutation(count).tolist()
    typical = averages(map(dataset.__getitem__, order))
    # Room for chance, which grows as samples get fewer.
    chance = (SAMPLES / count) ** 0.5
    shares = {"brightness": 0.08, "boxes": 0.2, "area of boxes": 0.2}
    return Race(
        [order],
        epoch_of(dataset.__getitem__),
        {name: epoch_of(read) for name, read in readers.items()},
        parts=PARTS,
        read=averages,
        tolerance={name: share * chance * typical[name] for name, share in shares.items()},
        stream=True,
        per=count,
    )


@race("Training sample, {setting}, RAM cache", setting=list(SETTINGS))
def test_training_from_ram(folder, setting):
    return training_race(folder, "ram", SETTINGS[setting])


@race("Training sample, mosaic, {cache} cache", cache=["disk", "no"])
def test_training_from_files(folder, cache):
    return training_race(folder, None if cache == "no" else cache, {})


@race("Training sample, mosaic, no cache, 12 megapixels")
def test_training_large(folder):
    return training_race(folder, None, {}, TWELVE_MEGAPIXELS)


@pytest.mark.parametrize("degrees", [0, 10])
def test_given_the_same_draws_the_opencv_loader_agrees(tmp_path, degrees):
    """What averages cannot show: that the peer's samples are right, box by box."""
    pictures = peers.Pictures(data_set(tmp_path, 16), "ram")
    rng, steps = np.random.default_rng(0), bc.yolo.steps
    for _ in range(50):
        chosen = [(pictures.pixels(i), pictures.labels[i]) for i in rng.integers(0, 16, 4)]
        centre = tuple(rng.integers(320, 960, 2).tolist())
        matrix = steps.random_matrix(rng, (1280, 1280), 640, degrees=degrees, scale=0.5)
        gains = rng.uniform([-0.015, 0.3, 0.6], [0.015, 1.7, 1.4])

        planar = [(np.moveaxis(pixels, 2, 0).copy(), labels) for pixels, labels in chosen]
        image, labels = steps.hsv(
            steps.warp(steps.mosaic(planar, centre, 640), matrix, 640), *gains
        )
        ours = {"labels": labels, "blocks": block_means(np.moveaxis(image, 0, 2))}

        tiles, pixels = peers.mosaic_tiles(chosen, centre), np.empty((640, 640, 3), np.uint8)
        peers.draw_tiles(tiles, 1280, matrix[:2], pixels)
        peers.recolor(pixels, *gains)
        theirs = {
            "labels": peers.warp_labels(tiles, 1280, matrix[:2]),
            "blocks": block_means(pixels),
        }

        # OpenCV's 8-bit hue has steps of 2 degrees, and the tiles' seams are blended differently.
        tolerance = {"labels": 1e-6, "blocks": 10}
        assert_same(ours, theirs, tolerance)
    assert_check_can_fail(ours, tolerance)


def block_means(pixels):
    return cv2.resize(np.ascontiguousarray(pixels), (40, 40), interpolation=cv2.INTER_AREA)


@race("Validation sample, {cache} cache", cache=["RAM", "no"])
def test_validation(folder, cache):
    cache = "ram" if cache == "RAM" else None
    data_set(folder, SAMPLES)
    tuned = peers.Validation(peers.Pictures(folder, None), in_ram=cache == "ram")
    return Race(
        np.random.default_rng(0).permutation(SAMPLES).tolist(),
        bc.yolo.Dataset(folder, cache=cache).__getitem__,
        {"OpenCV": tuned.__getitem__, "Ultralytics": ultralytics_reader(folder, cache, None)},
        parts=PARTS,
        read=lambda sample: {"image": sample[0], "labels": sample[1]},
        tolerance={"labels": 1e-6},  # float32 rounding
    )


def test_memory(benchmark, tmp_path):
    data_set(tmp_path, 200, TWELVE_MEGAPIXELS)
    code = f"for _ in bc.yolo.Dataset('{tmp_path}', augment=bc.yolo.Augment()): pass"
    measure_memory(benchmark, "200 samples of 12 megapixels, in a new process", code, 200)
