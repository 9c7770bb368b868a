"""CenterNet: peaks of a heatmap, each with a size and an offset."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .. import scenes
from ..grids import Grid
from ..maths import corners, sigmoid, unchanged
from ..model import Cells, Layout, Policy

STRIDES = (4,)


def make_maps(rng, model):
    grid = Grid.of(model, STRIDES)
    # There is one level only, so several scenes are laid over one another.
    logits = np.max([scenes.class_logits(rng, model, grid) for _ in range(5)], axis=0)

    # The end of a row and the start of the next are neighbours in memory, but both are peaks.
    _, columns = grid.shapes[0]
    logits[[columns - 1, columns], 0] = rng.uniform(1, 3, 2)
    # Two classes peak in the last cell, where the window also leaves the map.
    logits[-1, :2] = rng.uniform(1, 3, logits[-1, :2].shape)
    return {
        "class": grid.to_maps(logits),
        "size": grid.to_maps(rng.uniform(8, 16, (len(grid), 2))),
        "offset": grid.to_maps(rng.uniform(0, 1, (len(grid), 2))),
    }


def read_maps(heads, model, activate=sigmoid):
    grid = Grid.of(model, STRIDES)
    heat = activate(heads["class"][0])
    bordered = np.pad(heat, [(0, 0), (0, 0), (1, 1), (1, 1)])
    highest_nearby = sliding_window_view(bordered, (3, 3), axis=(2, 3)).max(axis=(-2, -1))
    peaks = np.where(heat == highest_nearby, heat, 0)

    centre = (grid.cell + grid.to_table(heads["offset"])) * grid.stride
    size = grid.to_table(heads["size"]) * grid.stride
    return Cells(corners(centre, size), grid.to_table([peaks]))


def make_activated(rng, model):
    heads = make_maps(rng, model)
    return heads | {"class": [sigmoid(heads["class"][0])]}


def read_activated(heads, model):
    return read_maps(heads, model, activate=unchanged)


EVERY_PEAK = Policy(every_class=True)
LAYOUTS = [
    Layout("maps", ["centernet"], make_maps, read_maps, EVERY_PEAK),
    Layout("activated", ["centernet"], make_activated, read_activated, EVERY_PEAK),
]
