"""YOLOv8 and its successors: no anchors, and distances from a cell's centre to the box's sides."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...geometry import Floats
from .._heads import Head
from .._layout import (
    Block,
    Family,
    Layout,
    as_table,
    assign_roles,
    cell_count,
    exported,
    grids_text,
    levels,
)
from .._options import Options
from .._survivors import Survivors, sigmoid
from ._shared import PROTOTYPES, decoded_boxes, decoded_planes, segmenting

_BINS = np.arange(16, dtype=np.float32)
_END_TO_END_ROWS = 300


@dataclass(frozen=True)
class _Variant:
    task: str
    distributions: bool  # each distance is a softmax over 16 bins; YOLO26 gives it directly
    end_to_end: bool  # trained to need no NMS

    @property
    def box_depth(self) -> int:
        return 4 * len(_BINS) if self.distributions else 4

    def extras(self, options: Options) -> dict[str, int]:
        pose = {"keypoints": 3 * options.num_keypoints}
        return {"": {}, "-seg": {"coefficients": PROTOTYPES}, "-pose": pose, "-obb": {"angle": 1}}[
            self.task
        ]

    def layouts(self, heads: list[Head], options: Options, channels: str) -> Iterator[Layout]:
        extras, rotated, pose = self.extras(options), self.task == "-obb", self.task == "-pose"
        if blocks := levels(
            heads, options, channels, {"box": self.box_depth, "class": None, **extras}
        ):
            nms = not self.end_to_end or options.iou_threshold is not None
            boxes, points = (
                self._rotated if rotated else self._upright,
                self._keypoints if pose else None,
            )
            yield Layout("per level", channels, blocks, boxes, points, nms=nms, every_class=not nms)
        decoded_points = _decoded_keypoints if pose else None
        if blocks := exported(heads, options, channels, {"box": 4, "class": None, **extras}):
            maths = _decoded_rotated if rotated else decoded_boxes
            yield Layout("exported", channels, blocks, maths, decoded_points, activated=True)
        if self.end_to_end and (blocks := _end_to_end(heads, options, extras)):
            maths = _decoded_rotated if rotated else decoded_planes
            yield Layout(
                "end to end", "last", blocks, maths, decoded_points, activated=True, nms=False
            )

    def expected(self, options: Options) -> str:
        extra = "".join(f" + {depth}" for depth in self.extras(options).values())
        return (
            f"for each grid ({grids_text(options)}) depths {self.box_depth} + nc{extra}, apart or "
            f"joined; or [1, 4 + nc{extra}, {cell_count(options)}]"
        ) + (f"; or [1, {_END_TO_END_ROWS}, 6{extra}]" if self.end_to_end else "")

    def _distances(self, found: Survivors) -> Floats:
        """Planes of left, top, right and bottom, in cells."""
        values = found.read("box")
        if not self.distributions:
            return values
        weights = values.reshape(4, len(_BINS), found.count)
        weights -= weights.max(axis=1, keepdims=True)
        np.exp(weights, out=weights)
        distances: Floats = _BINS @ weights / weights.sum(axis=1)
        return distances

    def _upright(self, found: Survivors) -> Floats:
        distances, (cell, stride) = self._distances(found), found.cells()
        cell += 0.5
        return np.concatenate([cell - distances[:2], cell + distances[2:]]) * stride

    def _rotated(self, found: Survivors) -> Floats:
        distances, (cell, stride), angle = (
            self._distances(found),
            found.cells(),
            found.read("angle"),
        )
        if (found.options.angle or ("sigmoid" if self.distributions else "raw")) == "sigmoid":
            angle = (sigmoid(angle) - 0.25) * np.pi
        (x, y), cos, sin = (distances[2:] - distances[:2]) / 2, np.cos(angle), np.sin(angle)
        centre = cell + 0.5 + np.concatenate([x * cos - y * sin, x * sin + y * cos])
        return np.concatenate([centre * stride, (distances[:2] + distances[2:]) * stride, angle])

    def _keypoints(self, found: Survivors) -> Floats:
        points, (cell, stride) = _points(found), found.cells()
        offsets = 2 * points[:, :2] if self.distributions else points[:, :2] + 0.5
        points[:, :2], points[:, 2] = (offsets + cell) * stride, sigmoid(points[:, 2])
        return points


def _end_to_end(heads: list[Head], options: Options, extras: dict[str, int]) -> list[Block]:
    table = as_table(heads[0], "last") if len(heads) == 1 else None
    if table is None or table.cells == cell_count(options) > _END_TO_END_ROWS:
        return []
    roles = assign_roles([table], {"box": 4, "class": 1, "label": 1, **extras})
    return [Block(roles)] if roles else []


def _points(found: Survivors) -> Floats:
    return found.read("keypoints").reshape(found.options.num_keypoints, 3, found.count)


def _decoded_keypoints(found: Survivors) -> Floats:
    points = _points(found)
    if found.is_normalized("keypoints"):
        points[:, :2] *= found.model_sides()[:2]
    return points


def _decoded_rotated(found: Survivors) -> Floats:
    return np.concatenate([decoded_planes(found), found.read("angle")])


def _family(name: str, task: str) -> Family:
    variant = _Variant(
        task, distributions=name != "yolo26", end_to_end=name in ("yolov10", "yolo26")
    )
    family = Family(variant.layouts, variant.expected)
    return segmenting(family) if task == "-seg" else family


TYPES = {
    name + task: _family(name, task)
    for name in ("yolov8", "yolov9", "yolov10", "yolo11", "yolo26")
    for task in (("", "-seg") if name in ("yolov9", "yolov10") else ("", "-seg", "-pose", "-obb"))
}
