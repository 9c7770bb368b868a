"""YOLOv8 and its successors: no anchors, and distances from a cell's centre to the box's sides."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..._native.candidates import mean_bins
from ...geometry import Floats
from .._family import Family, Match, Maths
from .._layout import Head, Layout
from .._matching import Depths, grids_text, levels, split_by_level, tables, usual_cell_count
from .._options import Options
from .._policy import BEST_CLASS_WITH_NMS, Policy
from .._survivors import Grid, Survivors, sigmoid
from ._masks import PROTOTYPES, segmenting
from ._selected import EFFICIENT_NMS, END_TO_END, WITH_NMS, selected
from ._shared import (
    DECODED_CENTRES,
    DECODED_CORNERS,
    DECODED_ROTATED,
    around_cells,
    decoded_keypoints,
    points_of,
    with_visibility,
)

_BINS = 16
# Shapes cannot tell one-to-one heads from one-to-many ones, and this is right for both.
_EITHER_KIND_OF_HEAD = Policy(iou_threshold=0.7, every_class=True, best_class_with_nms=True)


@dataclass(frozen=True)
class _Variant:
    task: str
    has_bins: bool  # each distance is a softmax over 16 bins; YOLO26 gives it directly
    is_one_to_one: bool  # trained to need no NMS

    @property
    def box_depth(self) -> int:
        return 4 * _BINS if self.has_bins else 4

    def extras(self, options: Options, point_depth: int = 3) -> dict[str, int]:
        """The depths of the roles after the classes."""
        by_task = {
            "-seg": {"coefficients": PROTOTYPES},
            "-pose": {"keypoints": point_depth * options.num_keypoints},
            "-obb": {"angle": 1},
        }
        return by_task.get(self.task, {})

    def matches(self, heads: list[Head], options: Options, channels: str) -> Iterator[Match]:
        extras = self.extras(options)
        unselected = list(self._unselected(heads, options, channels, extras))
        choices = [extras]
        if self.task == "-pose":
            choices.append(self.extras(options, 2))
            if options.num_classes:  # only with that do the depths tell that visibility is missing
                unselected += self._unselected(heads, options, channels, choices[1])
        yield from unselected
        # A tiny one-to-one model gives a row for each of its cells, so its rows can fit both.
        if self.is_one_to_one or not _is_a_table(heads, options):
            for depths in choices:
                yield from self._selected(heads, depths)

    def _unselected(
        self, heads: list[Head], options: Options, channels: str, extras: dict[str, int]
    ) -> Iterator[Match]:
        raw: Depths = {"box": self.box_depth, "class": None, **extras}
        maths = self._raw_maths()
        policy = _EITHER_KIND_OF_HEAD if self.is_one_to_one else BEST_CLASS_WITH_NMS
        if blocks := levels(heads, options, channels, raw):
            yield Match(Layout("per level", channels, blocks), maths, policy)
        if self.has_bins and self.task in ("", "-seg"):
            summed: Depths = {"box": self.box_depth, "class": None, "sum": 1, **extras}
            if blocks := levels(heads, options, channels, summed, heads_per_level=len(summed)):
                layout = Layout("per level with sums", channels, blocks)
                yield Match(layout, maths._replace(scoring="probability"), policy)
        # In one table, bins would pass for more classes unless their number is known.
        bins_are_clear = self.has_bins and (len(heads) > 1 or options.num_classes)
        if bins_are_clear and (flat := tables(heads, options, channels, raw)):
            layout = split_by_level(flat, options.model_size)._replace(form="flattened")
            yield Match(layout, maths, policy)
        decoded: Depths = {"box": 4, "class": None, **extras}
        if len(heads) == 1 and (table := tables(heads, options, channels, decoded)):
            yield Match(table, self._decoded_maths(DECODED_CENTRES))

    def _selected(self, heads: list[Head], extras: dict[str, int]) -> Iterator[Match]:
        rows = END_TO_END if self.is_one_to_one else WITH_NMS
        orders = [rows._replace(maths=self._decoded_maths(DECODED_CORNERS)), EFFICIENT_NMS]
        return selected(orders, heads, extras)

    def _raw_maths(self) -> Maths:
        boxes = self._rotated if self.task == "-obb" else self._upright
        return Maths(boxes, self._keypoints if self.task == "-pose" else None)

    def _decoded_maths(self, upright: Maths) -> Maths:
        if self.task == "-obb":
            return DECODED_ROTATED
        return upright._replace(keypoints=decoded_keypoints if self.task == "-pose" else None)

    def expected(self, options: Options) -> str:
        extra = "".join(f" + {depth}" for depth in self.extras(options).values())
        return (
            f"for each grid ({grids_text(options)}) depths {self.box_depth} + nc{extra}, apart or "
            f"joined; or [1, 4 + nc{extra}, {usual_cell_count(options)}]; or [1, N, 6{extra}]"
        )

    def _distances(self, found: Survivors) -> Floats:
        """Planes of left, top, right and bottom, in cells."""
        values = found.read("box")
        return mean_bins(values, _BINS) if self.has_bins else values

    def _upright(self, found: Survivors) -> Floats:
        return around_cells(found, self._distances(found))

    def _rotated(self, found: Survivors) -> Floats:
        distances = self._distances(found)
        (angle,) = found.read("angle")
        usual_angle = "sigmoid" if self.has_bins else "raw"
        if (found.options.angle or usual_angle) == "sigmoid":
            angle = (sigmoid(angle) - 0.25) * np.pi
        near = distances[:2]
        far = distances[2:]
        x, y = far - near
        cos = np.cos(angle)
        sin = np.sin(angle)
        planes = np.empty((5, found.count), np.float32)
        np.subtract(x * cos, y * sin, planes[0])
        np.add(x * sin, y * cos, planes[1])
        np.add(near, far, planes[2:4])
        planes[4] = angle
        constants = found.constants(_half_shifts)
        planes[:4] *= constants[:4]
        planes[:2] += constants[4:]
        return planes

    def _keypoints(self, found: Survivors) -> Floats:
        points = with_visibility(points_of(found), np.inf)
        constants = found.constants(_doubled_points if self.has_bins else _centred_points)
        points *= constants[:3]
        points += constants[3:]
        points[:, 2] = sigmoid(points[:, 2].copy())
        return points


def _half_shifts(grid: Grid) -> list[Floats]:
    return [grid.stride * 0.5, grid.stride, (grid.cell + 0.5) * grid.stride]


def _doubled_points(grid: Grid) -> list[Floats]:
    return _for_points(2 * grid.stride, grid.cell * grid.stride)


def _centred_points(grid: Grid) -> list[Floats]:
    return _for_points(grid.stride, (grid.cell + 0.5) * grid.stride)


def _for_points(scale: Floats, origin: Floats) -> list[Floats]:
    """With a third plane for each, which leaves the visibility as it is."""
    return [scale, np.ones_like(scale[0]), origin, np.zeros_like(origin[0])]


def _is_a_table(heads: list[Head], options: Options) -> bool:
    """Whether one head has a row for each cell, so that it is no selection of them."""
    return len(heads) == 1 and tables(heads, options, "last", {"class": None}) is not None


def _family(name: str, task: str) -> Family:
    variant = _Variant(task, has_bins=name != "yolo26", is_one_to_one=name in ("yolov10", "yolo26"))
    family = Family(variant.matches, variant.expected)
    return segmenting(family) if task == "-seg" else family


_EVERY_TASK = ("", "-seg", "-pose", "-obb")
_TASKS = {
    "yolov8": _EVERY_TASK,
    "yolov9": ("", "-seg"),
    "yolov10": ("", "-seg"),
    "yolo11": _EVERY_TASK,
    "yolo12": _EVERY_TASK,
    "yolo26": _EVERY_TASK,
}
TYPES = {name + task: _family(name, task) for name, tasks in _TASKS.items() for task in tasks}
