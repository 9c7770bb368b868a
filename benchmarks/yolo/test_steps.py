"""Each public step alone. OpenCV gets pixels as (h, w, 3), which it likes best, and we planes."""

from typing import Any, NamedTuple

import albumentations
import cv2
import numpy as np

import bbox_codec as bc
from benchmarks.parts import REST
from benchmarks.race import Race, pool, race
from benchmarks.yolo import peers
from benchmarks.yolo.inputs import label_rows

steps = bc.yolo.steps

SIDES = [160, 640]
GAINS = 0.01, 1.3, 0.8
BATCH = 16


class Both(NamedTuple):
    ours: tuple[Any, Any]
    theirs: tuple[Any, Any]


def sample(rng, width, height) -> Both:
    pixels = cv2.resize(rng.integers(0, 256, (12, 16, 3), np.uint8), (width, height))
    rows = np.float32(label_rows(rng, rng.integers(1, 14)))
    return Both((pixels.transpose(2, 0, 1).copy(), rows), (pixels, rows))


def samples(width, height) -> list[Both]:
    return pool(lambda rng: sample(rng, width, height), max(3e-6 * width * height, 0.25))


def fields_of(result) -> dict:
    image, labels = result
    return {"image": image if len(image) == 3 else image.transpose(2, 0, 1), "labels": labels}


def mirrored(axis):
    def job(pixels, rows):
        rows = rows.copy()
        rows[:, 1 + axis] = 1 - rows[:, 1 + axis]
        return cv2.flip(pixels, 1 - axis), rows

    return job


def blended(pixels, rows):
    return cv2.addWeighted(pixels, 0.4, pixels, 0.6, 0), np.concatenate([rows, rows])


def recolored(pixels, rows):
    hsv = cv2.cvtColor(pixels, cv2.COLOR_RGB2HSV)
    change = np.float32([[1, 0, 0, GAINS[0] * 180], [0, GAINS[1], 0, 0], [0, 0, GAINS[2], 0]])
    return cv2.cvtColor(cv2.transform(hsv, change, hsv), cv2.COLOR_HSV2RGB, hsv), rows


# For each step: our call, OpenCV's, and what works on our pixels.
IN_PLACE_OF_OPENCV = {
    "flip_left_right": (steps.flip_left_right, mirrored(0), "cv2.flip"),
    "flip_up_down": (steps.flip_up_down, mirrored(1), "cv2.flip"),
    "mixup": (lambda given: steps.mixup(given, given, 0.4), blended, "cv2.addWeighted"),
    "hsv": (lambda given: steps.hsv(given, *GAINS), recolored, ".yolo.steps.adjust_hsv"),
}


@race("`steps.{name}` at {side}", name=list(IN_PLACE_OF_OPENCV), side=SIDES)
def test_step(name, side):
    ours, theirs, on_pixels = IN_PLACE_OF_OPENCV[name]
    levels = {"image": 10} if name == "hsv" else {}  # OpenCV's hue has steps of 2 degrees
    return Race(
        samples(side, side),
        lambda both: ours(both.ours),
        {"OpenCV": lambda both: theirs(*both.theirs)},
        parts={"the pass over the pixels": on_pixels},
        read=fields_of,
        tolerance={"labels": 1e-6} | levels,
    )


@race("`steps.letterbox` from {size[0]}x{size[1]}", size=[(640, 480), (1280, 720)])
def test_letterbox(size):
    def with_opencv(both):
        pixels, rows = both.theirs
        height = size[1] * peers.SIDE // size[0]
        top = (peers.SIDE - height) // 2
        image = np.empty((peers.SIDE, peers.SIDE, 3), np.uint8)
        image[:top] = image[top + height :] = peers.GREY
        cv2.resize(pixels, (peers.SIDE, height), image[top : top + height])
        share = height / peers.SIDE
        return image, rows * [1, 1, share, 1, share] + [0, 0, top / peers.SIDE, 0, 0]

    return Race(
        samples(*size),
        lambda both: steps.letterbox(both.ours, peers.SIDE),
        {"OpenCV": with_opencv},
        parts={"the pass over the pixels": "cv2.resize .yolo._pixels.pasted"},
        read=fields_of,
        tolerance={"labels": 1e-6},
    )


