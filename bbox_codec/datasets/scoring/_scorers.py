"""Hands each shape to hotcoco, which keeps only the matches, and reads the scores back."""

from collections import Counter
from typing import Any, ClassVar, NamedTuple

import hotcoco
import numpy as np
from numpy.typing import NDArray

from ...detections import Detections, mask_crops
from ...geometry import Size, convert, rings, run_lengths
from .._chunks import Chunk
from .._index import Index
from ..formats.coco.entries import Entry, categories, category_ids
from ._results import ClassScores, Scores, Shape

_NO_SIZE = -1  # outside every range of areas, which makes COCO's rules ignore an object
_BODY_IN_BOX = 0.53  # the customary share of its box that a body covers
_FEWEST_POLYGON_VALUES = 6
_AT_50 = 0  # among the overlaps 0.5, 0.55 and so on
_AT_75 = 5
_DECIMALS = 10


class Frame(NamedTuple):
    """One picture's detections, of the classes that the data set has."""

    picture_id: int
    size: Size
    found: Detections
    category_ids: NDArray[np.int64]


class Scorer:
    """Scores upright boxes. A subclass says how another shape differs."""

    shape: ClassVar[Shape] = "boxes"
    iou_type: ClassVar[str] = "bbox"

    def __init__(self, index: Index, limit: int | None, sigmas: list[float] | None = None) -> None:
        params = hotcoco.Params(self.iou_type)
        self._index = index
        self._limit = limit or max(params.max_dets)
        params.max_dets = [self._limit]
        if sigmas is not None:
            params.kpt_oks_sigmas = sigmas
        self._matcher = hotcoco.StreamingEval(categories(index), self.iou_type, params=params)
        self._waiting: list[Any] = []
        self._object_counts: Counter[int] = Counter()
        self._most_of_a_kind = 0

    def add(self, frame: Frame) -> None:
        """Keeps a picture's detections until `match`, in a form that is small."""
        found = frame.found
        rows = np.empty((len(found), 7))
        rows[:, 0] = frame.picture_id
        rows[:, 1:5] = convert(found.xyxy, "xyxy", "xywh")
        rows[:, 5] = found.score
        rows[:, 6] = frame.category_ids
        self._waiting.append(rows)

    def match(self, pictures: list[Entry], chunk: Chunk, entries: list[Entry]) -> None:
        """Compares the waiting detections with their pictures' objects."""
        objects = self._objects(chunk, entries)
        difficult = chunk.objects.difficult.tolist()
        counted = [
            each for each, flag in zip(objects, difficult) if not flag and self._counts(each)
        ]
        self._object_counts.update(each["category_id"] for each in counted)
        kinds = Counter(map(_kind_of, counted))
        self._most_of_a_kind = max(self._most_of_a_kind, *kinds.values(), 0)
        if any(difficult):
            objects = self._ignoring(objects, difficult)
        self._matcher.update(pictures, objects, self._detections())
        self._waiting = []

    def scores(self) -> Scores | None:
        """None if there was nothing to find."""
        if not self._object_counts:
            return None
        evaluation = self._matcher.finalize()
        evaluation.accumulate()
        curves: Any = evaluation.eval
        # The axes are overlap, recall, class, size and limit. An absent class or size has -1.
        precision = curves["precision"][..., 0].mean(axis=1)
        recall = curves["recall"][:, :, 0, 0]
        place_of = {id: place for place, id in enumerate(evaluation.params.cat_ids)}

        def summary(ids: list[int]) -> ClassScores:
            places = [place_of[id] for id in ids]
            by_overlap = precision[:, places, 0]
            return ClassScores(
                objects=sum(self._object_counts[id] for id in ids),
                map=_mean(by_overlap),
                map50=_mean(by_overlap[_AT_50]),
                map75=_mean(by_overlap[_AT_75]),
                recall=_mean(recall[:, places]),
            )

        sizes = zip(evaluation.params.area_rng_lbl, np.moveaxis(precision, 2, 0))
        by_size = {
            size: _mean(values[values >= 0])
            for size, values in sizes
            if size != "all" and values.max() >= 0
        }
        names = self._names_of_present_classes()
        by_class = {name: summary([id]) for id, name in names.items()}
        return Scores(**vars(summary(list(names))), by_size=by_size, by_class=by_class)

    def notes(self) -> list[str]:
        if self._most_of_a_kind <= self._limit:
            return []
        return [
            f"a picture has {self._most_of_a_kind} objects of one class, but only the best "
            f"{self._limit} {self.shape.replace('_', ' ')} count: raise `max_detections`"
        ]

    def _objects(self, chunk: Chunk, entries: list[Entry]) -> list[Entry]:
        return entries

    def _detections(self) -> Any:
        return np.concatenate([np.empty((0, 7)), *self._waiting])

    def _detection_kinds(self) -> Counter[tuple[int, int]]:
        return Counter(map(tuple, self._detections()[:, [0, 6]].astype(np.int64).tolist()))

    def _counts(self, entry: Entry) -> bool:
        return not entry["iscrowd"]

    def _ignored(self, entry: Entry) -> Entry:
        return entry | {"area": _NO_SIZE}

    def _ignoring(self, objects: list[Entry], difficult: list[bool]) -> list[Entry]:
        """VOC excuses every detection of a difficult object, and hotcoco one for each copy."""
        candidates = self._detection_kinds()
        copies: list[Entry] = []
        for entry, is_difficult in zip(objects, difficult):
            if is_difficult:
                copies += [self._ignored(entry)] * min(candidates[_kind_of(entry)], self._limit)
            else:
                copies.append(entry)
        return [entry | {"id": id} for id, entry in enumerate(copies, 1)]

    def _names_of_present_classes(self) -> dict[int, str]:
        """By category id. Classes that share a name are told apart by their ids."""
        ids = category_ids(self._index)
        names = {
            class_id: name
            for class_id, name in self._index.names.items()
            if ids[class_id] in self._object_counts
        }
        uses = Counter(names.values())
        return {
            ids[class_id]: name if uses[name] == 1 else f"{name} ({class_id})"
            for class_id, name in names.items()
        }


