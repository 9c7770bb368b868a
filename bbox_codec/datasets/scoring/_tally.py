"""Takes the pictures' detections in turn, and scores them a few pictures at a time."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...detections import Detections
from ...errors import about
from ...geometry.polygons import Indices
from ...pictures.description import Description
from .._chunks import Chunk, chunk_of
from .._index import Index
from ..formats.coco.entries import annotation_entries, category_ids
from ._classes import UNMATCHED, ClassMatcher
from ._frames import check_frame
from ._results import Evaluation
from ._scorers import Frame, MaskScorer, Scorer
from ._shapes import scorers_for

_MOST_PICTURES = 256
_MOST_MASKS = 2048
_MOST_PROBLEMS_SHOWN = 3
_SUSPICIOUS_LOWEST_SCORE = 0.1


class Tally:
    """What the detections hold is unknown until there is one, so the scorers start then."""

    def __init__(
        self,
        index: Index,
        classes: ClassMatcher,
        limit: int | None,
        sigmas: Sequence[float] | None,
        notes: list[str],
    ) -> None:
        self._index = index
        self._classes = classes
        self._limit = limit
        self._sigmas = sigmas
        self._notes = notes
        self._category_ids = category_ids(index)
        self._scorers: list[Scorer] = []
        self._shapes: tuple[Any, ...] = ()
        self._last = Detections([], [], [])
        self._lowest_score = math.inf
        self._matched = 0  # pictures
        self._waiting: list[Description] = []
        self._waiting_masks = 0

    def add(self, found: Detections) -> None:
        """Takes the next picture's."""
        number = self._matched + len(self._waiting)
        picture = self._index.described_or_stated(number)
        try:
            check_frame(found, picture.size)
            classes = self._classes.classes_of(found)
            self._check_shapes(found)
        except (TypeError, ValueError) as error:
            raise about(self._index.label(number), error) from None
        self._waiting.append(picture)
        self._last = found
        if len(found):
            self._start(found)
            self._lowest_score = min(self._lowest_score, float(found.score.min()))
            is_matched = classes != UNMATCHED
            kept = found if is_matched.all() else found[is_matched]
            ids = [self._category_ids[class_id] for class_id in classes[is_matched].tolist()]
            for scorer in self._scorers:
                scorer.add(Frame(number, picture.size, kept, np.array(ids, np.int64)))
            self._waiting_masks += 0 if kept.masks is None else len(kept)
        is_full = len(self._waiting) >= _MOST_PICTURES or self._waiting_masks >= _MOST_MASKS
        if is_full and self._scorers:
            self._match()

    def finish(self) -> Evaluation:
        index = self._index
        notes = self._notes
        self._start(self._last)
        self._match()
        notes += self._classes.finish()
        scores: dict[str, Any] = {}
        for scorer in self._scorers:
            scores[scorer.shape] = scorer.scores()
            notes += scorer.notes()
            if scores[scorer.shape] is None:
                notes.append(f"did not score {scorer.shape}, as no object that counts has any")
        if _SUSPICIOUS_LOWEST_SCORE <= self._lowest_score < math.inf:
            notes.append(
                f"no detection scores under {self._lowest_score:.2f}, which lowers mAP: "
                "it is usually measured with `score_threshold=0.001`"
            )
        notes += map(str, index.problems[:_MOST_PROBLEMS_SHOWN])
        if len(index.problems) > _MOST_PROBLEMS_SHOWN:
            notes.append(f"the data set has {len(index.problems)} problems, which `inspect` lists")
        return Evaluation(next(iter(index.splits), None), len(index), notes, **scores)

    def _check_shapes(self, found: Detections) -> None:
        """A tracker's empty frames lack the arrays that its others have."""
        if not len(found):
            return
        points = None if found.keypoints is None else found.keypoints.shape[1]
        shapes = (found.masks is None, found.obb is None, points)
        self._shapes = self._shapes or shapes
        if shapes != self._shapes:
            raise ValueError(f"expected the shapes of earlier detections, found {found.layout}")

    def _start(self, example: Detections) -> None:
        if not self._scorers:
            self._scorers = scorers_for(
                self._index, example, self._limit, self._sigmas, self._notes
            )

    def _match(self) -> None:
        if not self._waiting:
            return
        numbers = range(self._matched, self._matched + len(self._waiting))
        chunk = self._labelled_objects(numbers)
        entries = annotation_entries(self._index, chunk, list(numbers), first_id=1)
        pictures = [
            {"id": number, "width": picture.size[0], "height": picture.size[1]}
            for number, picture in zip(numbers, self._waiting)
        ]
        for scorer in self._scorers:
            scorer.match(pictures, chunk, entries)
        self._matched = numbers.stop
        self._waiting = []
        self._waiting_masks = 0

    def _labelled_objects(self, numbers: range) -> Chunk:
        rows, _ = self._index.rows_of(slice(numbers.start, numbers.stop))
        index = self._index if self._needs_outlines(rows) else replace(self._index, outlines=None)
        return chunk_of(index, numbers, [], self._waiting)

    def _needs_outlines(self, rows: Indices) -> bool:
        """They are slow to parse, and serve only for masks and for areas that are not stated."""
        areas = self._index.areas
        scores_masks = any(isinstance(scorer, MaskScorer) for scorer in self._scorers)
        return scores_masks or areas is None or not np.isfinite(areas[rows]).all()
