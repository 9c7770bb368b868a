"""Maths and layout that several families have in common."""

from collections.abc import Callable, Sequence

import numpy as np

from ...geometry import Floats
from ...geometry.planes import cxcywh_to_xyxy
from .._family import Maths
from .._layout import Anchors, Block
from .._survivors import Survivors, Unit

EITHER_UNIT: tuple[Unit, ...] = ("pixels", "normalized")


def corners(centre: Floats, size: Floats) -> Floats:
    planes = np.concatenate([centre, size])
    cxcywh_to_xyxy(planes)
    return planes


def around_cells(found: Survivors, distances: Floats) -> Floats:
    """Corners, from each cell's centre and its distances to the four sides in cells."""
    cell, stride = found.cells()
    cell += 0.5
    near = distances[:2]
    np.subtract(cell, near, near)
    distances[2:] += cell
    distances *= stride
    return distances


def in_pixels(found: Survivors) -> Floats:
    """The box role of an output that the graph has decoded."""
    planes = found.read("box")
    if found.box_unit == "normalized":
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


def with_visibility(points: Floats) -> Floats:
    """A model without it says that every point is there."""
    if points.shape[1] == 3:
        return points
    return np.concatenate([points, np.ones_like(points[:, :1])], axis=1)


def decoded_keypoints(found: Survivors) -> Floats:
    points = points_of(found)
    if found.point_unit == "normalized":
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
