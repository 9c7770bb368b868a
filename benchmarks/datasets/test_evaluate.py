"""Scoring detections that are in memory against a COCO file, which each contender opens."""

import contextlib
import io

import hotcoco
import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import bbox_codec as bc
from benchmarks.datasets.inputs import CLASSES, HEIGHT, WIDTH, coco_set
from benchmarks.parts import REST
from benchmarks.race import Race, race

DETECTIONS = 100  # in a picture
MASK_SIDE = 160
SIZE = (WIDTH, HEIGHT)
SCORER = ".datasets.scoring._scorers.Scorer"
PARTS = {
    "reading each picture's header": ".datasets._index.Index.described_or_stated",
    "handing over to hotcoco, and its work": f"{SCORER}.match {SCORER}.scores",
    "opening and checks": REST,
}


def detections_for(path, with_masks=False):
    """Three near each object, and the rest anywhere and weaker, as at a low threshold."""
    rng = np.random.default_rng(0)
    masks = np.full((DETECTIONS, MASK_SIDE, MASK_SIDE), 255, np.uint8)
    frames = []
    for picture in bc.read_dataset(path):
        objects = picture.annotations
        near = np.arange(len(objects)).repeat(3)[:DETECTIONS]
        corners = rng.uniform(0, [WIDTH - 150, HEIGHT - 150], (DETECTIONS, 2))
        xyxy = np.hstack([corners, corners + rng.uniform(10, 150, (DETECTIONS, 2))])
        class_id = rng.integers(CLASSES, size=DETECTIONS)
        score = rng.uniform(0.001, 0.3, DETECTIONS)
        xyxy[: len(near)] = objects.xyxy[near] + rng.uniform(-5, 5, (len(near), 4))
        class_id[: len(near)] = objects.class_id[near]
        score[: len(near)] *= 3
        found = bc.Detections(xyxy, score, class_id, size=SIZE)
        found.masks = masks if with_masks else None  # shared, as copies would take gigabytes
        frames.append(found)
    return frames


def as_table(frames):
    batch = bc.DetectionBatch.join([bc.Detections(f.xyxy, f.score, f.class_id) for f in frames])
    image_ids = np.arange(1, len(frames) + 1).repeat(DETECTIONS)
    xywh = bc.geometry.convert(batch.xyxy, "xyxy", "xywh")
    return np.column_stack([image_ids, xywh, batch.score, batch.class_id + 1])


def mean_precision(evaluation):
    evaluation.params.maxDets = [100]
    with contextlib.redirect_stdout(io.StringIO()):
        evaluation.evaluate()
        evaluation.accumulate()
    precision = evaluation.eval["precision"][..., 0, 0]
    return precision[precision >= 0].mean()


def boxes_with_hotcoco(path, frames):
    truth = hotcoco.COCO(str(path))
    return [mean_precision(hotcoco.COCOeval(truth, truth.load_res(as_table(frames)), "bbox"))]


def boxes_with_pycocotools(path, frames):
    with contextlib.redirect_stdout(io.StringIO()):
        truth = COCO(path)
        results = truth.loadRes(as_table(frames))
    return [mean_precision(COCOeval(truth, results, "bbox"))]


def masks_with_hotcoco(path, frames):
    truth = hotcoco.COCO(str(path))
    runs = [hotcoco.mask.encode(mask) for f in frames for mask in f.source_masks().view(np.uint8)]
    results = truth.load_res(as_table(frames), segmentation=runs)
    return [mean_precision(hotcoco.COCOeval(truth, results, kind)) for kind in ("bbox", "segm")]


def ours(path, frames):
    evaluation = bc.evaluate(frames, path)
    return [scores.map for scores in (evaluation.boxes, evaluation.masks) if scores]


def scoring(path, frames, peers):
    return Race(
        [path],
        lambda path: ours(path, frames),
        {name: lambda path, peer=peer: peer(path, frames) for name, peer in peers.items()},
        parts=PARTS,
        read=lambda scores: {"mAP": 100 * np.array(scores)},
        tolerance={"mAP": 1e-6},  # we round to ten places
    )


@race("mAP of boxes, 5,000 pictures with 100 detections each")
def test_boxes(folder):
    """We read each picture's header too, for its EXIF turn."""
    path = coco_set(folder, 5000)
    return scoring(path, detections_for(path), {"hotcoco": boxes_with_hotcoco})


@race("mAP of boxes, 500 pictures, beside pycocotools")
def test_boxes_beside_pycocotools(folder):
    path = coco_set(folder, 500)
    return scoring(path, detections_for(path), {"pycocotools": boxes_with_pycocotools})


@race("mAP of boxes and masks, 100 pictures with 100 detections each")
def test_masks(folder):
    path = coco_set(folder, 100)
    return scoring(path, detections_for(path, with_masks=True), {"hotcoco": masks_with_hotcoco})
