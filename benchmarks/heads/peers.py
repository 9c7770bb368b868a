"""For each layout, the fastest NumPy that we could write: `peer(heads, camera)`.

Each thresholds first, in the head's own type, and does box maths on the survivors only. It knows
its layout and checks nothing. To add one, write it here from the pieces in steps.py, write its
input in inputs.py, and add a line to LAYOUTS in test_layouts.py.
"""

import math

import numpy as np

from benchmarks.heads import steps
from benchmarks.heads.anchors import (
    EFFDET_ANCHORS,
    EFFDET_STRIDES,
    RCNN_ANCHORS,
    RCNN_STRIDES,
    STRIDES,
    V5_ANCHORS,
)
from benchmarks.heads.steps import (
    HALF,
    LOGIT_THRESHOLD,
    THRESHOLD,
    TOP_K,
    Array,
    Camera,
    Found,
    best_class,
    cells_above,
    corners,
    detections,
    gather,
    gather_kept,
    grids,
    locate,
    ranked,
    sigmoid,
    suppressed,
)

Heads = list[Array]

GRIDS = grids(640, STRIDES)
ALL_CELLS = np.concatenate(GRIDS, axis=1)
BINS_AND_ONES = np.float32([np.arange(16), np.ones(16)])


# YOLOv8 and its successors


class _V8Survivors:
    """The cells that pass, from per-level heads in the order box, class, extras."""

    def __init__(self, heads: Heads, roles: int) -> None:
        boxes, classes, *self.extras = (heads[role : 3 * roles : roles] for role in range(roles))
        self.cells = [cells_above(head) for head in classes]
        logit, self.class_id = best_class(gather(classes, self.cells))
        self.score = sigmoid(logit)
        self.cell, self.stride = locate(GRIDS, self.cells)
        # Trained bins are too small to overflow, so the softmax needs no shift.
        weights = np.exp(gather(boxes, self.cells)).reshape(4, 16, -1)
        sums = BINS_AND_ONES @ weights
        self.distances = sums[:, 0] / sums[:, 1]

    def boxes(self) -> Array:
        centre = self.cell + HALF
        sides = [centre - self.distances[:2], centre + self.distances[2:]]
        return np.concatenate(sides) * self.stride


def yolov8_levels(heads: Heads, camera: Camera) -> Found:
    found = _V8Survivors(heads, roles=2)
    return suppressed(found.boxes(), found.score, found.class_id, camera)


def yolov8_seg(heads: Heads, camera: Camera) -> Found:
    found = _V8Survivors(heads, roles=3)
    boxes = found.boxes()
    kept = steps.nms(boxes, found.score, found.class_id)
    coefficients = gather_kept(found.extras[0], found.cells, kept)
    masks = steps.masks(heads[-1], coefficients, boxes.take(kept, 1))
    return detections(boxes, found.score, found.class_id, kept, camera) | {"masks": masks}


def yolov8_pose(heads: Heads, camera: Camera) -> Found:
    found = _V8Survivors(heads, roles=3)
    boxes = found.boxes()
    kept = steps.nms(boxes, found.score, found.class_id)
    points = gather_kept(found.extras[0], found.cells, kept).reshape(17, 3, -1)
    xy = (2 * points[:, :2] + found.cell.take(kept, 1)) * found.stride[kept]
    xy -= camera.pad[:2]
    xy /= camera.gain[:2]
    np.minimum(np.maximum(xy, steps.ZERO), camera.limits[:2], out=points[:, :2])
    points[:, 2] = sigmoid(points[:, 2])
    keypoints = points.transpose(2, 0, 1)
    return detections(boxes, found.score, found.class_id, kept, camera) | {"keypoints": keypoints}


def yolov8_obb(heads: Heads, camera: Camera) -> Found:
    found = _V8Survivors(heads, roles=3)
    angle = (sigmoid(gather(found.extras[0], found.cells)) - 0.25) * math.pi
    before, after = found.distances[:2], found.distances[2:]
    (x, y), cos, sin = (after - before) * HALF, np.cos(angle), np.sin(angle)
    centre = found.cell + HALF + np.concatenate([x * cos - y * sin, x * sin + y * cos])
    obb = np.concatenate([centre, before + after, angle])
    obb[:4] *= found.stride

    kept = steps.rotated_nms(obb, found.score, found.class_id)
    obb = obb.take(kept, 1)
    obb[:2] -= camera.pad[:2]
    obb[:4] /= camera.gain
    sides = obb[2:4]
    hull = corners(obb[:2], abs(sides * np.cos(obb[4])) + abs(sides[::-1] * np.sin(obb[4])))
    np.minimum(np.maximum(hull, steps.ZERO, out=hull), camera.limits, out=hull)
    score, class_id = found.score[kept], found.class_id[kept]
    return {"xyxy": hull.T, "score": score, "class_id": class_id, "obb": obb.T}


