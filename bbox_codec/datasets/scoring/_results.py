"""What `evaluate` returns, and how that is printed."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any, Literal, get_args

from ..._io import printable

Shape = Literal["boxes", "masks", "keypoints", "rotated_boxes"]

_HEADINGS = ["objects", "mAP50-95", "mAP50", "mAP75", "recall"]
_COLUMN_WIDTH = 10


@dataclass(frozen=True)
class ClassScores:
    """How well one class was found. Each score is from 0 to 1.

    Attributes:
        objects: how many there were to find, without those that are ignored.
        map: the average precision, as a mean over overlaps of 0.5, 0.55 and so on to 0.95.
        map50: the same at an overlap of 0.5.
        map75: the same at an overlap of 0.75.
        recall: the share that was found at any score, as a mean over the ten overlaps.
    """

    objects: int
    map: float
    map50: float
    map75: float
    recall: float


@dataclass(frozen=True)
class Scores(ClassScores):
    """The means of `ClassScores` over the classes that have objects.

    Attributes:
        by_size: `map` for COCO's "small", "medium" and "large" objects, where there are any.
        by_class: the scores of each of those classes, by its name in the data set.
    """

    by_size: dict[str, float]
    by_class: dict[str, ClassScores]


@dataclass(frozen=True, repr=False)
class Evaluation:
    """The scores of some detections on a data set. Printing it gives a table.

    Attributes:
        split: the one that was scored, or None if the data set has none.
        pictures: how many were scored.
        notes: what was assumed or left out, and what may make the scores mislead.
        boxes: the scores of the upright boxes.
        masks: those of the masks, or None unless both sides have them.
        keypoints: likewise.
        rotated_boxes: likewise.
    """

    split: str | None
    pictures: int
    notes: list[str]
    boxes: Scores
    masks: Scores | None = None
    keypoints: Scores | None = None
    rotated_boxes: Scores | None = None

    def as_dict(self) -> dict[str, Any]:
        """Copies everything into plain values.

        Returns:
            The attributes by name, as `json.dumps` takes them.
        """
        return asdict(self)

    def __repr__(self) -> str:
        scores = ", ".join(f"{shape} {each.map:.3f}" for shape, each in self._scored().items())
        return f"<Evaluation of {self.pictures} pictures: mAP of {scores}; {len(self.notes)} notes>"

    def __str__(self) -> str:
        scored = self._scored()
        tables = [
            _table(f"{shape} by class", scores.by_class)
            for shape, scores in scored.items()
            if len(scores.by_class) > 1
        ]
        # The totals and the notes come last, where a long list of classes leaves them in view.
        split = f" of {self.split}" if self.split else ""
        tables.append(_table(f"{self.pictures} pictures{split}", dict(scored)))
        notes = [f"note: {printable(note)}" for note in self.notes]
        return "\n\n".join("\n".join(lines) for lines in [*tables, notes] if lines)

    def _scored(self) -> dict[str, Scores]:
        shapes = {shape.replace("_", " "): getattr(self, shape) for shape in get_args(Shape)}
        return {shape: scores for shape, scores in shapes.items() if scores is not None}


def _table(title: str, rows: dict[str, ClassScores]) -> list[str]:
    labels = [printable(label) for label in [title, *rows]]
    width = max(map(len, labels))
    cells = [_HEADINGS, *map(_cells, rows.values())]
    return [
        label.ljust(width) + "".join(cell.rjust(_COLUMN_WIDTH) for cell in row)
        for label, row in zip(labels, cells)
    ]


def _cells(scores: ClassScores) -> Iterator[str]:
    yield str(scores.objects)
    for share in scores.map, scores.map50, scores.map75, scores.recall:
        yield f"{100 * share:.1f}"
