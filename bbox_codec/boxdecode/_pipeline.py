"""The steps that every family shares: scan, box maths, NMS, and back to the source's pixels."""

import numpy as np
from numpy.typing import NDArray

from .._native.candidates import ROTATED_PLANES, Candidates, ImplausibleBoxes, Selected
from .._native.heads import Array, BadLabel, Heads, ScoreTooHigh
from .._native.nms import suppress
from ..detections import Detections, adopt
from ..errors import FormatError
from ..geometry import Floats
from ..geometry.unmapping import Unmapping
from . import _contradictions
from ._evidence import most_like_classes
from ._plan import Plan
from ._survivors import Survivors

_MORE_CANDIDATES = 16
_MASK_MARGINS = np.array([-1, -1, 2, 2], np.float32)  # a cell around the box, rounded out


def open_frame(plans: list[Plan], arrays: list[Array]) -> tuple[Plan, Heads]:
    """The plan that the values bear out, and the heads as it reads them."""
    plan = plans[0]
    heads = plan.open_heads(arrays)
    if len(plans) > 1:
        plan = plans[most_like_classes([choice.evidence for choice in plans], heads) or 0]
    if not plan.is_confirmed:
        with np.errstate(all="ignore"):
            plan.is_confirmed = _contradictions.check_frame(
                plan.reader, plan.match, plan.evidence, heads
            )
    return plan, heads


def decode(plans: list[Plan], arrays: list[Array], unmapping: Unmapping) -> Detections:
    """Call it without float warnings: what overflows is refused as not finite."""
    plan, heads = open_frame(plans, arrays)
    logits = plan.evidence.are_logits(heads)
    select = _select_proposals if plan.proposals_per_level else _select
    try:
        selected = select(plan, heads, logits, unmapping)
    except ScoreTooHigh as error:
        raise FormatError(
            f"expected probabilities, found a score above 1.05 at position {error.args[0]}: check "
            "that the type has the model's task (-pose, -seg or -obb), or set `scores='logit'`"
        ) from None
    except BadLabel as error:
        raise _contradictions.label_error(f"row {error.args[0]}", plan.reader) from None
    except ImplausibleBoxes as error:
        model_size = plan.options.model_size
        raise _contradictions.box_error(error.args[0], plan.match, model_size) from None

    boxes, score, class_id, _ = selected
    masks = _masks(plan, heads, Candidates.kept(selected), boxes) if plan.has_masks else None
    if plan.is_rotated:
        planes = boxes.reshape(-1, ROTATED_PLANES).T.copy()
        found = adopt(unmapping.rotated(planes).T, score, class_id, unmapping.size)
        found.obb = planes.T
    else:
        found = adopt(unmapping.boxes(boxes), score, class_id, unmapping.size)
    found.placement = unmapping.placement
    found.model_size = plan.options.model_size
    found.names = plan.options.names  # type: ignore[assignment]  # checked into a dict by id
    if masks is not None:
        found.masks = masks
    if plan.points_of:
        chosen = Candidates.kept(selected)
        unit = plan.evidence.point_unit(heads) if chosen.count else "pixels"
        points = plan.points_of(Survivors(plan.reader, heads, chosen, logits, unit))
        found.keypoints = unmapping.points(points)
    return found


def _select(plan: Plan, heads: Heads, logits: bool, unmapping: Unmapping) -> Selected:
    """The detections, with their boxes in model pixels.

    Greedy NMS needs only the best candidates to find its first top_k. So this starts with some, and
    takes more in the rare case that those run out. The result is that of taking all.
    """
    limit = plan.first_limit
    while True:
        candidates = heads.scan(plan.scans[logits], limit)
        boxes = _boxes(plan, heads, candidates, logits, unmapping)
        selected = candidates.select(boxes, plan.selector)
        if candidates.count < limit or Candidates.kept(selected).count == plan.options.top_k:
            return selected
        limit *= _MORE_CANDIDATES


def _select_proposals(plan: Plan, heads: Heads, logits: bool, unmapping: Unmapping) -> Selected:
    candidates = _best_of_each_level(plan, heads, logits, plan.proposals_per_level)
    boxes = _boxes(plan, heads, candidates, logits, unmapping)
    kept = _kept_proposals(plan, candidates, boxes)
    return candidates.take(kept).select(boxes.take(kept, 1), plan.selector)


def _boxes(
    plan: Plan, heads: Heads, candidates: Candidates, logits: bool, unmapping: Unmapping
) -> Floats:
    """Planes in model pixels, as NMS must see them."""
    unit = plan.evidence.box_unit(heads) if candidates.count else "pixels"
    boxes = plan.boxes_of(Survivors(plan.reader, heads, candidates, logits, unit))
    if plan.clips_to_picture:
        candidates.require_finite(boxes)
        unmapping.clip_in_model(boxes)
    return boxes


def _best_of_each_level(plan: Plan, heads: Heads, logits: bool, limit: int) -> Candidates:
    candidates = heads.scan(plan.scans[logits], limit + 1)
    if candidates.count <= limit:  # so no level has too many
        return candidates
    levels = [heads.scan(scan, limit) for scan in plan.level_scans[logits]]
    return Candidates.merged(levels, plan.reader.first_positions[:-1].tolist())


def _kept_proposals(plan: Plan, candidates: Candidates, boxes: Floats) -> NDArray[np.intp]:
    """NMS within each level, of the boxes that clipping has left an area."""
    has_side = boxes[2:] - boxes[:2] >= plan.policy.min_side
    large: NDArray[np.intp] = (has_side[0] & has_side[1]).nonzero()[0]
    if plan.iou_threshold is None:
        return large
    ends = plan.reader.first_positions[1:]
    levels = ends.searchsorted(candidates.position[large], "right").astype(np.int32)
    score = candidates.score[large]
    top_k = plan.options.top_k
    return large[suppress(boxes.take(large, 1), True, score, levels, plan.iou_threshold, top_k)]


def _masks(plan: Plan, heads: Heads, chosen: Candidates, boxes: Floats) -> NDArray[np.uint8]:
    """Each detection's mask, computed for its box and one cell around it."""
    roles = plan.reader.roles
    width = plan.layout.prototypes.width if plan.layout.prototypes else 1
    regions = np.floor(boxes.reshape(-1, 4) * plan.mask_cells_per_pixel)
    regions += _MASK_MARGINS
    regions = np.minimum(np.maximum(regions, 0), 2**24)
    coefficients = heads.gather(roles["coefficients"], chosen)
    return heads.combine_prototypes(roles["prototypes"], width, coefficients, regions.T)
