"""Set YOLO_DIR to a data set with images/ and labels/ to use copies of it, not generated JPEGs."""

import itertools
import os
import shutil
from pathlib import Path

import cv2
import numpy as np
import torch
from ultralytics.cfg import get_cfg
from ultralytics.data.dataset import YOLODataset

import bbox_codec as bc
from benchmarks.race import OURS, measure_memory, race

cv2.setNumThreads(1)
torch.set_num_threads(1)
SAMPLES = 256
SETTINGS = {
    "mosaic": {},
    "mosaic and mixup": {"mixup": 1.0},
    "no mosaic": {"mosaic": 0.0},
    "mosaic, rotated": {"degrees": 10.0},
}


def originals(size=(640, 480)):
    """Pairs of JPEG and label bytes."""
    if (folder := os.environ.get("YOLO_DIR")) and size == (640, 480):
        dataset = bc.yolo.Dataset(folder)
        return [
            (path.read_bytes(), dataset.labels(i)) for i, path in enumerate(dataset.image_paths)
        ]
    rng, found = np.random.default_rng(0), []
    for i in range(128 if size == (640, 480) else 8):
        pixels = cv2.resize(
            rng.integers(0, 256, (30, 40, 3), np.uint8), size if i % 3 else size[::-1]
        )
        rows = np.column_stack(
            [rng.integers(0, 80, 7), rng.uniform(0.2, 0.8, (7, 2)), rng.uniform(0.02, 0.4, (7, 2))]
        )
        found.append(
            (cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes(), rows)
        )
    return found


def replica(folder, count, size=(640, 480)):
    """Ultralytics writes into a data set, so it only ever gets a copy."""
    for name in "images", "labels":
        (folder / name).mkdir()
    pairs = originals(size)
    for i, (picture, labels) in zip(range(count), itertools.cycle(pairs)):
        if i < len(pairs):
            (folder / f"images/{i:06}.jpg").write_bytes(picture)
            bc.yolo.write_labels(folder / f"labels/{i:06}.txt", labels)
        else:
            os.link(folder / f"images/{i % len(pairs):06}.jpg", folder / f"images/{i:06}.jpg")
            shutil.copy(folder / f"labels/{i % len(pairs):06}.txt", folder / f"labels/{i:06}.txt")
    return folder


def theirs(folder, cache=None, augment=None):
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
    return dataset


def sample_jobs(folder, cache, augment):
    mine = bc.yolo.Dataset(
        folder,
        cache=cache,
        cache_dir=folder / "cache",
        augment=(augment is not None and bc.yolo.Augment(**augment)) or None,
    )
    other, count = theirs(folder, cache, augment), min(SAMPLES, len(mine))
    order = np.resize(np.random.default_rng(0).permutation(len(mine)), count).tolist()

    def summary(read):
        """Each sample's mean brightness and number of boxes."""
        return np.array(
            [(image[:, ::64, ::64].mean(), len(boxes)) for image, boxes in map(read, order)]
        )

    def read_theirs(index):
        sample = other[index]
        return sample["img"].numpy(), sample["bboxes"]

    return {OURS: lambda: summary(mine.__getitem__), "Ultralytics": lambda: summary(read_theirs)}


def alike_on_average(mine, other):
    """Random samples cannot be equal, so their statistics are compared."""
    np.testing.assert_allclose(mine.mean(axis=0), other.mean(axis=0), rtol=0.3)


def same_samples(mine, other):
    np.testing.assert_allclose(mine[:, 0], other[:, 0], atol=6)
    np.testing.assert_array_equal(mine[:, 1], other[:, 1])


TRAINING = {"peers": ["Ultralytics"], "same": alike_on_average, "rounds": 5, "per": SAMPLES}


@race("Training sample, RAM cache, {setting}", **TRAINING, setting=list(SETTINGS))
def test_training_cached(folder, setting):
    return sample_jobs(replica(folder, SAMPLES), "ram", SETTINGS[setting])


@race("Training sample, mosaic, 3,000 pictures, no cache", **TRAINING)
def test_training_uncached(folder):
    return sample_jobs(replica(folder, 3000), None, {})


@race("Training sample, mosaic, disk cache", **TRAINING)
def test_training_from_disk(folder):
    return sample_jobs(replica(folder, SAMPLES), "disk", {})


@race(
    "Training sample, mosaic, 12-megapixel pictures, no cache",
    **TRAINING | {"per": 32, "rounds": 3},
)
def test_training_large(folder):
    return sample_jobs(replica(folder, 32, (4032, 3024)), None, {})


@race("Validation sample, {cache} cache", **TRAINING | {"same": same_samples}, cache=["RAM", "no"])
def test_validation(folder, cache):
    return sample_jobs(replica(folder, SAMPLES), "ram" if cache == "RAM" else None, None)


@race(
    "Opening 20,000 pictures",
    ["Ultralytics' first scan"],
    floor="Ultralytics with its label cache",
    rounds=3,
)
def test_opening(folder):
    replica(folder, 20000)

    def ours():
        dataset = bc.yolo.Dataset(folder)
        return len(dataset), dataset.labels(19999)[:, 0]

    def scan():
        dataset = theirs(folder)
        return len(dataset), dataset.labels[19999]["cls"]

    def first_scan():
        Path(folder / "labels.cache").unlink(missing_ok=True)
        return scan()

    return {
        OURS: ours,
        "Ultralytics' first scan": first_scan,
        "Ultralytics with its label cache": scan,
    }


@race("`read_labels`, {rows:,} rows", ["`np.loadtxt`"], rows=[7, 5000])
def test_read_labels(folder, rows):
    labels = np.column_stack(
        [np.arange(rows), np.random.default_rng(0).uniform(0.3, 0.5, (rows, 4))]
    )
    bc.yolo.write_labels(path := folder / "a.txt", labels)
    return {
        OURS: lambda: [bc.yolo.read_labels(path)],
        "`np.loadtxt`": lambda: [np.loadtxt(path, np.float32)],
    }


def test_memory(benchmark, tmp_path):
    replica(tmp_path, 200, (4032, 3024))
    code = f"for _ in bc.yolo.Dataset('{tmp_path}', augment=bc.yolo.Augment()): pass"
    measure_memory(
        benchmark, "200 samples of 12 megapixels, no cache, in a new process", code, limit=200
    )
