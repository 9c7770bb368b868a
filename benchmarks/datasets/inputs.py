"""A COCO data set with as many points to a polygon, and digits to a number, as the official one."""

import json

import cv2
import numpy as np

OBJECTS_A_PICTURE = 7.5
CLASSES = 80
WIDTH, HEIGHT = 640, 480


def coco_set(folder, pictures):
    """Returns the annotation file. The pictures are plain, so they have 5 KB each."""
    rng = np.random.default_rng(0)
    images = [
        {"license": 1, "file_name": f"{id:012}.jpg", "height": HEIGHT, "width": WIDTH, "id": id}
        for id in range(1, pictures + 1)
    ]
    count = int(pictures * OBJECTS_A_PICTURE)
    content = {
        "info": {},
        "images": images,
        "annotations": [_annotation(rng, id, pictures) for id in range(1, count + 1)],
        "categories": [{"id": id, "name": f"class {id}"} for id in range(1, CLASSES + 1)],
    }
    path = folder / "annotations/instances_train2017.json"
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps(content))
    (folder / "train2017").mkdir()
    jpeg = cv2.imencode(".jpg", np.zeros((HEIGHT, WIDTH, 3), np.uint8))[1].tobytes()
    for image in images:
        (folder / "train2017" / image["file_name"]).write_bytes(jpeg)
    return path


def _annotation(rng, id, pictures):
    angles = np.sort(rng.uniform(0, 2 * np.pi, rng.integers(8, 42)))
    radii = rng.uniform(10, 100, (len(angles), 1))
    centre = rng.uniform(100, [WIDTH - 100, HEIGHT - 100])
    points = (centre + radii * np.column_stack([np.cos(angles), np.sin(angles)])).round(2)
    low = points.min(axis=0)
    sides = (points.max(axis=0) - low).round(2)
    return {
        "segmentation": [points.ravel().tolist()],
        "area": float(sides.prod() / 2),
        "iscrowd": 0,
        "image_id": int(rng.integers(1, pictures + 1)),
        "bbox": [*low.tolist(), *sides.tolist()],
        "category_id": int(rng.integers(1, CLASSES + 1)),
        "id": id,
    }
