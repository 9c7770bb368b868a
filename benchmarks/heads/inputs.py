"""Generated heads that look like a trained detector's: each object lights up the cells around it.

`plant` places the objects, and a function for each family encodes them as that family does.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from benchmarks.heads.anchors import (
    EFFDET_ANCHORS,
    EFFDET_STRIDES,
    RCNN_ANCHORS,
    RCNN_STRIDES,
    STRIDES,
    V5_ANCHORS,
)
from benchmarks.heads.steps import INT8_STEP

Array = NDArray[Any]
Heads = list[Array]

EXTRA_DEPTH = {"seg": 32, "pose": 51, "obb": 1}
BACKGROUND_LOGIT, BACKGROUND_SPREAD = -12.5, 1.8


class Level(NamedTuple):
    """Arrays of (anchors, channels, rows, columns). Lengths are in cells."""

    stride: int
    logits: Array
    offset: Array  # from the cell's centre to the box's
    size: Array

    def pixels(self) -> Array:
        """cx, cy, w and h in the model's pixels."""
        cells = np.indices(self.size.shape[2:])[::-1]
        return np.concatenate([cells + 0.5 + self.offset, self.size], axis=1) * self.stride

    def with_objectness(self) -> tuple[Array, Array]:
        """Logits of objectness, and of classes among which the best is nearly sure."""
        objectness = self.logits.max(axis=1, keepdims=True)
        return objectness, self.logits - objectness + 3


def noise(rng: Generator, mean: float, spread: float, *shape: int) -> Array:
    return mean + spread * rng.standard_normal(shape, np.float32)


def sigmoid(logits: Array) -> Array:
    return 1 / (1 + np.exp(-logits))


def logit(probabilities: Array) -> Array:
    inside = probabilities.clip(0.01, 0.99)
    return np.log(inside / (1 - inside))


