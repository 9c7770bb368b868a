"""Which task a set's rows are for. Polygons, rotated boxes and poses can have the same length."""

import numpy as np
from numpy.typing import NDArray

from ....annotations import Annotations
from ....geometry import Floats
from ....geometry.polygons import lengths_of
from ..._index import Task

_MOST = 0.9
_FEWEST_ROWS = 3  # to speak of most
_MARGIN = 0.05  # of a box, by which its keypoints may overhang
_ROUNDING = 0.02  # of a rotated box's size


def task_of(objects: Annotations, stated: str | None) -> Task:
    if objects.keypoints is not None:
        return "pose"
    if objects.polygons is None:
        return "detect"
    values = _as_one_table(objects)
    has_four_corners = values is not None and values.shape[1] == 8
    if values is not None and has_four_corners and stated != "segment":
        look_rotated = _are_parallelograms(values).mean() >= _MOST and _any_is_tilted(values)
        return "obb" if stated == "obb" or look_rotated else "segment"
    return "segment"


def look_like_poses(objects: Annotations) -> bool:
    """Whether rows that were read as polygons are more likely a box and its keypoints."""
    values = _as_one_table(objects)
    if values is None or len(values) < _FEWEST_ROWS:
        return False
    box = values[:, :4]
    points = values[:, 4:]
    if points.shape[1] % 3 == 0 and np.isin(points[:, 2::3], (0, 1, 2)).all():
        return True
    xy = points.reshape(len(values), -1, 2)
    is_labelled = (xy > 0).all(axis=2, keepdims=True)
    offsets = np.where(is_labelled, (xy - box[:, None, :2]) / (box[:, None, 2:] + 1e-9), 0)
    are_in_the_box = (abs(offsets) <= 0.5 + _MARGIN).all(axis=(1, 2))
    # A polygon's first point is on its edge, and a box's centre is among its keypoints.
    surround_the_centre = ((offsets.min(axis=1) < 0) & (offsets.max(axis=1) > 0)).all(axis=1)
    box_is_in_the_picture = (abs(box[:, :2] - 0.5) + box[:, 2:] / 2 <= 0.51).all(axis=1)
    is_likely = are_in_the_box & box_is_in_the_picture
    return bool(is_likely.mean() >= _MOST and surround_the_centre.mean() >= 0.75)


def _as_one_table(objects: Annotations) -> Floats | None:
    """The numbers after each class, if every row is a polygon of one length."""
    if objects.polygons is None:
        return None
    lengths = lengths_of(objects.polygons.point_starts())
    if not len(lengths) or (lengths != lengths[0]).any():
        return None
    return objects.polygons.points.reshape(len(lengths), -1).astype(np.float32)


def _any_is_tilted(values: Floats) -> bool:
    """Converters write boxes as upright rectangles in sets of polygons."""
    first_sides = abs(values[:, 2:4] - values[:, :2])
    return bool(first_sides.min(axis=1).any())


def _are_parallelograms(values: Floats) -> NDArray[np.bool_]:
    """Unlike right angles, that holds whatever the picture's size."""
    corners = values.reshape(-1, 4, 2)
    skew = abs(corners[:, 0] + corners[:, 2] - corners[:, 1] - corners[:, 3]).max(axis=1)
    size = np.ptp(corners, axis=1).max(axis=1)
    are_even: NDArray[np.bool_] = skew <= _ROUNDING * size
    return are_even
