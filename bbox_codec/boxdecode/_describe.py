"""Every decision about a frame's heads, in words."""

from .._native.heads import BFLOAT16, Array, Heads
from ._evidence import most_like_classes
from ._plan import Plan

_UNITS = {
    "cells": "relative to cells or anchors",
    "pixels": "pixels",
    "normalized": "normalized",
    "logits": "logits of normalized",
}


def describe(
    plan: Plan, heads: Heads, arrays: list[Array], resize: str, choices: list[Plan]
) -> str:
    options = plan.options
    layout = plan.layout
    strides = layout.strides or sorted({block.stride for block in layout.blocks} - {0})
    logits = plan.evidence.are_logits(heads)
    facts = {
        "type": "{} at {}x{}".format(options.decode_type, *options.model_size),
        "layout": f"{layout.form}, channels {layout.channels}",
        "strides": ", ".join(map(str, strides)),
        "rows": "" if heads.rows is None else f"{heads.rows} in use",
        "classes": str(layout.num_classes or "numbered in each row"),
        "order": _order(choices, heads) if len(choices) > 1 else "",
        "scores": _scores(plan, logits),
        "coords": _coords(plan, heads),
        "keypoints": _keypoints(plan, heads),
        "selection": _selection(plan),
        "NMS": _nms(plan),
        "resize": resize,
    }
    for number, array in enumerate(arrays):
        dtype = "bfloat16" if array.dtype == BFLOAT16 else array.dtype
        facts[f"head {number}"] = f"{dtype} {list(array.shape)}: {_roles_in(number, plan)}"
    return "\n".join(f"{name:10} {fact}" for name, fact in facts.items() if fact)


def _why(stated: object, is_open: bool) -> str:
    if stated:
        return " (as set)"
    return " (from most cells' values)" if is_open else " (by the layout)"


def _order(choices: list[Plan], heads: Heads) -> str:
    if most_like_classes([choice.evidence for choice in choices], heads) is not None:
        return "of the heads of equal shape, the class head is the one that looks like scores"
    return "heads of equal shape are taken in their usual order, as none looks like scores"


def _scores(plan: Plan, logits: bool) -> str:
    scoring = plan.maths.scoring
    kind = "probabilities"
    if logits:
        kind = "logits for a softmax" if scoring == "softmax" else "logits"
    return kind + _why(plan.options.scores, scoring != "probability")


def _coords(plan: Plan, heads: Heads) -> str:
    units = plan.maths.units
    stated = plan.options.coords if units != ("cells",) else None
    unit = plan.evidence.box_unit(heads)
    formats = {"xyxy": "corners, ", "cxcywh": "centres and sizes, ", None: ""}
    box_format = "" if unit == "cells" else formats[plan.maths.box_format]
    return box_format + _UNITS[unit] + _why(stated, len(units) > 1)


def _keypoints(plan: Plan, heads: Heads) -> str:
    if not plan.maths.keypoints:
        return ""
    count = plan.options.num_keypoints
    has_visibility = plan.reader.roles["keypoints"].channels == 3 * count
    unit = _UNITS[plan.evidence.point_unit(heads)]
    return f"{count} {'with' if has_visibility else 'without'} visibility, {unit}"


def _selection(plan: Plan) -> str:
    if plan.layout.rows:
        return "the class that each row names"
    return "every class of a cell" if plan.every_class else "best class of a cell"


def _nms(plan: Plan) -> str:
    if plan.iou_threshold is not None:
        scope = "across classes" if plan.options.agnostic else "within a class"
        return f"IoU above {plan.iou_threshold}, {scope}"
    return "none, as the model has done it" if plan.policy.has_had_nms else "none"


def _roles_in(head: int, plan: Plan) -> str:
    rows = plan.layout.rows
    if rows and rows.count_head == head:
        return "count"
    fields = plan.layout.fields_by_role()
    roles = [role for role in fields if any(field.head == head for field in fields[role])]
    if rows:
        roles = ["score" if role == "class" else role for role in roles]
    return ", ".join(roles) or "not needed"
