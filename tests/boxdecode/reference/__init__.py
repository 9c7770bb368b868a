"""A slow float64 decoder for every family, and random heads to feed it.

It follows the description of the formats and imports nothing from bbox_codec, so that the two
can only agree by both being right.

To add a layout, write two functions in a module under `families`: one that makes random heads,
and one that reads them into `Cells`. List a `Layout` of them in that module's `LAYOUTS`, and
list a new module below. test_reference.py then runs it through every comparison.
"""

from dataclasses import dataclass

import numpy as np

from . import masks, selection, unmapping
from .families import (
    centernet,
    detr,
    effdet,
    rcnn,
    selected,
    ssd,
    yolo,
    yolov5,
    yolov6,
    yolov8,
    yolox,
)
from .model import Heads, Layout, Model, Request

FAMILIES = [yolo, yolov5, yolov6, yolov8, yolox, detr, ssd, effdet, centernet, rcnn, selected]
LAYOUTS = [layout for family in FAMILIES for layout in family.LAYOUTS]


@dataclass
class Result:
    """Detections in source pixels, best first."""

    xyxy: np.ndarray
    score: np.ndarray
    class_id: np.ndarray
    level: np.ndarray
    anchor: np.ndarray
    placement: unmapping.Placement
    keypoints: np.ndarray | None = None
    obb: np.ndarray | None = None
    masks: np.ndarray | None = None


def decode(layout: Layout, heads: Heads, model: Model, request: Request) -> Result:
    """Raises `selection.TooClose` where float32 could fairly give another answer."""
    resize = request.resize or layout.resize
    placement = request.placement or unmapping.fit(request.source_size, model.size, resize)

    cells = layout.read(heads, model)
    if layout.policy.clips_first:
        cells.xyxy = unmapping.clip_to_picture(cells.xyxy, placement, request.source_size)

    chosen = selection.select(cells, layout.policy, request)
    rows = [candidate.cell for candidate in chosen]
    result = Result(
        xyxy=unmapping.boxes_to_source(cells.xyxy[rows], placement, request.source_size),
        score=np.array([candidate.score for candidate in chosen]),
        class_id=np.array([candidate.class_id for candidate in chosen], int),
        level=cells.level[rows],
        anchor=cells.anchor[rows],
        placement=placement,
    )

    if cells.keypoints is not None:
        points = cells.keypoints[rows]
        result.keypoints = unmapping.keypoints_to_source(points, placement, request.source_size)
    if cells.obb is not None:
        result.obb = unmapping.rotated_to_source(cells.obb[rows], placement)
        result.xyxy = unmapping.clamped_hulls(result.obb, request.source_size)
    if cells.coefficients is not None:
        result.masks = masks.combine(cells.coefficients[rows], heads["prototypes"][0])
    return result
