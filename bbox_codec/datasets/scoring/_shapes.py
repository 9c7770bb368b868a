"""Which shapes both sides have, and so can be scored."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...detections import Detections
from .._index import Index
from ._scorers import KeypointScorer, MaskScorer, RotatedScorer, Scorer

_COCO_KEYPOINTS = 17  # whose sigmas hotcoco knows


def scorers_for(
    index: Index,
    example: Detections,
    limit: int | None,
    sigmas: Sequence[float] | None,
    notes: list[str],
) -> list[Scorer]:
    """For detections that hold what `example` does. Boxes come first."""

    def both_have(shape: str, is_labelled: bool, found: object) -> bool:
        if is_labelled and found is None:
            notes.append(f"did not score {shape}, which the detections lack")
        if not is_labelled and found is not None:
            notes.append(f"did not score {shape}, which the data set lacks")
        return is_labelled and found is not None

    scorers = [Scorer(index, limit)]
    if both_have("masks", _has_masks(index, example), example.masks):
        scorers.append(MaskScorer(index, limit))
    if both_have("rotated boxes", index.objects.is_rotated, example.obb):
        scorers.append(RotatedScorer(index, limit))
    labelled_points = _point_count(index.objects.keypoints)
    found_points = _point_count(example.keypoints)
    if both_have("keypoints", labelled_points > 0, example.keypoints):
        if found_points == labelled_points:
            scorers.append(KeypointScorer(index, limit, _sigmas(sigmas, found_points, notes)))
        else:
            counts = f"the data set has {labelled_points}, and the detections {found_points}"
            notes.append(f"did not score keypoints: {counts}")
    return scorers


def _has_masks(index: Index, example: Detections) -> bool:
    """COCO's poses have outlines too, which a pose model is not expected to match."""
    has_outlines = index.outlines is not None or index.objects.polygons is not None
    if index.task == "pose":
        return has_outlines and example.masks is not None
    return index.task == "segment"


def _point_count(keypoints: NDArray[Any] | None) -> int:
    return 0 if keypoints is None else keypoints.shape[1]


def _sigmas(given: Sequence[float] | None, count: int, notes: list[str]) -> list[float] | None:
    if given is not None:
        sigmas = np.asarray(given, np.float64)
        if sigmas.shape != (count,) or not (np.isfinite(sigmas) & (sigmas > 0)).all():
            raise ValueError(f"expected {count} positive `keypoint_sigmas`, found {given}")
        return list(sigmas.tolist())
    if count == _COCO_KEYPOINTS:
        return None
    notes.append(f"took each keypoint's sigma to be 1/{count}: `keypoint_sigmas` sets them")
    return [1 / count] * count
