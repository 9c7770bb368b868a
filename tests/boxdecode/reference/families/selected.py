"""Outputs that the model has selected itself: rows of a box, a score and a class number."""

from functools import partial

import numpy as np

from ..maths import centres_and_sizes, corners
from ..model import Cells, Layout, Policy

USED_ROWS = 12
ALL_ROWS = 40


def random_rows(rng, model, first_class=0):
    """Pixel corners, scores and labels, in no order."""
    centre = rng.uniform(0.1, 0.9, (USED_ROWS, 2)) * model.size
    size = rng.uniform(0.1, 0.5, (USED_ROWS, 2)) * model.size
    xyxy = corners(centre, size)
    score = rng.uniform(0.1, 0.95, USED_ROWS)
    label = first_class + rng.integers(model.num_classes, size=USED_ROWS)

    # A confident near duplicate shows whether a second NMS ran.
    xyxy[1] = xyxy[0] + 2
    label[1] = label[0]
    score[:2] = rng.uniform(0.7, 0.95, 2)
    return xyxy, score, label


def with_leftovers(values):
    """Runtimes leave old rows behind the ones in use, and those must not be read."""
    return np.resize(values, (ALL_ROWS, *values.shape[1:]))


def cells_of(xyxy, score, label):
    is_its_class = np.arange(label.max(initial=0) + 1) == label[:, None]
    return Cells(xyxy, np.where(is_its_class, score[:, None], 0))


def sides(model):
    return np.tile(model.size, 2)


def first(heads, *roles):
    return [heads[role][0] for role in roles]


def make_yolov7(rng, model):
    xyxy, score, label = random_rows(rng, model)
    return {"rows": [np.column_stack([np.zeros(USED_ROWS), xyxy, label, score])]}


def read_yolov7(heads, model):
    (rows,) = heads["rows"]
    return cells_of(rows[:, 1:5], rows[:, 6], rows[:, 5])


def make_efficient_nms(rng, model):
    xyxy, score, label = map(with_leftovers, random_rows(rng, model))
    return {
        "count": [np.int32([[USED_ROWS]])],
        "box": [xyxy[None]],
        "score": [score[None]],
        "label": [np.int32(label[None])],
    }


def read_efficient_nms(heads, model):
    count = int(heads["count"][0].item())
    return cells_of(*(head[0, :count] for head in first(heads, "box", "score", "label")))


def make_tflite(order, rng, model):
    xyxy, score, label = map(with_leftovers, random_rows(rng, model))
    x1, y1, x2, y2 = (xyxy / sides(model)).T
    heads = {
        "box": np.column_stack([y1, x1, y2, x2])[None],
        "label": np.float64(label[None]),
        "score": score[None],
        "count": np.float64([USED_ROWS]),
    }
    return {role: [heads[role]] for role in order}


def read_tflite(heads, model):
    cells = read_efficient_nms(heads, model)
    y1, x1, y2, x2 = cells.xyxy.T
    cells.xyxy = np.column_stack([x1, y1, x2, y2]) * sides(model)
    return cells


def make_detection_output(rng, model):
    xyxy, score, label = random_rows(rng, model, first_class=1)
    used = np.column_stack([np.zeros(USED_ROWS), label, score, xyxy / sides(model)])
    rows = with_leftovers(used[np.argsort(label, kind="stable")])
    rows[USED_ROWS, 0] = -1
    return {"rows": [rows[None, None]]}


def read_detection_output(heads, model):
    rows = heads["rows"][0][0, 0]
    rows = rows[: list(rows[:, 0]).index(-1)]
    return cells_of(rows[:, 3:] * sides(model), rows[:, 2], rows[:, 1])


def make_torchvision(order, rng, model):
    xyxy, score, label = random_rows(rng, model, first_class=1)
    heads = {"box": xyxy, "score": score, "label": np.int64(label)}
    return {role: [heads[role]] for role in order}


def read_torchvision(heads, model):
    return cells_of(*first(heads, "box", "score", "label"))


def make_d_fine(rng, model):
    xyxy, score, label = random_rows(rng, model)
    return {"label": [np.int64(label[None])], "box": [xyxy[None]], "score": [score[None]]}


def read_d_fine(heads, model):
    return cells_of(*(head[0] for head in first(heads, "box", "score", "label")))


def make_rt_detr(rng, model):
    xyxy, score, label = random_rows(rng, model)
    return {"rows": [np.column_stack([centres_and_sizes(xyxy) / sides(model), score, label])[None]]}


def read_rt_detr(heads, model):
    rows = heads["rows"][0][0]
    box = rows[:, :4] * sides(model)
    return cells_of(corners(box[:, :2], box[:, 2:]), rows[:, 4], rows[:, 5])


AFTER_NMS = Policy(has_had_nms=True)
BEST_ROWS = Policy()


def rows(name, decode_types, make, read, policy=AFTER_NMS, resize="stretch"):
    return Layout(name, decode_types, make, read, policy, resize, fits_8_bits=False, is_rigid=True)


_tflite_1 = partial(make_tflite, ["box", "label", "score", "count"])
_tflite_2 = partial(make_tflite, ["score", "box", "count", "label"])
_labels_second = partial(make_torchvision, ["box", "label", "score"])
_scores_second = partial(make_torchvision, ["box", "score", "label"])
_efficient_nms = make_efficient_nms, read_efficient_nms, AFTER_NMS
_CENTRED = ["yolov5", "yolov6", "yolov7", "yolov8", "yolo-nas"]
LAYOUTS = [
    rows("rows", ["yolov5", "yolov7"], make_yolov7, read_yolov7, resize="letterbox"),
    rows("EfficientNMS", _CENTRED, *_efficient_nms, "letterbox"),
    rows("EfficientNMS", ["yolox"], *_efficient_nms, "letterbox-top-left"),
    rows("TF1", ["ssd"], _tflite_1, read_tflite),
    rows("TF2", ["ssd"], _tflite_2, read_tflite),
    rows("DetectionOutput", ["ssd"], make_detection_output, read_detection_output),
    rows("labels second", ["rcnn", "ssd"], _labels_second, read_torchvision),
    rows("scores second", ["rcnn", "ssd"], _scores_second, read_torchvision),
    rows("D-FINE", ["rtdetr"], make_d_fine, read_d_fine, BEST_ROWS),
    rows("rows", ["rtdetr"], make_rt_detr, read_rt_detr, BEST_ROWS),
]
