"""DETR and its focal-loss descendants: queries with boxes as fractions of the model's size."""

import numpy as np

from .. import scenes
from ..maths import corners, logit, sigmoid, softmax
from ..model import Cells, Layout, Policy

QUERIES = 100
OBJECTS = 10


def make_queries(rng, model):
    centre = rng.uniform(0.05, 0.95, (QUERIES, 2))
    size = rng.uniform(0.1, 0.5, (QUERIES, 2))
    box = np.hstack([centre, size])
    logits = scenes.background_logits(rng, (QUERIES, model.num_classes))

    # Near duplicates show whether NMS ran, which it must not unless it was asked for.
    for query, echo in rng.choice(QUERIES, (OBJECTS, 2), replace=False):
        scenes.add_object(rng, logits, query, [echo])
        box[echo] = box[query] + rng.uniform(-0.03, 0.03, 4)

    if model.family == "detr":
        no_object = rng.uniform(0, 2, (QUERIES, 1))
        logits = np.hstack([logits, no_object])
    return {"class": [logits[None]], "box": [box[None]]}


def read_queries(heads, model):
    logits = heads["class"][0][0]
    scores = softmax(logits)[:, :-1] if model.family == "detr" else sigmoid(logits)
    box = heads["box"][0][0]
    return Cells(corners(box[:, :2] * model.size, box[:, 2:] * model.size), scores)


def make_box_logits(rng, model):
    heads = make_queries(rng, model)
    return heads | {"box": [logit(heads["box"][0])]}


def read_box_logits(heads, model):
    return read_queries(heads | {"box": [sigmoid(heads["box"][0])]}, model)


def make_joined(rng, model):
    """[1, Q, 4 + nc] with probabilities."""
    heads = make_queries(rng, model)
    return {"table": [np.concatenate([heads["box"][0], sigmoid(heads["class"][0])], axis=2)]}


def read_joined(heads, model):
    table = heads["table"][0][0]
    return Cells(corners(table[:, :2] * model.size, table[:, 2:4] * model.size), table[:, 4:])


BEST_CLASS = Policy()
EVERY_CLASS = Policy(every_class=True)
LAYOUTS = [
    Layout("queries", ["detr"], make_queries, read_queries, BEST_CLASS, "stretch"),
    Layout("box logits", ["detr"], make_box_logits, read_box_logits, BEST_CLASS, "stretch"),
    Layout("queries", ["detr-focal", "rtdetr"], make_queries, read_queries, EVERY_CLASS, "stretch"),
    Layout("joined", ["rtdetr"], make_joined, read_joined, BEST_CLASS, "stretch", is_rigid=True),
]
