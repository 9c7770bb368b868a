"""The fastest NumPy that we could write for each layout of export_inputs.py. See peers.py."""

import numpy as np

from benchmarks.heads import steps
from benchmarks.heads.anchors import SSDLITE_PRIORS, SSDLITE_PRIORS_A_CELL, V5_ANCHORS
from benchmarks.heads.peers import (
    ALL_CELLS,
    BINS_AND_ONES,
    GRIDS,
    Heads,
    yolov5_survivors,
)
from benchmarks.heads.steps import (
    HALF,
    LOGIT_THRESHOLD,
    THRESHOLD,
    Array,
    Camera,
    Found,
    best_class,
    cells_above,
    corners,
    gather,
    locate,
    sigmoid,
    suppressed,
)

_THRESHOLD_BITS = np.float32(THRESHOLD).view(np.int32)  # probabilities order as their bits do

# Before selection


def _around(distances: Array, cell: Array, stride: Array) -> Array:
    centre = cell + HALF
    return np.concatenate([centre - distances[:2], centre + distances[2:]]) * stride


def _from_bins(bins: Array) -> Array:
    sums = BINS_AND_ONES @ np.exp(bins).reshape(4, 16, -1)
    return sums[:, 0] / sums[:, 1]


def rockchip(heads: Heads, camera: Camera) -> Found:
    """The sums are there to rule out cells, without reading their classes."""
    cells = [(head.reshape(-1) > THRESHOLD).nonzero()[0] for head in heads[2::3]]
    score, class_id = best_class(gather(heads[1::3], cells))
    boxes = _around(_from_bins(gather(heads[0::3], cells)), *locate(GRIDS, cells))
    (rows,) = (score > THRESHOLD).nonzero()
    return suppressed(boxes.take(rows, 1), score[rows], class_id[rows], camera)


def flattened(heads: Heads, camera: Camera) -> Found:
    bins, logits = heads[0][0], heads[1][0]
    cells = steps.rows_above(logits, LOGIT_THRESHOLD)
    logit, class_id = best_class(logits.take(cells, 0).T)
    places = ALL_CELLS.take(cells, 1)
    boxes = _around(_from_bins(bins.take(cells, 0).T.copy()), places[:2], places[2])
    return suppressed(boxes, sigmoid(logit), class_id, camera)


def ncnn(heads: Heads, camera: Camera) -> Found:
    rows, anchors, cells = [], [], []
    for head, sizes in zip(heads, V5_ANCHORS):
        table = head.reshape(-1, head.shape[2])
        (hits,) = (table[:, 4] > LOGIT_THRESHOLD).nonzero()
        anchor, at = np.divmod(hits, head.shape[1])
        rows.append(table.take(hits, 0))
        anchors.append(sizes.take(anchor, 0))
        cells.append(at)
    return yolov5_survivors(rows, anchors, cells, camera)


def yolov6_levels(heads: Heads, camera: Camera) -> Found:
    cells = [cells_above(head) for head in heads[1::2]]
    logit, class_id = best_class(gather(heads[1::2], cells))
    boxes = _around(gather(heads[0::2], cells), *locate(GRIDS, cells))
    return suppressed(boxes, sigmoid(logit), class_id, camera)


def yolov6_exported(heads: Heads, camera: Camera) -> Found:
    rows = heads[0][0]
    cells = steps.rows_above(rows.view(np.int32), _THRESHOLD_BITS, first_class=5)
    survivors = rows.take(cells, 0).T
    score, class_id = best_class(survivors[5:])
    return suppressed(corners(survivors[:2], survivors[2:4]), score, class_id, camera)


def yolo_nas(heads: Heads, camera: Camera) -> Found:
    boxes, scores = heads[0][0], heads[1][0]
    cells = steps.rows_above(scores.view(np.int32), _THRESHOLD_BITS)
    score, class_id = best_class(scores.take(cells, 0).T)
    return suppressed(boxes.take(cells, 0).T, score, class_id, camera)


def ssdlite(heads: Heads, camera: Camera) -> Found:
    """A class must beat the background by the threshold's odds, so few priors need a softmax."""
    logits, offsets, priors = [], [], []
    for box_head, class_head, level in zip(heads[:6], heads[6:], SSDLITE_PRIORS):
        by_prior = class_head.reshape(SSDLITE_PRIORS_A_CELL, 91, -1)
        lead = np.maximum.reduce(by_prior[:, 1:], axis=1) - by_prior[:, 0]
        prior, cell = (lead > LOGIT_THRESHOLD).nonzero()
        logits.append(by_prior[prior, :, cell])
        offsets.append(box_head.reshape(SSDLITE_PRIORS_A_CELL, 4, -1)[prior, :, cell])
        priors.append(level[prior, cell])
    weights = np.exp(np.concatenate(logits))
    weights /= weights.sum(axis=1, keepdims=True)
    rows, class_id = (weights[:, 1:] > THRESHOLD).nonzero()
    class_id += 1
    offset = np.concatenate(offsets).take(rows, 0).T
    prior = np.concatenate(priors).take(rows, 0).T
    boxes = corners(prior[:2] + 0.1 * offset[:2] * prior[2:], np.exp(0.2 * offset[2:]) * prior[2:])
    steps.clip_to_picture(boxes, camera)
    return suppressed(boxes, weights[rows, class_id], class_id, camera)


# After selection. These know that rows are best first.


def _count(score: Array) -> int:
    return np.count_nonzero(score > THRESHOLD)


def _in_source(rows: Array, score: Array, label: Array, camera: Camera) -> Found:
    count = _count(score)
    planes = rows[:count].T.copy()
    steps.to_source(planes, camera)
    return {"xyxy": planes.T, "score": score[:count], "class_id": label[:count].astype(np.int32)}


def _stretched(planes: Array, score: Array, label: Array, camera: Camera) -> Found:
    planes *= camera.limits
    np.minimum(np.maximum(planes, steps.ZERO, out=planes), camera.limits, out=planes)
    return {"xyxy": planes.T, "score": score, "class_id": label.astype(np.int32)}


def rt_detr(heads: Heads, camera: Camera) -> Found:
    rows = heads[0][0]
    planes = rows[: _count(rows[:, 4])].T.copy()
    return _stretched(corners(planes[:2], planes[2:4]), planes[4], planes[5], camera)


def yolov7_rows(heads: Heads, camera: Camera) -> Found:
    (rows,) = heads
    return _in_source(rows[:, 1:5], rows[:, 6], rows[:, 5], camera)


def efficient_nms(heads: Heads, camera: Camera) -> Found:
    count, boxes, score, label = heads
    return _in_source(boxes[0], score[0, : count.item()], label[0], camera)


def tflite_ssd(heads: Heads, camera: Camera) -> Found:
    boxes, label, score, used = heads
    count = _count(score[0, : int(used.item())])
    planes = boxes[0, :count].T.take([1, 0, 3, 2], 0)
    return _stretched(planes, score[0, :count], label[0, :count], camera)


def torchvision(heads: Heads, camera: Camera) -> Found:
    boxes, label, score = heads
    return _in_source(boxes, score, label, camera)
