"""The steps that every family shares: scan, box maths, NMS, and back to the source's pixels."""

import numpy as np
from numpy.typing import NDArray

from .._native.heads import Array, BadLabel, Candidates, Heads, Ints, ScoreTooHigh
from .._native.nms import suppress
from ..detections import Detections, adopt
from ..errors import FormatError
from ..geometry import Floats
from ..geometry.planes import sides_of
from ..geometry.unmapping import Unmapping
from . import _contradictions
from ._plan import Plan
from ._rows import heads_with_rows
from ._survivors import Survivors, Unit

_MORE_CANDIDATES = 16
_ROTATED_PLANES = 5
_MASK_MARGINS = np.array([[-1], [-1], [2], [2]], np.float32)  # a cell around the box, rounded out


def open_frame(plans: list[Plan], arrays: list[Array]) -> tuple[Plan, Heads]:
    """The plan that the values bear out, and the heads as it reads them."""
    plan = plans[0]
    rows = plan.layout.rows
    heads = heads_with_rows(arrays, rows, plan.reader.types) if rows else Heads(arrays)
    if len(plans) > 1:
        plan = next((choice for choice in plans if choice.evidence.holds_classes(heads)), plan)
    if not plan.is_confirmed:
        with np.errstate(all="ignore"):
            plan.is_confirmed = _contradictions.check_frame(
                plan.reader, plan.match, plan.evidence, heads
            )
    return plan, heads


@np.errstate(all="ignore")  # what overflows is refused as not finite
def decode(plan: Plan, heads: Heads, unmapping: Unmapping) -> Detections:
    logits = plan.evidence.are_logits(heads)
    chosen, boxes, unit = _select(plan, heads, logits, unmapping)
    masks = _masks(plan, heads, chosen, boxes) if plan.layout.prototypes else None
    if len(boxes) == _ROTATED_PLANES:
        found = adopt(unmapping.rotated(boxes).T, chosen.score, chosen.class_id, unmapping.size)
        found.obb = boxes.T
    else:
        unmapping.boxes(boxes)
        found = adopt(boxes.T, chosen.score, chosen.class_id, unmapping.size)
    found.placement = unmapping.placement
    found.model_size = plan.options.model_size
    found.names = plan.options.names  # type: ignore[assignment]  # checked into a dict by id
    if masks is not None:
        found.masks = masks
    if plan.maths.keypoints:
        point_unit = plan.evidence.point_unit(heads) if chosen.count else unit
        survivors = Survivors(plan.reader, heads, chosen, logits, unit, point_unit)
        found.keypoints = _in_source_pixels(plan.maths.keypoints(survivors), unmapping)
    return found


def _select(
    plan: Plan, heads: Heads, logits: bool, unmapping: Unmapping
) -> tuple[Candidates, Floats, Unit]:
    """The detections, their boxes in model pixels, and the unit that those were read in.

    Greedy NMS needs only the best candidates to find its first top_k. So this starts with some, and
    takes more in the rare case that those run out. The result is that of taking all.
    """
    policy = plan.policy
    top_k = plan.options.top_k
    limit = plan.first_limit
    while True:
        candidates = _scan(plan, heads, logits, limit)
        are_all = candidates.count < limit or policy.proposals_per_level
        unit = plan.evidence.box_unit(heads) if candidates.count else "pixels"
        survivors = Survivors(plan.reader, heads, candidates, logits, unit)
        boxes = plan.maths.boxes(survivors)
        if verdict := candidates.survey(boxes, plan.box_rules):
            raise _contradictions.box_error(verdict, plan.match, plan.options.model_size)
        if policy.clip_to_picture:
            unmapping.clip_in_model(boxes)
        kept = _kept(plan, survivors, candidates, boxes)
        if kept is None:
            if are_all or candidates.count == top_k:
                return candidates.copy(), boxes, unit
        elif are_all or len(kept) == top_k:
            return candidates.take(kept), boxes.take(kept, 1), unit
        limit *= _MORE_CANDIDATES


def _scan(plan: Plan, heads: Heads, logits: bool, limit: int) -> Candidates:
    try:
        per_level = plan.policy.proposals_per_level
        if per_level is None:
            return heads.scan(plan.scans[logits], limit)
        levels = [heads.scan(scan, per_level) for scan in plan.level_scans[logits]]
        return Candidates.merged(levels, plan.reader.first_positions[:-1].tolist())
    except ScoreTooHigh as error:
        raise FormatError(
            f"expected probabilities, found a score above 1.05 at position {error.args[0]}: check "
            "that the type has the model's task (-pose, -seg or -obb), or set `scores='logit'`"
        ) from None
    except BadLabel as error:
        raise _contradictions.label_error(f"row {error.args[0]}", plan.reader) from None


def _kept(
    plan: Plan, survivors: Survivors, candidates: Candidates, boxes: Floats
) -> NDArray[np.intp] | None:
    """The candidates to keep, best first, or None for all of them."""
    if plan.policy.proposals_per_level:
        return _kept_proposals(plan, survivors, candidates, boxes)
    threshold = plan.iou_threshold
    if threshold is None or candidates.count < 2:
        return None
    groups = None if plan.options.agnostic else candidates.class_id
    return suppress(boxes, True, candidates.score, groups, threshold, plan.options.top_k)


def _kept_proposals(
    plan: Plan, survivors: Survivors, candidates: Candidates, boxes: Floats
) -> NDArray[np.intp]:
    large = np.flatnonzero((boxes[2:] - boxes[:2] >= plan.policy.min_side).all(axis=0))
    top_k = plan.options.top_k
    if plan.iou_threshold is None:
        return large[:top_k]
    levels: Ints = survivors.blocks()[large].astype(np.int32)
    score = candidates.score[large]
    return large[suppress(boxes.take(large, 1), True, score, levels, plan.iou_threshold, top_k)]


def _masks(plan: Plan, heads: Heads, chosen: Candidates, xyxy: Floats) -> NDArray[np.uint8]:
    """Each detection's mask, computed for its box and one cell around it."""
    reader = plan.reader
    prototypes = reader.roles["prototypes"]
    width = plan.layout.prototypes.width if plan.layout.prototypes else 1
    cells_per_pixel = sides_of((width, prototypes.cells // width)) / reader.model_sides
    regions = np.floor(xyxy * cells_per_pixel).clip(-2, 2**24) + _MASK_MARGINS
    coefficients = heads.gather(reader.roles["coefficients"], chosen)
    return heads.combine_prototypes(prototypes, width, coefficients, regions.astype(np.int32))


def _in_source_pixels(points: Floats, unmapping: Unmapping) -> Floats:
    """From (points, 3, detections) to (detections, points, 3)."""
    planes = points.transpose(1, 2, 0).copy()
    unmapping.points(planes[:2].reshape(2, -1))
    return np.ascontiguousarray(planes.transpose(1, 2, 0))
