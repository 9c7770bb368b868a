"""Random values that look like a trained model's: background nearly everywhere."""

import numpy as np

OBJECTS_PER_LEVEL = 3


def background_logits(rng, shape):
    return rng.uniform(-10, -5, shape)


def object_logits(rng, shape=None):
    """Scores from 0.18 to 0.95, so that a few fall short of the usual threshold."""
    return rng.uniform(-1.5, 3, shape)


def class_logits(rng, model, grid):
    """A table with objects on every level and anchor."""
    logits = background_logits(rng, (len(grid), model.num_classes))
    objects_per_anchor = max(OBJECTS_PER_LEVEL // grid.anchor_count, 1)
    for level in range(len(grid.shapes)):
        for anchor in range(grid.anchor_count):
            rows = np.flatnonzero((grid.level == level) & (grid.anchor == anchor))
            for row in rng.choice(rows, objects_per_anchor):
                echoes = _neighbours(rng, grid, row) if model.crowded else []
                add_object(rng, logits, row, echoes)
    return logits


def add_object(rng, logits, row, echoes):
    """One confident row, and others that report the same object, as NMS is there to remove."""
    class_id, rival = rng.integers(logits.shape[1], size=2)
    logits[echoes, class_id] = object_logits(rng, len(echoes))
    # A second class tells "best class" from "every class", and per-class NMS from agnostic.
    undecided = rng.choice([row, *echoes])
    logits[undecided, rival] = object_logits(rng)
    logits[row, class_id] = rng.uniform(1, 4)


def objectness_logits(rng, class_table):
    """A column that is high wherever some class is."""
    has_object = class_table.max(axis=1, keepdims=True) > -4
    high = rng.uniform(0.5, 4, has_object.shape)
    return np.where(has_object, high, background_logits(rng, has_object.shape))


def anchor_deltas(rng, model, anchor_size):
    """Rows of two shifts and two logarithmic sizes, relative to each row's anchor."""
    # Coarse anchors dwarf a small model, and clipping would leave nothing of them to compare.
    shrink = np.minimum(min(model.size) / anchor_size.max(axis=1, keepdims=True), 1)
    shift = rng.uniform(-0.2, 0.2, anchor_size.shape) * shrink
    log_size = rng.uniform(-0.5, 0.2, anchor_size.shape) + np.log(shrink)
    return np.hstack([shift, log_size])


def _neighbours(rng, grid, row):
    """A few rows of the same level and anchor one cell away, and one of any anchor."""
    distance = abs(grid.cell - grid.cell[row]).max(axis=1)
    nearby = (grid.level == grid.level[row]) & (distance <= 1)
    alike = nearby & (grid.anchor == grid.anchor[row]) & (distance == 1)
    return [*rng.permutation(np.flatnonzero(alike))[:3], rng.choice(np.flatnonzero(nearby))]
