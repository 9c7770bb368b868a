"""The steps that every family shares: scan, box maths, NMS, and back to the source's pixels."""

import numpy as np
from numpy.typing import NDArray

from .. import geometry
from .._native import lib, pointer
from ..detections import Detections, adopt
from ..errors import FormatError
from ..geometry import Floats, Placement, Size
from ._heads import Memory
from ._nms import suppress
from ._plan import Plan
from ._survivors import Ints, Survivors

_CANDIDATES_PER_DETECTION = 16
_SAMPLED_CELLS = 64


def decode(survivors: Survivors, size: Size, placement: Placement) -> Detections:
    with np.errstate(all="ignore"):  # what overflows is refused as not finite
        return _in_source_pixels(survivors, _select(survivors, size, placement), size, placement)


def survivors_for(plans: list[Plan], memory: Memory) -> Survivors:
    """Where heads of equal shape leave a choice, the one that is clearly logits holds classes."""
    if len(plans) == 1:
        return Survivors(plans[0], memory)
    choices = [Survivors(plan, memory) for plan in plans]
    clear = [choice for choice in choices if choice.logits and _has_clear_logits(choice)]
    return clear[0] if len(clear) == 1 else choices[0]


def _has_clear_logits(survivors: Survivors) -> bool:
    plan = survivors.plan
    if plan.layout.form == "queries":
        return True  # its boxes are never negative, unless they are logits too
    survivors.count = min(plan.roles["class"].cells, _SAMPLED_CELLS)
    survivors.table = np.zeros((4, survivors.count), np.int32)
    survivors.table[0] = range(survivors.count)
    return bool(np.median(survivors.read("class")) < -1)


def _select(survivors: Survivors, size: Size, placement: Placement) -> Floats:
    """Narrows the survivors to the detections, and returns their boxes in model pixels.

    Greedy NMS needs only the best candidates to find its first top_k. So this starts with some, and
    takes more in the rare case that those run out. The result is that of taking all.
    """
    top_k, threshold = survivors.options.top_k, survivors.plan.iou_threshold
    limit = (top_k or 2**16) * (1 if threshold is None else _CANDIDATES_PER_DETECTION)
    while True:
        more = survivors.find(limit)
        boxes = _boxes(survivors, size, placement)
        if threshold is not None and survivors.count > 1:
            score = survivors.table[2].view(np.float32)
            kept = suppress(boxes, True, score, _groups(survivors), threshold, top_k)
            kept = kept.astype(np.intp, copy=False)  # `take` refuses int64 on a 32-bit machine
        else:
            kept = np.arange(min(survivors.count, top_k or survivors.count))
        if len(kept) == top_k or not more:
            survivors.keep(kept)
            return boxes.take(kept, 1)
        limit *= _CANDIDATES_PER_DETECTION


def _boxes(survivors: Survivors, size: Size, placement: Placement) -> Floats:
    layout, classes = survivors.plan.layout, survivors.options.classes
    if classes is not None:
        survivors.keep(np.flatnonzero(_is_among(survivors.table[1], survivors.plan.classes)))
    boxes = np.ascontiguousarray(layout.boxes(survivors))
    if (finite := lib.bbc_count_finite(pointer(boxes), boxes.size)) < boxes.size:
        position = survivors.table[0, finite % survivors.count]
        raise FormatError(f"expected a finite box at position {position}, found NaN or infinity")
    if layout.clip_to_picture:
        geometry.clamp_planes_to_picture(boxes, size, placement)
    if layout.min_side:
        large = np.flatnonzero((boxes[2:] - boxes[:2] >= layout.min_side).all(axis=0))
        survivors.keep(large)
        return boxes.take(large, axis=1)
    return boxes


def _is_among(values: Ints, ordered: Ints) -> NDArray[np.bool_]:
    """As `np.isin`, which takes ten times as long to start."""
    found: NDArray[np.bool_] = ordered.searchsorted(values) < ordered.searchsorted(values, "right")
    return found


def _groups(survivors: Survivors) -> Ints | None:
    if survivors.plan.layout.proposals_per_level:
        return survivors.blocks().astype(np.int32)
    return None if survivors.options.agnostic else survivors.table[1]


def _in_source_pixels(
    survivors: Survivors, boxes: Floats, size: Size, placement: Placement
) -> Detections:
    layout, obb = survivors.plan.layout, None
    masks = survivors.masks(boxes) if layout.prototypes else None
    if len(boxes) == 5:
        geometry.unplace_obb_planes(boxes, placement)
        obb, boxes = boxes.T, geometry.obb_planes_to_hull(boxes)
        geometry.clamp_planes(boxes, geometry.corner_limits(*size)[1])
    else:
        geometry.planes_to_source(boxes, size, placement)
    found = adopt(boxes.T, survivors.table[2].view(np.float32), survivors.table[1], size)
    found.obb, found.masks = obb, masks
    found.placement, found.model_size = placement, survivors.options.model_size
    if layout.keypoints:
        points = layout.keypoints(survivors).transpose(1, 2, 0).copy()
        planes = points[:2].reshape(2, -1)
        geometry.unplace_planes(planes, placement)
        geometry.clamp_planes(planes, geometry.corner_limits(*size)[1][:2])
        found.keypoints = np.ascontiguousarray(points.transpose(1, 2, 0))
    return found
