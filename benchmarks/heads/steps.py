"""The steps that the NumPy peers share. Boxes are planes: one row for each coordinate."""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import powerboxes
from numpy.typing import NDArray

Array = NDArray[Any]
Found = dict[str, Array]

# BoxDecoder's defaults.
THRESHOLD, IOU_THRESHOLD, TOP_K = 0.25, 0.45, 300
LOGIT_THRESHOLD = math.log(THRESHOLD / (1 - THRESHOLD))

INT8_STEP = 0.125  # the scale of every int8 head; their zero point is 0
ZERO, HALF, ONE = (np.array(value, np.float32) for value in (0, 0.5, 1))

_INT8_THRESHOLD = math.floor(LOGIT_THRESHOLD / INT8_STEP)
_FLOAT16_THRESHOLD_BITS = np.float16(LOGIT_THRESHOLD).view(np.uint16)
_FOLDS = 20  # it divides every grid of a model at 640
_FEW_VALUES, _LONGEST_RUN = 50_000, 4096
_MASK_MARGINS = np.array([-1, -1, 2, 2])
_GROUP_SPACING = 16384.0  # in float64, so that shifting boxes apart rounds nothing
_FIRST_CANDIDATES = 2 * TOP_K
_RANKS = np.arange(2**16, 0, -1, dtype=np.float64)


class Camera(NamedTuple):
    """What a user works out once for each camera. Arrays are columns for x1, y1, x2 and y2."""

    size: tuple[int, int]
    gain: Array
    pad: Array
    limits: Array

    @classmethod
    def of(cls, size: tuple[int, int], gain: Any, pad: Any) -> "Camera":
        return cls(size, *(np.float32([*pair, *pair])[:, None] for pair in (gain, pad, size)))


# Thresholding, in the head's own type


def cells_above(head: Array) -> Array:
    """The cells of a map of logits, [1, c, h, w] or int8 [1, h, w, c], where any class passes."""
    if head.dtype == np.int8:
        return rows_above(head.reshape(-1, head.shape[3]), _INT8_THRESHOLD)
    planes = head.reshape(head.shape[1], -1)
    if head.dtype == np.float16:
        # NumPy emulates float16. Above a negative threshold means smaller bits.
        bits = planes.view(np.uint16)
        present = np.minimum.reduce(bits, axis=1) < _FLOAT16_THRESHOLD_BITS
        least = np.minimum.reduce(bits[present], initial=_FLOAT16_THRESHOLD_BITS)
        return (least < _FLOAT16_THRESHOLD_BITS).nonzero()[0]
    if len(planes) == 1:
        return (planes[0] > LOGIT_THRESHOLD).nonzero()[0]
    present = planes.take(planes_above(planes, LOGIT_THRESHOLD), 0)
    return (np.maximum.reduce(present, initial=-np.inf) > LOGIT_THRESHOLD).nonzero()[0]


def planes_above(planes: Array, threshold: float) -> Array:
    """A maximum along a row is NumPy's fastest pass over memory, and few classes are present."""
    return (np.maximum.reduce(planes, axis=1) > threshold).nonzero()[0]


def values_above(head: Array, threshold: float) -> Array:
    """The flat positions that pass. Only runs whose maximum passes are compared value by value."""
    run_length = math.gcd(head.size, _LONGEST_RUN)
    if head.size < _FEW_VALUES or run_length < 256:
        return (head.reshape(-1) > threshold).nonzero()[0]
    runs = head.reshape(-1, run_length)
    present = planes_above(runs, threshold)
    (hits,) = (runs.take(present, 0).reshape(-1) > threshold).nonzero()
    run, place = np.divmod(hits, run_length)
    return present[run] * run_length + place


def rows_above(rows: Array, threshold: float, first_class: int = 0) -> Array:
    """The rows of (cells, channels) in which any class passes.

    A maximum along short rows is slow. So the table is first folded onto a twentieth of itself.
    """
    count, depth = rows.shape
    if depth == 1:
        return (rows[:, 0] > threshold).nonzero()[0]
    folds = rows.reshape(_FOLDS, -1, depth)
    passes = np.maximum.reduce(folds) > threshold
    passes[:, :first_class] = False
    cell, channel = np.divmod(passes.reshape(-1).nonzero()[0], depth)
    fold, hit = (folds[:, cell, channel] > threshold).nonzero()
    is_above = np.zeros(count, bool)
    is_above[fold * folds.shape[1] + cell[hit]] = True
    return is_above.nonzero()[0]


def gather(heads: list[Array], cells: list[Array]) -> Array:
    """float32 (channels, survivors) from one role's map on each level."""
    if heads[0].dtype == np.int8:
        rows = [head.reshape(-1, head.shape[3]).take(at, 0) for head, at in zip(heads, cells)]
        planes = np.concatenate(rows).T.astype(np.float32, order="C")
        planes *= INT8_STEP
        return planes
    parts = [head.reshape(head.shape[1], -1).take(at, 1) for head, at in zip(heads, cells)]
    return np.concatenate(parts, axis=1, dtype=np.float32)


def gather_kept(heads: list[Array], cells: list[Array], kept: Array) -> Array:
    """As `gather(heads, cells)[:, kept]`, but reads nothing that NMS dropped."""
    is_kept = np.zeros(sum(map(len, cells)), bool)
    is_kept[kept] = True
    start, kept_cells = 0, []
    for at in cells:
        kept_cells.append(at[is_kept[start : start + len(at)]])
        start += len(at)
    return gather(heads, kept_cells).take(kept.argsort().argsort(), 1)


