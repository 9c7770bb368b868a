"""The proposal stage of Faster R-CNN: objectness and deltas, with no classes."""

import math
from dataclasses import replace

import numpy as np

from .. import scenes
from ..grids import Grid
from ..maths import corners, sigmoid
from ..model import Cells, Layout, Policy

STRIDES = (4, 8, 16, 32, 64)
SIZES = (32, 64, 128, 256, 512)
RATIOS = (0.5, 1, 2)  # height over width
LARGEST_LOG_SIZE = math.log(1000 / 16)


def anchors_of(model):
    return model.anchors or [[anchor(size, ratio) for ratio in RATIOS] for size in SIZES]


def anchor(size, ratio):
    half_width = round(size / math.sqrt(ratio) / 2)
    half_height = round(size * math.sqrt(ratio) / 2)
    return 2 * half_width, 2 * half_height


def grid_of(model):
    return Grid.of(model, STRIDES, anchor_count=len(anchors_of(model)[0]))


def make_levels(rng, model):
    grid = grid_of(model)
    deltas = scenes.anchor_deltas(rng, model, grid.anchor_sizes(anchors_of(model)))
    return {
        "objectness": grid.to_maps(scenes.class_logits(rng, replace(model, num_classes=1), grid)),
        "box": grid.to_maps(deltas),
    }


def read_levels(heads, model):
    grid = grid_of(model)
    deltas = grid.to_table(heads["box"])
    anchor_size = grid.anchor_sizes(anchors_of(model))
    centre = grid.cell * grid.stride + deltas[:, :2] * anchor_size
    size = np.exp(np.minimum(deltas[:, 2:], LARGEST_LOG_SIZE)) * anchor_size
    scores = sigmoid(grid.to_table(heads["objectness"]))
    return Cells(corners(centre, size), scores, grid.level, grid.anchor)


POLICY = Policy(
    default_iou=0.45,
    clips_first=True,
    limit_per_level=1000,
    smallest_side=0.001,
    nms_per_level=True,
)
LAYOUTS = [
    Layout("levels", ["rcnn-stage1"], make_levels, read_levels, POLICY, "letterbox-top-left")
]
