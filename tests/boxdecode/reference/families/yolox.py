"""YOLOX: an offset from the cell's corner and a logarithmic size, with objectness."""

import numpy as np

from .. import scenes
from ..grids import Grid
from ..maths import corners, sigmoid
from ..model import Cells, Layout
from ..selection import BEST_CLASS_WITH_NMS


def make_levels(rng, model):
    grid = Grid.of(model)
    offset = rng.uniform(-0.2, 1.2, (len(grid), 2))
    log_size = rng.uniform(1.1, 1.8, (len(grid), 2))
    classes = scenes.class_logits(rng, model, grid)
    return {
        "box": grid.to_maps(np.hstack([offset, log_size])),
        "objectness": grid.to_maps(scenes.objectness_logits(rng, classes)),
        "class": grid.to_maps(classes),
    }


def activated_table(heads, grid):
    """Undecoded boxes, and then probabilities."""
    box = grid.to_table(heads["box"])
    objectness = sigmoid(grid.to_table(heads["objectness"]))
    classes = sigmoid(grid.to_table(heads["class"]))
    return np.hstack([box, objectness, classes])


def decoded(table, grid):
    centre = (table[:, :2] + grid.cell) * grid.stride
    size = np.exp(table[:, 2:4]) * grid.stride
    return np.hstack([centre, size, table[:, 4:]])


def cells_of(table, grid):
    return Cells(corners(table[:, :2], table[:, 2:4]), table[:, 4:5] * table[:, 5:], grid.level)


def read_levels(heads, model):
    grid = Grid.of(model)
    return cells_of(decoded(activated_table(heads, grid), grid), grid)


def make_exported(rng, model):
    table = activated_table(make_levels(rng, model), Grid.of(model))
    return {"table": [table[None]]}


def read_exported(heads, model):
    grid = Grid.of(model)
    return cells_of(decoded(heads["table"][0][0], grid), grid)


def make_decoded(rng, model):
    grid = Grid.of(model)
    table = decoded(activated_table(make_levels(rng, model), grid), grid)
    return {"table": [table[None]]}


def read_decoded(heads, model):
    return cells_of(heads["table"][0][0], Grid.of(model))


SHARED = {"policy": BEST_CLASS_WITH_NMS, "resize": "letterbox-top-left"}
LAYOUTS = [
    Layout("levels", ["yolox"], make_levels, read_levels, joinable=True, **SHARED),
    Layout("exported", ["yolox"], make_exported, read_exported, **SHARED),
    Layout("decoded", ["yolox"], make_decoded, read_decoded, fits_8_bits=False, **SHARED),
]
