"""Drawing on a video frame in place. supervision's results and masks are made beforehand."""

from typing import Any, NamedTuple

import cv2
import numpy as np
import supervision

import bbox_codec as bc
from benchmarks.parts import REST
from benchmarks.race import Race, pool, race

NAMES = ["person", "bicycle", "car", "traffic light", "dog", "backpack", "bus", "umbrella"]
SIZES = {"640x480": (640, 480), "1080p": (1920, 1080)}
BOXES = supervision.BoxAnnotator()
LABELS = supervision.LabelAnnotator()
MASKS = supervision.MaskAnnotator()


class Scene(NamedTuple):
    found: bc.Detections
    theirs: dict[str, Any]
    frames: dict[str, np.ndarray]  # one for each contender, so that each is checked by itself


def scene(rng, count: int, size: tuple[int, int], with_masks: bool = False) -> Scene:
    largest = min(0.4, 1.5 / count**0.5)  # the more objects, the smaller they are
    sides = rng.uniform(largest / 5, largest, (count, 2)) * size + 4
    near = rng.random((count, 2)) * (size - sides)
    xyxy = np.hstack([near, near + sides]).round()
    masks = ovals_in(xyxy, size) if with_masks else None
    class_id = rng.integers(0, len(NAMES), count)
    found = bc.Detections(xyxy, rng.random(count), class_id, masks=masks, size=size, names=NAMES)
    theirs = {"supervision": found.to_supervision()}
    if with_masks:
        compact = theirs["supervision, compact masks"] = found.to_supervision()
        compact.mask = supervision.CompactMask.from_dense(compact.mask, compact.xyxy, size[::-1])
    frames = {name: np.zeros((*size[::-1], 3), np.uint8) for name in ("ours", *theirs)}
    return Scene(found, theirs, frames)


def ovals_in(xyxy, size: tuple[int, int]):
    masks = np.zeros((len(xyxy), 160, 160), np.uint8)
    cells = bc.geometry.convert(bc.Placement.fit(size, (160, 160)).to_model(xyxy), "xyxy", "cxcywh")
    for mask, (x, y, width, height) in zip(masks, cells.tolist()):
        cv2.ellipse(mask, ((x, y), (width, height), 0), 255, -1, cv2.LINE_AA)
    return masks


def ours(item: Scene):
    return item.found, bc.drawing.draw(item.frames["ours"], item.found, color="bgr", in_place=True)


def with_supervision(name: str):
    def job(item: Scene):
        frame, theirs = item.frames[name], item.theirs[name]
        if theirs.mask is not None:
            MASKS.annotate(frame, theirs)
        BOXES.annotate(frame, theirs)
        pairs = zip(theirs.class_id.tolist(), theirs.confidence.tolist())
        labels = [f"{NAMES[class_id]} {score:.2f}" for class_id, score in pairs]
        return item.found, LABELS.annotate(frame, theirs, labels)

    return job


def painted(result) -> dict:
    """The styles differ, so this compares only that each box's corner and mask's middle show."""
    found, frame = result
    boxes = found.xyxy.astype(int)
    places = boxes[:, :2] if found.masks is None else (boxes[:, :2] + boxes[:, 2:]) // 2
    around = [frame[max(y - 8, 0) : y + 8, max(x - 8, 0) : x + 8] for x, y in places]
    return {"is painted": [pixels.any() for pixels in around]}


def race_of(count: int, size: str, with_masks: bool = False) -> Race:
    width, height = SIZES[size]
    scenes = pool(lambda rng: scene(rng, count, SIZES[size], with_masks), 3e-6 * width * height)
    peers = {name: with_supervision(name) for name in scenes[0].theirs}
    parts = {"captions": ".drawing._objects.paint_captions", "boxes and checks": REST}
    return Race(scenes, ours, peers, parts=parts, read=painted)


@race("`draw`, {count} boxes with captions at {size}", count=[3, 15, 100], size=list(SIZES))
def test_boxes(count, size):
    return race_of(count, size)


@race("`draw`, {count:,} boxes at 1080p, with the captions that fit", count=[1000, 10_000])
def test_crowds(count):
    return race_of(count, "1080p")


@race("`draw`, 10 masks with boxes and captions at {size}", size=list(SIZES))
def test_masks(size):
    return race_of(10, size, with_masks=True)
