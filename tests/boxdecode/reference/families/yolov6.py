"""YOLOv6 and YOLO-NAS: four plain distances from a cell's centre, which exports decode."""

import numpy as np

from .. import scenes
from ..grids import Grid
from ..maths import centres_and_sizes, corners, sigmoid
from ..model import Cells, Layout
from ..selection import BEST_CLASS_WITH_NMS


def make_levels(rng, model):
    grid = Grid.of(model)
    return {
        "box": grid.to_maps(rng.uniform(1, 3.5, (len(grid), 4))),
        "class": grid.to_maps(scenes.class_logits(rng, model, grid)),
    }


def cells_of(distances, scores, grid):
    near = (grid.cell + 0.5 - distances[:, :2]) * grid.stride
    far = (grid.cell + 0.5 + distances[:, 2:]) * grid.stride
    return Cells(np.hstack([near, far]), scores, grid.level)


def read_levels(heads, model):
    grid = Grid.of(model)
    return cells_of(grid.to_table(heads["box"]), sigmoid(grid.to_table(heads["class"])), grid)


def make_joined(rng, model):
    """Probabilities first, and distances last."""
    heads = make_levels(rng, model)
    pairs = zip(map(sigmoid, heads["class"]), heads["box"])
    return {"joined": [np.concatenate(pair, axis=1) for pair in pairs]}


def read_joined(heads, model):
    grid = Grid.of(model)
    table = grid.to_table(heads["joined"])
    return cells_of(table[:, -4:], table[:, :-4], grid)


def make_exported(rng, model):
    cells = read_levels(make_levels(rng, model), model)
    ones = np.ones(len(cells.xyxy))
    return {"table": [np.column_stack([centres_and_sizes(cells.xyxy), ones, cells.scores])[None]]}


def read_exported(heads, model):
    table = heads["table"][0][0]
    return Cells(corners(table[:, :2], table[:, 2:4]), table[:, 5:])


def make_corners(rng, model):
    cells = read_levels(make_levels(rng, model), model)
    return {"box": [cells.xyxy[None]], "class": [cells.scores[None]]}


def read_corners(heads, model):
    return Cells(heads["box"][0][0], heads["class"][0][0])


POLICY = BEST_CLASS_WITH_NMS
LAYOUTS = [
    Layout("levels", ["yolov6"], make_levels, read_levels, POLICY),
    Layout("joined", ["yolov6"], make_joined, read_joined, POLICY),
    Layout("exported", ["yolov6"], make_exported, read_exported, POLICY, fits_8_bits=False),
    Layout("corners", ["yolo-nas"], make_corners, read_corners, POLICY),
]
