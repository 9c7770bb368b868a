"""The scores beside those of pycocotools, on random scenes that it is given separately."""

import json

import numpy as np
import pytest

import bbox_codec as bc

coco = pytest.importorskip("pycocotools.coco")
cocoeval = pytest.importorskip("pycocotools.cocoeval")
coco_masks = pytest.importorskip("pycocotools.mask")

WIDTH, HEIGHT = 200, 150
NAMES = {3: "cat", 8: "dog", 9: "unused", 20: "bird"}
MODEL_NAMES = ["dog", "horse", "bird", "unused", "cat"]
IDS = {name: id for id, name in NAMES.items()}


def packed(mask):
    return coco_masks.encode(np.asfortranarray(mask, np.uint8))


def random_object(rng, points):
    sides = rng.integers(8, 140, 2)
    corner = rng.integers(0, [WIDTH, HEIGHT] - sides)
    diamond = corner + sides * np.array([[0.5, 0], [1, 0.5], [0.5, 1], [0, 0.5]])
    visibility = rng.integers(0, 3, (points, 1)) * (rng.random() > 0.2)
    keypoints = np.hstack([corner + rng.integers(0, sides, (points, 2)), visibility])
    entry = {
        "category_id": int(rng.choice([3, 8, 20])),
        "bbox": [*corner.tolist(), *sides.tolist()],
        "area": float(sides.prod() / 2) + 0.25,
        "iscrowd": int(rng.random() < 0.15),
        "segmentation": [diamond.ravel().tolist()],
        "keypoints": (keypoints * (visibility > 0)).ravel().tolist(),
        "num_keypoints": int((visibility > 0).sum()),
    }
    if entry["iscrowd"]:
        (runs,) = coco_masks.frPyObjects(entry["segmentation"], HEIGHT, WIDTH)
        entry["segmentation"] = runs | {"counts": runs["counts"].decode()}
    return entry


def random_detections(rng, objects, points):
    """Up to two near each object, a stray, and now and then a wrong class."""
    near = [each for each in [*objects, random_object(rng, points)] for _ in range(rng.integers(3))]
    count = len(near)
    xyxy = np.array([each["bbox"] for each in near], float).reshape(-1, 4)
    xyxy[:, 2:] += xyxy[:, :2]
    xyxy += rng.normal(0, 3, xyxy.shape).clip(-3.5, 3.5)
    y, x = np.mgrid[:HEIGHT, :WIDTH] + 0.5
    masks = [
        abs(2 * x - x1 - x2) / (x2 - x1) + abs(2 * y - y1 - y2) / (y2 - y1) < 0.99
        for x1, y1, x2, y2 in xyxy
    ]
    keypoints = np.reshape([each["keypoints"] for each in near], (count, points, 3))
    own = [MODEL_NAMES.index(NAMES[each["category_id"]]) for each in near]
    return bc.Detections(
        xyxy,
        rng.random(count),
        np.where(rng.random(count) < 0.8, own, rng.integers(5, size=count)),
        keypoints=keypoints + rng.normal(0, 2, keypoints.shape),
        masks=np.array(masks, bool).reshape(count, HEIGHT, WIDTH),
        size=(WIDTH, HEIGHT),
        names=MODEL_NAMES,
    )


def scene(path, pictures, points):
    rng = np.random.default_rng(pictures)
    images, annotations, frames = [], [], []
    for id in range(1, pictures + 1):
        images.append({"id": id, "file_name": f"{id:03}.png", "width": WIDTH, "height": HEIGHT})
        objects = [random_object(rng, points) for _ in range(rng.integers(5))]
        for entry in objects:
            annotations.append(entry | {"image_id": id, "id": len(annotations) + 1})
        frames.append(random_detections(rng, objects, points))
    categories = [{"id": id, "name": name} for id, name in NAMES.items()]
    content = {"info": {}, "images": images, "annotations": annotations, "categories": categories}
    path.write_text(json.dumps(content))
    return frames


def their_results(frames, key):
    for image_id, found in enumerate(frames, 1):
        for row, (x1, y1, x2, y2, score, class_id) in enumerate(found):
            shapes = {
                "bbox": [x1, y1, x2 - x1, y2 - y1],
                "segmentation": packed(found.masks[row] > 0),
                "keypoints": found.keypoints[row].ravel().tolist(),
            }
            if category_id := IDS.get(MODEL_NAMES[class_id]):
                ids = {"image_id": image_id, "category_id": category_id}
                yield ids | {"score": score, key: shapes[key]}


@pytest.mark.parametrize(
    ("pictures", "points", "sigmas"), [(300, 17, None), (30, 4, None), (31, 3, [0.02, 0.05, 0.1])]
)
def test_every_score_is_that_of_pycocotools(tmp_path, pictures, points, sigmas):
    path = tmp_path / "set.json"
    frames = scene(path, pictures, points)
    ours = bc.evaluate(frames, path, keypoint_sigmas=sigmas)
    truth = coco.COCO(path)
    for scores, iou_type, key in [
        (ours.boxes, "bbox", "bbox"),
        (ours.masks, "segm", "segmentation"),
        (ours.keypoints, "keypoints", "keypoints"),
    ]:
        results = truth.loadRes(list(their_results(frames, key)))
        theirs = cocoeval.COCOeval(truth, results, iou_type)
        if points != 17:
            theirs.params.kpt_oks_sigmas = np.array(sigmas or [1 / points] * points)
        theirs.evaluate()
        theirs.accumulate()
        theirs.summarize()
        sizes = theirs.params.areaRngLbl[1:]
        by_size = {size: value for size, value in zip(sizes, theirs.stats[3:]) if value >= 0}
        by_class = theirs.eval["precision"][..., 0, -1].mean(axis=(0, 1))
        assert 0.05 < scores.map < 0.95
        assert [scores.map, scores.map50, scores.map75] == pytest.approx(theirs.stats[:3])
        assert scores.recall == pytest.approx(theirs.stats[5 if key == "keypoints" else 8])
        assert scores.by_size == pytest.approx(by_size)
        assert {name: each.map for name, each in scores.by_class.items()} == pytest.approx(
            {name: value for name, value in zip(NAMES.values(), by_class) if value >= 0}
        )
