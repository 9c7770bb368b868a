"""YOLOv8 heads with one known object, for tests that need an answer they can write down.

The maths of every family is checked in test_reference.py.
"""

import math
from typing import NamedTuple

import numpy as np

MODEL = (256, 128)
CLASSES = 5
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


def maps(thing, values, backgrounds):
    """Channels-first maps by level, with `values` at the thing's cell of stride 16."""
    column, row = cell_of(thing, 16).astype(int)
    heads = []
    for stride in 8, 16, 32:
        for vector, background in zip(values, backgrounds):
            head = np.full((1, len(vector), *grid(stride)), background, np.float32)
            if stride == 16:
                head[0, :, row, column] = vector
            if len(vector):
                heads.append(head)
    return heads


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
    table = np.zeros((1, len(row), 672), np.float32)
    table[0, :, 336] = row
    return [table, *prototypes(task)]