def plant(
    rng: Generator,
    classes: int = 80,
    strides: Any = STRIDES,
    anchors: int = 1,
    side: int = 640,
    most_objects: int = 24,
) -> list[Level]:
    levels = []
    for stride in strides:
        grid = (side // stride,) * 2
        logits = noise(rng, BACKGROUND_LOGIT, BACKGROUND_SPREAD, anchors, classes, *grid)
        offset = rng.uniform(-1, 1, (anchors, 2, *grid))
        size = rng.uniform(2, 8, (anchors, 2, *grid))
        levels.append(Level(stride, logits, offset, size))
    for _ in range(rng.integers(1, most_objects + 1)):
        _add_object(rng, levels[rng.integers(len(levels))])
    return levels


def _add_object(rng: Generator, level: Level) -> None:
    anchors, classes, *grid = level.logits.shape
    anchor, class_id = rng.integers(anchors), rng.integers(classes)
    centre = rng.uniform(0.2, 0.8, (2, 1, 1)) * grid[0]
    offset = centre - (np.indices(grid)[::-1] + 0.5)
    squared_distance = (offset**2).sum(axis=0)
    near = squared_distance < 12
    count = near.sum()
    peak = rng.uniform(0, 3)
    level.logits[anchor, class_id][near] = peak - squared_distance[near] + noise(rng, 0, 0.3, count)
    level.offset[anchor][:, near] = offset[:, near] + noise(rng, 0, 0.1, 2, count)
    level.size[anchor][:, near] = rng.uniform(4, 10, (2, 1)) + noise(rng, 0, 0.1, 2, count)


def as_map(*parts: Array) -> Array:
    """One head [1, anchors * channels, rows, columns], with each anchor's parts together."""
    joined = np.concatenate(parts, axis=1, dtype=np.float32)
    return joined.reshape(1, -1, *joined.shape[2:])


def as_table(levels: list[list[Array]]) -> Array:
    """[1, cells, channels] from each level's parts."""
    joined = [np.concatenate(parts, axis=1, dtype=np.float32) for parts in levels]
    rows = [np.moveaxis(level, 1, -1).reshape(-1, level.shape[1]) for level in joined]
    return np.ascontiguousarray(np.concatenate(rows))[None]


def in_form(heads: Heads, form: str) -> Heads:
    """As float32 or float16 with channels first, or as an NPU's int8 with channels last."""
    if form != "int8":
        return [head.astype(form) for head in heads]
    steps = [np.rint(head / INT8_STEP).clip(-128, 127) for head in heads]
    return [head.transpose(0, 2, 3, 1).astype(np.int8, order="C") for head in steps]


# The families


def yolov8_levels(rng: Generator, classes: int = 80, task: str | None = None) -> Heads:
    heads = []
    for level in plant(rng, classes):
        grid = level.size.shape[2:]
        half = level.size[0] / 2
        distances = np.concatenate([half - level.offset[0], half + level.offset[0]])
        from_bins = distances[:, None] - np.arange(16)[:, None, None]
        # Without noise, int8 bins can be symmetric and put an edge exactly between mask cells.
        heads.append(as_map(noise(rng, 0, 0.2, *from_bins.shape) - (from_bins**2).clip(0, 12)))
        heads.append(as_map(level.logits))
        if task:
            heads.append(noise(rng, 0, 0.5, 1, EXTRA_DEPTH[task], *grid))
    if task == "seg":
        heads.append(noise(rng, 0, 1, 1, 32, 160, 160))
    return heads


def yolov8_exported(rng: Generator, classes: int = 80, most_objects: int = 24) -> Heads:
    levels = plant(rng, classes, most_objects=most_objects)
    table = as_table([[level.pixels(), sigmoid(level.logits)] for level in levels])
    return [table.transpose(0, 2, 1).copy()]


def end_to_end(rng: Generator) -> Heads:
    corners = np.sort(rng.uniform(0, 640, (300, 4)))
    score = rng.uniform(0.5, 0.95) ** np.arange(1, 301)
    return [np.float32(np.column_stack([corners, score, rng.integers(0, 80, 300)]))[None]]


def yolov5_levels(rng: Generator) -> Heads:
    heads = []
    for level, anchors in zip(plant(rng, anchors=3), V5_ANCHORS):
        centre = logit((level.offset + 1) / 2)
        size = logit(np.sqrt(level.size * level.stride / anchors[..., None, None]) / 2)
        heads.append(as_map(centre, size, *level.with_objectness()))
    return heads


def yolov5_exported(rng: Generator) -> Heads:
    levels = plant(rng, anchors=3)
    return [as_table([[each.pixels(), *map(sigmoid, each.with_objectness())] for each in levels])]


def _yolox_parts(level: Level) -> list[Array]:
    box = np.concatenate([level.offset + 0.5, np.log(level.size)], axis=1)
    return [box, *level.with_objectness()]


def yolox_levels(rng: Generator) -> Heads:
    return [as_map(part) for level in plant(rng) for part in _yolox_parts(level)]


def yolox_exported(rng: Generator) -> Heads:
    levels = map(_yolox_parts, plant(rng))
    return [as_table([[box, *map(sigmoid, logits)] for box, *logits in levels])]


def generic_yolo(rng: Generator) -> Heads:
    return [as_map(part) for level in plant(rng) for part in (level.pixels(), level.logits)]


def _deltas(level: Level, anchors: Array, anchor_centre: float) -> Array:
    """dx, dy, dw and dh from anchors that sit `anchor_centre` of a cell from its corner."""
    in_cells = anchors[..., None, None] / level.stride
    shift = (level.offset + 0.5 - anchor_centre) / in_cells
    return np.concatenate([shift, np.log(level.size / in_cells)], axis=1)


def effdet(rng: Generator) -> Heads:
    heads = []
    levels = plant(rng, 90, EFFDET_STRIDES, anchors=9, side=512)
    for level, anchors in zip(levels, EFFDET_ANCHORS):
        y_first = _deltas(level, anchors, 0.5)[:, [1, 0, 3, 2]]
        heads += [as_map(level.logits), as_map(y_first)]
    return heads


def rcnn_stage1(rng: Generator) -> Heads:
    heads = []
    levels = plant(rng, 1, RCNN_STRIDES, anchors=3, most_objects=200)
    for level, anchors in zip(levels, RCNN_ANCHORS):
        heads += [as_map(level.logits), as_map(_deltas(level, anchors, 0))]
    return heads


def centernet(rng: Generator) -> Heads:
    (level,) = plant(rng, strides=[4], side=512)
    return [as_map(level.logits), as_map(level.size), as_map(level.offset + 0.5)]


def _queries(rng: Generator, count: int, classes: int) -> tuple[Array, Array, Array]:
    logits = noise(rng, -8, 1.5, 1, count, classes)
    objects = rng.choice(count, rng.integers(1, 25), replace=False)
    logits[0, objects, rng.integers(0, 80, len(objects))] = rng.uniform(0, 4, len(objects))
    boxes = rng.uniform(0.1, 0.6, (1, count, 4)).astype(np.float32)
    return logits, boxes, objects


def detr(rng: Generator) -> Heads:
    logits, boxes, objects = _queries(rng, 100, 92)
    logits[0, :, -1] = 6  # no object
    logits[0, objects, -1] = 0
    return [logits, boxes]


def detr_focal(rng: Generator) -> Heads:
    logits, boxes, _ = _queries(rng, 300, 80)
    return [logits, boxes]