@cache
def grids(side: int, strides: tuple[int, ...]) -> list[Array]:
    """For each level, planes of every cell's column, row and stride."""
    levels = []
    for stride in strides:
        rows, columns = np.indices((side // stride,) * 2).reshape(2, -1)
        levels.append(np.float32([columns, rows, np.full(len(rows), stride)]))
    return levels


def locate(levels: list[Array], cells: list[Array]) -> tuple[Array, Array]:
    """The survivors' columns and rows, and their strides."""
    planes = np.concatenate([grid.take(at, 1) for grid, at in zip(levels, cells)], axis=1)
    return planes[:2], planes[2]


# Maths


def sigmoid(logits: Array) -> Array:
    return np.reciprocal(np.exp(-logits) + ONE)


def best_class(planes: Array) -> tuple[Array, Array]:
    """Each column's largest value, and its row."""
    return np.maximum.reduce(planes), planes.argmax(axis=0)


def corners(centre: Array, size: Array) -> Array:
    half = size * HALF
    return np.concatenate([centre - half, centre + half])


def clip_to_picture(boxes: Array, camera: Camera) -> None:
    np.maximum(boxes, camera.pad, out=boxes)
    np.minimum(boxes, camera.limits * camera.gain + camera.pad, out=boxes)


# Selection


def ranked(score: Array) -> Array:
    return (-score).argsort(kind="stable")


def nms(boxes: Array, score: Array, groups: Array) -> Array:
    """The best TOP_K that greedy NMS keeps. It starts on the best few, which often suffice."""
    order = ranked(score)
    limit = _FIRST_CANDIDATES
    while True:
        best = order[:limit]
        apart = np.ascontiguousarray((boxes.take(best, 1) + groups[best] * _GROUP_SPACING).T)
        kept = _greedy(apart, _RANKS[: len(best)])
        if len(kept) >= TOP_K or limit >= len(order):
            return best[kept[:TOP_K]]
        limit *= 2


def _greedy(rows: Array, ranks: Array) -> Array:
    """powerboxes is the fastest NMS that we know up to about 1,000 boxes, and lsnms beyond."""
    if not len(rows):  # which both refuse
        return np.empty(0, np.intp)
    if len(rows) < 1000:
        return powerboxes.nms(rows, ranks, IOU_THRESHOLD, 0)
    import lsnms  # it takes a second to load, which the command line's peer must not pay

    return lsnms.nms(rows - rows.min(), ranks, IOU_THRESHOLD)


def rotated_nms(obb: Array, score: Array, class_id: Array) -> Array:
    """ProbIoU on the pairs of one class only. A suppressed box still suppresses."""
    order = ranked(score)
    x, y, width, height, angle = obb.take(order, 1)
    classes = class_id[order]
    better, worse = (classes[:, None] == classes).nonzero()
    in_order = better < worse
    better, worse = better[in_order], worse[in_order]

    along, across = width * width / 12, height * height / 12
    cos, sin = np.cos(angle), np.sin(angle)
    excess = along - across
    shapes = np.array(
        [across + excess * cos * cos, across + excess * sin * sin, excess * cos * sin]
    )
    xx, yy, xy = shapes.take(better, 1) + shapes.take(worse, 1)
    dx, dy = x[better] - x[worse], y[better] - y[worse]
    determinant = xx * yy - xy * xy
    spread = width * height / 6
    distance = (xx * dy * dy + yy * dx * dx - 2 * xy * dx * dy) / (4 * determinant)
    distance += np.log(determinant / (spread[better] * spread[worse])) / 2

    survives = np.ones(len(order), bool)
    survives[worse[distance < -math.log(1 - (1 - IOU_THRESHOLD) ** 2)]] = False
    return order[survives][:TOP_K]


def detections(boxes: Array, score: Array, class_id: Array, kept: Array, camera: Camera) -> Found:
    """The kept columns, in the source's pixels."""
    planes = boxes.take(kept, 1)
    to_source(planes, camera)
    return {"xyxy": planes.T, "score": score[kept], "class_id": class_id[kept]}


def to_source(planes: Array, camera: Camera) -> None:
    planes -= camera.pad
    planes /= camera.gain
    np.maximum(planes, ZERO, out=planes)
    np.minimum(planes, camera.limits, out=planes)


def suppressed(boxes: Array, score: Array, class_id: Array, camera: Camera) -> Found:
    """The usual ending: NMS within each class, and back to the source's pixels."""
    return detections(boxes, score, class_id, nms(boxes, score, class_id), camera)


def masks(prototypes: Array, coefficients: Array, boxes: Array) -> Array:
    """255 times the probability, in each box and one cell around it."""
    out = np.zeros((boxes.shape[1], 160, 160), np.uint8)
    regions = (np.floor(boxes.T / 4).astype(int) + _MASK_MARGINS).clip(0, 160).tolist()
    quantized = prototypes.dtype == np.int8
    negated = coefficients.T * np.float32(-INT8_STEP if quantized else -1)
    for mask, weights, (x1, y1, x2, y2) in zip(out, np.ascontiguousarray(negated), regions):
        if quantized:
            values = prototypes[0, y1:y2, x1:x2].astype(np.float32) @ weights
        else:
            values = weights @ prototypes[0, :, y1:y2, x1:x2].swapaxes(0, 1)
        np.exp(values, out=values)
        values += ONE
        np.divide(255, values, out=mask[y1:y2, x1:x2], casting="unsafe")
    return out