def yolov8_exported(
    heads: Heads, camera: Camera, threshold: float = THRESHOLD, few_classes_present: bool = True
) -> Found:
    """[1, 4 + classes, cells]. Ruling out whole classes first pays only if most are absent."""
    planes = heads[0][0]
    scores = planes[4:]
    classes = np.arange(len(scores))
    if few_classes_present:
        classes = steps.planes_above(scores, threshold)
        scores = scores.take(classes, 0)
    # Probabilities order as their bits do, and integers need no care for NaN.
    best = np.maximum.reduce(scores.view(np.int32), initial=0).view(np.float32)
    (cells,) = (best > threshold).nonzero()
    box = planes[:4].take(cells, 1)
    class_id = classes[scores.T[cells].argmax(axis=1)] if len(cells) else cells
    return suppressed(corners(box[:2], box[2:]), best[cells], class_id, camera)


def yolov8_exported_rows(heads: Heads, camera: Camera) -> Found:
    """[1, cells, 4 + classes]. Probabilities order as their bits do."""
    rows = heads[0][0]
    threshold_bits = np.float32(THRESHOLD).view(np.int32)
    cells = steps.rows_above(rows.view(np.int32), threshold_bits, first_class=4)
    survivors = rows.take(cells, 0).T
    score, class_id = best_class(survivors[4:])
    return suppressed(corners(survivors[:2], survivors[2:4]), score, class_id, camera)


def end_to_end(heads: Heads, camera: Camera) -> Found:
    """The model has sorted its rows."""
    rows = heads[0][0]
    planes = rows[: np.count_nonzero(rows[:, 4] > THRESHOLD)].T.copy()
    steps.to_source(planes[:4], camera)
    return {"xyxy": planes[:4].T, "score": planes[4], "class_id": planes[5].astype(np.int32)}


# Families with objectness, which alone rules out nearly every cell


def _passing(boxes: Array, score: Array, class_id: Array, camera: Camera) -> Found:
    """Objectness times the class's probability can still fall short."""
    (rows,) = (score > THRESHOLD).nonzero()
    return suppressed(boxes.take(rows, 1), score[rows], class_id[rows], camera)