class _EntryScorer(Scorer):
    """For shapes that hotcoco takes as a dict for each detection."""

    def add(self, frame: Frame) -> None:
        if not len(frame.found):
            return
        rows = zip(frame.category_ids.tolist(), frame.found.score.tolist(), self._shapes(frame))
        self._waiting += [
            {"image_id": frame.picture_id, "category_id": category_id, "score": score, **shape}
            for category_id, score, shape in rows
        ]

    def _shapes(self, frame: Frame) -> list[Entry]:
        raise NotImplementedError

    def _detections(self) -> Any:
        return self._waiting

    def _detection_kinds(self) -> Counter[tuple[int, int]]:
        return Counter(map(_kind_of, self._waiting))


class MaskScorer(_EntryScorer):
    shape = "masks"
    iou_type = "segm"
    _bare_objects = 0

    def notes(self) -> list[str]:
        bare = f"objects that the masks' scores ignore, having only a box: {self._bare_objects}"
        return super().notes() + ([bare] if self._bare_objects else [])

    def _shapes(self, frame: Frame) -> list[Entry]:
        """One crop at a time, so no mask ever exists at the picture's size."""
        width, height = frame.size
        shapes = []
        for crop in mask_crops(frame.found, range(len(frame.found)), frame.size):
            counts = run_lengths.of_mask(crop.flags, frame.size, (crop.left, crop.top))
            shapes.append({"segmentation": {"size": [height, width], "counts": counts.tolist()}})
        return shapes

    def _objects(self, chunk: Chunk, entries: list[Entry]) -> list[Entry]:
        return list(map(self._outlined, entries))

    def _outlined(self, entry: Entry) -> Entry:
        if isinstance(entry["segmentation"], dict):
            return entry
        parts = [part for part in entry["segmentation"] if len(part) >= _FEWEST_POLYGON_VALUES]
        if parts:
            return entry | {"segmentation": parts}
        # As a crowd, its box excuses any mask within it.
        self._bare_objects += 1
        left, top, width, height = entry["bbox"]
        right = left + width
        bottom = top + height
        corners = [left, top, right, top, right, bottom, left, bottom]
        return entry | {"segmentation": [corners], "iscrowd": 1}


class KeypointScorer(_EntryScorer):
    shape = "keypoints"
    iou_type = "keypoints"

    def _shapes(self, frame: Frame) -> list[Entry]:
        points = np.asarray(frame.found.keypoints).reshape(len(frame.found), -1)
        return [{"keypoints": flat} for flat in points.tolist()]

    def _objects(self, chunk: Chunk, entries: list[Entry]) -> list[Entry]:
        """Distances are measured against the body's area, which a box overstates."""
        knows_area = chunk.objects.has_outline()
        if self._index.areas is not None:
            knows_area |= np.isfinite(self._index.areas[chunk.rows])
        return [
            entry if is_known else entry | {"area": entry["area"] * _BODY_IN_BOX}
            for entry, is_known in zip(entries, knows_area.tolist())
        ]

    def _counts(self, entry: Entry) -> bool:
        return super()._counts(entry) and entry["num_keypoints"] > 0

    def _ignored(self, entry: Entry) -> Entry:
        return entry | {"num_keypoints": 0}  # since the distances need its area


class RotatedScorer(_EntryScorer):
    shape = "rotated_boxes"
    iou_type = "obb"

    def _shapes(self, frame: Frame) -> list[Entry]:
        return [{"obb": box} for box in np.asarray(frame.found.obb).tolist()]

    def _objects(self, chunk: Chunk, entries: list[Entry]) -> list[Entry]:
        if chunk.objects.polygons is None:
            return entries
        corners = chunk.in_pixels(chunk.objects.polygons).points.reshape(-1, 4, 2)
        boxes = rings.enclosing_rectangles(corners).tolist()
        return [entry | {"obb": box} for entry, box in zip(entries, boxes)]


def _mean(values: NDArray[np.float64]) -> float:
    """Rounded, since COCO's guard against dividing by 0 leaves a perfect score just under 1."""
    return round(float(values.mean()), _DECIMALS)


def _kind_of(entry: Entry) -> tuple[int, int]:
    return entry["image_id"], entry["category_id"]
