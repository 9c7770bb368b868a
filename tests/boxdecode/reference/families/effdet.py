"""EfficientDet: nine anchors in a cell, and deltas with y before x."""

import numpy as np

from .. import scenes
from ..grids import Grid
from ..maths import corners, sigmoid
from ..model import Cells, Layout, Policy

STRIDES = (8, 16, 32, 64, 128)
ASPECTS = [(1, 1), (1.4, 0.7), (0.7, 1.4)]
OCTAVES = 3


def anchors_of(model):
    if model.anchors:
        return model.anchors
    return [default_anchors(stride) for stride in model.strides or STRIDES]


def default_anchors(stride):
    sides = [4 * stride * 2 ** (octave / OCTAVES) for octave in range(OCTAVES)]
    return [(side * wide, side * high) for side in sides for wide, high in ASPECTS]


def grid_of(model):
    return Grid.of(model, STRIDES, anchor_count=len(anchors_of(model)[0]))


def make_levels(rng, model):
    grid = grid_of(model)
    deltas = scenes.anchor_deltas(rng, model, grid.anchor_sizes(anchors_of(model)))
    return {
        "class": grid.to_maps(scenes.class_logits(rng, model, grid)),
        "box": grid.to_maps(deltas),
    }


def read_levels(heads, model):
    grid = grid_of(model)
    ty, tx, th, tw = grid.to_table(heads["box"]).T
    anchor_size = grid.anchor_sizes(anchors_of(model))
    centre = (grid.cell + 0.5) * grid.stride + np.column_stack([tx, ty]) * anchor_size
    size = np.exp(np.column_stack([tw, th])) * anchor_size
    scores = sigmoid(grid.to_table(heads["class"]))
    return Cells(corners(centre, size), scores, grid.level, grid.anchor)


POLICY = Policy(every_class=True, default_iou=0.45, clips_first=True)
LAYOUTS = [Layout("levels", ["effdet"], make_levels, read_levels, POLICY, "letterbox-top-left")]
