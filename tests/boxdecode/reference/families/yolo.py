"""The generic YOLO head, whose boxes are already cx, cy, w and h in model pixels."""

import numpy as np

from .. import scenes
from ..grids import Grid
from ..maths import corners, sigmoid
from ..model import Cells, Layout
from ..selection import BEST_CLASS_WITH_NMS

SPLIT_ANCHORS = 2
PACKED_ANCHORS = 3


def random_boxes(rng, grid):
    centre = (grid.cell + rng.uniform(0, 1, (len(grid), 2))) * grid.stride
    size = rng.uniform(3, 6, (len(grid), 2)) * grid.stride
    return np.hstack([centre, size])


def random_scores(rng, model, grid):
    """Objectness, and then the classes."""
    classes = scenes.class_logits(rng, model, grid)
    return np.hstack([scenes.objectness_logits(rng, classes), classes])


def cells_with_objectness(grid, centre, size, logits):
    scores = sigmoid(logits[:, :1]) * sigmoid(logits[:, 1:])
    return Cells(corners(centre, size), scores, grid.level, grid.anchor)


def make_plain(rng, model):
    grid = Grid.of(model)
    return {
        "box": grid.to_maps(random_boxes(rng, grid)),
        "class": grid.to_maps(scenes.class_logits(rng, model, grid)),
    }


def read_plain(heads, model):
    grid = Grid.of(model)
    box = grid.to_table(heads["box"])
    scores = sigmoid(grid.to_table(heads["class"]))
    return Cells(corners(box[:, :2], box[:, 2:]), scores, grid.level)


def make_split(rng, model):
    grid = Grid.of(model, anchor_count=SPLIT_ANCHORS)
    box = random_boxes(rng, grid)
    return {
        "centre": grid.to_maps(box[:, :2]),
        "size": grid.to_maps(box[:, 2:]),
        "class": grid.to_maps(random_scores(rng, model, grid)),
    }


def read_split(heads, model):
    grid = Grid.of(model, anchor_count=SPLIT_ANCHORS)
    centre = grid.to_table(heads["centre"])
    size = grid.to_table(heads["size"])
    return cells_with_objectness(grid, centre, size, grid.to_table(heads["class"]))


def make_packed(rng, model):
    grid = Grid.of(model, anchor_count=PACKED_ANCHORS)
    table = np.hstack([random_boxes(rng, grid), random_scores(rng, model, grid)])
    return {"packed": grid.to_maps(table)}


def read_packed(heads, model):
    grid = Grid.of(model, anchor_count=PACKED_ANCHORS)
    table = grid.to_table(heads["packed"])
    return cells_with_objectness(grid, table[:, :2], table[:, 2:4], table[:, 4:])


LAYOUTS = [
    Layout("plain", ["yolo"], make_plain, read_plain, BEST_CLASS_WITH_NMS),
    Layout("split", ["yolo"], make_split, read_split, BEST_CLASS_WITH_NMS),
    Layout("packed", ["yolo"], make_packed, read_packed, BEST_CLASS_WITH_NMS, fits_8_bits=False),
]
