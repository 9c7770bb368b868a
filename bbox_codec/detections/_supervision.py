"""How the supervision library spells our results."""

from operator import attrgetter
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..geometry import Floats, obb_corners
from ._table import BoxTable, Names, names_by_id

if TYPE_CHECKING:
    import supervision

# The keys of its `data` that its annotators and `KeyPoints.from_detections` read.
_NAMES = "class_name"
_CORNERS = "xyxyxyxy"
_POINTS = "keypoints_xy"
_VISIBILITY = "keypoints_confidence"

_their_fields = attrgetter("xyxy", "mask", "tracker_id", "data")


def to_theirs(
    found: BoxTable, masks: NDArray[np.bool_] | None, names: Names | None
) -> "supervision.Detections":
    import supervision

    data: dict[str, Any] = {}
    if names is not None:
        known = names_by_id(names)
        data[_NAMES] = np.array([known.get(i, str(i)) for i in found.class_id.tolist()], str)
    if found.obb is not None:
        data[_CORNERS] = np.ascontiguousarray(obb_corners(found.obb))
    if found.keypoints is not None:
        data[_POINTS] = found.keypoints[..., :2].copy()
        data[_VISIBILITY] = found.keypoints[..., 2].copy()
    return supervision.Detections(
        xyxy=found.xyxy.copy(),
        mask=masks,
        confidence=found.score.copy(),
        class_id=found.class_id.astype(int),
        tracker_id=None if found.track_id is None else found.track_id.copy(),
        data=data,
    )


def masks_in(theirs: "supervision.Detections") -> NDArray[np.uint8] | None:
    try:
        _their_fields(theirs)
    except AttributeError:
        found = type(theirs).__name__
        raise TypeError(f"expected supervision's Detections, found {found}") from None
    if theirs.mask is None:
        return None
    return np.asarray(theirs.mask).astype(np.bool_, copy=False) * np.uint8(255)


def arguments_in(theirs: "supervision.Detections") -> dict[str, Any]:
    """Those of our constructor, but for the masks and the size."""
    count = len(theirs.xyxy)
    class_id = np.zeros(count, np.int32) if theirs.class_id is None else theirs.class_id
    arguments = {
        "xyxy": theirs.xyxy,
        "score": np.ones(count) if theirs.confidence is None else theirs.confidence,
        "class_id": class_id,
        "track_id": theirs.tracker_id,
    }
    data = theirs.data
    if _NAMES in data:
        arguments["names"] = dict(zip(class_id.tolist(), map(str, data[_NAMES])))
    if _CORNERS in data:
        arguments["obb"] = _rotated_boxes(np.reshape(data[_CORNERS], (count, 4, 2)))
    if _POINTS in data:
        # Its own reader knows the layouts in which points are padded or out of order.
        arguments["keypoints"] = _keypoints(theirs)
    return arguments


def _keypoints(theirs: "supervision.Detections") -> Floats:
    import supervision

    points = supervision.KeyPoints.from_detections(theirs)
    visibility = points.keypoint_confidence
    if visibility is None:
        visibility = np.ones(points.xy.shape[:2]) if points.visible is None else points.visible
    return np.dstack([points.xy, visibility]).astype(np.float32)


def _rotated_boxes(corners: NDArray[Any]) -> NDArray[np.float64]:
    """The inverse of `obb_corners`. The angle is that of the first side, from -pi to pi."""
    first, second, third, _ = corners.astype(np.float64).transpose(1, 2, 0)
    along = second - first
    across = third - second
    centre = (first + third) / 2
    angle = np.arctan2(along[1], along[0])
    return np.column_stack([*centre, np.hypot(*along), np.hypot(*across), angle])
