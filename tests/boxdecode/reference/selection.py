"""Threshold, class filter, order, NMS and top_k."""

import math
from collections import Counter, defaultdict
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .maths import rotation
from .model import Policy

BEST_CLASS_WITH_NMS = Policy(default_iou=0.45)

# How near two numbers may come before float32 rounding could change their order.
SCORE_MARGIN = 1e-6  # relative
OVERLAP_MARGIN = 2e-5


class TooClose(Exception):
    """The frame has no single right answer in float32, so draw another."""


class Candidate(NamedTuple):
    score: float
    cell: int
    class_id: int


def select(cells, policy, request):
    candidates = _above_threshold(cells, request.score_threshold)
    candidates.sort(key=lambda each: (-each.score, each.cell, each.class_id))
    _require_clear_order(candidates, request.score_threshold)

    if not _keeps_every_class(policy, request):
        candidates = _first_of_each_cell(candidates)
    if request.classes is not None:
        candidates = [each for each in candidates if each.class_id in request.classes]
    if policy.limit_per_level is not None:
        candidates = _first_of_each_level(candidates, cells, policy.limit_per_level)
    if policy.smallest_side is not None:
        sides = cells.xyxy[:, 2:] - cells.xyxy[:, :2]
        candidates = [each for each in candidates if min(sides[each.cell]) >= policy.smallest_side]

    iou_threshold = policy.default_iou if request.iou_threshold is None else request.iou_threshold
    if iou_threshold is not None and iou_threshold < 1 and not policy.has_had_nms:
        candidates = _suppress(candidates, cells, iou_threshold, policy, request.agnostic)
    return candidates[: request.top_k]


def iou(first, second):
    """Of two boxes given by their corners."""
    width = min(first[2], second[2]) - max(first[0], second[0])
    height = min(first[3], second[3]) - max(first[1], second[1])
    if width <= 0 or height <= 0:
        return 0
    common = width * height
    return common / (_area(first) + _area(second) - common)


def prob_iou(first, second):
    """Of two rotated boxes, each taken as a Gaussian."""
    offset = np.subtract(first[:2], second[:2])
    covariances = np.array([_covariance(first), _covariance(second)])
    mean_covariance = covariances.mean(axis=0)

    separation = offset @ np.linalg.solve(mean_covariance, offset) / 8
    determinants = np.linalg.det(covariances)
    mismatch = math.log(np.linalg.det(mean_covariance) / math.sqrt(determinants.prod())) / 2
    bhattacharyya = max(separation + mismatch, 0)  # rounding can take equal boxes below 0
    return 1 - math.sqrt(1 - math.exp(-bhattacharyya))


def _area(box):
    return (box[2] - box[0]) * (box[3] - box[1])


def _covariance(box):
    _, _, width, height, radians = box
    turn = rotation(radians)
    return turn @ np.diag([width**2 / 12, height**2 / 12]) @ turn.T


def _above_threshold(cells, threshold):
    passing = np.argwhere(cells.scores > threshold).tolist()
    return [Candidate(cells.scores[cell, class_id], cell, class_id) for cell, class_id in passing]


def _require_clear_order(candidates, threshold):
    """Exact ties are fine, since they have a rule."""
    scores = [each.score for each in candidates]
    for higher, lower in pairwise([*scores, threshold]):
        if 0 < higher - lower < SCORE_MARGIN * higher:
            raise TooClose


def _keeps_every_class(policy, request):
    asks_for_nms = request.iou_threshold is not None and request.iou_threshold < 1
    if request.agnostic:
        return False
    if request.multi_label:
        return True
    return policy.every_class and not (policy.best_class_on_request and asks_for_nms)


def _first_of_each_cell(candidates):
    firsts = {}
    for candidate in candidates:
        firsts.setdefault(candidate.cell, candidate)
    return list(firsts.values())


def _first_of_each_level(candidates, cells, limit):
    kept = []
    seen = Counter()
    for candidate in candidates:
        level = cells.level[candidate.cell]
        seen[level] += 1
        if seen[level] <= limit:
            kept.append(candidate)
    return kept


def _suppress(candidates, cells, threshold, policy, agnostic):
    rotated = cells.obb is not None
    boxes = cells.obb if rotated else cells.xyxy
    overlap_of = prob_iou if rotated else iou

    kept = []
    suppressors = defaultdict(list)
    for candidate in candidates:
        class_id = None if agnostic else candidate.class_id
        level = cells.level[candidate.cell] if policy.nms_per_level else None
        rivals = suppressors[class_id, level]

        box = boxes[candidate.cell].tolist()
        overlap = max((overlap_of(box, rival) for rival in rivals), default=0)
        if abs(overlap - threshold) < OVERLAP_MARGIN:
            raise TooClose

        survives = overlap <= threshold
        if survives:
            kept.append(candidate)
        if survives or rotated:  # a suppressed rotated box still suppresses others
            rivals.append(box)
    return kept
