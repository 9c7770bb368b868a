"""Generated outputs in the further layouts that exporters give, from the scenes of inputs.py."""

import numpy as np
from numpy.random import Generator

from benchmarks.heads import inputs
from benchmarks.heads.anchors import SSDLITE_GRIDS, SSDLITE_PRIORS_A_CELL
from benchmarks.heads.inputs import Array, Heads, Level, as_map, as_table, noise, plant, sigmoid

# Before selection


def rockchip(rng: Generator) -> Heads:
    levels = inputs.yolov8_levels(rng)
    heads = []
    for bins, logits in zip(levels[0::2], levels[1::2]):
        scores = sigmoid(logits)
        heads += [bins, scores, scores.sum(axis=1, keepdims=True).clip(max=1)]
    return heads


def flattened(rng: Generator) -> Heads:
    levels = inputs.yolov8_levels(rng)
    return [as_table([[head] for head in levels[role::2]]) for role in (0, 1)]


def ncnn(rng: Generator) -> Heads:
    by_anchor = [head.reshape(3, 85, -1) for head in inputs.yolov5_levels(rng)]
    return [head.transpose(0, 2, 1).copy() for head in by_anchor]


def p2(rng: Generator) -> Heads:
    levels = plant(rng, strides=(4, 8, 16, 32))
    table = as_table([[level.pixels(), sigmoid(level.logits)] for level in levels])
    return [table.transpose(0, 2, 1).copy()]


def _distances(level: Level) -> Array:
    half = level.size / 2
    return np.concatenate([half - level.offset, half + level.offset], axis=1)


def yolov6_levels(rng: Generator) -> Heads:
    return [as_map(part) for level in plant(rng) for part in (_distances(level), level.logits)]


def yolov6_exported(rng: Generator) -> Heads:
    parts = [
        [level.pixels(), np.ones_like(level.size[:, :1]), sigmoid(level.logits)]
        for level in plant(rng)
    ]
    return [as_table(parts)]


def yolo_nas(rng: Generator) -> Heads:
    levels = plant(rng)
    centre, size = np.split(as_table([[level.pixels()] for level in levels]), 2, axis=2)
    corners = np.concatenate([centre - size / 2, centre + size / 2], axis=2)
    return [corners, as_table([[sigmoid(level.logits)] for level in levels])]


def ssdlite(rng: Generator) -> Heads:
    """91 logits a prior, of which the background leads except at an object."""
    offsets, classes = [], []
    for grid in SSDLITE_GRIDS:
        offsets.append(noise(rng, 0, 1, 1, 4 * SSDLITE_PRIORS_A_CELL, grid, grid))
        logits = noise(rng, 0, 1, SSDLITE_PRIORS_A_CELL, 91, grid, grid)
        logits[:, 0] += 9
        for _ in range(rng.integers(1, 5)):
            row, column = rng.integers(grid, size=2)
            priors = rng.choice(SSDLITE_PRIORS_A_CELL, 3, replace=False)
            logits[priors, rng.integers(1, 91), row, column] = rng.uniform(8, 12, 3)
        classes.append(as_map(logits))
    return offsets + classes


# After selection. Rows are best first, and a graph's own NMS leaves few.


def _rows(rng: Generator, count: int) -> tuple[Array, Array, Array]:
    """Pixel corners, scores and labels."""
    (rows,) = inputs.end_to_end(rng)[0]
    return rows[:count, :4].copy(), rows[:count, 4].copy(), rows[:count, 5].copy()


def after_nms(rng: Generator) -> Heads:
    (rows,) = inputs.end_to_end(rng)
    return [np.where(rows[..., 4:5] > 0.1, rows, 0)]


def rt_detr(rng: Generator) -> Heads:
    corners, score, label = _rows(rng, 300)
    near, far = np.split(corners / 640, 2, axis=1)
    return [np.column_stack([(near + far) / 2, far - near, score, label])[None]]


def yolov7_rows(rng: Generator) -> Heads:
    corners, score, label = _rows(rng, rng.integers(1, 60))
    return [np.column_stack([np.zeros_like(score), corners, label, score])]


def efficient_nms(rng: Generator) -> Heads:
    corners, score, label = _rows(rng, 100)
    return [np.int32([[rng.integers(1, 60)]]), corners[None], score[None], np.int32(label[None])]


def tflite_ssd(rng: Generator) -> Heads:
    corners, score, label = _rows(rng, 25)
    return [corners[None] / 640, label[None], score[None], np.float32([25])]


def torchvision(rng: Generator) -> Heads:
    corners, score, label = _rows(rng, rng.integers(1, 100))
    return [corners, np.int64(label), score]
