"""Maths and layout that several families have in common."""

from collections.abc import Callable, Sequence

import numpy as np

from ...geometry import Floats
from ...geometry.planes import cxcywh_to_xyxy
from .._family import Maths
from .._layout import Anchors, Block
from .._survivors import Grid, Survivors, Unit

EITHER_UNIT: tuple[Unit, ...] = ("pixels", "normalized")
_SWAPPED_AXES = np.array([1, 0, 3, 2])


def placed(planes: Floats, constants: Floats) -> Floats:
    """Corners, from planes of shifts and sizes. `constants` has their four scales and an origin."""
    planes *= constants[:4]
    centre = planes[:2]
    centre += constants[4:]
    cxcywh_to_xyxy(planes)
    return planes


def with_exponential_sizes(planes: Floats) -> Floats:
    sizes = planes[2:]
    np.exp(sizes, sizes)
    return planes


def columns_first(planes: Floats) -> Floats:
    """From TensorFlow's order, in which y comes before x."""
    return planes.take(_SWAPPED_AXES, 0)


def in_cells(grid: Grid) -> list[Floats]:
    """For shifts from a cell's corner, and sizes, that are both in cells."""
    return [grid.stride, grid.stride, grid.cell * grid.stride]


def _outwards(grid: Grid) -> list[Floats]:
    centre = (grid.cell + 0.5) * grid.stride
    return [-grid.stride, grid.stride, centre, centre]


def around_cells(found: Survivors, distances: Floats) -> Floats:
    """Corners, from each cell's centre and its distances to the four sides in cells."""
    constants = found.constants(_outwards)
    distances *= constants[:4]
    distances += constants[4:]
    return distances


def in_pixels(found: Survivors) -> Floats:
    """The box role of an output that the graph has decoded."""
    planes = found.read("box")
    if found.unit == "normalized":
        planes *= found.model_sides
    return planes


def from_centres(found: Survivors) -> Floats:
    planes = in_pixels(found)
    cxcywh_to_xyxy(planes)
    return planes


def points_of(found: Survivors) -> Floats:
    """The keypoints role as (points, 2 or 3, survivors)."""
    values = found.read("keypoints")
    count = found.options.num_keypoints
    return values.reshape(count, len(values) // count, found.count)


def with_visibility(points: Floats, certain: float = 1) -> Floats:
    """A model without it says that every point is there."""
    if points.shape[1] == 3:
        return points
    return np.concatenate([points, np.full_like(points[:, :1], certain)], axis=1)


def decoded_keypoints(found: Survivors) -> Floats:
    points = points_of(found)
    if found.unit == "normalized":
        points[:, :2] *= found.model_sides[:2]
    return with_visibility(points)


def _decoded_rotated(found: Survivors) -> Floats:
    return np.concatenate([in_pixels(found), found.read("angle")])


DECODED_CENTRES = Maths(from_centres, None, "probability", EITHER_UNIT, "cxcywh")
DECODED_CORNERS = Maths(in_pixels, None, "probability", EITHER_UNIT, "xyxy")
DECODED_ROTATED = DECODED_CENTRES._replace(boxes=_decoded_rotated)


def with_slots(
    blocks: list[Block],
    anchors: Anchors | None,
    usual: Callable[[int], Sequence[tuple[float, float]]],
) -> list[Block]:
    """Gives each level its anchors, all of which share each cell's channels."""
    anchors = anchors or [usual(block.stride) for block in blocks]
    if len(anchors) != len(blocks):
        return []
    if any(block.fields["class"].channels % len(anchors[0]) for block in blocks):
        return []
    return [block._replace(anchors=sizes) for block, sizes in zip(blocks, anchors)]
