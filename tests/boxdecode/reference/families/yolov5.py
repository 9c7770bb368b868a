"""YOLOv5 and YOLOv7: three anchors in a cell, each with a box, objectness and classes."""

import numpy as np

from .. import masks, scenes
from ..grids import Grid
from ..maths import corners, sigmoid, unchanged
from ..model import Cells, Layout
from ..selection import BEST_CLASS_WITH_NMS

ANCHOR_COUNT = 3
ANCHORS = {
    "yolov5": [
        [(10, 13), (16, 30), (33, 23)],
        [(30, 61), (62, 45), (59, 119)],
        [(116, 90), (156, 198), (373, 326)],
    ],
    "yolov7": [
        [(12, 16), (19, 36), (40, 28)],
        [(36, 75), (76, 55), (72, 146)],
        [(142, 110), (192, 243), (459, 401)],
    ],
}


def make_levels(rng, model):
    grid = Grid.of(model, anchor_count=ANCHOR_COUNT)
    box = rng.uniform(-0.7, 0.7, (len(grid), 4))
    classes = scenes.class_logits(rng, model, grid)
    columns = [box, scenes.objectness_logits(rng, classes), classes]
    if model.task != "seg":
        return {"packed": grid.to_maps(np.hstack(columns))}
    columns.append(masks.random_coefficients(rng, len(grid)))
    return {
        "packed": grid.to_maps(np.hstack(columns)),
        "prototypes": [masks.random_prototypes(rng, model)],
    }


def decoded_table(heads, model, activate):
    """The table that an export computes, and the level and anchor of each of its rows."""
    grid = Grid.of(model, anchor_count=ANCHOR_COUNT)
    table = grid.to_table(heads["packed"])
    activated = activate(table[:, : 5 + model.num_classes])
    coefficients = table[:, 5 + model.num_classes :]

    anchor_size = grid.anchor_sizes(model.anchors or ANCHORS[model.family])
    centre = (2 * activated[:, :2] - 0.5 + grid.cell) * grid.stride
    size = (2 * activated[:, 2:4]) ** 2 * anchor_size
    decoded = np.hstack([centre, size, activated[:, 4:], coefficients])

    # In this family alone, all cells of one anchor come before those of the next.
    order = np.argsort(grid.level * ANCHOR_COUNT + grid.anchor, kind="stable")
    return decoded[order], grid.level[order], grid.anchor[order]


def cells_of(table, model, level=None, anchor=None):
    objectness = table[:, 4:5]
    classes = table[:, 5 : 5 + model.num_classes]
    cells = Cells(corners(table[:, :2], table[:, 2:4]), objectness * classes, level, anchor)
    if model.task == "seg":
        cells.coefficients = table[:, 5 + model.num_classes :]
    return cells


def read_levels(heads, model, activate=sigmoid):
    table, level, anchor = decoded_table(heads, model, activate)
    return cells_of(table, model, level, anchor)


def make_activated(rng, model):
    return {"packed": [sigmoid(head) for head in make_levels(rng, model)["packed"]]}


def read_activated(heads, model):
    return read_levels(heads, model, activate=unchanged)


def make_anchor_axis(rng, model):
    """[1, 3, h, w, 5 + nc] for each level."""
    stacked = []
    for head in make_levels(rng, model)["packed"]:
        by_anchor = head.reshape(1, ANCHOR_COUNT, -1, *head.shape[2:])
        stacked.append(np.moveaxis(by_anchor, 2, -1))
    return {"stacked": stacked}


def read_anchor_axis(heads, model):
    packed = []
    for head in heads["stacked"]:
        by_anchor = np.moveaxis(head, -1, 2)
        packed.append(by_anchor.reshape(1, -1, *by_anchor.shape[3:]))
    return read_levels({"packed": packed}, model)


def make_ncnn(rng, model):
    """[3, h * w, 5 + nc] for each level."""
    stacked = make_anchor_axis(rng, model)["stacked"]
    return {"grids": [head.reshape(ANCHOR_COUNT, -1, head.shape[-1]) for head in stacked]}


def read_ncnn(heads, model):
    pairs = zip(heads["grids"], Grid.of(model).shapes)
    stacked = [head.reshape(1, ANCHOR_COUNT, *shape, -1) for head, shape in pairs]
    return read_anchor_axis({"stacked": stacked}, model)


def make_table_with_levels(rng, model):
    """The levels are of another frame, which shows that only the table is read."""
    (table,) = make_exported(rng, model)["table"]
    return {"table": [table, *make_anchor_axis(rng, model)["stacked"]]}


def make_exported(rng, model):
    heads = make_levels(rng, model)
    table, _, _ = decoded_table(heads, model, sigmoid)
    del heads["packed"]
    return {"table": [table[None]], **heads}


def read_exported(heads, model):
    return cells_of(heads["table"][0][0], model)


def make_normalized(rng, model):
    heads = make_exported(rng, model)
    heads["table"][0][..., :4] /= np.tile(model.size, 2)
    return heads


def read_normalized(heads, model):
    cells = read_exported(heads, model)
    cells.xyxy = cells.xyxy * np.tile(model.size, 2)
    return cells


PLAIN = ["yolov5", "yolov7"]
ALL = [*PLAIN, "yolov5-seg", "yolov7-seg"]
LAYOUTS = [
    Layout("levels", ALL, make_levels, read_levels, BEST_CLASS_WITH_NMS),
    Layout("activated", PLAIN, make_activated, read_activated, BEST_CLASS_WITH_NMS),
    Layout("anchor axis", PLAIN, make_anchor_axis, read_anchor_axis, BEST_CLASS_WITH_NMS),
    Layout("exported", ALL, make_exported, read_exported, BEST_CLASS_WITH_NMS, fits_8_bits=False),
    Layout("normalized", PLAIN, make_normalized, read_normalized, BEST_CLASS_WITH_NMS),
    Layout("ncnn", PLAIN, make_ncnn, read_ncnn, BEST_CLASS_WITH_NMS, is_rigid=True),
    Layout(
        "table with levels",
        PLAIN,
        make_table_with_levels,
        read_exported,
        BEST_CLASS_WITH_NMS,
        fits_8_bits=False,
        is_rigid=True,
    ),
]