@race("`steps.mosaic`, `random_matrix` and `warp`, up to {degrees} degrees", degrees=[0, 10])
def test_warp(degrees):
    def make(rng):
        four = [sample(rng, 640, 480) for _ in range(4)]
        return four, tuple(rng.integers(320, 960, 2).tolist()), rng.bit_generator.state

    rng = np.random.default_rng(0)

    def matrix_from(state):
        rng.bit_generator.state = state
        return steps.random_matrix(rng, (1280, 1280), 640, degrees=degrees, scale=0.5)

    def ours(item):
        four, centre, state = item
        scene = steps.mosaic([both.ours for both in four], centre, 640)
        return steps.warp(scene, matrix_from(state), 640)

    def with_opencv(item):
        four, centre, state = item
        tiles = peers.mosaic_tiles([both.theirs for both in four], centre)
        matrix = matrix_from(state)[:2]
        pixels = np.empty((640, 640, 3), np.uint8)
        peers.draw_tiles(tiles, 1280, matrix, pixels)
        return pixels, peers.warp_labels(tiles, 1280, matrix)

    def read(result):
        fields = fields_of(result)
        return fields | {"image": fields["image"].reshape(3, 40, 16, 40, 16).mean(axis=(2, 4))}

    return Race(
        pool(make, megabytes_each=3.7),
        ours,
        {"OpenCV": with_opencv},
        parts={"the pass over the pixels": ".yolo._pixels.warped"},
        read=read,
        tolerance={"labels": 1e-6, "image": 10},  # the tiles' seams are blended differently
    )


@race("`collate`, 16 samples at {side}", side=SIDES)
def test_collate(side):
    def by_hand(batch):
        images, labels = zip(*batch)
        owners = np.arange(BATCH, dtype=np.float32).repeat(list(map(len, labels)))
        return np.array(images), np.column_stack([owners, np.concatenate(labels)])

    def make(rng):
        return [sample(rng, side, side).ours for _ in range(BATCH)]

    return Race(
        pool(make, BATCH * 3e-6 * side * side),
        bc.yolo.collate,
        {"NumPy": by_hand},
        parts={"the pass over the pixels": "numpy.stack"},
        read=lambda batch: dict(zip(["images", "labels"], batch)),
    )


@race("`steps.albumentations`, {labels} at {side}", labels=["boxes", "outlines"], side=SIDES)
def test_albumentations(labels, side):
    """The peer calls the same `Compose` on pixels and masks that it has ready."""
    boxes = albumentations.BboxParams("yolo", ["class_labels"])
    flip = albumentations.Compose([albumentations.HorizontalFlip(p=1)], boxes)

    def make(rng):
        (planes, rows), (pixels, _) = sample(rng, side, side)
        given = {"image": pixels, "bboxes": rows[:, 1:].copy(), "class_labels": rows[:, 0]}
        if labels == "boxes":
            return (planes, rows), given
        xyxy = (bc.geometry.convert(rows[:, 1:], "cxcywh", "xyxy") * side).round()
        rings = [[box[[0, 1, 2, 1, 2, 3, 0, 3]].reshape(4, 2)] for box in xyxy]
        objects = bc.Annotations(xyxy, rows[:, 0], (side, side), polygons=rings)
        return (planes, objects), given | {"masks": objects.masks().view(np.uint8)}

    def read(result):
        if isinstance(result, dict):
            rows = np.column_stack([result["class_labels"], result["bboxes"]])
            return fields_of((result["image"], result.get("masks", rows)))
        image, moved = result
        return fields_of((image, moved.masks() if labels == "outlines" else moved))

    return Race(
        pool(make, max(12e-6 * side * side, 0.5)),
        lambda item: steps.albumentations(item[0], flip),
        {"Albumentations alone": lambda item: flip(**item[1])},
        parts={
            "Albumentations": "albumentations.Compose.__call__",
            "outlines to masks and back": ".Annotations.masks .yolo._albumentations._with_masks"
            if labels == "outlines"
            else ".yolo._albumentations._box_arguments",
            "reordering pixels and labels": REST,
        },
        read=read,
        tolerance={"labels": 1e-5},  # we keep boxes a millionth inside the picture
    )
