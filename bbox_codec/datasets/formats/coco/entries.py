"""An index's classes and objects as the entries of a COCO file."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .... import annotations
from ....annotations import RunLengths
from ....geometry import Size, run_lengths
from ....geometry.polygons import lengths_of
from ..._chunks import Chunk
from ..._index import Index

Entry = dict[str, Any]

_DECIMALS = 3


def category_ids(index: Index) -> dict[int, int]:
    """The source's own, if they count from 1: CVAT refuses a 0."""
    own = {
        class_id: id
        for class_id, id in (index.category_ids or {}).items()
        if isinstance(id, int) and id > 0
    }
    return (
        own
        if len(own) == len(index.names)
        else {class_id: class_id + 1 for class_id in index.names}
    )


def categories(index: Index) -> list[Entry]:
    pose: Entry = {}
    if index.objects.keypoints is not None:
        numbers = map(str, range(index.objects.keypoints.shape[1]))
        pose["keypoints"] = list(index.pose.names or numbers)
        pose["skeleton"] = [[a + 1, b + 1] for a, b in index.pose.skeleton]
    ids = category_ids(index)
    return [
        {"id": ids[class_id], "name": name, "supercategory": "", **pose}
        for class_id, name in index.names.items()
    ]


def annotation_entries(
    index: Index, chunk: Chunk, picture_ids: list[int], first_id: int
) -> list[Entry]:
    objects = chunk.objects
    sizes = chunk.sizes()
    boxes = objects.xyxy * np.tile(sizes, 2)
    boxes[:, 2:] -= boxes[:, :2]
    segmentations, areas = _outlines(chunk, boxes[:, 2] * boxes[:, 3])
    if index.areas is not None:
        stated = index.areas[chunk.rows] * sizes.prod(axis=1)
        areas = np.where(np.isfinite(stated), stated, areas)
    ids = category_ids(index)
    columns = {
        "id": range(first_id, first_id + len(objects)),
        "image_id": np.repeat(picture_ids, lengths_of(chunk.starts)).tolist(),
        "category_id": [ids[class_id] for class_id in objects.class_id.tolist()],
        "bbox": _listed(boxes),
        "area": _listed(areas),
        "iscrowd": objects.crowd.astype(int).tolist(),
        "segmentation": segmentations,
    }
    if objects.keypoints is not None:
        columns |= _keypoint_columns(objects.keypoints, sizes)
    return [dict(zip(columns, values)) for values in zip(*columns.values())]


def _listed(values: NDArray[Any]) -> Any:
    return values.round(_DECIMALS).tolist()


def _outlines(
    chunk: Chunk, box_areas: NDArray[np.float64]
) -> tuple[list[Any], NDArray[np.float64]]:
    segmentations: list[Any] = [[]] * len(box_areas)
    areas = box_areas.copy()
    if chunk.objects.polygons is not None:
        polygons = chunk.in_pixels(chunk.objects.polygons)
        values = _listed(polygons.points.ravel())
        parts = [values[start:end] for start, end in pairwise((2 * polygons.part_starts).tolist())]
        segmentations = [
            parts[start:end] for start, end in pairwise(polygons.object_starts.tolist())
        ]
        areas = np.where(polygons.part_counts() > 0, polygons.areas(), areas)
    sizes = chunk.sizes().astype(int).tolist()
    for row, mask in annotations.run_lengths_in(chunk.objects):
        width, height = sizes[row]
        counts = _counts_at(mask, (width, height))
        stored = counts.tolist() if chunk.objects.crowd[row] else run_lengths.pack(counts)
        segmentations[row] = {"size": [height, width], "counts": stored}
        areas[row] = counts[1::2].sum()
    return segmentations, areas


def _counts_at(mask: RunLengths, size: Size) -> run_lengths.Counts:
    return mask.counts if mask.size == size else run_lengths.of_mask(mask.mask(size))


def _keypoint_columns(keypoints: NDArray[Any], sizes: NDArray[np.float64]) -> Entry:
    points = np.empty(keypoints.shape, object)
    points[..., :2] = (keypoints[..., :2] * sizes[:, None]).round(_DECIMALS)
    points[..., 2] = np.ceil(keypoints[..., 2]).astype(int)
    return {
        "keypoints": points.reshape(len(points), 3 * keypoints.shape[1]).tolist(),
        "num_keypoints": (keypoints[..., 2] > 0).sum(axis=1).tolist(),
    }
