"""Heads in which one known object is planted, by running each family's maths backwards."""

import math
from typing import NamedTuple

import numpy as np

MODEL = (256, 128)
CLASSES = 5
V5_ANCHORS = {8: (16, 30), 16: (62, 45), 32: (156, 198)}  # the second of each level
V7_ANCHORS = {8: (19, 36), 16: (76, 55), 32: (192, 243)}
EXTRA_DEPTH = {"": 0, "seg": 32, "pose": 51, "obb": 1}
ANGLE = 0.5


class Thing(NamedTuple):
    cx: float
    cy: float
    w: float
    h: float
    score: float
    class_id: int

    @property
    def xyxy(self):
        return [
            self.cx - self.w / 2,
            self.cy - self.h / 2,
            self.cx + self.w / 2,
            self.cy + self.h / 2,
        ]

    @property
    def keypoints(self):
        return np.array([(self.cx + i, self.cy - i, 0.1 + i / 20) for i in range(17)])


def logit(p):
    return np.log(p / (1 - p))


def grid(stride):
    return MODEL[1] // stride, MODEL[0] // stride


def cell_of(thing, stride):
    return np.array([thing.cx // stride, thing.cy // stride])


def class_logits(thing):
    return np.where(np.arange(CLASSES) == thing.class_id, logit(thing.score), -9)


def maps(thing, values, backgrounds, strides=(8, 16, 32), at=16, anchors=1):
    """Channels-first maps by level, with `values` at the thing's cell for the second anchor."""
    heads, (x, y) = [], cell_of(thing, at).astype(int)
    for stride in strides:
        for vector, background in zip(values, backgrounds):
            head = np.full((anchors, len(vector), *grid(stride)), background, np.float32)
            if stride == at:
                head[min(anchors - 1, 1), :, y, x] = vector
            if len(vector):
                heads.append(head.reshape(1, -1, *grid(stride)))
    return heads


def table(row, rows, first=False):
    values = np.zeros((1, rows, len(row)), np.float32)
    values[0, rows // 2] = row
    return [values.transpose(0, 2, 1).copy() if first else values]


def prototypes(task):
    """With coefficients of one and then zeros, the mask is the left half of the model's input."""
    values = np.zeros((1, 32, *grid(4)), np.float32)
    values[0, 0] = np.where(np.arange(grid(4)[1]) < grid(4)[1] // 2, 4, -4)
    return [values] if task == "seg" else []


def decoded_extras(thing, task):
    return {"": [], "seg": np.eye(32)[0], "pose": thing.keypoints.ravel(), "obb": [ANGLE]}[task]


def v8_levels(thing, name, task):
    raw, cell = name == "yolo26", cell_of(thing, 16)
    x, y = np.array(thing[:2]) / 16 - cell - 0.5
    turn = ANGLE if task == "obb" else 0
    shift = np.array(
        [x * math.cos(turn) + y * math.sin(turn), y * math.cos(turn) - x * math.sin(turn)]
    )
    half = np.array(thing[2:4]) / 32
    box = np.concatenate([half - shift, half + shift])
    if not raw:
        box = np.log(np.maximum(1 - abs(box[:, None] - np.arange(16)), 1e-6)).ravel()
    extras = decoded_extras(thing, task)
    if task == "pose":
        offsets = thing.keypoints[:, :2] / 16 - cell
        extras = np.column_stack(
            [offsets - 0.5 if raw else offsets / 2, logit(thing.keypoints[:, 2])]
        ).ravel()
    if task == "obb" and not raw:
        extras = [logit(ANGLE / math.pi + 0.25)]
    return maps(thing, [box, class_logits(thing), extras], [0, -9, 0]) + prototypes(task)


def v8_exported(thing, name, task):
    row = [*thing[:4], *np.eye(CLASSES)[thing.class_id] * thing.score, *decoded_extras(thing, task)]
    return table(row, 672, first=True) + prototypes(task)


def end_to_end(thing, name, task):
    box = thing[:4] if task == "obb" else thing.xyxy
    return table([*box, *thing[4:], *decoded_extras(thing, task)], 300) + prototypes(task)


def v5_levels(thing, name, task):
    anchor = (V5_ANCHORS if name == "yolov5" else V7_ANCHORS)[16]
    centre = (np.array(thing[:2]) / 16 - cell_of(thing, 16) + 0.5) / 2
    box = logit(np.concatenate([centre, np.sqrt(np.array(thing[2:4]) / anchor) / 2]))
    scores = class_logits(thing._replace(score=thing.score / 0.98))
    row = np.concatenate([box, [logit(0.98)], scores, decoded_extras(thing, task)])
    return maps(thing, [row], [-9], anchors=3) + prototypes(task)


def with_objectness(thing):
    return [0.98, *np.eye(CLASSES)[thing.class_id] * thing.score / 0.98]


def v5_exported(thing, name, task):
    return table(
        [*thing[:4], *with_objectness(thing), *decoded_extras(thing, task)], 2016
    ) + prototypes(task)


def yolox_box(thing):
    return np.concatenate(
        [np.array(thing[:2]) / 16 - cell_of(thing, 16), np.log(np.array(thing[2:4]) / 16)]
    )


def yolox_levels(thing, name, task):
    scores = class_logits(thing._replace(score=thing.score / 0.98))
    return maps(thing, [yolox_box(thing), [logit(0.98)], scores], [0, -9, -9])


def yolox_exported(thing, name, task):
    heads = maps(thing, [[*yolox_box(thing), *with_objectness(thing)]], [0])
    return [
        np.concatenate([head.reshape(1, 5 + CLASSES, -1) for head in heads], axis=2).transpose(
            0, 2, 1
        )
    ]


def yolox_decoded(thing, name, task):
    return table([*thing[:4], *with_objectness(thing)], 672)


def yolo_plain(thing, name, task):
    return maps(thing, [thing[:4], class_logits(thing)], [0, -9])


def yolo_split(thing, name, task):
    return maps(thing, [thing[:2], thing[2:4], with_objectness(thing)], [0, 0, 0], anchors=2)


def yolo_packed(thing, name, task):
    return maps(thing, [[*thing[:4], *with_objectness(thing)]], [0], anchors=3)


def queries(thing, name, task):
    scores = np.full((1, 20, CLASSES + (name == "detr")), -14, np.float32)
    if name == "detr":
        scores[..., -1] = 0
    scores[0, 10, thing.class_id] = logit(thing.score)
    return [scores, *table(np.array(thing[:4]) / (MODEL * 2), 20)]


def deltas(thing, anchor, stride, shift):
    centre = (np.array(thing[:2]) - (cell_of(thing, stride) + shift) * stride) / anchor
    return np.concatenate([centre, np.log(np.array(thing[2:4]) / anchor)])


def effdet(thing, name, task):
    box = deltas(thing, (64 * 1.4, 64 * 0.7), 16, 0.5)[[1, 0, 3, 2]]
    return maps(thing, [class_logits(thing), box], [-9, 0], (8, 16, 32, 64, 128), anchors=9)


def rcnn(thing, name, task):
    values = [[logit(thing.score)], deltas(thing, (128, 128), 16, 0)]
    return maps(thing, values, [-9, 0], (4, 8, 16, 32, 64), anchors=3)


def centernet(thing, name, task):
    size, offset = np.array(thing[2:4]) / 4, np.array(thing[:2]) / 4 - cell_of(thing, 4)
    return maps(thing, [class_logits(thing), size, offset], [-9, 0, 0], (4,), at=4)


PLANTERS = {
    "yolo": [yolo_plain, yolo_split, yolo_packed],
    **dict.fromkeys(["yolov5", "yolov7"], (v5_levels, v5_exported)),
    **dict.fromkeys(["yolov8", "yolov9", "yolo11"], (v8_levels, v8_exported)),
    **dict.fromkeys(["yolov10", "yolo26"], (v8_levels, v8_exported, end_to_end)),
    "yolox": [yolox_levels, yolox_exported, yolox_decoded],
    **dict.fromkeys(["detr", "detr-focal"], (queries,)),
    "effdet": [effdet],
    "centernet": [centernet],
    "rcnn-stage1": [rcnn],
}


def name_and_task(decode_type):
    name, _, task = decode_type.rpartition("-")
    return (name, task) if task in EXTRA_DEPTH else (decode_type, "")