def yolov5_levels(heads: Heads, camera: Camera) -> Found:
    rows, anchors, cells = [], [], []
    for head, sizes in zip(heads, V5_ANCHORS):
        by_anchor = head.reshape(3, head.shape[1] // 3, -1)
        (hits,) = (by_anchor[:, 4] > LOGIT_THRESHOLD).reshape(-1).nonzero()
        anchor, at = np.divmod(hits, by_anchor.shape[2])
        rows.append(by_anchor[anchor, :, at])
        anchors.append(sizes.take(anchor, 0))
        cells.append(at)
    return yolov5_survivors(rows, anchors, cells, camera)


def yolov5_survivors(rows: Heads, anchors: Heads, cells: Heads, camera: Camera) -> Found:
    """From each level's rows of logits, their anchors and their cells."""
    planes = np.concatenate(rows).T
    cell, stride = locate(GRIDS, cells)
    logit, class_id = best_class(planes[5:])
    activated = sigmoid(planes[:5].copy())
    doubled = activated[:4] * 2
    centre = (doubled[:2] - HALF + cell) * stride
    size = doubled[2:] ** 2 * np.concatenate(anchors).T
    return _passing(corners(centre, size), activated[4] * sigmoid(logit), class_id, camera)


def _with_objectness(table: Array) -> tuple[Array, Array, Array, Array]:
    """The cells that pass in an exported table, and their box planes, scores and classes."""
    (cells,) = (table[0, :, 4] > THRESHOLD).nonzero()
    planes = table[0].take(cells, 0).T
    probability, class_id = best_class(planes[5:])
    return cells, planes[:4].copy(), planes[4] * probability, class_id


def yolov5_exported(heads: Heads, camera: Camera) -> Found:
    _, box, score, class_id = _with_objectness(heads[0])
    return _passing(corners(box[:2], box[2:]), score, class_id, camera)


def _yolox_boxes(box: Array, cell: Array, stride: Array) -> Array:
    return corners((box[:2] + cell) * stride, np.exp(box[2:]) * stride)


def yolox_levels(heads: Heads, camera: Camera) -> Found:
    boxes, objectness, classes = heads[0::3], heads[1::3], heads[2::3]
    cells = [cells_above(head) for head in objectness]
    logit, class_id = best_class(gather(classes, cells))
    score = sigmoid(gather(objectness, cells)[0]) * sigmoid(logit)
    xyxy = _yolox_boxes(gather(boxes, cells), *locate(GRIDS, cells))
    return _passing(xyxy, score, class_id, camera)


def yolox_exported(heads: Heads, camera: Camera) -> Found:
    cells, box, score, class_id = _with_objectness(heads[0])
    places = ALL_CELLS.take(cells, 1)
    return _passing(_yolox_boxes(box, places[:2], places[2]), score, class_id, camera)


def generic_yolo(heads: Heads, camera: Camera) -> Found:
    boxes, classes = heads[0::2], heads[1::2]
    cells = [cells_above(head) for head in classes]
    logit, class_id = best_class(gather(classes, cells))
    box = gather(boxes, cells)
    return suppressed(corners(box[:2], box[2:]), sigmoid(logit), class_id, camera)


# Families in which every (anchor, class) pair is a candidate


class _AnchoredSurvivors:
    """The pairs that pass, from per-level heads in the order class, box."""

    def __init__(self, heads: Heads, anchors: Array, levels: list[Array]) -> None:
        logits, classes, deltas, sizes, self.cells = [], [], [], [], []
        per_cell = anchors.shape[1]
        for scores, boxes, level_anchors in zip(heads[0::2], heads[1::2], anchors):
            hits = steps.values_above(scores, LOGIT_THRESHOLD)
            channel, at = np.divmod(hits, scores.shape[2] * scores.shape[3])
            anchor, class_id = np.divmod(channel, scores.shape[1] // per_cell)
            logits.append(scores.take(hits))
            classes.append(class_id)
            deltas.append(boxes.reshape(per_cell, 4, -1)[anchor, :, at])
            sizes.append(level_anchors.take(anchor, 0))
            self.cells.append(at)
        self.score = sigmoid(np.concatenate(logits))
        self.class_id = np.concatenate(classes)
        self.deltas = np.concatenate(deltas).T.copy()
        self.anchor = np.concatenate(sizes).T.copy()
        self.cell, self.stride = locate(levels, self.cells)


def effdet(heads: Heads, camera: Camera) -> Found:
    found = _AnchoredSurvivors(heads, EFFDET_ANCHORS, grids(512, EFFDET_STRIDES))
    shift, growth = found.deltas[1::-1], found.deltas[:1:-1]  # y comes first
    centre = (found.cell + HALF) * found.stride + shift * found.anchor
    boxes = corners(centre, np.exp(growth) * found.anchor)
    steps.clip_to_picture(boxes, camera)
    return suppressed(boxes, found.score, found.class_id, camera)


def rcnn_stage1(heads: Heads, camera: Camera) -> Found:
    """At this threshold no level has the 1,000 candidates at which the family stops."""
    found = _AnchoredSurvivors(heads, RCNN_ANCHORS, grids(640, RCNN_STRIDES))
    centre = found.cell * found.stride + found.deltas[:2] * found.anchor
    growth = np.minimum(found.deltas[2:], math.log(1000 / 16))
    boxes = corners(centre, np.exp(growth) * found.anchor)
    steps.clip_to_picture(boxes, camera)
    has_side = boxes[2:] - boxes[:2] >= 0.001
    (large,) = (has_side[0] & has_side[1]).nonzero()
    level = np.log2(found.stride[large], dtype=np.float64)
    kept = large[steps.nms(boxes.take(large, 1), found.score[large], level)]
    return detections(boxes, found.score, found.class_id, kept, camera)


_AROUND = np.indices((3, 3)).reshape(2, 9, 1) - 1


def centernet(heads: Heads, camera: Camera) -> Found:
    heat, size, offset = (head[0] for head in heads)
    hits = steps.values_above(heat, LOGIT_THRESHOLD)
    class_id, y, x = np.unravel_index(hits, heat.shape)
    around = np.ravel_multi_index(
        (class_id, y + _AROUND[0], x + _AROUND[1]), heat.shape, mode="clip"
    )
    logit = heat.take(hits)
    (peaks,) = (np.maximum.reduce(heat.take(around)) == logit).nonzero()
    y, x = y[peaks], x[peaks]
    boxes = corners(np.float32([x, y]) + offset[:, y, x], size[:, y, x]) * 4
    score = sigmoid(logit[peaks])
    return detections(boxes, score, class_id[peaks], ranked(score)[:TOP_K], camera)


# Queries


def _from_queries(
    boxes: Array, queries: Array, score: Array, class_id: Array, camera: Camera
) -> Found:
    """The picture was stretched, so fractions of the model are fractions of the source."""
    order = ranked(score)[:TOP_K]
    box = boxes[0].take(queries[order], 0).T.copy()
    planes = corners(box[:2], box[2:])
    planes *= camera.limits
    np.minimum(np.maximum(planes, steps.ZERO, out=planes), camera.limits, out=planes)
    return {"xyxy": planes.T, "score": score[order], "class_id": class_id[order]}


def detr(heads: Heads, camera: Camera) -> Found:
    """Trained logits are too small to overflow, so the softmax needs no shift."""
    weights = np.exp(heads[0][0])
    class_id = weights[:, :-1].argmax(axis=1)
    score = weights[np.arange(len(weights)), class_id] / np.einsum("qc->q", weights)
    (queries,) = (score > THRESHOLD).nonzero()
    return _from_queries(heads[1], queries, score[queries], class_id[queries], camera)


def detr_focal(heads: Heads, camera: Camera) -> Found:
    flat = heads[0].reshape(-1)
    (hits,) = (flat > LOGIT_THRESHOLD).nonzero()
    queries, class_id = np.divmod(hits, heads[0].shape[2])
    return _from_queries(heads[1], queries, sigmoid(flat[hits]), class_id, camera)
