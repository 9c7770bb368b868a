"""The annotations of a set's files as one table of objects."""

from itertools import chain
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from .... import annotations, geometry
from ....annotations import FRACTIONS, Annotations
from ....geometry.polygons import Polygons
from ..._index import FARTHEST
from ._outlines import Outlines, any_outline, is_outline
from ._schema import Annotation

_MOST_KEYPOINT_VALUES = 2**28  # in the table, where every object has room for the most points

Faults = dict[int, str]  # what is wrong, by row


def objects_of(
    entries: list[Annotation], class_id: NDArray[Any], outlines: Outlines
) -> tuple[Annotations, Faults]:
    """In fractions of their pictures."""
    faults: Faults = {}
    xyxy = _boxes(entries, outlines, faults)
    crowd = np.array([entry.iscrowd for entry in entries], np.bool_)
    objects = annotations.adopt(xyxy, class_id.astype(np.int32), FRACTIONS, crowd=crowd)
    if [entry for entry in entries if entry.attributes]:
        _apply_cvat_attributes(objects, entries, outlines)
    objects.xyxy /= np.tile(outlines.sizes, 2)
    if [entry for entry in entries if entry.keypoints]:
        objects.keypoints = _keypoints(entries, faults)
        objects.keypoints[..., :2] /= outlines.sizes[:, None]
    return objects, faults


def _boxes(entries: list[Annotation], outlines: Outlines, faults: Faults) -> NDArray[np.float64]:
    written = [entry.bbox or () for entry in entries]
    odd_rows = (
        []
        if set(map(len, written)) == {4}
        else [i for i, box in enumerate(written) if len(box) != 4]
    )
    for row in odd_rows:
        if written[row] or not is_outline(entries[row].segmentation):
            faults[row] = f"expected a bbox of four numbers, found {list(written[row][:8])}"
        written[row] = (0, 0, 0, 0) if row in faults else _box_of_outline(row, outlines)
    boxes = np.fromiter(chain.from_iterable(written), np.float64, 4 * len(written)).reshape(-1, 4)
    left, top, width, height = boxes.T
    is_sound = (abs(left) + abs(top) + width + height < FARTHEST) & (width >= 0) & (height >= 0)
    for row in np.flatnonzero(~is_sound).tolist():
        faults[row] = f"expected a bbox of left, top, width and height, found {boxes[row].tolist()}"
    boxes[~is_sound] = 0
    width += left
    height += top
    return boxes


def _box_of_outline(row: int, outlines: Outlines) -> tuple[float, ...]:
    polygons, masks = outlines.at(np.array([row]))
    table = annotations.adopt(
        np.zeros((1, 4)), np.zeros(1, np.int32), FRACTIONS, polygons=polygons, run_lengths=masks
    )
    x1, y1, x2, y2 = annotations.traced_outlines(table).bounds()[0] * np.tile(
        outlines.sizes[row], 2
    )
    return x1, y1, x2 - x1, y2 - y1


def _keypoints(entries: list[Annotation], faults: Faults) -> NDArray[np.float64]:
    lists = [entry.keypoints or [] for entry in entries]
    room = _MOST_KEYPOINT_VALUES // len(lists)
    for row, values in enumerate(lists):
        if len(values) % 3 or len(values) > room:
            expected = f"x, y and v for each of at most {room // 3} keypoints"
            faults[row] = f"expected {expected}, found {len(values)} numbers"
            lists[row] = []
    lengths = np.fromiter(map(len, lists), np.intp, len(lists))
    table = np.zeros((len(lists), max(lengths.max(), 3)))
    table[np.arange(table.shape[1]) < lengths[:, None]] = np.fromiter(
        chain.from_iterable(lists), float
    )
    for row in np.flatnonzero(~(abs(table) < FARTHEST).all(axis=1)).tolist():
        faults[row] = "expected keypoints in pixels, found a huge number or NaN"
    points = table.reshape(len(lists), -1, 3)
    points[points[..., 2] <= 0] = 0
    return points


def _apply_cvat_attributes(
    objects: Annotations, entries: list[Annotation], outlines: Outlines
) -> None:
    """CVAT calls every brush mask a crowd, and gives a rotated box as it was before its turn."""
    degrees = np.zeros(len(entries))
    for row, entry in enumerate(entries):
        attributes = msgspec.json.decode(entry.attributes) if entry.attributes else None
        if not isinstance(attributes, dict):
            continue
        has_outline = is_outline(entry.segmentation)
        if "occluded" in attributes and has_outline:
            objects.crowd[row] = False
        rotation = attributes.get("rotation")
        if isinstance(rotation, (int, float)) and abs(rotation) < FARTHEST and not has_outline:
            degrees[row] = rotation
    if degrees.any():
        _rotate(objects, np.radians(degrees), outlines)


def _rotate(objects: Annotations, radians: NDArray[np.float64], outlines: Outlines) -> None:
    centred = geometry.convert(objects.xyxy, "xyxy", "cxcywh")
    corners = geometry.obb_corners(np.column_stack([centred, radians])).astype(np.float64)
    rows = np.flatnonzero(radians)
    objects.xyxy[rows] = Polygons.of_corners(corners[rows]).bounds()
    if any_outline(outlines.texts):
        for row in rows.tolist():
            outlines.texts[row] = msgspec.Raw(msgspec.json.encode([corners[row].ravel().tolist()]))
    else:
        objects.polygons = Polygons.of_corners(corners / outlines.sizes[:, None])
        objects.is_rotated = True
